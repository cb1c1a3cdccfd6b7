/* The order matters. The ids go on record first, after which no commit adds their events. The
 * events are purged next, so that the rollups count their periods again without them. What a rollup
 * then still has is in periods that have outlived their events. History goes last, since until then
 * the rollups may need it. */
#include "sink/erase/erase.h"

#include "core/clock.h"
#include "core/text.h"
#include "ingest/privacy/erased_rows.h"
#include "sink/erase/id_field.h"
#include "sink/erase/table_erasure.h"
#include "sink/rollup/definition.h"
#include "sink/rollup/rollups.h"

enum {
    MAX_PURGES = 20,
    /* A worker may store a file of events that it read before the erasure, and then delete it. */
    MAX_CLEANUPS = 3,
    CLEANUP_PAUSE_MS = 500,
};

typedef struct {
    const gs_erase_options *options;
    gs_erasure_list erased;
    GS_LIST(gs_table_erasure) tables; /* the events, and then the rollups, whose handles it owns */
} erasure;

static void add_table(erasure *job, gs_table *table)
{
    *gs_list_add(&job->tables) =
        (gs_table_erasure){table, .purge = {&job->options->upkeep, .erased = &job->erased}};
}

/* ---- The ids ---- */

static gs_status record_ids(erasure *job, gs_table *events, gs_error *err)
{
    const gs_erase_options *options = job->options;
    gs_privacy *privacy = NULL;
    gs_status status = gs_erasure_list_load(&job->erased, events, err);
    for (size_t i = 0; status == GS_OK && i < options->request_count; i++)
        status = gs_id_field_resolve(events, options->privacy, &job->erased,
                                     &options->requests[i].field, err);
    if (status == GS_OK)
        status = gs_privacy_open(options->privacy, events, &privacy, err);
    for (size_t i = 0; status == GS_OK && i < options->request_count; i++)
        gs_privacy_to_stored_form(privacy, options->requests[i].field, &options->requests[i].ids);
    gs_privacy_close(privacy);
    return status == GS_OK ? gs_erasure_list_extend(&job->erased, events, options->requests,
                                                    options->request_count, err)
                           : status;
}

/* ---- The rollups' tables ---- */

static bool is_configured(const gs_rollups_options *rollups, const char *name)
{
    for (size_t i = 0; i < rollups->count; i++)
        if (strcmp(rollups->items[i].name, name) == 0)
            return true;
    return false;
}

/* A rollup that has left the config keeps its folder. */
static gs_status open_former_rollups(erasure *job, const gs_table *events, gs_error *err)
{
    char *folder = gs_format("%s/" GS_ROLLUPS_FOLDER, gs_table_location(events));
    gs_listing listing = {0};
    gs_status status = gs_fs_list(gs_table_fs(events), folder, &listing, err);
    for (size_t i = 0; status == GS_OK && i < listing.count; i++) {
        if (!listing.items[i].is_folder ||
            is_configured(job->options->rollups, listing.items[i].name))
            continue;
        char *location = gs_format("%s/%s", folder, listing.items[i].name);
        gs_table *table;
        status = gs_table_open(gs_table_fs(events), location, &table, err);
        if (status == GS_OK)
            add_table(job, table);
        else if (status == GS_NOT_FOUND)
            status = GS_OK;
        else
            gs_error_prefix(err,
                            "%s is a rollup that the config no longer has; put it back or delete "
                            "it, and erase again",
                            location);
        free(location);
    }
    gs_listing_free(&listing);
    free(folder);
    return status;
}

static gs_status open_rollups(erasure *job, const gs_table *events, gs_error *err)
{
    const gs_rollups_options *rollups = job->options->rollups;
    for (size_t i = 0; i < rollups->count; i++) {
        gs_table *table;
        gs_status status =
            gs_rollup_table_open(gs_table_fs(events), &rollups->items[i], &table, err);
        if (status != GS_OK)
            return status;
        add_table(job, table);
    }
    return open_former_rollups(job, events, err);
}

/* ---- The steps ---- */

static gs_status catch_up(const erasure *job, gs_error *err)
{
    return gs_rollups_catch_up(job->options->rollups, job->tables.items[0].table,
                               job->options->upkeep.stop, err);
}

/* Catching up comes first, and also finishes any publication that is in the purge's way. */
static gs_status purge(const erasure *job, gs_table_erasure *table, gs_error *err)
{
    for (int attempt = 0; attempt < MAX_PURGES; attempt++) {
        bool is_clean = false;
        gs_status status = catch_up(job, err);
        if (status == GS_OK)
            status = gs_table_erasure_purge(table, &is_clean, err);
        if (status != GS_OK || is_clean)
            return status;
    }
    return gs_fail(err, GS_FAILED,
                   "rows with erased ids keep coming to %s; stop any other engine or any worker of "
                   "0.1.0 that writes there, and erase again",
                   gs_table_location(table->table));
}

static gs_status clean_up(gs_table_erasure *table, gs_error *err)
{
    for (int attempt = 1;; attempt++) {
        gs_status status = gs_table_erasure_forget(table, err);
        if (status == GS_OK)
            status = gs_table_erasure_verify(table, err);
        if (status != GS_CONFLICT || attempt == MAX_CLEANUPS)
            return status == GS_CONFLICT ? GS_FAILED : status;
        gs_sleep_ms(CLEANUP_PAUSE_MS);
    }
}

static gs_status erase(erasure *job, gs_table *events, uint64_t *rejects, gs_error *err)
{
    gs_reject_search search = gs_erased_records_search(&job->erased);
    gs_status status = record_ids(job, events, err);
    if (status == GS_OK)
        status = gs_rejects_redact_found_in_files(events, &search, rejects, err);
    if (status == GS_OK)
        status = purge(job, &job->tables.items[0], err);
    if (status == GS_OK)
        status = open_rollups(job, events, err);
    for (size_t i = 1; status == GS_OK && i < job->tables.count; i++)
        status = purge(job, &job->tables.items[i], err);
    for (size_t i = job->tables.count; status == GS_OK && i-- > 0;)
        status = clean_up(&job->tables.items[i], err);
    return status;
}

gs_status gs_erase(gs_table *events, const gs_erase_options *options, gs_erase_report *out,
                   gs_error *err)
{
    *out = (gs_erase_report){0};
    erasure job = {.options = options};
    add_table(&job, events);
    gs_status status = erase(&job, events, &out->rejects, err);
    for (size_t i = 0; i < job.tables.count; i++) {
        gs_table_erasure *done = &job.tables.items[i];
        *(i == 0 ? &out->events : &out->rollup_rows) += done->purge.erased_rows;
        gs_tally_add(&out->rewritten, (gs_file_tally){done->purge.files, done->purge.bytes});
        gs_tally_add(&out->deleted, done->cleanup.deleted);
        out->verified_files += done->clean.count;
        if (i > 0)
            gs_table_close(done->table);
        gs_table_erasure_free(done);
    }
    free(job.tables.items);
    gs_erasure_list_free(&job.erased);
    return status;
}

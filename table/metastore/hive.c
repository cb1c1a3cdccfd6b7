/* The Metastore holds a pointer to the current version's file. A swap moves it under the table's
 * lock, as Iceberg's other writers do, and also has the server compare the old pointer. */
#include "table/metastore/hive.h"

#include "core/backoff.h"
#include "core/json.h"
#include "core/random.h"
#include "core/text.h"

#include <inttypes.h>

#define LOCKS_PROPERTY "engine.hive.lock-enabled"

static const gs_hive_method CREATE = {"create_table",
                                      {GS_CONFLICT, GS_FAILED, GS_UNAVAILABLE, GS_FAILED}};

enum {
    DATABASE_LOCATION = 3
};

/* Sets `*out` to a copy of that part of the table's record, or to NULL. */
static gs_status read_record(const gs_metadata_versions *versions,
                             const char *(*part)(const gs_thrift *record), char **out,
                             gs_error *err)
{
    gs_backoff backoff = {0};
    gs_status status;
    do {
        gs_thrift *record;
        status = gs_hive_record_get(versions, &record, err);
        *out = status == GS_OK ? gs_strdup(part(record)) : NULL;
        gs_thrift_free(record);
    } while (gs_backoff_retry(&backoff, status, err));
    return status;
}

static gs_status read_current(const gs_metadata_versions *versions,
                              const gs_metadata_version *known, gs_metadata_version *out,
                              gs_error *err)
{
    *out = (gs_metadata_version){0};
    /* On a busy table, a version may be deleted before it is read. */
    for (;;) {
        char *path;
        gs_status status = read_record(versions, gs_hive_record_pointer, &path, err);
        if (status != GS_OK)
            return status;
        bool is_lost = out->path && strcmp(path, out->path) == 0;
        gs_metadata_version_free(out);
        if (known->path && strcmp(path, known->path) == 0) {
            free(path);
            return GS_OK;
        }
        out->path = path;
        if (is_lost)
            return gs_fail(err, GS_FAILED,
                           "the Metastore's %s points to %s, which is gone; to start afresh, drop "
                           "the table there too",
                           versions->name.text, path);
        status = gs_metadata_version_read(versions->fs, out, err);
        if (status != GS_NOT_FOUND)
            return status == GS_OK
                       ? GS_OK
                       : gs_fail_in(err, status, "the Metastore's %s", versions->name.text);
    }
}

static gs_status find_database(const gs_metadata_versions *versions, gs_error *err)
{
    return gs_retry(gs_hive_find_database(versions, NULL, err), err);
}

static gs_status find_current(const gs_metadata_versions *versions, char **out, gs_error *err)
{
    return read_record(versions, gs_hive_record_pointer, out, err);
}

static gs_status locate(const gs_metadata_versions *versions, char **out, gs_error *err)
{
    return read_record(versions, gs_hive_record_location, out, err);
}

/* In the database's folder, where Iceberg's other writers put it. */
static gs_status locate_new(const gs_metadata_versions *versions, char **out, gs_error *err)
{
    gs_thrift *database = NULL;
    gs_status status = gs_retry(gs_hive_find_database(versions, &database, err), err);
    const char *folder = gs_thrift_text(database, DATABASE_LOCATION);
    if (status == GS_OK && !*folder)
        status = gs_fail(err, GS_BAD_CONFIG, "the database of %s has no folder; set table.location",
                         versions->name.text);
    if (status == GS_OK)
        *out = gs_format("%s%s%s", folder, gs_text_ends_in(folder, "/") ? "" : "/",
                         strchr(versions->name.text, '.') + 1);
    gs_thrift_free(database);
    return status;
}

static gs_status register_table(const gs_metadata_versions *versions,
                                const gs_metadata_version *version, gs_error *err)
{
    const char *owner = gs_hive_user(versions->name.metastore->hive);
    return gs_retry(
        gs_hive_call(versions, &CREATE,
                     gs_hive_request(gs_hive_record_new(versions->name.text, owner, version)), NULL,
                     err),
        err);
}

/* ---- The swap ---- */

typedef struct {
    const gs_metadata_versions *versions;
    const gs_metadata_version *base, *next;
    bool takes_lock;
    gs_hive_lock lock;
    bool was_sent; /* some request to move the pointer may have arrived */
    bool is_won, is_overtaken;
} swap_job;

/* GS_OK with no outcome means that another look is needed. */
static gs_status move_pointer(swap_job *job, gs_error *err)
{
    gs_thrift *record;
    gs_status status = gs_hive_record_get(job->versions, &record, err);
    job->is_overtaken =
        status == GS_OK && strcmp(gs_hive_record_pointer(record), job->base->path) != 0;
    if (status != GS_OK || job->is_overtaken) {
        gs_thrift_free(record);
        return status;
    }
    gs_hive_record_update(record, job->next);
    job->was_sent = true;
    status = gs_hive_record_alter(job->versions, record, job->base->path, err);
    /* Whoever has had the lock since ours was removed may be about to overwrite the pointer. */
    job->is_won = status == GS_OK && (!job->takes_lock || gs_hive_lock_is_fresh(&job->lock));
    job->is_overtaken = status == GS_CONFLICT;
    return job->is_overtaken ? GS_OK : status;
}

static gs_status take_turn(swap_job *job, gs_error *err)
{
    gs_status status = job->takes_lock ? gs_hive_lock_acquire(job->versions, &job->lock, err)
                                       : gs_hive_check_compares(job->versions, err);
    if (status == GS_BAD_CONFIG && !job->takes_lock)
        return gs_fail_in(err, status, "unset the property " LOCKS_PROPERTY " of %s",
                          job->versions->name.text);
    if (status != GS_OK)
        return status;
    status = move_pointer(job, err);
    gs_hive_lock_release(job->versions, &job->lock);
    return status;
}

/* The pointer has left `base`. The versions that the table remembers show where it went. */
static gs_status trace(const swap_job *job, gs_swap_outcome *outcome, gs_error *err)
{
    gs_metadata_version now;
    gs_status status = read_current(job->versions, job->next, &now, err);
    if (!now.metadata || gs_metadata_follows(now.metadata, job->next->path))
        *outcome = GS_SWAP_WON;
    else if (!gs_metadata_follows(now.metadata, job->base->path))
        *outcome = GS_SWAP_UNCERTAIN;
    gs_metadata_version_free(&now);
    return status;
}

static gs_status replace(const gs_metadata_versions *versions, const gs_metadata_version *base,
                         const gs_metadata_version *next, gs_swap_outcome *outcome, gs_error *err)
{
    swap_job job = {.versions = versions,
                    .base = base,
                    .next = next,
                    .takes_lock = !gs_metadata_says(base->metadata, LOCKS_PROPERTY, "false"),
                    .lock = gs_hive_lock_new()};
    gs_backoff backoff = {0};
    gs_status status;
    do
        status = take_turn(&job, err);
    while (status == GS_OK ? !job.is_won && !job.is_overtaken
                           : gs_backoff_retry(&backoff, status, err));
    gs_backoff_end(&backoff);
    gs_hive_lock_release(versions, &job.lock);
    if (job.is_won)
        *outcome = GS_SWAP_WON;
    else if (status == GS_OK && job.was_sent)
        status = trace(&job, outcome, err);
    return status == GS_NOT_FOUND ? GS_FAILED : status;
}

/* What cannot be removed now is left to orphan cleanup. */
static void remove_forgotten(gs_fs *fs, const gs_metadata_version *base,
                             const gs_metadata_version *next)
{
    const json_t *log = json_object_get(base->metadata, "metadata-log");
    for (size_t i = 0; i < json_array_size(log); i++) {
        const char *path = gs_json_text(json_array_get(log, i), "metadata-file");
        if (gs_metadata_follows(next->metadata, path) ||
            gs_fs_remove(fs, path, &(gs_error){0}) != GS_OK)
            return;
    }
}

static gs_status swap(const gs_metadata_versions *versions, const gs_metadata_version *base,
                      gs_metadata_version *next, gs_swap_outcome *outcome, gs_error *err)
{
    const char *slash = base->path ? strrchr(base->path, '/') : NULL;
    int64_t number = slash ? GS_MIN(strtoll(slash + 1, NULL, 10), INT32_MAX - 1) + 1 : 0;
    next->path = gs_format("%s/metadata/%05" PRId64 "-%s%s", versions->location, number,
                           gs_uuid_new().text, gs_metadata_version_suffix(next));
    *outcome = GS_SWAP_LOST;
    gs_status status = gs_metadata_version_write(versions->fs, next, gs_fs_write, err);
    if (status != GS_OK)
        return status;

    if (!base->path) {
        status = register_table(versions, next, err);
        *outcome = status == GS_OK ? GS_SWAP_WON : GS_SWAP_UNCERTAIN;
        return status == GS_CONFLICT ? GS_OK : status;
    }
    status = replace(versions, base, next, outcome, err);
    if (status == GS_OK && *outcome == GS_SWAP_LOST)
        gs_fs_remove(versions->fs, next->path, &(gs_error){0});
    if (status == GS_OK && *outcome == GS_SWAP_WON &&
        gs_metadata_says(next->metadata, GS_DELETES_VERSIONS, "true"))
        remove_forgotten(versions->fs, base, next);
    return status;
}

const gs_metadata_driver gs_hive_driver = {
    .read = read_current,
    .swap = swap,
    .find_current = find_current,
    .locate = locate,
    .locate_new = locate_new,
    .find_database = find_database,
    .register_table = register_table,
};

#include "pipeline/retry/retry.h"

#include "core/log.h"
#include "pipeline/config/recorded.h"
#include "pipeline/retry/group.h"
#include "pipeline/stages.h"
#include "sink/rollup/rollups.h"
#include "sink/sink.h"
#include "table/rejects/rejects.h"

enum {
    MAX_CONFLICTS = 5
};

typedef struct {
    gs_table_context *events;
    const atomic_bool *stop;
    gs_source_reader *reader;
    gs_stages stages;

    gs_feed *feed;
    gs_sink *sink;
    gs_strings declared_columns;
    atomic_bool is_behind;
    gs_source no_source; /* the commits cover no new offsets */
    gs_checkpoint *checkpoint;
    gs_commit_requirements requirements;

    gs_retry_totals totals;
    bool needs_another_pass;
} retry_job;

/* ---- Set-up ---- */

/* A config may read the rejects in a way of its own, so nothing of it goes on record. */
static gs_status check_config(const gs_table_context *events, gs_error *err)
{
    gs_status status = gs_table_context_check_table(events, err);
    if (status == GS_OK)
        status = gs_table_config_check_enrichment(events, err);
    if (status == GS_OK && gs_table_config_check(events, &(gs_error){0}) == GS_BAD_CONFIG)
        gs_log(GS_LOG_INFO, "the fields or the transform differ from the table's; to use them for "
                            "new records too, run once with --confirm-changes");
    return status;
}

static gs_status open_sink(retry_job *job, gs_error *err)
{
    const gs_settings *settings = job->events->settings;
    gs_status status =
        settings->feed.topic ? gs_feed_open(&settings->feed, &job->feed, err) : GS_OK;
    job->declared_columns = gs_settings_declared_columns(settings);
    gs_sink_options options = {
        .destination = gs_table_context_destination(job->events),
        .commit_interval_ms = settings->table.commit_interval_ms,
        .conformer = {job->feed, job->declared_columns},
        .is_behind = &job->is_behind,
    };
    if (status == GS_OK)
        status = gs_sink_open(&options, &job->sink, err);
    if (status == GS_OK)
        job->stages.output = gs_sink_output(job->sink, &job->no_source, &job->requirements);
    return status;
}

static gs_status open_job(retry_job *job, gs_error *err)
{
    const gs_settings *settings = job->stages.settings = job->events->settings;
    gs_reference_options reference = gs_table_context_reference_options(job->events);
    job->requirements.config_revision = gs_config_revision(job->events->table);
    gs_status status = check_config(job->events, err);
    if (status == GS_OK)
        status = gs_source_reader_open(gs_settings_source_reader(settings), job->events->table,
                                       job->stop, &job->reader, err);
    if (status == GS_OK)
        status = gs_stage_states_new(settings, false, NULL, 1, &job->stages.states, err);
    if (status == GS_OK)
        status = gs_reference_open(&reference, &job->stages.reference, err);
    return status == GS_OK ? open_sink(job, err) : status;
}

static void close_job(retry_job *job)
{
    gs_sink_close(job->sink);
    gs_feed_close(job->feed);
    gs_strings_free(&job->declared_columns);
    gs_checkpoint_free(job->checkpoint);
    gs_reference_close(job->stages.reference);
    gs_stage_states_free(job->stages.states);
    gs_source_reader_close(job->reader);
}

/* ---- Retrying ---- */

/* The sink commits a batch whole, so the rows and the replacement of the files go together. */
static gs_status commit_group(retry_job *job, gs_reject_group *group, gs_error *err)
{
    gs_stream_batch *batch = gs_alloc(1, sizeof *batch);
    batch->replaces = &group->files;
    batch->source.decoded = group->outcome;
    group->outcome = (gs_decoded_batch){0};
    gs_status status = gs_stages_apply(&job->stages, GS_STAGE_ENRICH, batch, err);
    size_t rows = gs_decoded_batch_events(&batch->source.decoded);
    memset(gs_buffer_extend(&batch->partition_ids, rows), 0, rows);
    if (status == GS_OK)
        status = gs_stages_apply(&job->stages, GS_STAGE_WRITE, batch, err);
    if (status == GS_OK)
        status = job->stages.output->flush(job->stages.output, err);
    gs_stream_batch_free(batch);
    return status;
}

static gs_status retry_group(retry_job *job, const gs_strings *paths, size_t *next, gs_error *err)
{
    gs_reject_group group = {0};
    gs_status status = gs_reject_group_read(&group, job->events->table, paths, next, err);
    if (status == GS_OK)
        status = gs_reject_group_retry(&group, job->events->table, job->reader,
                                       job->events->settings->table.batch_bytes, err);
    if (status == GS_OK && group.has_changed)
        status = commit_group(job, &group, err);
    if (status == GS_OK) {
        job->totals.written += group.totals.written;
        job->totals.skipped += group.totals.skipped;
        job->totals.rejected += group.totals.rejected;
        job->totals.unreadable += group.totals.unreadable;
        job->needs_another_pass |= group.is_unfinished;
    }
    gs_reject_group_free(&group);
    return status;
}

static gs_status read_mode(retry_job *job, gs_error *err)
{
    gs_checkpoint_free(job->checkpoint);
    job->checkpoint = NULL;
    gs_status status = gs_table_refresh(job->events->table, err);
    if (status == GS_OK)
        status = gs_checkpoint_read(job->events->table, &job->checkpoint, err);
    if (status == GS_OK)
        job->requirements.exchange = gs_checkpoint_exchange(job->checkpoint);
    return status;
}

/* Goes through the files that there are when it begins. */
static gs_status retry_all(retry_job *job, gs_error *err)
{
    gs_table *table = job->events->table;
    job->totals.rejected = job->totals.unreadable = 0;
    job->needs_another_pass = false;
    gs_strings paths = {0};
    gs_status status = read_mode(job, err);
    if (status == GS_OK)
        status = gs_rejects_reveal(table, err);
    if (status == GS_OK)
        status = gs_rejects_list(table, gs_table_location(table), &paths, err);
    for (size_t next = 0; status == GS_OK && next < paths.count;)
        status = *job->stop ? gs_fail(err, GS_FAILED, "stopped; another retry goes on from here")
                            : retry_group(job, &paths, &next, err);
    gs_strings_free(&paths);
    return status;
}

gs_status gs_retry_rejects(gs_table_context *table_context, const atomic_bool *stop,
                           gs_retry_totals *out, gs_error *err)
{
    retry_job job = {.events = table_context, .stop = stop, .needs_another_pass = true};
    gs_status status = open_job(&job, err);
    for (int conflicts = 0; status == GS_OK && job.needs_another_pass;) {
        status = retry_all(&job, err);
        if (status == GS_CONFLICT && ++conflicts < MAX_CONFLICTS) {
            gs_log(GS_LOG_INFO, "%s; starting again", err->message);
            job.needs_another_pass = true;
            status = GS_OK;
        }
    }
    *out = job.totals;
    close_job(&job);
    if (status == GS_OK)
        status = gs_table_refresh(table_context->table, err);
    return status == GS_OK ? gs_rollups_catch_up(&table_context->settings->rollups,
                                                 table_context->table, stop, err)
                           : status;
}

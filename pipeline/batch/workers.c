/* A file's chunks pass through these stages, on as many threads as there are processors:
 *
 *     read -> map -> enrich and format -> write
 *
 * The third runs on any number of chunks at once. Each of the others takes one at a time, in order.
 */
#include "core/log.h"
#include "core/parallel_pipeline.h"
#include "pipeline/batch/rows.h"

#include <inttypes.h>

static gs_status read_chunk(void *context, bool *at_end, gs_error *err)
{
    gs_enrich_worker *worker = context;
    gs_enrich_run *run = worker->run;
    gs_file_chunk *chunk = &worker->chunk;
    chunk->next = run->next_record;
    gs_status status = gs_input_reader_read(run->reader, chunk, err);
    run->next_record = chunk->next;
    *at_end = chunk->records == 0;
    if (status == GS_OK)
        status = gs_enrich_check_records(chunk, err);
    return gs_enrich_blame_file(run, status, err);
}

static gs_status map_chunk(void *worker, gs_error *err)
{
    (void)err;
    gs_enrich_map_rows(worker);
    return GS_OK;
}

static gs_status enrich_chunk(void *context, gs_error *err)
{
    gs_enrich_worker *worker = context;
    const gs_enrich_output *output = &worker->run->output;
    gs_status status = worker->enricher
                           ? GS_OK
                           : gs_enricher_new(&worker->run->job->enrich, &worker->enricher, err);
    if (status == GS_OK)
        status = gs_enrich_finish_rows(worker, err);
    if (status == GS_OK && output->format)
        output->format(output->context, &worker->out, &worker->text);
    return status;
}

static gs_status write_chunk(void *context, gs_error *err)
{
    gs_enrich_worker *worker = context;
    gs_enrich_run *run = worker->run;
    for (size_t i = 0; i < worker->reports.count && run->bad_rows + i < GS_BAD_ROWS_REPORTED; i++)
        gs_log(GS_LOG_WARNING, "%s: %s", run->input_name, worker->reports.items[i]);
    run->bad_rows += worker->bad_rows;
    run->rows += worker->out.rows;
    run->filtered_rows += worker->chunk.records - worker->out.rows;
    run->job->on_progress(run->rows);
    return worker->out.rows > 0
               ? run->output.write(run->output.context, &worker->out, &worker->text, err)
               : GS_OK;
}

gs_status gs_enrich_file(gs_enrich_run *run, gs_enrich_output output, gs_error *err)
{
    static const gs_pipeline_stage stages[] = {{map_chunk, .is_serial = true},
                                               {enrich_chunk, .is_serial = false},
                                               {write_chunk, .is_serial = true}};
    run->output = output;
    run->next_record = (gs_origin){.source = ""};
    for (size_t i = 0; i < run->worker_count; i++) {
        gs_batch_free(&run->workers[i].out);
        run->workers[i].out = gs_batch_like(&run->layout);
    }
    gs_status status = gs_input_reader_describe_geometry(run->reader, run->mapping, err);
    if (status != GS_OK)
        return gs_enrich_blame_file(run, status, err);
    return gs_parallel_pipeline_run(&(gs_parallel_pipeline){read_chunk, stages, GS_COUNT(stages),
                                                            run->workers, run->worker_count,
                                                            sizeof *run->workers},
                                    err);
}

void gs_enrich_add_workers(gs_enrich_run *run, size_t count)
{
    run->workers = gs_alloc(count, sizeof *run->workers);
    run->worker_count = count;
    for (size_t i = 0; i < count; i++)
        run->workers[i].run = run;
}

void gs_enrich_free_workers(gs_enrich_run *run)
{
    for (size_t i = 0; i < run->worker_count; i++) {
        gs_enrich_worker *worker = &run->workers[i];
        gs_enricher_free(worker->enricher);
        gs_file_chunk_free(&worker->chunk);
        gs_faults_free(&worker->faults);
        gs_batch_free(&worker->events);
        gs_batch_free(&worker->rejects);
        gs_batch_free(&worker->out);
        gs_buffer_free(&worker->text);
        gs_strings_free(&worker->reports);
    }
    free(run->workers);
}

static void log_positions_outside(const gs_enrich_run *run, size_t layer)
{
    uint64_t positions = 0, outside = 0;
    for (size_t i = 0; i < run->worker_count; i++) {
        const gs_enricher *enricher = run->workers[i].enricher;
        positions += enricher ? gs_enricher_counts(enricher)->positions : 0;
        outside += enricher ? gs_enricher_counts(enricher)->outside[layer] : 0;
    }
    const char *name = run->job->enrich.layers[layer].name;
    if (outside > 0 && outside == positions)
        gs_log(GS_LOG_WARNING, "no position lies in a polygon of \"%s\"", name);
    else if (outside > 0)
        gs_log(GS_LOG_INFO, "positions in no polygon of \"%s\": %" PRIu64, name, outside);
}

void gs_enrich_log_totals(const gs_enrich_run *run)
{
    for (size_t i = 0; i < run->job->enrich.layer_count; i++)
        log_positions_outside(run, i);
    if (run->job->fields.transform.where)
        gs_log(GS_LOG_INFO, "rows filtered: %" PRIu64, run->filtered_rows);
    if (run->bad_rows == 0)
        gs_log(GS_LOG_INFO, "rows written: %" PRIu64, run->rows);
    else
        gs_log(GS_LOG_WARNING, "rows written: %" PRIu64 "; bad, and so with empty ids: %s%" PRIu64,
               run->rows, run->bad_rows == run->rows ? "ALL " : "", run->bad_rows);
}

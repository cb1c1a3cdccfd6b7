/* From the input's records to the output's rows. */
#include "core/cast.h"
#include "core/log.h"
#include "pipeline/batch/run.h"

#include <inttypes.h>

enum {
    ROWS_REPORTED = 10
};

gs_status gs_enrich_fail_on_reject(const gs_batch *rejects, size_t row, gs_error *err)
{
    gs_bytes reason = gs_column_bytes(gs_batch_find(rejects, "reason"), row);
    return gs_fail(err, GS_BAD_INPUT, "%.*s", (int)reason.size, reason.data);
}

/* `from` may be NULL. */
static void fill(gs_column *out, const gs_column *from, size_t rows)
{
    if (from)
        gs_cast_append(out, from, NULL);
    else
        gs_column_add_nulls(out, rows);
}

static void copy_inputs(const gs_enrich_run *run, const gs_batch *rows, gs_batch *out)
{
    bool has_header = gs_input_reader_schema(run->reader);
    for (size_t i = 0; i < run->inputs.columns.count; i++) {
        gs_column *wanted = &run->inputs.columns.items[i], *column = &out->columns.items[i];
        /* By place where possible, since a header can repeat a name. */
        bool is_in_place =
            i < rows->columns.count && strcmp(rows->columns.items[i].name, wanted->name) == 0;
        gs_column *from = is_in_place ? &rows->columns.items[i] : gs_batch_find(rows, wanted->name);
        if (has_header && from && gs_column_same_type(from, wanted))
            gs_column_append(column, from, 0, rows->rows);
        else
            fill(column, from, rows->rows);
    }
}

static int64_t offset_of(const gs_batch *rows, size_t row)
{
    return gs_column_values(gs_batch_find(rows, GS_SOURCE_OFFSET), int64_t)[row];
}

static void report(gs_enrich_run *run, const gs_batch *rejects, size_t reject, const char *place,
                   int64_t number)
{
    gs_bytes reason = gs_column_bytes(gs_batch_find(rejects, "reason"), reject);
    if (run->bad_rows++ >= ROWS_REPORTED)
        return;
    if (place)
        gs_log(GS_LOG_WARNING, "%s: %s %" PRId64 ": %.*s", run->input_name, place, number,
               (int)reason.size, reason.data);
    else
        gs_log(GS_LOG_WARNING, "%s: %.*s", run->input_name, (int)reason.size, reason.data);
}

/* For each of the chunk's rows, its row in `events`, or the one past their end if it is bad. */
static uint32_t *match_rows(gs_enrich_run *run, const gs_file_chunk *chunk, const gs_batch *events,
                            const gs_batch *rejects)
{
    uint32_t *matches = gs_alloc(chunk->records, sizeof *matches);
    size_t event = 0, rejected = 0, malformed = 0;
    for (size_t row = 0; row < chunk->records; row++) {
        int64_t offset = chunk->origins.items[row].offset, line = chunk->places.items[row].line;
        bool is_rejected = rejected < rejects->rows && offset_of(rejects, rejected) == offset;
        bool is_malformed =
            malformed < chunk->rejects.rows && offset_of(&chunk->rejects, malformed) == offset;
        if (is_malformed)
            report(run, &chunk->rejects, malformed++, NULL, 0);
        else if (is_rejected)
            report(run, rejects, rejected, line ? "line" : "row", line ? line : offset + 1);
        matches[row] = (uint32_t)(is_rejected || is_malformed ? events->rows : event);
        rejected += is_rejected;
        event += !is_rejected;
    }
    return matches;
}

static gs_status add_ids(gs_enrich_run *run, gs_file_chunk *chunk, gs_batch *out, gs_error *err)
{
    gs_decoded_batch decoded = {0};
    gs_records records = gs_file_chunk_records(chunk);
    gs_mapping_apply(run->mapping, &records, &decoded);
    gs_batch none = {0}, *events = decoded.events.count > 0 ? decoded.events.items : &none;
    gs_status status = events->rows > 0
                           ? gs_enricher_apply(run->enricher, run->reference_snapshot, events, err)
                           : GS_OK;

    uint32_t *matches = match_rows(run, chunk, events, &decoded.rejects);
    for (size_t i = run->inputs.columns.count; i < out->columns.count; i++) {
        gs_column *column = &out->columns.items[i], ids = gs_column_like(column);
        fill(&ids, gs_batch_find(events, column->name), events->rows);
        gs_column_add_nulls(&ids, 1);
        gs_column_gather(column, &ids, matches, out->rows);
        gs_column_free(&ids);
    }
    free(matches);
    gs_decoded_batch_free(&decoded);
    return status;
}

/* A record that is not even a row cannot be written, and must not be left out. */
static gs_status check_every_record_is_a_row(const gs_file_chunk *chunk, gs_error *err)
{
    for (size_t reject = 0, row = 0; reject < chunk->rejects.rows; reject++) {
        int64_t offset = offset_of(&chunk->rejects, reject);
        while (row < chunk->origins.count && chunk->origins.items[row].offset < offset)
            row++;
        if (row == chunk->origins.count || chunk->origins.items[row].offset != offset)
            return gs_enrich_fail_on_reject(&chunk->rejects, reject, err);
    }
    return GS_OK;
}

gs_status gs_enrich_read(gs_enrich_run *run, gs_error *err)
{
    gs_file_chunk *chunk = &run->chunk;
    gs_batch_truncate(&run->out, 0);
    gs_status status = gs_input_reader_read(run->reader, chunk, err);
    if (status == GS_OK)
        status = check_every_record_is_a_row(chunk, err);
    if (gs_enrich_blame_file(run, status, err) != GS_OK || chunk->records == 0)
        return status;
    run->out.rows = chunk->records;
    copy_inputs(run, &chunk->rows, &run->out);
    status = add_ids(run, chunk, &run->out, err);
    run->rows += run->out.rows;
    run->job->on_progress(run->rows);
    return status;
}

void gs_enrich_log_totals(const gs_enrich_run *run)
{
    const gs_enrich_counts *counts = gs_enricher_counts(run->enricher);
    for (size_t i = 0; i < run->job->enrich.layer_count && counts->positions > 0; i++) {
        const char *layer = run->job->enrich.layers[i].name;
        if (counts->outside[i] == counts->positions)
            gs_log(GS_LOG_WARNING, "no position lies in a polygon of \"%s\"", layer);
        else if (counts->outside[i] > 0)
            gs_log(GS_LOG_INFO, "positions in no polygon of \"%s\": %" PRIu64, layer,
                   counts->outside[i]);
    }
    if (run->bad_rows == 0)
        gs_log(GS_LOG_INFO, "rows written: %" PRIu64, run->rows);
    else
        gs_log(GS_LOG_WARNING, "rows written: %" PRIu64 "; bad, and so with empty ids: %s%" PRIu64,
               run->rows, run->bad_rows == run->rows ? "ALL " : "", run->bad_rows);
}

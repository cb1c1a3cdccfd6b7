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

/* The reason of the reject at `*next`, which it passes, if that is the record at `offset`. */
static gs_bytes take_reason(const gs_batch *rejects, size_t *next, int64_t offset)
{
    if (*next == rejects->rows || offset_of(rejects, *next) != offset)
        return (gs_bytes){0};
    return gs_column_bytes(gs_batch_find(rejects, "reason"), (*next)++);
}

/* The reason of a malformed row says where it is. */
static void report(gs_enrich_run *run, size_t row, gs_bytes reason, bool is_malformed)
{
    if (run->bad_rows++ >= ROWS_REPORTED)
        return;
    int64_t line = run->chunk.places.items[row].line;
    if (is_malformed)
        gs_log(GS_LOG_WARNING, "%s: %.*s", run->input_name, (int)reason.size, reason.data);
    else
        gs_log(GS_LOG_WARNING, "%s: %s %" PRId64 ": %.*s", run->input_name, line ? "line" : "row",
               line ? line : run->chunk.origins.items[row].offset + 1, (int)reason.size,
               reason.data);
}

/* What became of a chunk's rows. */
typedef struct {
    gs_faults faults; /* of the transform */
    gs_batch events, rejects;

    /* For each row that is written: its number, and its event's or else the one past the last. */
    uint32_t *written, *matches;
    size_t count;
} outcomes;

static void match_rows(gs_enrich_run *run, outcomes *of)
{
    const gs_file_chunk *chunk = &run->chunk;
    size_t event = 0, rejected = 0, malformed = 0;
    for (uint32_t row = 0; row < chunk->records; row++) {
        int64_t offset = chunk->origins.items[row].offset;
        bool is_event = event < of->events.rows && offset_of(&of->events, event) == offset;
        gs_bytes flaw = take_reason(&chunk->rejects, &malformed, offset),
                 reason = take_reason(&of->rejects, &rejected, offset);
        if (of->faults.reasons && of->faults.reasons[row])
            reason = gs_bytes_of(of->faults.reasons[row]);
        bool is_bad = flaw.data || reason.data;
        if (is_bad)
            report(run, row, flaw.data ? flaw : reason, flaw.data);
        if (is_bad || is_event) {
            of->written[of->count] = row;
            of->matches[of->count++] = (uint32_t)(is_bad ? of->events.rows : event);
        }
        event += is_event;
    }
}

/* Takes the chunk's rows, and gives `out` the input's columns as the transform leaves them. */
static void map_rows(gs_enrich_run *run, outcomes *of)
{
    gs_records records = gs_file_chunk_records(&run->chunk);
    uint32_t *rows = gs_alloc(records.rows.rows, sizeof *rows);
    size_t count =
        gs_transform_compute(gs_mapping_transform(run->mapping), &records, &of->faults, rows);
    copy_inputs(run, &records.rows, &run->out);

    gs_record_subset passed;
    gs_decoded_batch decoded = {0};
    gs_record_subset_take(&passed, &records, rows, count);
    gs_mapping_make_events(run->mapping, &passed.records, &decoded);
    of->rejects = gs_batch_move(&decoded.rejects);
    if (decoded.events.count > 0)
        of->events = gs_batch_move(decoded.events.items);
    gs_decoded_batch_free(&decoded);
    gs_record_subset_free(&passed);
    free(rows);
}

static void finish_rows(gs_enrich_run *run, const outcomes *of)
{
    gs_batch *out = &run->out;
    for (size_t i = 0; i < out->columns.count; i++) {
        gs_column *column = &out->columns.items[i], all = gs_column_like(column);
        if (i >= run->inputs.columns.count) {
            fill(&all, gs_batch_find(&of->events, column->name), of->events.rows);
            gs_column_add_nulls(&all, 1);
            gs_column_gather(column, &all, of->matches, of->count);
        } else if (of->count < column->rows) {
            gs_column_append(&all, column, 0, column->rows);
            gs_column_truncate(column, 0);
            gs_column_gather(column, &all, of->written, of->count);
        }
        gs_column_free(&all);
    }
    out->rows = of->count;
}

static gs_status enrich_chunk(gs_enrich_run *run, gs_error *err)
{
    size_t records = run->chunk.records;
    outcomes of = {.faults.rows = records,
                   .written = gs_alloc(records, sizeof(uint32_t)),
                   .matches = gs_alloc(records, sizeof(uint32_t))};
    map_rows(run, &of);
    gs_status status =
        of.events.rows > 0
            ? gs_enricher_apply(run->enricher, run->reference_snapshot, &of.events, err)
            : GS_OK;
    match_rows(run, &of);
    finish_rows(run, &of);
    run->rows += of.count;
    run->filtered_rows += records - of.count;
    run->job->on_progress(run->rows);
    gs_faults_free(&of.faults);
    gs_batch_free(&of.events);
    gs_batch_free(&of.rejects);
    free(of.written);
    free(of.matches);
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
    gs_status status = GS_OK;
    while (status == GS_OK && run->out.rows == 0) {
        status = gs_input_reader_read(run->reader, chunk, err);
        if (status == GS_OK)
            status = check_every_record_is_a_row(chunk, err);
        if (gs_enrich_blame_file(run, status, err) != GS_OK || chunk->records == 0)
            break;
        status = enrich_chunk(run, err);
    }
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
    if (run->job->fields.transform.where)
        gs_log(GS_LOG_INFO, "rows filtered: %" PRIu64, run->filtered_rows);
    if (run->bad_rows == 0)
        gs_log(GS_LOG_INFO, "rows written: %" PRIu64, run->rows);
    else
        gs_log(GS_LOG_WARNING, "rows written: %" PRIu64 "; bad, and so with empty ids: %s%" PRIu64,
               run->rows, run->bad_rows == run->rows ? "ALL " : "", run->bad_rows);
}

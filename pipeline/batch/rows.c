#include "pipeline/batch/rows.h"

#include "core/cast.h"

#include <inttypes.h>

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

void gs_enrich_map_rows(gs_enrich_worker *worker)
{
    const gs_enrich_run *run = worker->run;
    gs_records records = gs_file_chunk_records(&worker->chunk);
    uint32_t *rows = gs_alloc(records.rows.rows, sizeof *rows);
    worker->faults = (gs_faults){.rows = worker->chunk.records};
    size_t count =
        gs_transform_compute(gs_mapping_transform(run->mapping), &records, &worker->faults, rows);
    gs_batch_truncate(&worker->out, 0);
    copy_inputs(run, &records.rows, &worker->out);

    gs_record_subset passed;
    gs_decoded_batch decoded = {0};
    gs_record_subset_take(&passed, &records, rows, count);
    gs_mapping_make_events(run->mapping, &passed.records, &decoded);
    worker->rejects = gs_batch_move(&decoded.rejects);
    if (decoded.events.count > 0)
        worker->events = gs_batch_move(decoded.events.items);
    gs_decoded_batch_free(&decoded);
    gs_record_subset_free(&passed);
    free(rows);
}

/* Walks through events or rejects, which are in the order of their records. */
typedef struct {
    const gs_batch *rows;
    const int64_t *offsets;
    size_t next;
} cursor;

static cursor cursor_over(const gs_batch *rows)
{
    const gs_column *offsets = gs_batch_find(rows, GS_SOURCE_OFFSET);
    return (cursor){rows, offsets ? gs_column_values(offsets, int64_t) : NULL, 0};
}

/* Whether the next row is the record at `offset`, which it then passes. */
static bool take(cursor *at, int64_t offset)
{
    bool is_next = at->offsets && at->next < at->rows->rows && at->offsets[at->next] == offset;
    at->next += is_next;
    return is_next;
}

static gs_bytes take_reason(cursor *rejects, int64_t offset)
{
    return take(rejects, offset)
               ? gs_column_bytes(gs_batch_find(rejects->rows, "reason"), rejects->next - 1)
               : (gs_bytes){0};
}

/* The reason of a malformed row says where it is. */
static void report(gs_enrich_worker *worker, size_t row, gs_bytes reason, bool is_malformed)
{
    if (worker->bad_rows++ >= GS_BAD_ROWS_REPORTED)
        return;
    int64_t line = worker->chunk.places.items[row].line;
    *gs_list_add(&worker->reports) =
        is_malformed ? gs_strndup(reason.data, reason.size)
                     : gs_format("%s %" PRId64 ": %.*s", line ? "line" : "row",
                                 line ? line : worker->chunk.origins.items[row].offset + 1,
                                 (int)reason.size, reason.data);
}

/* For each row that is written: its number, and its event's or else the one past the last. */
typedef struct {
    uint32_t *rows, *events;
    size_t count;
} matches;

static matches match_rows(gs_enrich_worker *worker)
{
    const gs_file_chunk *chunk = &worker->chunk;
    matches found = {gs_alloc(chunk->records, sizeof(uint32_t)),
                     gs_alloc(chunk->records, sizeof(uint32_t)), 0};
    cursor events = cursor_over(&worker->events), rejected = cursor_over(&worker->rejects),
           malformed = cursor_over(&chunk->rejects);
    worker->bad_rows = 0;
    gs_strings_free(&worker->reports);
    for (uint32_t row = 0; row < chunk->records; row++) {
        int64_t offset = chunk->origins.items[row].offset;
        bool is_event = take(&events, offset);
        gs_bytes flaw = take_reason(&malformed, offset), reason = take_reason(&rejected, offset);
        if (worker->faults.reasons && worker->faults.reasons[row])
            reason = gs_bytes_of(worker->faults.reasons[row]);
        bool is_bad = flaw.data || reason.data;
        if (is_bad)
            report(worker, row, flaw.data ? flaw : reason, flaw.data);
        if (is_bad || is_event) {
            found.rows[found.count] = row;
            found.events[found.count++] =
                (uint32_t)(is_bad ? worker->events.rows : events.next - 1);
        }
    }
    return found;
}

static void gather_rows(gs_enrich_worker *worker, const matches *written)
{
    gs_batch *out = &worker->out;
    for (size_t i = 0; i < out->columns.count; i++) {
        gs_column *column = &out->columns.items[i], all = gs_column_like(column);
        if (i >= worker->run->inputs.columns.count) {
            fill(&all, gs_batch_find(&worker->events, column->name), worker->events.rows);
            gs_column_add_nulls(&all, 1);
            gs_column_gather(column, &all, written->events, written->count);
        } else if (written->count < column->rows) {
            gs_column_append(&all, column, 0, column->rows);
            gs_column_truncate(column, 0);
            gs_column_gather(column, &all, written->rows, written->count);
        }
        gs_column_free(&all);
    }
    out->rows = written->count;
}

gs_status gs_enrich_finish_rows(gs_enrich_worker *worker, gs_error *err)
{
    gs_status status = worker->events.rows > 0
                           ? gs_enricher_apply(worker->enricher, worker->run->reference_snapshot,
                                               &worker->events, err)
                           : GS_OK;
    matches written = match_rows(worker);
    gather_rows(worker, &written);
    free(written.rows);
    free(written.events);
    gs_faults_free(&worker->faults);
    gs_batch_free(&worker->events);
    gs_batch_free(&worker->rejects);
    return status;
}

gs_status gs_enrich_check_records(const gs_file_chunk *chunk, gs_error *err)
{
    cursor rejects = cursor_over(&chunk->rejects);
    for (size_t row = 0; row < chunk->origins.count && rejects.next < chunk->rejects.rows; row++)
        take(&rejects, chunk->origins.items[row].offset);
    return rejects.next < chunk->rejects.rows
               ? gs_enrich_fail_on_reject(&chunk->rejects, rejects.next, err)
               : GS_OK;
}

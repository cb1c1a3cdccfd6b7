#include "sink/upkeep/held_rows.h"

#include "core/parallel.h"

enum {
    /* Smaller batches are joined, since each takes some kilobytes besides its rows. */
    FEW_ROWS = GS_BATCH_ROWS / 8,
};

static void free_batch(gs_held_batch *batch)
{
    gs_batch_free(&batch->rows);
}

void gs_held_rows_free(gs_held_rows *held)
{
    gs_list_free(&held->batches, free_batch);
    held->bytes = 0;
}

static gs_held_batch measure(const gs_batch *rows, const gs_column *keys)
{
    int64_t least = GS_NULL_KEY, greatest = keys ? INT64_MIN : GS_NULL_KEY;
    for (size_t row = 0; keys && row < rows->rows; row++) {
        int64_t key = gs_key_at(keys, row);
        least = GS_MIN(least, key);
        greatest = GS_MAX(greatest, key);
    }
    return (gs_held_batch){*rows, gs_batch_size(rows), least, greatest};
}

static void join_to_last(gs_held_rows *held, gs_held_batch more)
{
    size_t count = held->batches.count;
    if (count == 0 || held->batches.items[count - 1].rows.rows >= FEW_ROWS)
        *gs_list_add(&held->batches) =
            (gs_held_batch){gs_batch_like(&more.rows), 0, GS_NULL_KEY, INT64_MIN};
    gs_held_batch *last = &held->batches.items[held->batches.count - 1];
    gs_batch_append(&last->rows, &more.rows, 0, more.rows.rows);
    last->bytes += more.bytes;
    last->least_key = GS_MIN(last->least_key, more.least_key);
    last->greatest_key = GS_MAX(last->greatest_key, more.greatest_key);
    free_batch(&more);
}

int64_t gs_held_rows_add(gs_held_rows *held, gs_batch *rows, const gs_column *keys)
{
    gs_held_batch added = measure(rows, keys);
    *rows = (gs_batch){0};
    held->bytes += added.bytes;
    if (added.rows.rows < FEW_ROWS)
        join_to_last(held, added);
    else
        *gs_list_add(&held->batches) = added;
    return added.least_key;
}

size_t gs_held_rows_bytes_below(const gs_held_rows *held, int64_t key)
{
    size_t bytes = 0;
    for (size_t i = 0; i < held->batches.count; i++)
        bytes += held->batches.items[i].greatest_key < key ? held->batches.items[i].bytes : 0;
    return bytes;
}

static int compare_greatest_keys(const void *a, const void *b)
{
    return GS_COMPARE(((const gs_held_batch *)a)->greatest_key,
                      ((const gs_held_batch *)b)->greatest_key);
}

int64_t gs_held_rows_key_above(const gs_held_rows *held, size_t bytes)
{
    size_t count = held->batches.count, below_bytes = 0;
    gs_held_batch *sorted = gs_resize(NULL, count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = held->batches.items[i];
    gs_sort(sorted, count, sizeof *sorted, compare_greatest_keys);
    int64_t key = GS_NULL_KEY;
    for (size_t i = 0; key == GS_NULL_KEY && i < count; i++) {
        below_bytes += sorted[i].bytes;
        if (below_bytes >= bytes && sorted[i].greatest_key < GS_NULL_KEY)
            key = sorted[i].greatest_key + 1;
    }
    free(sorted);
    return key;
}

typedef struct {
    gs_batches parts;
    gs_batch *out;
} concatenation;

/* Frees each part as it goes, so that the rows are never in memory twice. */
static gs_status concatenate_column(void *context, size_t index, gs_error *err)
{
    (void)err;
    const concatenation *job = context;
    gs_column *out = &job->out->columns.items[index];
    size_t value_bytes = 0, offset_bytes = 0;
    for (size_t i = 0; i < job->parts.count; i++) {
        value_bytes += job->parts.items[i].columns.items[index].values.size;
        offset_bytes += job->parts.items[i].columns.items[index].offsets.size;
    }
    gs_buffer_reserve(&out->values, value_bytes);
    gs_buffer_reserve(&out->offsets, offset_bytes);
    for (size_t i = 0; i < job->parts.count; i++) {
        gs_column *part = &job->parts.items[i].columns.items[index];
        gs_column_append(out, part, 0, part->rows);
        gs_column_free(part);
    }
    return GS_OK;
}

void gs_held_rows_take(gs_held_rows *held, gs_held_part part, size_t threads, gs_batch *out)
{
    concatenation job = {.out = out};
    size_t kept = 0, bytes_before = held->bytes;
    for (size_t i = 0; i < held->batches.count; i++) {
        gs_held_batch batch = held->batches.items[i];
        if (batch.least_key > part.last_key || bytes_before - held->bytes >= part.bytes) {
            held->batches.items[kept++] = batch;
            continue;
        }
        *gs_list_add(&job.parts) = batch.rows;
        out->rows += batch.rows.rows;
        held->bytes -= batch.bytes;
    }
    held->batches.count = kept;
    gs_parallel_for(out->columns.count, gs_threads_for_rows(out->rows, threads), concatenate_column,
                    &job, NULL);
    gs_batches_free(&job.parts);
}

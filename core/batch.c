#include "core/batch.h"

#include "core/parallel.h"

#include <assert.h>

gs_batch gs_batch_move(gs_batch *batch)
{
    gs_batch moved = *batch;
    *batch = (gs_batch){0};
    return moved;
}

gs_schema gs_batch_like(const gs_batch *model)
{
    gs_schema schema = {0};
    for (size_t i = 0; i < model->columns.count; i++)
        gs_columns_add(&schema.columns, gs_column_like(&model->columns.items[i]));
    return schema;
}

bool gs_batch_same_columns(const gs_batch *a, const gs_batch *b)
{
    return gs_columns_same(&a->columns, &b->columns);
}

bool gs_batch_same_fields(const gs_batch *a, const gs_batch *b)
{
    bool same = gs_batch_same_columns(a, b);
    for (size_t i = 0; same && i < a->columns.count; i++)
        same = a->columns.items[i].field_id == b->columns.items[i].field_id;
    return same;
}

size_t gs_batch_size(const gs_batch *batch)
{
    size_t size = 0;
    for (size_t i = 0; i < batch->columns.count; i++)
        size += gs_column_size(&batch->columns.items[i]);
    return size;
}

void gs_batch_truncate(gs_batch *batch, size_t rows)
{
    for (size_t i = 0; i < batch->columns.count; i++)
        gs_column_truncate(&batch->columns.items[i], rows);
    batch->rows = rows;
}

void gs_batch_append(gs_batch *batch, const gs_batch *from, size_t first, size_t count)
{
    assert(batch->columns.count == from->columns.count);
    for (size_t i = 0; i < batch->columns.count; i++)
        gs_column_append(&batch->columns.items[i], &from->columns.items[i], first, count);
    batch->rows += count;
}

void gs_batch_gather(gs_batch *batch, const gs_batch *from, const uint32_t *rows, size_t count)
{
    assert(batch->columns.count == from->columns.count);
    for (size_t i = 0; i < batch->columns.count; i++)
        gs_column_gather(&batch->columns.items[i], &from->columns.items[i], rows, count);
    batch->rows += count;
}

typedef struct {
    gs_batch *batch;
    const gs_batch *from;
    const uint32_t *rows;
    size_t count;
} gathering;

static gs_status gather_column(void *context, size_t index, gs_error *err)
{
    (void)err;
    const gathering *job = context;
    gs_column_gather(&job->batch->columns.items[index], &job->from->columns.items[index], job->rows,
                     job->count);
    return GS_OK;
}

void gs_batch_gather_in_parallel(gs_batch *batch, const gs_batch *from, const uint32_t *rows,
                                 size_t count, size_t threads)
{
    assert(batch->columns.count == from->columns.count);
    gs_parallel_for(batch->columns.count, gs_threads_for_rows(count, threads), gather_column,
                    &(gathering){batch, from, rows, count}, NULL);
    batch->rows += count;
}

void gs_batch_keep(gs_batch *batch, const uint32_t *rows, size_t count)
{
    gs_batch kept = gs_batch_like(batch);
    gs_batch_gather(&kept, batch, rows, count);
    gs_batch_free(batch);
    *batch = kept;
}

void gs_batch_free(gs_batch *batch)
{
    gs_columns_free(&batch->columns);
    batch->rows = 0;
}

void gs_batches_free(gs_batches *batches)
{
    gs_list_free(batches, gs_batch_free);
}

#include "core/batch.h"

#include <assert.h>

static void put_size(gs_buffer *out, size_t size)
{
    gs_buffer_append(out, &size, sizeof size);
}

static void put_bytes(gs_buffer *out, gs_bytes bytes)
{
    put_size(out, bytes.size);
    gs_buffer_append(out, bytes.data, bytes.size);
}

static void put_columns(gs_buffer *out, const gs_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++) {
        const gs_column *column = &columns->items[i];
        put_size(out, column->rows);
        put_size(out, column->null_count);
        put_bytes(out, gs_buffer_bytes(&column->validity));
        bool repeats = gs_column_repeats_bytes(column);
        put_bytes(out, repeats ? (gs_bytes){0} : gs_buffer_bytes(&column->offsets));
        put_bytes(out, repeats ? gs_column_bytes(column, 0) : gs_buffer_bytes(&column->values));
        put_columns(out, &column->children);
    }
}

void gs_batch_encode(const gs_batch *batch, gs_buffer *out)
{
    put_size(out, batch->rows);
    put_columns(out, &batch->columns);
}

static const char *take(gs_bytes *in, size_t size)
{
    assert(size <= in->size);
    in->size -= size;
    in->data += size;
    return in->data - size;
}

static size_t take_size(gs_bytes *in)
{
    size_t size;
    memcpy(&size, take(in, sizeof size), sizeof size);
    return size;
}

static gs_bytes take_bytes(gs_bytes *in)
{
    size_t size = take_size(in);
    return (gs_bytes){take(in, size), size};
}

static void replace(gs_buffer *buffer, gs_bytes contents)
{
    buffer->size = 0;
    gs_buffer_append(buffer, contents.data, contents.size);
}

static void take_columns(gs_bytes *in, gs_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++) {
        gs_column *column = &columns->items[i];
        size_t rows = take_size(in), null_count = take_size(in);
        gs_bytes validity = take_bytes(in), offsets = take_bytes(in), values = take_bytes(in);
        if (gs_type_is_bytes(column->type) && offsets.size == 0) {
            gs_column_truncate(column, 0);
            gs_column_repeat_bytes(column, values, rows);
        } else {
            replace(&column->offsets, offsets);
            replace(&column->values, values);
        }
        replace(&column->validity, validity);
        column->rows = rows;
        column->null_count = null_count;
        take_columns(in, &column->children);
    }
}

void gs_batch_decode(gs_bytes encoded, gs_batch *batch)
{
    batch->rows = take_size(&encoded);
    take_columns(&encoded, &batch->columns);
}

/* Copying rows between columns: the inner loops of buffering and sorting. */
#include "core/column.h"

#include <assert.h>

void gs_column_append(gs_column *column, const gs_column *from, size_t first, size_t count)
{
    assert(gs_type_equal(column->type, from->type) && first + count <= from->rows);
    assert(column->children.count == from->children.count);
    size_t begin = first, end = first + count;
    if (gs_type_has_offsets(from->type)) {
        const int32_t *offsets = gs_column_offsets(from) + first;
        int32_t base = gs_column_offsets(column)[column->rows];
        assert(offsets[count] - offsets[0] <= INT32_MAX - base);
        int32_t shift = base - offsets[0];
        int32_t *shifted = gs_buffer_extend(&column->offsets, count * sizeof *shifted);
        for (size_t i = 0; i < count; i++)
            shifted[i] = offsets[i + 1] + shift;
        begin = (size_t)offsets[0];
        end = (size_t)offsets[count];
    }
    size_t width = gs_type_is_bytes(from->type) ? 1 : gs_type_width(from->type);
    gs_buffer_append(&column->values, from->values.data + begin * width, (end - begin) * width);
    for (size_t i = 0; i < from->children.count; i++)
        gs_column_append(&column->children.items[i], &from->children.items[i], begin, end - begin);

    for (size_t i = 0; i < count && from->null_count > 0; i++)
        if (gs_column_is_null(from, first + i))
            gs_column_set_null(column, column->rows + i);
    column->rows += count;
}

/* Sorted rows come from all over a column that is larger than the cache. */
static inline __attribute__((always_inline)) void
prefetch_ahead(const void *values, size_t width, const uint32_t *rows, size_t i, size_t count)
{
    enum {
        ROWS_AHEAD = 64
    };
    if (i + ROWS_AHEAD < count)
        __builtin_prefetch((const char *)values + rows[i + ROWS_AHEAD] * width);
}

static inline void gather_values(char *out, const char *values, size_t width, const uint32_t *rows,
                                 size_t count)
{
    for (size_t i = 0; i < count; i++) {
        prefetch_ahead(values, width, rows, i, count);
        memcpy(out + i * width, values + rows[i] * width, width);
    }
}

static void gather_fixed(gs_column *column, const gs_column *from, const uint32_t *rows,
                         size_t count)
{
    size_t width = gs_type_width(from->type);
    char *out = gs_column_extend(column, count);
    /* A constant width turns the memcpy into one move. */
    if (width == 8)
        gather_values(out, from->values.data, 8, rows, count);
    else if (width == 4)
        gather_values(out, from->values.data, 4, rows, count);
    else if (width > 0)
        gather_values(out, from->values.data, width, rows, count);
    for (size_t i = 0; i < from->children.count; i++)
        gs_column_gather(&column->children.items[i], &from->children.items[i], rows, count);
}

static void gather_bytes(gs_column *column, const gs_column *from, const uint32_t *rows,
                         size_t count)
{
    enum {
        WORD = 16
    };
    const int32_t *offsets = gs_column_offsets(from);
    int32_t *ends = gs_buffer_extend(&column->offsets, count * sizeof *ends);
    size_t start = column->values.size, end = start;
    for (size_t i = 0; i < count; i++) {
        prefetch_ahead(offsets, sizeof *offsets, rows, i, count);
        end += (size_t)(offsets[rows[i] + 1] - offsets[rows[i]]);
        ends[i] = (int32_t)end;
    }
    assert(end <= INT32_MAX);
    gs_buffer_extend(&column->values, end - start);

    char *out = column->values.data;
    const char *values = from->values.data;
    for (size_t i = 0; i < count; i++) {
        size_t size = (size_t)ends[i] - start;
        if (size <= WORD)
            memcpy(out + start, values + offsets[rows[i]], WORD);
        else if (size <= GS_BUFFER_SLACK)
            memcpy(out + start, values + offsets[rows[i]], GS_BUFFER_SLACK);
        else
            memcpy(out + start, values + offsets[rows[i]], size);
        start += size;
    }
    column->rows += count;
}

void gs_column_gather(gs_column *column, const gs_column *from, const uint32_t *rows, size_t count)
{
    assert(gs_type_equal(column->type, from->type));
    size_t first = column->rows;
    if (count > 0 && count >= from->rows && gs_column_repeats_bytes(from)) {
        gs_column_repeat_bytes(column, gs_column_bytes(from, 0), count);
    } else if (gs_type_is_bytes(from->type)) {
        gather_bytes(column, from, rows, count);
    } else if (gs_type_has_offsets(from->type)) {
        for (size_t i = 0; i < count; i++)
            gs_column_append(column, from, rows[i], 1);
    } else {
        gather_fixed(column, from, rows, count);
    }
    for (size_t i = 0; i < count && from->null_count > 0; i++)
        if (gs_column_is_null(from, rows[i]))
            gs_column_set_null(column, first + i);
}

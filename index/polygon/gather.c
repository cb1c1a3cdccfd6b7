/* Fetching ids and attributes for the versions that look-ups found. */
#include "index/polygon/versions.h"

#include <assert.h>

enum {
    BLOCK_ROWS = 1024,
    WORD_BYTES = 16,
};

/* Where some versions' values lie. Picking the column by an index costs no branch. */
typedef struct {
    const gs_column *columns[2];
    size_t count;
    uint8_t column[BLOCK_ROWS];
    uint32_t row[BLOCK_ROWS];
} block;

static void find_rows(uint32_t baseline_rows, const uint32_t *wanted, block *places)
{
    for (size_t i = 0; i < places->count; i++) {
        uint32_t pushed = wanted[i] >= baseline_rows, found = wanted[i] != GS_NO_VERSION;
        places->column[i] = (uint8_t)pushed;
        places->row[i] = (wanted[i] - pushed * (baseline_rows - 1)) * found;
    }
}

static inline void copy_values(const block *places, size_t width, char *out)
{
    const char *values[] = {places->columns[0]->values.data, places->columns[1]->values.data};
    for (size_t i = 0; i < places->count; i++)
        memcpy(out + i * width, values[places->column[i]] + places->row[i] * width, width);
}

static void gather_fixed(const block *places, gs_column *out)
{
    size_t width = gs_type_width(out->type);
    char *values = gs_column_extend(out, places->count);
    /* A constant width turns the memcpy into one move. */
    if (width == 8)
        copy_values(places, 8, values);
    else if (width == 4)
        copy_values(places, 4, values);
    else
        copy_values(places, width, values);
}

static void gather_bytes(const block *places, gs_column *out)
{
    gs_bytes values[BLOCK_ROWS];
    int32_t *ends = gs_buffer_extend(&out->offsets, places->count * sizeof *ends);
    size_t end = out->values.size;
    for (size_t i = 0; i < places->count; i++) {
        values[i] = gs_column_bytes(places->columns[places->column[i]], places->row[i]);
        end += values[i].size;
        ends[i] = (int32_t)end;
    }
    assert(end <= INT32_MAX);
    char *next = gs_buffer_extend(&out->values, end - out->values.size);
    for (size_t i = 0; i < places->count; next += values[i++].size)
        if (values[i].size <= WORD_BYTES)
            memcpy(next, values[i].data, WORD_BYTES);
        else
            memcpy(next, values[i].data, values[i].size);
    out->rows += places->count;
}

static void gather_block(const block *places, const uint32_t *wanted, gs_column *out)
{
    if (gs_type_is_nested(out->type)) {
        for (size_t i = 0; i < places->count; i++)
            gs_column_append(out, places->columns[places->column[i]], places->row[i], 1);
        return;
    }
    size_t first = out->rows;
    if (gs_type_is_bytes(out->type))
        gather_bytes(places, out);
    else
        gather_fixed(places, out);

    bool has_nulls = places->columns[0]->null_count + places->columns[1]->null_count > 1;
    for (size_t i = 0; i < places->count; i++)
        if (has_nulls ? gs_column_is_null(places->columns[places->column[i]], places->row[i])
                      : wanted[i] == GS_NO_VERSION)
            gs_column_set_null(out, first + i);
}

static void gather_shapes(const gs_polygon_versions *versions, const uint32_t *wanted, size_t count,
                          gs_column *out)
{
    for (size_t i = 0; i < count; i++)
        if (wanted[i] != GS_NO_VERSION && versions->items[wanted[i]].polygon)
            gs_column_add_bytes(out, gs_polygon_wkb(versions->items[wanted[i]].polygon));
        else
            gs_column_add_nulls(out, 1);
}

void gs_polygon_versions_gather(const gs_polygon_versions *versions, size_t column,
                                const uint32_t *wanted, size_t count, gs_column *out)
{
    block places;
    places.columns[0] = &versions->baseline->columns.items[column];
    places.columns[1] = &versions->pushed.columns.items[column];
    assert(gs_type_equal(out->type, places.columns[0]->type));
    if (column == GS_SHAPE_COLUMN) {
        gather_shapes(versions, wanted, count, out);
        return;
    }
    for (size_t done = 0; done < count; done += places.count) {
        places.count = GS_MIN(BLOCK_ROWS, count - done);
        find_rows((uint32_t)versions->baseline->rows, wanted + done, &places);
        gather_block(&places, wanted + done, out);
    }
}

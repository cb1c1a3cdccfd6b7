#include "io/fs/column_spill.h"

#include "io/fs/spill.h"

#include <assert.h>

typedef struct {
    GS_LIST(gs_spill_extent) batches;
    size_t next_batch;
    gs_batch loaded;
    size_t next_row; /* of `loaded` */
} column_range;

struct gs_column_spill {
    gs_spill *file;
    GS_LIST(column_range) ranges;
};

gs_status gs_column_spill_open(gs_column_spill **out, gs_error *err)
{
    gs_spill *file;
    gs_status status = gs_spill_open(&file, err);
    *out = status == GS_OK ? gs_new(gs_column_spill, .file = file) : NULL;
    return status;
}

void gs_column_spill_close(gs_column_spill *spill)
{
    if (!spill)
        return;
    for (size_t i = 0; i < spill->ranges.count; i++) {
        free(spill->ranges.items[i].batches.items);
        gs_batch_free(&spill->ranges.items[i].loaded);
    }
    free(spill->ranges.items);
    gs_spill_close(spill->file);
    free(spill);
}

void gs_column_spill_begin(gs_column_spill *spill, const gs_schema *columns)
{
    *gs_list_add(&spill->ranges) = (column_range){.loaded = gs_batch_like(columns)};
}

gs_status gs_column_spill_write(gs_column_spill *spill, const gs_batch *rows, gs_error *err)
{
    column_range *range = &spill->ranges.items[spill->ranges.count - 1];
    return gs_spill_write(spill->file, rows, gs_list_add(&range->batches), err);
}

static gs_status load_if_used_up(const gs_spill *file, column_range *range, gs_error *err)
{
    if (range->next_row < range->loaded.rows)
        return GS_OK;
    assert(range->next_batch < range->batches.count);
    gs_batch_truncate(&range->loaded, range->next_row = 0);
    return gs_spill_read(file, range->batches.items[range->next_batch++], &range->loaded, err);
}

gs_status gs_column_spill_read(gs_column_spill *spill, size_t max_rows, gs_batch *out,
                               gs_error *err)
{
    size_t count = max_rows;
    for (size_t i = 0; i < spill->ranges.count; i++) {
        column_range *range = &spill->ranges.items[i];
        gs_status status = load_if_used_up(spill->file, range, err);
        if (status != GS_OK)
            return status;
        count = GS_MIN(count, range->loaded.rows - range->next_row);
    }
    gs_column *column = out->columns.items;
    for (size_t i = 0; i < spill->ranges.count; i++) {
        column_range *range = &spill->ranges.items[i];
        for (size_t k = 0; k < range->loaded.columns.count; k++)
            gs_column_append(column++, &range->loaded.columns.items[k], range->next_row, count);
        range->next_row += count;
    }
    out->rows += count;
    return GS_OK;
}

#include "sink/sparse.h"

static void mark_rows_with_values(const gs_column *column, bool *marks)
{
    for (size_t row = gs_column_next_value(column, 0); row < column->rows;
         row = gs_column_next_value(column, row + 1))
        marks[row] = true;
}

static size_t list_rows(const bool *marks, size_t rows, bool wanted, uint32_t *out)
{
    size_t count = 0;
    for (uint32_t row = 0; row < rows; row++)
        if (marks[row] == wanted)
            out[count++] = row;
    return count;
}

/* Drops the columns that `common` lacks, but for those with values if `keeps_values`. */
static void drop_columns(gs_batch *rows, const gs_schema *common, bool keeps_values)
{
    size_t kept = 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        gs_column *column = &rows->columns.items[i];
        if ((keeps_values && gs_column_value_count(column) > 0) ||
            gs_columns_find_id(&common->columns, column->field_id))
            rows->columns.items[kept++] = *column;
        else
            gs_column_free(column);
    }
    rows->columns.count = kept;
}

gs_batch gs_sparse_split(gs_batch *rows, const gs_schema *common, uint8_t *partition_ids)
{
    drop_columns(rows, common, true);
    bool *marks = gs_alloc(rows->rows, sizeof *marks);
    for (size_t i = 0; i < rows->columns.count; i++)
        if (!gs_columns_find_id(&common->columns, rows->columns.items[i].field_id))
            mark_rows_with_values(&rows->columns.items[i], marks);

    gs_batch sparse = {0};
    uint32_t *listed = gs_resize(NULL, rows->rows, sizeof *listed);
    size_t count = list_rows(marks, rows->rows, true, listed);
    if (count > 0) {
        sparse = gs_batch_like(rows);
        gs_batch_gather(&sparse, rows, listed, count);
        drop_columns(rows, common, false);
        count = list_rows(marks, rows->rows, false, listed);
        gs_batch_keep(rows, listed, count);
        for (size_t i = 0; partition_ids && i < count; i++)
            partition_ids[i] = partition_ids[listed[i]];
    }
    free(listed);
    free(marks);
    return sparse;
}

#include "sink/sparse_merge.h"

#include "sink/sparse.h"
#include "table/entry.h"

typedef GS_LIST(size_t) column_indexes;

struct gs_sparse_merge {
    gs_data_files files;
    gs_schema ordinary, sparse; /* the columns of the two passes */
    bool *is_mixed;             /* for each file, that it may have rows for both passes */
};

/* What the footers say of one of the table's columns. */
typedef struct {
    size_t ordinary_values;
    bool is_in_sparse_file, is_ordinary;
} usage;

/* At least the true number. */
static size_t count_values(const gs_parquet_reader *parquet, size_t column)
{
    int64_t values = gs_parquet_row_count(parquet);
    for (size_t group = 0; group < gs_parquet_row_group_count(parquet); group++) {
        gs_parquet_statistics statistics = gs_parquet_statistics_of(parquet, group, column);
        values -= GS_MAX(statistics.null_count, 0);
        gs_column_free(&statistics.range);
    }
    return (size_t)values;
}

/* Adds to `usages`, and returns the columns that the file has values in. A file that cannot be
 * opened counts as full in every column; the merge reports it when it comes to read it. */
static column_indexes survey_file(const gs_scan *scan, const gs_data_file *file, usage *usages)
{
    const gs_columns *columns = &gs_scan_schema(scan)->columns;
    gs_data_file_reader *reader = NULL;
    gs_data_file_reader_open(scan, file, NULL, &reader, &(gs_error){0});
    const gs_parquet_reader *parquet = reader ? gs_data_file_reader_parquet(reader) : NULL;
    const gs_columns *stored = parquet ? &gs_parquet_schema(parquet)->columns : columns;
    column_indexes used = {0};
    for (size_t i = 0; i < stored->count; i++) {
        const gs_column *column = gs_columns_find_id(columns, stored->items[i].field_id);
        size_t values = parquet && !gs_type_is_nested(stored->items[i].type)
                            ? count_values(parquet, i)
                            : (size_t)gs_data_file_rows(file);
        if (!column || values == 0)
            continue;
        size_t index = (size_t)(column - columns->items);
        *gs_list_add(&used) = index;
        if (gs_data_file_is_sparse(file))
            usages[index].is_in_sparse_file = true;
        else
            usages[index].ordinary_values += values;
    }
    gs_data_file_reader_close(reader);
    return used;
}

static void choose_columns(gs_sparse_merge *merge, const gs_columns *columns, usage *usages)
{
    size_t rows = 0, sparse_count = 0;
    for (size_t i = 0; i < merge->files.count; i++)
        if (!gs_data_file_is_sparse(merge->files.items[i]))
            rows += (size_t)gs_data_file_rows(merge->files.items[i]);
    for (size_t i = 0; i < columns->count; i++)
        sparse_count +=
            usages[i].ordinary_values > 0 && gs_is_sparse(usages[i].ordinary_values, rows);

    for (size_t i = 0; i < columns->count; i++) {
        size_t values = usages[i].ordinary_values;
        usages[i].is_ordinary = values > 0 && (sparse_count <= GS_TOLERATED_SPARSE_COLUMNS ||
                                               !gs_is_sparse(values, rows));
        if (usages[i].is_ordinary)
            gs_columns_add(&merge->ordinary.columns, gs_column_like(&columns->items[i]));
        if (values > 0 || usages[i].is_in_sparse_file)
            gs_columns_add(&merge->sparse.columns, gs_column_like(&columns->items[i]));
    }
}

static void survey_files(gs_sparse_merge *merge, const gs_scan *scan)
{
    const gs_columns *columns = &gs_scan_schema(scan)->columns;
    usage *usages = gs_alloc(columns->count, sizeof *usages);
    column_indexes *used = gs_alloc(merge->files.count, sizeof *used);
    for (size_t i = 0; i < merge->files.count; i++)
        used[i] = survey_file(scan, merge->files.items[i], usages);
    choose_columns(merge, columns, usages);
    for (size_t i = 0; i < merge->files.count; i++) {
        for (size_t j = 0; j < used[i].count && !gs_data_file_is_sparse(merge->files.items[i]); j++)
            merge->is_mixed[i] |= !usages[used[i].items[j]].is_ordinary;
        free(used[i].items);
    }
    free(used);
    free(usages);
}

gs_sparse_merge *gs_sparse_merge_new(const gs_scan *scan, gs_data_files files)
{
    gs_sparse_merge *merge = gs_alloc(1, sizeof *merge);
    merge->files = files;
    merge->is_mixed = gs_alloc(files.count, sizeof *merge->is_mixed);
    const gs_schema *schema = gs_scan_schema(scan);
    if (schema->columns.count > GS_TOLERATED_SPARSE_COLUMNS) {
        survey_files(merge, scan);
    } else {
        merge->ordinary = gs_batch_like(schema);
        merge->sparse = gs_batch_like(schema);
    }
    return merge;
}

void gs_sparse_merge_free(gs_sparse_merge *merge)
{
    if (!merge)
        return;
    gs_batch_free(&merge->ordinary);
    gs_batch_free(&merge->sparse);
    free(merge->is_mixed);
    free(merge);
}

const gs_schema *gs_sparse_merge_columns(const gs_sparse_merge *merge, size_t index,
                                         bool is_sparse_pass)
{
    if (merge->is_mixed[index])
        return &merge->sparse;
    if (gs_data_file_is_sparse(merge->files.items[index]) != is_sparse_pass)
        return NULL;
    return is_sparse_pass ? &merge->sparse : &merge->ordinary;
}

gs_status gs_sparse_merge_filter(const gs_sparse_merge *merge, size_t index, bool is_sparse_pass,
                                 gs_batch *rows, gs_error *err)
{
    if (!merge->is_mixed[index])
        return GS_OK;
    gs_batch sparse = gs_sparse_split(rows, &merge->ordinary, NULL);
    gs_status status = GS_OK;
    if (is_sparse_pass) {
        gs_batch_free(rows);
        status = gs_projection_apply(&sparse, &merge->sparse, rows, err);
    }
    gs_batch_free(&sparse);
    return status;
}

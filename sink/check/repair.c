#include "sink/check/repair.h"

#include "table/metadata_json.h"

gs_status gs_committed_offsets_read(const gs_table *table, gs_committed_offsets *out, gs_error *err)
{
    *out = (gs_committed_offsets){0};
    gs_status status = gs_checkpoint_read(table, &out->checkpoint, err);
    if (status != GS_OK)
        return status;
    return gs_checkpoint_ledger(out->checkpoint, table, &out->ledger, err);
}

void gs_committed_offsets_free(gs_committed_offsets *offsets)
{
    gs_checkpoint_free(offsets->checkpoint);
    json_decref(offsets->ledger);
    *offsets = (gs_committed_offsets){0};
}

int64_t gs_committed_offsets_end(const gs_committed_offsets *offsets, gs_bytes source,
                                 int32_t partition)
{
    /* Rows come out of an exchange in another order than the source's. */
    if (gs_checkpoint_exchange(offsets->checkpoint))
        return INT64_MAX;
    char *name = gs_strndup(source.data, source.size);
    const json_t *file = json_object_get(offsets->ledger, name);
    int64_t end = file ? gs_json_int(file, "records")
                       : gs_checkpoint_position(offsets->checkpoint, name, partition).offset;
    free(name);
    return end == GS_NO_OFFSET ? INT64_MAX : end;
}

void gs_collect_origin(void *context, gs_row_origin origin)
{
    gs_origin_set_add(context, origin);
}

static void select_origins(gs_parquet_reader *reader, const bool *row_groups)
{
    const gs_columns *stored = &gs_parquet_schema(reader)->columns;
    gs_schema wanted = gs_origin_schema(gs_parquet_schema(reader));
    bool *columns = gs_alloc(stored->count, sizeof *columns);
    for (size_t i = 0; i < stored->count; i++)
        columns[i] = gs_batch_find(&wanted, stored->items[i].name) != NULL;
    gs_parquet_select(reader, columns, row_groups);
    free(columns);
    gs_batch_free(&wanted);
}

static bool has_kind(const gs_column *column, gs_kind kind)
{
    return column && column->type.kind == kind;
}

static void visit_rows(const gs_batch *rows, gs_origin_visitor *visit, void *context)
{
    gs_origin_columns of = gs_origin_columns_of(rows);
    if (!has_kind(of.time, GS_TIMESTAMP_UTC))
        return;
    bool has_origins = has_kind(of.source, GS_STRING) && has_kind(of.partition, GS_INT32) &&
                       has_kind(of.offset, GS_INT64);
    for (size_t row = 0; row < rows->rows; row++) {
        int64_t time_us = gs_column_values(of.time, int64_t)[row];
        visit(context, has_origins
                           ? gs_row_origin_at(of, row)
                           : (gs_row_origin){gs_bytes_of(""), 0, time_us / 1000000, time_us});
    }
}

gs_status gs_visit_origins(gs_fs *fs, const char *path, const bool *row_groups,
                           gs_origin_visitor *visit, void *context, gs_error *err)
{
    gs_parquet_reader *reader;
    gs_status status = gs_parquet_open(fs, path, -1, &reader, err);
    if (status == GS_OK)
        select_origins(reader, row_groups);
    for (gs_batch rows = {0}; gs_parquet_next(reader, &rows, &status, err);)
        visit_rows(&rows, visit, context);
    gs_parquet_close(reader);
    return status;
}

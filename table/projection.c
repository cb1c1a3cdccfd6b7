
#include "table/entry.h"
#include "table/schema.h"

#include <inttypes.h>
#include <strings.h>

static gs_status check_file(const gs_data_file *file, const gs_parquet_reader *reader,
                            gs_error *err)
{
    const gs_columns *columns = &gs_parquet_schema(reader)->columns;
    if (columns->count > 0 && columns->items[0].field_id == 0)
        return gs_fail(err, GS_BAD_INPUT,
                       "%s has no field ids; rewrite it with the engine that added it", file->path);
    if (gs_parquet_row_count(reader) != file->rows)
        return gs_fail(err, GS_BAD_INPUT,
                       "%s has %" PRId64 " rows, and should have %" PRId64 GS_CHECK_ADVICE,
                       file->path, gs_parquet_row_count(reader), file->rows);
    return GS_OK;
}

gs_status gs_data_file_open(gs_fs *fs, const gs_data_file *file, gs_parquet_reader **out,
                            gs_error *err)
{
    *out = NULL;
    if (strcasecmp(file->format, "parquet") != 0)
        return gs_fail(err, GS_BAD_INPUT,
                       "%s is not Parquet; rewrite it as Parquet with the engine that added it",
                       file->path);
    gs_status status = gs_advise_check(gs_parquet_open(fs, file->path, file->size, out, err), err);
    if (status == GS_OK)
        status = check_file(file, *out, err);
    return gs_hand_over(status, *out, gs_parquet_close, out);
}

static void swap_buffers(gs_buffer *a, gs_buffer *b)
{
    gs_buffer first = *a;
    *a = *b;
    *b = first;
}

static void take_values(gs_column *out, gs_column *stored)
{
    if (gs_type_width(out->type) == gs_type_width(stored->type)) {
        swap_buffers(&out->values, &stored->values);
        return;
    }
    gs_column_extend(out, stored->rows);
    if (out->type.kind == GS_INT64) {
        for (size_t row = 0; row < stored->rows; row++)
            gs_column_values(out, int64_t)[row] = gs_column_values(stored, int32_t)[row];
    } else {
        for (size_t row = 0; row < stored->rows; row++)
            gs_column_values(out, double)[row] = gs_column_values(stored, float)[row];
    }
}

static bool is_readable_as(gs_type stored, gs_type wanted)
{
    /* Some writers leave out the annotation that makes sixteen bytes a UUID. */
    bool plain_uuid = wanted.kind == GS_UUID && stored.kind == GS_FIXED && stored.length == 16;
    return plain_uuid || gs_type_promotes(stored, wanted);
}

/* Fills `columns`, which are empty, with `rows` rows each. */
static gs_status fill(const gs_columns *columns, const gs_columns *stored, size_t rows,
                      gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; i < columns->count && status == GS_OK; i++) {
        gs_column *out = &columns->items[i], *from = gs_columns_find_id(stored, out->field_id);
        if (!from) {
            gs_column_add_nulls(out, rows);
            continue;
        }
        if (!is_readable_as(from->type, out->type))
            return gs_fail(err, GS_BAD_INPUT, "column \"%s\" is stored as %s, and should be %s",
                           out->name, gs_type_format(from->type).text,
                           gs_type_format(out->type).text);
        take_values(out, from);
        swap_buffers(&out->validity, &from->validity);
        swap_buffers(&out->offsets, &from->offsets);
        out->rows = rows;
        out->null_count = from->null_count;
        size_t items = gs_type_has_offsets(out->type) ? (size_t)gs_column_offsets(out)[rows] : rows;
        status = fill(&out->children, &from->children, items, err);
    }
    return status;
}

gs_status gs_projection_apply(gs_batch *stored, const gs_schema *wanted, gs_batch *out,
                              gs_error *err)
{
    *out = gs_batch_like(wanted);
    out->rows = stored->rows;
    gs_status status = fill(&out->columns, &stored->columns, stored->rows, err);
    if (status != GS_OK)
        gs_batch_free(out);
    return status;
}

/* Casting pushed versions to a layer's columns, and dropping those that change nothing. */
#include "index/polygon/versions.h"

#include "core/cast.h"

static gs_status refuse_misfit(const gs_column *column, const gs_column *misfits, gs_error *err)
{
    size_t row = 0;
    while (gs_column_is_null(misfits, row))
        row++;
    gs_bytes value = gs_column_bytes(misfits, row);
    return gs_fail(err, GS_BAD_INPUT, "\"%.*s\" does not fit the layer's %s, whose type is %s",
                   (int)GS_MIN(value.size, 100), value.data,
                   strcmp(column->name, GS_FEATURE_ID) == 0 ? "id" : column->name,
                   gs_type_format(column->type).text);
}

static gs_status cast_column(const gs_batch *pushes, gs_column *out, gs_error *err)
{
    const gs_column *pushed = gs_batch_find(pushes, out->name);
    if (!pushed) {
        gs_column_add_nulls(out, pushes->rows);
        return GS_OK;
    }
    gs_column misfits = gs_column_new("misfits", gs_type_of(GS_STRING));
    gs_status status =
        gs_cast_append(out, pushed, &misfits) > 0 ? refuse_misfit(out, &misfits, err) : GS_OK;
    gs_column_free(&misfits);
    return status;
}

static bool is_known(const gs_polygon_versions *versions, const gs_batch *features, size_t row)
{
    size_t place = gs_polygon_versions_seek(versions, features, row), known_row;
    if (place == 0)
        return false;
    uint32_t version = versions->history[place - 1];
    const gs_batch *known = gs_polygon_versions_row(versions, version, &known_row);
    const gs_polygon *polygon = versions->items[version].polygon;
    const gs_column *shapes = &features->columns.items[GS_SHAPE_COLUMN];
    bool same_shape =
        gs_column_is_null(shapes, row)
            ? !polygon
            : polygon && gs_bytes_equal(gs_polygon_wkb(polygon), gs_column_bytes(shapes, row));
    return same_shape && gs_features_compare(known, known_row, features, row) == 0 &&
           gs_features_rows_equal(known, known_row, features, row, GS_FIRST_ATTRIBUTE_COLUMN);
}

static void keep_changes(const gs_polygon_versions *versions, gs_batch *features)
{
    uint32_t *sorted = gs_features_sort(features);
    bool *overruled = gs_alloc(features->rows, sizeof *overruled);
    for (size_t i = 0; i + 1 < features->rows; i++)
        overruled[sorted[i]] =
            gs_features_compare(features, sorted[i], features, sorted[i + 1]) == 0;

    uint32_t *kept = sorted;
    size_t count = 0;
    for (uint32_t row = 0; row < features->rows; row++)
        if (!overruled[row] && !is_known(versions, features, row))
            kept[count++] = row;
    if (count < features->rows)
        gs_batch_keep(features, kept, count);
    free(overruled);
    free(sorted);
}

gs_status gs_polygon_versions_admit(const gs_polygon_versions *versions, const gs_batch *pushes,
                                    gs_batch *out, gs_error *err)
{
    gs_status status = GS_OK;
    *out = gs_batch_like(versions->baseline);
    out->rows = pushes->rows;
    for (size_t i = 0; i < out->columns.count && status == GS_OK; i++)
        status = cast_column(pushes, &out->columns.items[i], err);
    if (status == GS_OK)
        status = gs_features_check_keys(out, err);
    if (status == GS_OK)
        keep_changes(versions, out);
    else
        gs_batch_free(out);
    return status;
}

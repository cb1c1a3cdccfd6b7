#include "index/load/layer_file.h"

#include "core/log.h"
#include "index/feature_order.h"
#include "index/geometry/geos.h"
#include "index/geometry/shape.h"
#include "index/load/attribute_types.h"

#include <math.h>

static gs_status read_file(const gs_layer_options *options, bool with_rows, gs_batch *out,
                           gs_error *err)
{
    const char **fields = gs_alloc(options->attribute_count + 1, sizeof *fields);
    gs_feature_file file = {.path = options->path,
                            .id_field = options->id_field,
                            .sublayer = options->sublayer,
                            .name = options->name,
                            .crs = options->crs,
                            .encoding = options->encoding,
                            .fields = fields,
                            .needs_shapes = true};
    if (options->name_field)
        fields[file.field_count++] = options->name_field;
    for (size_t i = 0; i < options->attribute_count; i++)
        fields[file.field_count++] = options->attributes[i];
    gs_status status =
        with_rows ? gs_feature_file_read(&file, out, err) : gs_feature_file_schema(&file, out, err);
    free(fields);
    return status;
}

static gs_status in_layer(const gs_layer_options *options, gs_status status, gs_error *err)
{
    return status == GS_OK || !options->name ? status
                                             : gs_fail_in(err, status, "layer %s", options->name);
}

static bool has_guessed_types(const gs_schema *schema)
{
    bool found = false;
    for (size_t i = 0; i < schema->columns.count; i++)
        found |= schema->columns.items[i].guessed;
    return found;
}

gs_status gs_layer_file_check(const gs_layer_options *options, gs_schema *schema, gs_error *err)
{
    gs_schema found;
    gs_status status = read_file(options, false, &found, err);
    status = in_layer(options, status, err);
    if (schema && has_guessed_types(&found)) {
        gs_batch_free(&found);
        status = gs_layer_file_load(options, &found, err);
    }
    if (schema)
        *schema = gs_batch_like(&found);
    gs_batch_free(&found);
    return status;
}

static bool has_id(const gs_column *ids, size_t row)
{
    if (gs_column_is_null(ids, row))
        return false;
    if (ids->type.kind == GS_FLOAT64)
        return !isnan(gs_column_values(ids, double)[row]);
    if (ids->type.kind == GS_FLOAT32)
        return !isnan(gs_column_values(ids, float)[row]);
    return !gs_type_is_bytes(ids->type) || gs_column_bytes(ids, row).size > 0;
}

/* Rows with neither id nor shape are the blank lines of a spreadsheet. */
static gs_status check_ids(const gs_layer_options *options, gs_batch *features, gs_error *err)
{
    const gs_column *columns = features->columns.items;
    uint32_t *kept = gs_alloc(features->rows, sizeof *kept);
    size_t count = 0;
    gs_status status = GS_OK;
    for (uint32_t row = 0; row < features->rows && status == GS_OK; row++)
        if (has_id(&columns[GS_ID_COLUMN], row))
            kept[count++] = row;
        else if (!gs_column_is_null(&columns[GS_SHAPE_COLUMN], row))
            status = gs_fail(err, GS_BAD_INPUT,
                             "feature %u has no value in the id field \"%s\"; fill it in or choose "
                             "another field",
                             row + 1, options->id_field);
    if (status == GS_OK && count < features->rows)
        gs_batch_keep(features, kept, count);
    free(kept);
    return status;
}

static bool is_polygonal(const gs_column *shapes, size_t row)
{
    return gs_column_is_null(shapes, row) || gs_shape_is_polygonal(gs_column_bytes(shapes, row));
}

static gs_status add_union(const gs_column *shapes, const uint32_t *rows, size_t count,
                           gs_column *out, gs_error *err)
{
    if (count == 1 && is_polygonal(shapes, *rows)) {
        gs_column_append(out, shapes, *rows, 1);
        return GS_OK;
    }
    gs_bytes *parts = gs_alloc(count, sizeof *parts);
    size_t part_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!gs_column_is_null(shapes, rows[i]))
            parts[part_count++] = gs_column_bytes(shapes, rows[i]);
    gs_status status =
        part_count > 0 ? gs_shape_union(parts, part_count, &out->values, err) : GS_OK;
    if (part_count > 0)
        gs_column_end_row(out);
    else
        gs_column_add_nulls(out, 1);
    free(parts);
    return status;
}

/* Makes a row of each run of equal ids in `sorted`, with the attributes of its first feature. */
static gs_status merge_runs(gs_batch *features, const uint32_t *sorted, gs_error *err)
{
    gs_batch merged = gs_batch_like(features);
    const gs_column *from = features->columns.items;
    gs_column *to = merged.columns.items;
    gs_status status = GS_OK;
    for (size_t first = 0, end = 1; first < features->rows && status == GS_OK; first = end++) {
        while (end < features->rows &&
               gs_features_compare_ids(features, sorted[first], features, sorted[end]) == 0)
            end++;
        for (size_t i = 0; i < merged.columns.count; i++)
            if (i != GS_SHAPE_COLUMN)
                gs_column_append(&to[i], &from[i], sorted[first], 1);
        merged.rows++;
        status = add_union(&from[GS_SHAPE_COLUMN], sorted + first, end - first,
                           &to[GS_SHAPE_COLUMN], err);
        if (status != GS_OK)
            gs_error_prefix(err, "%s", gs_features_label(features, sorted[first]).text);
    }
    gs_batch_free(features);
    *features = merged;
    return status;
}

static gs_status make_one_polygon_each(gs_batch *features, gs_error *err)
{
    uint32_t *sorted = gs_features_sort(features);
    bool already = true;
    for (size_t i = 0; i < features->rows && already; i++)
        already = is_polygonal(&features->columns.items[GS_SHAPE_COLUMN], i) &&
                  (i == 0 || gs_features_compare_ids(features, sorted[i - 1], features, sorted[i]));
    gs_status status = already ? GS_OK : merge_runs(features, sorted, err);
    free(sorted);
    return status;
}

static bool has_no_area(const gs_column *shapes, size_t row)
{
    if (is_polygonal(shapes, row))
        return false;
    GEOSGeometry *shape = gs_geos_read(gs_column_bytes(shapes, row));
    bool is_flat = shape && GEOSGeom_getDimensions_r(gs_geos(), shape) < 2;
    gs_geos_free(shape);
    return is_flat;
}

/* A map drawn by hand has placemarks and paths among its areas. */
static gs_status drop_points_and_lines(const char *path, gs_batch *features, gs_error *err)
{
    const gs_column *shapes = &features->columns.items[GS_SHAPE_COLUMN];
    uint32_t *kept = gs_alloc(features->rows, sizeof *kept), count = 0, first = 0;
    for (uint32_t row = 0; row < features->rows; row++)
        if (!has_no_area(shapes, row))
            kept[count++] = row;
        else if (count == row)
            first = row;
    size_t dropped = features->rows - count;
    gs_status status = GS_OK;
    if (dropped > 0 && count == shapes->null_count) {
        status = gs_fail(err, GS_BAD_INPUT, "it holds points or lines, and a layer needs polygons");
    } else if (dropped > 0) {
        gs_log(GS_LOG_WARNING,
               "%s: a layer needs polygons, so points and lines are left out: %zu, the first of "
               "them %s",
               path, dropped, gs_features_label(features, first).text);
        gs_batch_keep(features, kept, count);
    }
    free(kept);
    return status;
}

/* An id or a name is a label, however much it looks like a number. */
static void infer_types(const gs_layer_options *options, gs_batch *features)
{
    const char *labels[] = {options->id_field, options->name_field};
    for (size_t i = 0; i < GS_COUNT(labels); i++)
        if (labels[i] && gs_batch_find(features, labels[i]))
            gs_batch_find(features, labels[i])->guessed = false;
    gs_features_infer_types(features, options->path);
}

static gs_status make_layer(const gs_layer_options *options, gs_batch *features, gs_error *err)
{
    infer_types(options, features);
    gs_status status = drop_points_and_lines(options->path, features, err);
    if (status == GS_OK)
        status = check_ids(options, features, err);
    if (status == GS_OK)
        status = make_one_polygon_each(features, err);
    if (status != GS_OK)
        return status;
    size_t shapeless = features->columns.items[GS_SHAPE_COLUMN].null_count;
    if (shapeless == features->rows)
        return gs_fail(err, GS_BAD_INPUT, "it holds no polygons");
    if (shapeless > 0)
        gs_log(GS_LOG_WARNING, "%s: %zu of its %zu features have no shape, and will match nothing",
               options->path, shapeless, features->rows);
    return GS_OK;
}

gs_status gs_layer_file_load(const gs_layer_options *options, gs_batch *features, gs_error *err)
{
    gs_status status = read_file(options, true, features, err);
    if (status != GS_OK)
        return in_layer(options, status, err);
    status = make_layer(options, features, err);
    if (status != GS_OK) {
        gs_error_prefix(err, "%s", options->path);
        gs_batch_free(features);
    }
    return in_layer(options, status, err);
}

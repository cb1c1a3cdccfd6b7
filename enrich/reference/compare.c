#include "enrich/reference/compare.h"

#include "core/value_text.h"
#include "index/geometry/geos.h"
#include "index/geometry/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

static uint64_t hash_of(gs_bytes bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}

/* File formats store integers in different widths, so a 32-bit one is hashed as 64 bits. */
static uint64_t hash_value(const gs_column *column, size_t row, uint64_t seed)
{
    size_t width = gs_type_width(column->type);
    if (gs_type_is_bytes(column->type))
        return hash_of(gs_column_bytes(column, row), seed);
    if (column->type.kind == GS_INT32) {
        int64_t wide = gs_column_values(column, int32_t)[row];
        return XXH3_64bits_withSeed(&wide, sizeof wide, seed);
    }
    if (width > 0)
        return hash_of((gs_bytes){column->values.data + row * width, width}, seed);
    gs_buffer text = {0};
    gs_value_append_json(&text, column, row);
    uint64_t hash = hash_of(gs_buffer_bytes(&text), seed);
    gs_buffer_free(&text);
    return hash;
}

/* Polygons are normalised first, so that a ring's direction and first vertex do not count. */
static uint64_t hash_shape(const gs_column *shapes, size_t row, uint64_t seed)
{
    gs_bytes wkb = gs_column_bytes(shapes, row);
    GEOSGeometry *area = gs_shape_is_polygonal(wkb) ? gs_geos_read(wkb) : NULL;
    if (!area)
        return hash_of(wkb, seed);
    gs_buffer ordered = {0};
    GEOSNormalize_r(gs_geos(), area);
    gs_geos_write(area, &ordered);
    uint64_t hash = hash_of(gs_buffer_bytes(&ordered), seed);
    gs_buffer_free(&ordered);
    gs_geos_free(area);
    return hash;
}

/* A hash for each row, of every column but valid_from. The caller frees them. */
static uint64_t *hash_rows(const gs_batch *features)
{
    uint64_t *hashes = gs_alloc(features->rows + 1, sizeof *hashes);
    for (size_t i = 0; i < features->columns.count; i++) {
        const gs_column *column = &features->columns.items[i];
        uint64_t seed = hash_of(gs_bytes_of(column->name), 0);
        for (size_t row = 0; i != GS_VALID_FROM_COLUMN && row < features->rows; row++)
            if (!gs_column_is_null(column, row))
                hashes[row] += (i == GS_SHAPE_COLUMN ? hash_shape : hash_value)(column, row, seed);
    }
    return hashes;
}

gs_file_digest gs_features_digest(const gs_batch *features)
{
    uint64_t sum = 0, *hashes = hash_rows(features);
    /* Hashed again, or two features that swap their shapes would leave the sum as it was. */
    for (size_t row = 0; row < features->rows; row++)
        sum += XXH3_64bits(&hashes[row], sizeof *hashes);
    for (size_t i = 0; i < features->columns.count; i++)
        sum += hash_of(gs_bytes_of(features->columns.items[i].name), 0);
    free(hashes);
    gs_file_digest digest;
    snprintf(digest.text, sizeof digest.text, "%016" PRIx64, sum);
    return digest;
}

/* Some rows of a features batch, in order of id. */
typedef struct {
    const gs_batch *features;
    gs_column ids; /* of every row, as text */
    uint64_t *hashes;
    gs_row_list rows;
} feature_list;

static int by_id_then_start(const void *left, const void *right, void *context)
{
    const feature_list *all = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = gs_bytes_compare(gs_column_bytes(&all->ids, a), gs_column_bytes(&all->ids, b));
    if (order != 0)
        return order;
    int64_t a_us = gs_feature_start_us(all->features, a),
            b_us = gs_feature_start_us(all->features, b);
    return (a_us != b_us ? a_us < b_us : a < b) ? -1 : 1;
}

static gs_bytes id_at(const feature_list *all, size_t place)
{
    return gs_column_bytes(&all->ids, all->rows.items[place]);
}

/* Whether the same feature has a next version that starts by `time_us`. */
static bool is_followed_by(const feature_list *all, size_t place, int64_t time_us)
{
    return place + 1 < all->rows.count &&
           gs_bytes_equal(id_at(all, place), id_at(all, place + 1)) &&
           gs_feature_start_us(all->features, all->rows.items[place + 1]) <= time_us;
}

/* Every version that no other has replaced, in order of id and start. */
static feature_list list_versions(const gs_batch *features)
{
    feature_list all = {.features = features, .ids = gs_column_new("", gs_type_of(GS_STRING))};
    for (uint32_t row = 0; row < features->rows; row++) {
        gs_value_append_text(&all.ids.values, &features->columns.items[GS_ID_COLUMN], row);
        gs_column_end_row(&all.ids);
        *gs_list_add(&all.rows) = row;
    }
    if (all.rows.count > 0)
        qsort_r(all.rows.items, all.rows.count, sizeof *all.rows.items, by_id_then_start, &all);
    size_t kept = 0;
    for (size_t i = 0; i < all.rows.count; i++)
        if (!is_followed_by(&all, i, gs_feature_start_us(features, all.rows.items[i])))
            all.rows.items[kept++] = all.rows.items[i];
    all.rows.count = kept;
    return all;
}

gs_row_list gs_features_in_order(const gs_batch *features)
{
    feature_list all = list_versions(features);
    gs_column_free(&all.ids);
    return all.rows;
}

/* The features that exist at one time. */
static feature_list list_features_at(const gs_batch *features, int64_t time_us)
{
    feature_list all = list_versions(features);
    size_t kept = 0;
    for (size_t i = 0; i < all.rows.count; i++) {
        uint32_t row = all.rows.items[i];
        if (gs_feature_start_us(features, row) <= time_us && !is_followed_by(&all, i, time_us) &&
            !gs_column_is_null(&features->columns.items[GS_SHAPE_COLUMN], row))
            all.rows.items[kept++] = row;
    }
    all.rows.count = kept;
    all.hashes = hash_rows(features);
    return all;
}

static void feature_list_free(feature_list *all)
{
    gs_column_free(&all->ids);
    free(all->hashes);
    free(all->rows.items);
}

void gs_features_append_properties(gs_buffer *out, const gs_batch *features, size_t row)
{
    const char *separator = "";
    gs_buffer_printf(out, "{");
    for (size_t i = GS_FIRST_ATTRIBUTE_COLUMN; i < features->columns.count; i++) {
        const gs_column *attribute = &features->columns.items[i];
        if (gs_column_is_null(attribute, row))
            continue;
        gs_buffer_printf(out, "%s", separator);
        gs_value_append_json_string(out, gs_bytes_of(attribute->name));
        gs_buffer_printf(out, ":");
        gs_value_append_json(out, attribute, row);
        separator = ",";
    }
    gs_buffer_printf(out, "}");
}

static void add_as_change(const feature_list *all, size_t place, gs_feature_change change,
                          gs_batch *changes)
{
    gs_buffer properties = {0};
    size_t row = all->rows.items[place];
    gs_features_append_properties(&properties, all->features, row);
    change.id = id_at(all, place);
    change.shape = gs_column_bytes(&all->features->columns.items[GS_SHAPE_COLUMN], row);
    change.properties = gs_buffer_bytes(&properties);
    gs_feature_changes_add(changes, change);
    gs_buffer_free(&properties);
}

void gs_features_differences(const gs_batch *history, const gs_batch *wanted,
                             gs_feature_change model, gs_batch *changes)
{
    feature_list old = list_features_at(history, model.valid_from_us);
    feature_list new = list_features_at(wanted, model.valid_from_us);
    model.properties = gs_bytes_of("{}");
    for (size_t i = 0, j = 0; i < old.rows.count || j < new.rows.count;) {
        int order = i == old.rows.count   ? 1
                    : j == new.rows.count ? -1
                                          : gs_bytes_compare(id_at(&old, i), id_at(&new, j));
        if (order < 0) {
            model.id = id_at(&old, i);
            gs_feature_changes_add(changes, model);
        } else if (order > 0 || old.hashes[old.rows.items[i]] != new.hashes[new.rows.items[j]]) {
            add_as_change(&new, j, model, changes);
        }
        i += order <= 0;
        j += order >= 0;
    }
    feature_list_free(&old);
    feature_list_free(&new);
}

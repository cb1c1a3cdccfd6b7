#include "index/load/cell_file.h"

#include "core/cast.h"
#include "core/log.h"
#include "core/timestamp.h"
#include "index/cell/key.h"
#include "index/load/attribute_types.h"
#include "index/load/cell_shapes.h"
#include "index/load/cell_sites.h"
#include "index/load/feature_file.h"

#include <stdio.h>

typedef struct {
    const gs_cell_options *options;
    gs_batch list;    /* the file's own columns */
    gs_column shapes; /* the file's own; null where it has none */
    bool has_shapes;
    const gs_column *key[GS_MAX_CELL_KEY_PARTS];
    size_t key_count;
} loader;

static gs_status check_settings(const gs_cell_options *options, gs_error *err)
{
    if (!(options->max_distance_m >= 0 && options->max_distance_m <= GS_CELL_MAX_DISTANCE_M))
        return gs_fail(err, GS_BAD_CONFIG, "cells.max_distance must be metres, up to %d",
                       GS_CELL_MAX_DISTANCE_M);
    if (!(options->default_beam_width_deg >= 0 && options->default_beam_width_deg <= 360))
        return gs_fail(err, GS_BAD_CONFIG, "cells.default_beam_width must be degrees, up to 360");
    if (options->key_count > GS_MAX_CELL_KEY_PARTS)
        return gs_fail(err, GS_BAD_CONFIG, "cells.key may have up to %d parts",
                       GS_MAX_CELL_KEY_PARTS);
    return GS_OK;
}

/* A misspelt setting should be reported against the right row, so usual names count too. */
static bool has_position_columns(const gs_schema *row, const void *options)
{
    gs_cell_columns named = gs_cell_columns_find(options, row);
    gs_cell_columns usual = gs_cell_columns_find(&(gs_cell_options){0}, row);
    return (named.longitude || usual.longitude) && (named.latitude || usual.latitude);
}

static gs_status read_file(loader *in, bool header_only, gs_error *err)
{
    const gs_cell_options *options = in->options;
    gs_feature_file file = {.path = options->path,
                            .sublayer = options->sublayer,
                            .name = "cells",
                            .crs = options->crs,
                            .encoding = options->encoding,
                            .is_header = has_position_columns,
                            .context = options,
                            .has_shapes = &in->has_shapes};
    gs_status status = header_only ? gs_feature_file_schema(&file, &in->list, err)
                                   : gs_feature_file_read(&file, &in->list, err);
    for (int i = 0; i < GS_FIRST_ATTRIBUTE_COLUMN && status == GS_OK; i++) {
        gs_column_free(&in->shapes);
        in->shapes = gs_columns_remove(&in->list.columns, in->list.columns.items);
    }
    return status;
}

static gs_status fail_listing_columns(const loader *in, gs_error *err)
{
    gs_buffer text = {0};
    gs_buffer_printf(&text, "%s; the columns are", err->message);
    for (size_t i = 0; i < in->list.columns.count; i++)
        gs_buffer_printf(&text, "%s %s", i > 0 ? "," : "", in->list.columns.items[i].name);
    gs_error_set(err, "%s", gs_buffer_text(&text));
    gs_buffer_free(&text);
    return GS_BAD_CONFIG;
}

static bool lacks(const loader *in, const char *name, const char *setting, gs_error *err)
{
    if (!name || gs_batch_find(&in->list, name))
        return false;
    gs_error_set(err, "no column \"%s\", which cells.%s names", name, setting);
    return true;
}

static bool lacks_any(const loader *in, gs_error *err)
{
    const gs_cell_options *options = in->options;
    for (size_t i = 0; i < options->key_count; i++)
        if (lacks(in, options->key[i], "key", err))
            return true;
    for (size_t i = 0; i < options->match_count; i++)
        if (lacks(in, options->matches[i].cell_column, "match", err))
            return true;
    for (size_t i = 0; i < options->attribute_count; i++)
        if (lacks(in, options->attributes[i], "copy", err))
            return true;
    bool has_azimuth = options->azimuth && strcmp(options->azimuth, GS_NO_AZIMUTH) != 0;
    return lacks(in, options->longitude, "longitude", err) ||
           lacks(in, options->latitude, "latitude", err) ||
           (has_azimuth && lacks(in, options->azimuth, "azimuth", err)) ||
           lacks(in, options->beam_width, "beam_width", err);
}

/* Country, network, area and cell: together they name a cell anywhere in the world. */
static bool find_global_key(const gs_batch *list, const gs_column *parts[4])
{
    parts[0] = gs_cell_usual_column(list, "mcc");
    parts[1] = gs_cell_usual_column(list, "net mnc");
    parts[2] = gs_cell_usual_column(list, "area lac tac");
    parts[3] = gs_cell_usual_column(list, "cell cellid cid ci");
    return parts[0] && parts[1] && parts[2] && parts[3];
}

static gs_status find_columns(loader *in, gs_error *err)
{
    if (lacks_any(in, err))
        return fail_listing_columns(in, err);
    if (!in->has_shapes && !has_position_columns(&in->list, in->options)) {
        gs_error_set(err, "it has no shapes, and no columns with the usual names of a position; "
                          "name the columns in cells.longitude and cells.latitude");
        return fail_listing_columns(in, err);
    }
    for (; in->key_count < in->options->key_count; in->key_count++)
        in->key[in->key_count] = gs_batch_find(&in->list, in->options->key[in->key_count]);
    if (in->key_count == 0 && find_global_key(&in->list, in->key))
        in->key_count = 4;
    if (in->key_count == 0)
        in->key[in->key_count++] = gs_cell_usual_column(
            &in->list, "ecgi cgi ecellid eci nci cellid cell cid ci id cellname");
    if (in->key[0])
        return GS_OK;
    gs_error_set(err, "name the columns that tell cells apart in cells.key");
    return fail_listing_columns(in, err);
}

static gs_status open_list(loader *in, bool header_only, gs_error *err)
{
    gs_status status = check_settings(in->options, err);
    if (status == GS_OK)
        status = read_file(in, header_only, err);
    if (status != GS_OK)
        return status;
    status = find_columns(in, err);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "%s", in->options->path);
}

static void close_list(loader *in)
{
    gs_batch_free(&in->list);
    gs_column_free(&in->shapes);
}

gs_status gs_cell_file_check(const gs_cell_options *options, gs_error *err)
{
    loader in = {.options = options};
    gs_status status = options->path ? open_list(&in, true, err) : GS_OK;
    gs_batch features = {0};
    if (status == GS_OK && gs_cell_list_lacks_azimuth(options, &in.list))
        status = gs_cell_file_load(options, &features, err);
    gs_batch_free(&features);
    close_list(&in);
    return status;
}

static void copy_name(char (*out)[64], const gs_column *column)
{
    snprintf(*out, sizeof *out, "%s", column ? column->name : "");
}

gs_status gs_cell_file_roles(const gs_cell_options *options, gs_cell_role_columns *out,
                             gs_error *err)
{
    loader in = {.options = options};
    gs_status status = open_list(&in, true, err);
    gs_cell_columns columns = gs_cell_columns_find(options, &in.list);
    for (size_t i = 0; i < GS_COUNT(out->key); i++)
        copy_name(&out->key[i], i < in.key_count ? in.key[i] : NULL);
    copy_name(&out->longitude, columns.longitude);
    copy_name(&out->latitude, columns.latitude);
    copy_name(&out->azimuth, columns.azimuth);
    copy_name(&out->beam_width, columns.beam_width);
    close_list(&in);
    return status;
}

/* Tools that hold whole numbers as doubles write 7 as "7.0". */
static void drop_zero_fraction(gs_buffer *key, size_t start)
{
    const char *part = gs_buffer_text(key) + start, *point = part + strspn(part, "0123456789");
    if (point > part && *point == '.' && !point[1 + strspn(point + 1, "0")])
        key->size = (size_t)(point - key->data);
}

static gs_status add_key(const loader *in, size_t row, gs_column *ids, gs_error *err)
{
    for (size_t i = 0; i < in->key_count; i++) {
        if (gs_column_is_null(in->key[i], row))
            return gs_fail(err, GS_BAD_INPUT, "cell number %zu has no %s, which its key needs",
                           row + 1, in->key[i]->name);
        if (i > 0)
            gs_buffer_append(&ids->values, "-", 1);
        size_t start = ids->values.size;
        gs_key_append_text(&ids->values, in->key[i], row);
        drop_zero_fraction(&ids->values, start);
    }
    gs_column_end_row(ids);
    return GS_OK;
}

/* A list's degrees may all happen to be whole, and a later push's not. */
static void allow_fractions(const gs_cell_columns *columns, gs_column *column)
{
    bool is_degrees = column == columns->longitude || column == columns->latitude ||
                      column == columns->azimuth || column == columns->beam_width;
    if (!is_degrees || (column->type.kind != GS_INT32 && column->type.kind != GS_INT64))
        return;
    gs_column degrees = gs_column_new(column->name, gs_type_of(GS_FLOAT64));
    gs_cast_append(&degrees, column, NULL);
    gs_column_free(column);
    *column = degrees;
}

/* Moves the list's columns into `features`, behind the three that every feature has. */
static gs_status make_features(loader *in, gs_batch *features, gs_error *err)
{
    *features = gs_features_new(gs_type_of(GS_STRING));
    features->rows = in->list.rows;
    gs_column *own = features->columns.items;
    gs_status status = GS_OK;
    for (size_t row = 0; row < features->rows && status == GS_OK; row++) {
        gs_column_add_int64(&own[GS_VALID_FROM_COLUMN], GS_START_OF_TIME);
        status = add_key(in, row, &own[GS_ID_COLUMN], err);
    }
    if (status != GS_OK)
        return status;
    gs_cell_ids_narrow(&own[GS_ID_COLUMN]);
    status = gs_cell_shapes_make(in->options, &in->list, &own[GS_ID_COLUMN], &in->shapes,
                                 &own[GS_SHAPE_COLUMN], err);
    if (status != GS_OK)
        return status;
    while (in->list.columns.count > 0)
        gs_columns_add(&features->columns,
                       gs_columns_remove(&in->list.columns, in->list.columns.items));
    gs_features_infer_types(features, in->options->path);
    gs_cell_columns columns = gs_cell_columns_find(in->options, features);
    for (size_t i = GS_FIRST_ATTRIBUTE_COLUMN; i < features->columns.count; i++)
        allow_fractions(&columns, &features->columns.items[i]);
    return GS_OK;
}

/* OpenCelliD now and then lists one cell under two radios. If two rows agree in the global key,
 * this gives the column "samples", whose greater value wins; else NULL. */
static const gs_column *tie_break_column(const gs_batch *features, size_t a, size_t b)
{
    const gs_column *parts[4], *samples = gs_batch_find(features, "samples");
    if (!samples || samples->type.kind != GS_INT64 || !find_global_key(features, parts))
        return NULL;
    for (size_t i = 0; i < GS_COUNT(parts); i++) {
        int64_t first, second;
        if (!gs_key_as_long(parts[i], a, &first) || !gs_key_as_long(parts[i], b, &second) ||
            first != second)
            return NULL;
    }
    return samples;
}

/* `*kept` has the same key as `row`, and becomes the one to keep. */
static gs_status choose_duplicate(const gs_batch *features, uint32_t *kept, uint32_t row,
                                  size_t *conflicts, gs_error *err)
{
    if (gs_features_rows_equal(features, *kept, features, row, GS_ID_COLUMN))
        return GS_OK;
    const gs_column *samples = tie_break_column(features, *kept, row);
    if (!samples) {
        gs_error_set(err, "two different cells have this key; add the columns that tell them apart "
                          "to cells.key");
        gs_cell_prefix_error(&features->columns.items[GS_ID_COLUMN], row, err);
        return GS_BAD_CONFIG;
    }
    if (gs_column_values(samples, int64_t)[row] > gs_column_values(samples, int64_t)[*kept])
        *kept = row;
    ++*conflicts;
    return GS_OK;
}

/* Leaves one row for each key that has a shape. */
static gs_status drop_duplicates(const char *path, gs_batch *features, gs_error *err)
{
    const gs_column *ids = &features->columns.items[GS_ID_COLUMN],
                    *shapes = &features->columns.items[GS_SHAPE_COLUMN];
    if (shapes->null_count == features->rows)
        return gs_fail(err, GS_BAD_INPUT, "the list has no cell with a position");
    if (shapes->null_count > 0)
        gs_log(GS_LOG_WARNING, "%s: left out %zu cells that have no position", path,
               shapes->null_count);

    gs_digest *keys = gs_digest_rows(&ids, 1, features->rows);
    gs_digest_map places = gs_digest_map_new(features->rows);
    uint32_t *kept = gs_alloc(features->rows, sizeof *kept), count = 0;
    size_t conflicts = 0;
    gs_status status = GS_OK;
    for (uint32_t row = 0; row < features->rows && status == GS_OK; row++) {
        if (gs_column_is_null(shapes, row))
            continue;
        uint32_t *place = gs_digest_put(&places, keys[row]);
        if (*place == GS_NO_VERSION) {
            *place = count;
            kept[count++] = row;
        } else {
            status = choose_duplicate(features, &kept[*place], row, &conflicts, err);
        }
    }
    gs_digest_map_free(&places);
    free(keys);
    if (status == GS_OK && conflicts > 0)
        gs_log(GS_LOG_WARNING,
               "%s: %zu rows repeat a key, and those with fewer samples are left out; to keep them "
               "all, add radio to cells.key",
               path, conflicts);
    if (status == GS_OK && count < features->rows)
        gs_batch_keep(features, kept, count);
    free(kept);
    return status;
}

static gs_batch empty_list(void)
{
    static const char *const degrees[] = {"longitude", "latitude", "azimuth", "beam_width"};
    gs_batch features = gs_features_new(gs_type_of(GS_STRING));
    for (size_t i = 0; i < GS_COUNT(degrees); i++)
        gs_batch_add(&features, degrees[i], GS_FLOAT64);
    return features;
}

gs_status gs_cell_file_load(const gs_cell_options *options, gs_batch *features, gs_error *err)
{
    *features = options->path ? (gs_batch){0} : empty_list();
    if (!options->path)
        return GS_OK;
    loader in = {.options = options};
    gs_status status = open_list(&in, false, err);
    if (status == GS_OK) {
        status = make_features(&in, features, err);
        if (status == GS_OK)
            status = drop_duplicates(options->path, features, err);
        if (status == GS_OK)
            status = gs_cell_sites_check(options, features, err);
        if (status != GS_OK) {
            gs_error_prefix(err, "%s", options->path);
            gs_batch_free(features);
        }
    }
    close_list(&in);
    return status;
}

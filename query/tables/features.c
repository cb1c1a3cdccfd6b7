#include "query/tables/features.h"

#include "core/timestamp.h"
#include "enrich/reference/compare.h"
#include "enrich/reference/view.h"
#include "index/feature_order.h"
#include "index/geometry/geos.h"
#include "index/load/attribute_types.h"
#include "index/load/cell_columns.h"
#include "query/sql/tokens.h"

#include <math.h>
#include <strings.h>

/* Moves the attributes to `table`. As in events, one that has a name of ours gets "_input". */
static void move_attributes(gs_batch *features, const gs_batch *later, gs_batch *table)
{
    while (features->columns.count > GS_FIRST_ATTRIBUTE_COLUMN) {
        gs_column attribute = gs_columns_remove(
            &features->columns, &features->columns.items[GS_FIRST_ATTRIBUTE_COLUMN]);
        while (gs_batch_find(table, attribute.name) || gs_batch_find(later, attribute.name) ||
               (strcasecmp(attribute.name, "polygon") == 0 &&
                gs_batch_find(later, GS_FEATURE_SHAPE))) {
            char *name = gs_format("%s_input", attribute.name);
            gs_column_rename(&attribute, name);
            free(name);
        }
        gs_columns_add(&table->columns, attribute);
    }
}

static void add_copy(gs_batch *table, const gs_column *column, const char *name)
{
    gs_column *copy = gs_columns_add(&table->columns, gs_column_like(column));
    gs_column_rename(copy, name);
    gs_column_append(copy, column, 0, column->rows);
}

/* `table` has the first columns. It gets the attributes, and then the columns of `later`, which is
 * left empty. */
static void complete(gs_batch *table, gs_batch *features, gs_batch *later)
{
    move_attributes(features, later, table);
    while (later->columns.count > 0)
        gs_columns_add(&table->columns, gs_columns_remove(&later->columns, later->columns.items));
    gs_batch_free(later);
    table->rows = features->rows;
}

static gs_column take_shapes(gs_batch *features)
{
    gs_column *place = &features->columns.items[GS_SHAPE_COLUMN], shapes = *place;
    *place = gs_column_like(&shapes);
    return shapes;
}

static void drop_attribute(gs_batch *features, const char *name)
{
    gs_column *found = gs_batch_find(features, name);
    if (found) {
        gs_column dropped = gs_columns_remove(&features->columns, found);
        gs_column_free(&dropped);
    }
}

/* ---- Layers and cells ---- */

typedef struct {
    gs_reference_options options;
    size_t number;
    gs_reference_entry entry;
    bool is_loaded;
} member_source;

static void add_instant(gs_column *column, int64_t time_us)
{
    if (time_us == GS_START_OF_TIME || time_us == GS_END_OF_TIME)
        gs_column_add_nulls(column, 1);
    else
        gs_column_add_int64(column, time_us);
}

/* Keeps the versions that have a shape, in order, and returns when each is valid. */
static gs_batch keep_versions(gs_batch *features)
{
    gs_batch periods = {0};
    gs_batch_add(&periods, "valid_from", GS_TIMESTAMP_UTC);
    gs_batch_add(&periods, "valid_until", GS_TIMESTAMP_UTC);
    gs_row_list rows = gs_features_in_order(features);
    size_t kept = 0;
    bool is_unchanged = rows.count == features->rows;
    for (size_t i = 0; i < rows.count; i++) {
        uint32_t row = rows.items[i], next = i + 1 < rows.count ? rows.items[i + 1] : row;
        bool is_followed =
            next != row && gs_features_compare_ids(features, row, features, next) == 0;
        if (gs_column_is_null(&features->columns.items[GS_SHAPE_COLUMN], row))
            continue;
        add_instant(&periods.columns.items[0], gs_feature_start_us(features, row));
        add_instant(&periods.columns.items[1],
                    is_followed ? gs_feature_start_us(features, next) : GS_END_OF_TIME);
        is_unchanged &= row == kept;
        rows.items[kept++] = row;
    }
    if (!is_unchanged || kept < rows.count)
        gs_batch_keep(features, rows.items, kept);
    free(rows.items);
    return periods;
}

/* A cell's shape is its site, unless it is a coverage polygon. */
static void add_sites(const gs_cell_options *options, gs_batch *cells, gs_batch *table)
{
    gs_cell_columns given = gs_cell_columns_find(options, cells);
    gs_batch_add(table, GS_LONGITUDE, GS_FLOAT64);
    gs_column *lat = gs_batch_add(table, GS_LATITUDE, GS_FLOAT64), *lon = lat - 1;
    for (size_t row = 0; row < cells->rows; row++) {
        gs_position site;
        GEOSGeometry *shape =
            gs_geos_read(gs_column_bytes(&cells->columns.items[GS_SHAPE_COLUMN], row));
        bool is_known = shape && GEOSGeomTypeId_r(gs_geos(), shape) == GEOS_POINT
                            ? GEOSGeomGetX_r(gs_geos(), shape, &site.lon_deg) &&
                                  GEOSGeomGetY_r(gs_geos(), shape, &site.lat_deg)
                            : gs_cell_position(&given, row, &site, &(gs_error){0}) == GS_OK &&
                                  !isnan(site.lon_deg);
        gs_geos_free(shape);
        if (is_known) {
            gs_column_add_double(lon, site.lon_deg);
            gs_column_add_double(lat, site.lat_deg);
        } else {
            gs_column_add_nulls(lon, 1);
            gs_column_add_nulls(lat, 1);
        }
    }
    drop_attribute(cells, GS_LONGITUDE);
    drop_attribute(cells, GS_LATITUDE);
}

/* Under names of our own, since the list's may be any. Both are null if a cell faces every way. */
static void add_sectors(const gs_cell_options *options, const gs_batch *cells, gs_batch *table)
{
    gs_cell_columns given = gs_cell_columns_find(options, cells);
    gs_batch_add(table, "sector_azimuth", GS_FLOAT64);
    gs_column *widths = gs_batch_add(table, "sector_width", GS_FLOAT64), *azimuths = widths - 1;
    for (size_t row = 0; row < cells->rows; row++) {
        double azimuth_deg, width_deg;
        if (gs_cell_sector(options, &given, row, &azimuth_deg, &width_deg, &(gs_error){0}) ==
                GS_OK &&
            width_deg < 360) {
            gs_column_add_double(azimuths, azimuth_deg);
            gs_column_add_double(widths, width_deg);
        } else {
            gs_column_add_nulls(azimuths, 1);
            gs_column_add_nulls(widths, 1);
        }
    }
}

static gs_batch table_of_member(const member_source *member, gs_batch *features)
{
    gs_batch table = {0}, later = keep_versions(features);
    add_copy(&table, &features->columns.items[GS_ID_COLUMN], "id");
    if (member->number < member->options.layer_count) {
        const gs_layer_options *layer = &member->options.layers[member->number];
        const gs_column *names =
            layer->name_field ? gs_batch_find(features, layer->name_field) : NULL;
        if (names && !gs_batch_find(features, "name"))
            add_copy(&table, names, "name");
        if (layer->id_field && strcasecmp(layer->id_field, "id") == 0)
            drop_attribute(features, "id");
    } else {
        add_sites(member->options.cells, features, &table);
    }
    gs_columns_add(&later.columns, take_shapes(features));
    if (member->number >= member->options.layer_count)
        add_sectors(member->options.cells, features, &later);
    complete(&table, features, &later);
    return table;
}

static gs_status load_member(void *context, gs_batch *rows, gs_error *err)
{
    member_source *member = context;
    gs_reference_view view = gs_reference_view_new(&member->options);
    const char *name = gs_reference_dataset_name(view.options, member->number);
    int64_t known = member->entry.version;
    gs_status status = gs_reference_log_catch_up(view.log, &member->entry, err);
    member->is_loaded &= member->entry.version == known;
    gs_batch features = {0};
    if (status == GS_OK && !member->is_loaded) {
        status =
            gs_reference_entry_dataset(&member->entry, name)
                ? gs_reference_view_history(&view, name, &features, err)
                : gs_reference_dataset_load(view.options, member->number, NULL, &features, err);
        member->is_loaded = status == GS_OK;
        if (member->is_loaded)
            *rows = table_of_member(member, &features);
    }
    gs_batch_free(&features);
    gs_reference_view_free(&view);
    return status;
}

static void close_member(void *context)
{
    gs_reference_entry_free(&((member_source *)context)->entry);
    free(context);
}

void gs_sql_add_reference(gs_session *session, gs_reference_options options)
{
    for (size_t i = 0; i < options.layer_count + (options.cells != NULL); i++) {
        const char *name = i < options.layer_count ? options.layers[i].name : GS_CELLS_NAME;
        member_source *member = gs_alloc(1, sizeof *member);
        *member = (member_source){.options = options, .number = i};
        char *history = gs_format("%s_history", name);
        gs_session_add_rows(session, history, (gs_row_source){load_member, close_member, member});

        gs_buffer select = {0};
        gs_buffer_printf(&select, "SELECT * EXCLUDE (valid_from, valid_until) FROM ");
        gs_sql_append_internal_name(&select, history);
        gs_buffer_printf(
            &select,
            " WHERE coalesce(valid_from <= now(), true) AND coalesce(now() < valid_until, true)");
        gs_session_add_view(session, name, gs_buffer_text(&select));
        gs_buffer_free(&select);
        free(history);
    }
}

/* ---- Files ---- */

typedef struct {
    gs_feature_file features;
    bool is_loaded;
} file_source;

static gs_status load_file(void *context, gs_batch *rows, gs_error *err)
{
    file_source *file = context;
    if (file->is_loaded)
        return GS_OK;
    gs_batch features, later = {0};
    gs_status status = gs_feature_file_read(&file->features, &features, err);
    file->is_loaded = status == GS_OK;
    if (file->is_loaded) {
        gs_features_infer_types(&features, file->features.path);
        /* A plain table may have its WKT in a column of that name already. */
        if (features.columns.items[GS_SHAPE_COLUMN].null_count < features.rows ||
            !gs_batch_find(&features, "polygon"))
            gs_columns_add(&later.columns, take_shapes(&features));
        complete(rows, &features, &later);
    }
    gs_batch_free(&features);
    return status;
}

void gs_sql_add_file(gs_session *session, gs_feature_file features)
{
    file_source *file = gs_alloc(1, sizeof *file);
    file->features = features;
    gs_session_add_rows(session, features.name, (gs_row_source){load_file, free, file});
}

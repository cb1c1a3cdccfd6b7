#include "query/gis/geopackage.h"

#include "core/column_number.h"
#include "core/value_text.h"
#include "query/gis/memory_file.h"

#include <math.h>
#include <ogr_srs_api.h>

enum {
    SUM_DIGITS = 38 /* of the decimal that SQL gives for a sum of integers */
};

struct gs_geopackage {
    gs_gis_file file;
    OGRLayerH layer;
    char *shape_column;
    bool has_points;
    gs_buffer text;
};

/* ---- The layer ---- */

static OGRFieldType field_type(gs_type type)
{
    switch (type.kind) {
    case GS_BOOL:
    case GS_INT32:
        return OFTInteger;
    case GS_INT64:
        return OFTInteger64;
    case GS_FLOAT32:
    case GS_FLOAT64:
        return OFTReal;
    case GS_DECIMAL:
        /* Other whole decimals are ids, such as S2's, which need not fit. */
        return type.scale > 0 ? OFTReal : type.length == SUM_DIGITS ? OFTInteger64 : OFTString;
    case GS_DATE:
        return OFTDate;
    case GS_TIMESTAMP:
    case GS_TIMESTAMP_UTC:
        return OFTDateTime;
    default:
        return OFTString;
    }
}

static bool add_field(OGRLayerH layer, const gs_column *column)
{
    OGRFieldDefnH field = OGR_Fld_Create(column->name, field_type(column->type));
    if (column->type.kind == GS_BOOL)
        OGR_Fld_SetSubType(field, OFSTBoolean);
    OGRErr result = OGR_L_CreateField(layer, field, false);
    OGR_Fld_Destroy(field);
    return result == OGRERR_NONE;
}

/* An option that gives one of GDAL's own columns a name that the result does not use. */
static char *naming_option(const char *option, const char *name, const gs_schema *schema)
{
    gs_buffer text = {0};
    gs_buffer_printf(&text, "%s=%s", option, name);
    while (gs_batch_find(schema, gs_buffer_text(&text) + strlen(option) + 1))
        gs_buffer_append(&text, "_", 1);
    return gs_buffer_text(&text);
}

static const gs_column *find_shapes(const gs_geopackage *writer, const gs_batch *rows)
{
    return writer->shape_column ? gs_batch_find(rows, writer->shape_column) : NULL;
}

static bool create_layer(gs_geopackage *writer, const gs_schema *schema)
{
    GDALDatasetH dataset = writer->file.dataset = GDALCreate(
        GDALGetDriverByName("GPKG"), writer->file.memory_path, 0, 0, 0, GDT_Unknown, NULL);
    if (!dataset)
        return false;
    const gs_column *shapes = find_shapes(writer, schema);
    OGRwkbGeometryType type = shapes ? wkbUnknown : writer->has_points ? wkbPoint : wkbNone;
    char *options[] = {naming_option("FID", "fid", schema),
                       naming_option("GEOMETRY_NAME", "geom", schema), NULL};
    OGRSpatialReferenceH crs = gs_gis_crs("EPSG:4326");
    writer->layer = GDALDatasetCreateLayer(dataset, "result", crs, type, options);
    OSRRelease(crs);
    free(options[0]);
    free(options[1]);

    bool created = writer->layer != NULL;
    for (size_t i = 0; i < schema->columns.count && created; i++)
        if (&schema->columns.items[i] != shapes)
            created = add_field(writer->layer, &schema->columns.items[i]);
    return created && GDALDatasetStartTransaction(dataset, false) == OGRERR_NONE;
}

static bool has_numbers(const gs_schema *schema, const char *name)
{
    const gs_column *column = gs_batch_find(schema, name);
    return column && gs_type_is_number(column->type);
}

static gs_status open_writer(gs_gis_destination to, const gs_schema *schema,
                             const char *shape_column, gs_geopackage **out, gs_error *err)
{
    gs_geopackage *writer = gs_alloc(1, sizeof *writer);
    writer->shape_column = gs_strdup(shape_column);
    writer->has_points = has_numbers(schema, GS_LONGITUDE) && has_numbers(schema, GS_LATITUDE);
    gs_status status = gs_gis_file_open(to, "gpkg", &writer->file, err);
    if (status == GS_OK && !create_layer(writer, schema))
        status = gs_gis_fail(err);
    return gs_hand_over(status, writer, gs_geopackage_close, out);
}

gs_status gs_geopackage_open(const char *path, const gs_schema *schema, const char *shape_column,
                             gs_geopackage **out, gs_error *err)
{
    return open_writer((gs_gis_destination){.path = path}, schema, shape_column, out, err);
}

/* ---- Rows ---- */

static char *text_at(gs_geopackage *writer, const gs_column *column, size_t row)
{
    writer->text.size = 0;
    gs_value_append_text(&writer->text, column, row);
    return gs_buffer_text(&writer->text);
}

static gs_status set_field(gs_geopackage *writer, OGRFeatureH feature, int field,
                           const gs_column *column, size_t row, gs_error *err)
{
    OGRFieldType type = field_type(column->type);
    if (type == OFTInteger64 && column->type.kind == GS_DECIMAL) {
        gs_int128 sum = gs_column_values(column, gs_int128)[row];
        if (sum < INT64_MIN || sum > INT64_MAX)
            return gs_fail(err, GS_BAD_INPUT,
                           "%s: %s is too large for a GeoPackage; cast it to double or to varchar",
                           column->name, text_at(writer, column, row));
    }
    if (type == OFTReal || type == OFTInteger)
        OGR_F_SetFieldDouble(feature, field, gs_column_number(column, row));
    else
        OGR_F_SetFieldString(feature, field, text_at(writer, column, row));
    return GS_OK;
}

static gs_status set_shape(gs_geopackage *writer, OGRFeatureH feature, const gs_column *shapes,
                           size_t row, gs_error *err)
{
    OGRGeometryH shape;
    char *text = text_at(writer, shapes, row);
    if (OGR_G_CreateFromWkt(&text, NULL, &shape) != OGRERR_NONE)
        return gs_fail(err, GS_BAD_INPUT, "%s: %s is not WKT", shapes->name,
                       gs_value_excerpt(shapes, row).text);
    OGR_F_SetGeometryDirectly(feature, shape);
    return GS_OK;
}

static void set_point(OGRFeatureH feature, const gs_batch *rows, size_t row)
{
    double lon_deg = gs_column_number(gs_batch_find(rows, GS_LONGITUDE), row),
           lat_deg = gs_column_number(gs_batch_find(rows, GS_LATITUDE), row);
    if (!isfinite(lon_deg) || !isfinite(lat_deg))
        return;
    OGRGeometryH point = OGR_G_CreateGeometry(wkbPoint);
    OGR_G_SetPoint_2D(point, 0, lon_deg, lat_deg);
    OGR_F_SetGeometryDirectly(feature, point);
}

static gs_status write_row(gs_geopackage *writer, const gs_batch *rows, size_t row, gs_error *err)
{
    const gs_column *shapes = find_shapes(writer, rows);
    OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(writer->layer));
    gs_status status = GS_OK;
    int field = 0;
    for (size_t i = 0; i < rows->columns.count && status == GS_OK; i++) {
        const gs_column *column = &rows->columns.items[i];
        if (!gs_column_is_null(column, row))
            status = column == shapes ? set_shape(writer, feature, shapes, row, err)
                                      : set_field(writer, feature, field, column, row, err);
        field += column != shapes;
    }
    if (!shapes && writer->has_points)
        set_point(feature, rows, row);
    if (status == GS_OK && OGR_L_CreateFeature(writer->layer, feature) != OGRERR_NONE)
        status = gs_gis_fail(err);
    OGR_F_Destroy(feature);
    return status;
}

gs_status gs_geopackage_write(gs_geopackage *writer, const gs_batch *rows, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t row = 0; row < rows->rows && status == GS_OK; row++)
        status = write_row(writer, rows, row, err);
    return status;
}

gs_status gs_geopackage_finish(gs_geopackage *writer, gs_error *err)
{
    if (GDALDatasetCommitTransaction(writer->file.dataset) != OGRERR_NONE)
        return gs_gis_fail(err);
    return gs_gis_file_finish(&writer->file, err);
}

void gs_geopackage_close(gs_geopackage *writer)
{
    if (!writer)
        return;
    gs_gis_file_close(&writer->file);
    gs_buffer_free(&writer->text);
    free(writer->shape_column);
    free(writer);
}

gs_status gs_geopackage_encode(const gs_batch *rows, const char *shape_column, gs_buffer *out,
                               gs_error *err)
{
    gs_geopackage *writer = NULL;
    gs_status status =
        open_writer((gs_gis_destination){.buffer = out}, rows, shape_column, &writer, err);
    if (status == GS_OK)
        status = gs_geopackage_write(writer, rows, err);
    if (status == GS_OK)
        status = gs_geopackage_finish(writer, err);
    gs_geopackage_close(writer);
    return status;
}

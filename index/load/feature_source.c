#include "index/load/feature_source.h"

#include "core/json.h"
#include "core/text.h"
#include "index/load/gdal_fields.h"

#include <strings.h>

static OGRFieldDefnH field_at(const gs_feature_source *source, int field)
{
    return OGR_FD_GetFieldDefn(OGR_L_GetLayerDefn(source->layer), field);
}

static int field_count(const gs_feature_source *source)
{
    return OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(source->layer));
}

static gs_status need_field(gs_feature_source *source, const char *name, int *field, gs_error *err)
{
    *field = OGR_FD_GetFieldIndex(OGR_L_GetLayerDefn(source->layer), name);
    if (*field >= 0) {
        source->needed[*field] = true;
        return GS_OK;
    }
    gs_buffer names = {0};
    for (int i = 0; i < field_count(source); i++)
        gs_gdal_list_name(&names, OGR_Fld_GetNameRef(field_at(source, i)));
    gs_error_set(err, "there is no field \"%s\"; the fields are: %s", name,
                 names.size ? gs_buffer_text(&names) : "(none)");
    gs_buffer_free(&names);
    return GS_BAD_CONFIG;
}

/* GDAL makes up a number where this one is missing or repeated, so it cannot be asked. */
static bool read_id_member(OGRFeatureH feature, int64_t *id)
{
    const char *text = feature ? OGR_F_GetNativeData(feature) : NULL;
    json_t *object = text ? json_loads(text, 0, NULL) : NULL;
    bool found = json_is_integer(json_object_get(object, "id"));
    *id = gs_json_int(object, "id");
    json_decref(object);
    return found;
}

static gs_status open_layer(const gs_feature_file *file, const char *option,
                            gs_feature_source *source, gs_error *err)
{
    GDALClose(source->dataset);
    gs_status status = gs_gdal_open(file->path, file->sublayer, option, &source->dataset, err);
    if (status != GS_OK)
        return status;
    if (file->sublayer || !file->name)
        return gs_gdal_pick_layer(source->dataset, file->sublayer, &source->layer, err);
    if (gs_gdal_pick_layer(source->dataset, file->name, &source->layer, err) == GS_OK)
        return GS_OK;
    status = gs_gdal_pick_layer(source->dataset, NULL, &source->layer, err);
    return status == GS_BAD_CONFIG ? gs_fail(err, status, "%s; or use that name in place of \"%s\"",
                                             err->message, file->name)
                                   : status;
}

static gs_status find_id(const gs_feature_file *file, gs_feature_source *source, gs_error *err)
{
    if (!file->id_field)
        return GS_OK;
    source->id_origin = GS_ID_FROM_FIELD;
    gs_status status = need_field(source, file->id_field, &source->id_field, err);
    if (status == GS_OK)
        return GS_OK;
    source->id_origin = GS_ID_FROM_KEY;
    if (*file->id_field && strcasecmp(OGR_L_GetFIDColumn(source->layer), file->id_field) == 0)
        return GS_OK;
    if (strcasecmp(file->id_field, "id") != 0)
        return status;

    source->id_origin = GS_ID_FROM_MEMBER;
    gs_status reopened = open_layer(file, "@NATIVE_DATA=YES", source, err);
    if (reopened != GS_OK)
        return reopened;
    OGRFeatureH first = OGR_L_GetNextFeature(source->layer);
    bool has_member = read_id_member(first, &(int64_t){0});
    OGR_F_Destroy(first);
    OGR_L_ResetReading(source->layer);
    return has_member ? GS_OK : status;
}

static gs_status find_transformation(const char *crs, gs_feature_source *source, gs_error *err)
{
    OGRSpatialReferenceH given = OSRNewSpatialReference(NULL), wgs84 = OSRNewSpatialReference(NULL);
    OSRSetAxisMappingStrategy(given, OAMS_TRADITIONAL_GIS_ORDER);
    OSRSetAxisMappingStrategy(wgs84, OAMS_TRADITIONAL_GIS_ORDER);
    OSRSetWellKnownGeogCS(wgs84, "WGS84");
    OGRSpatialReferenceH from = crs ? given : OGR_L_GetSpatialRef(source->layer);

    gs_status status = GS_OK;
    if (crs && OSRSetFromUserInput(given, crs) != OGRERR_NONE) {
        status =
            gs_fail(err, GS_BAD_CONFIG,
                    "unknown CRS \"%s\"; give a code such as EPSG:2157, WKT or a PROJ string", crs);
    } else if (from && !OSRIsLocal(from)) {
        source->to_degrees = OCTNewCoordinateTransformation(from, wgs84);
        if (!source->to_degrees)
            status = gs_fail(err, GS_BAD_CONFIG, "cannot convert from its CRS to WGS 84: %s",
                             CPLGetLastErrorMsg());
    }
    OSRRelease(given);
    OSRRelease(wgs84);
    return status;
}

static gs_status describe(gs_feature_source *source, gs_error *err)
{
    if (field_count(source) > GS_MAX_COLUMNS)
        return gs_fail(err, GS_BAD_INPUT, "it has more than %d fields", GS_MAX_COLUMNS);
    gs_schema *schema = &source->schema;
    *schema = gs_features_new(gs_type_of(GS_INT64));
    for (int i = 0; i < field_count(source); i++) {
        gs_buffer name = {0};
        gs_text_append_printable(&name, gs_bytes_of(OGR_Fld_GetNameRef(field_at(source, i))));
        while (gs_batch_find(schema, gs_buffer_text(&name)))
            gs_buffer_printf(&name, "_input");
        gs_columns_add(&schema->columns, gs_field_column(name.data, field_at(source, i)));
        gs_buffer_free(&name);
    }
    if (source->id_origin != GS_ID_FROM_FIELD)
        return GS_OK;
    const gs_column *field = &schema->columns.items[GS_FIRST_ATTRIBUTE_COLUMN + source->id_field];
    if (gs_type_is_nested(field->type))
        return gs_fail(err, GS_BAD_CONFIG, "the field \"%s\" holds lists, which cannot be ids",
                       field->name);
    gs_column_free(&schema->columns.items[GS_ID_COLUMN]);
    schema->columns.items[GS_ID_COLUMN] = gs_column_new(GS_FEATURE_ID, field->type);
    return GS_OK;
}

gs_status gs_feature_source_open(const gs_feature_file *file, gs_feature_source *source,
                                 gs_error *err)
{
    *source = (gs_feature_source){0};
    gs_status status = open_layer(file, NULL, source, err);
    if (status != GS_OK)
        return status;
    if (file->needs_shapes && OGR_L_GetGeomType(source->layer) == wkbNone)
        return gs_fail(err, GS_BAD_INPUT,
                       "it has no shapes; in a CSV file, the first line must be the header, and "
                       "they go in a column named WKT or geometry");
    source->needed = gs_alloc((size_t)field_count(source), sizeof *source->needed);
    status = find_id(file, source, err);
    for (size_t i = 0; i < file->field_count && status == GS_OK; i++)
        status = need_field(source, file->fields[i], &(int){0}, err);
    if (status == GS_OK)
        status = find_transformation(file->crs, source, err);
    return status == GS_OK ? describe(source, err) : status;
}

void gs_feature_source_add_id(const gs_feature_source *source, OGRFeatureH feature, gs_column *ids)
{
    int64_t member;
    if (source->id_origin == GS_ID_BY_COUNTING)
        gs_column_add_int64(ids, (int64_t)ids->rows + 1);
    else if (source->id_origin == GS_ID_FROM_FIELD)
        gs_field_append(ids, feature, source->id_field);
    else if (source->id_origin == GS_ID_FROM_KEY)
        gs_column_add_int64(ids, OGR_F_GetFID(feature));
    else if (read_id_member(feature, &member))
        gs_column_add_int64(ids, member);
    else
        gs_column_add_nulls(ids, 1);
}

void gs_feature_source_close(gs_feature_source *source)
{
    OCTDestroyCoordinateTransformation(source->to_degrees);
    GDALClose(source->dataset);
    free(source->needed);
    gs_batch_free(&source->schema);
    *source = (gs_feature_source){0};
}

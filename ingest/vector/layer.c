#include "ingest/vector/layer.h"

#include "core/json.h"
#include "core/log.h"
#include "io/gdal/geojson_check.h"

#include <cpl_string.h>
#include <strings.h>

/* GDAL shows every GPX file as five layers, of which these hold points. */
static OGRLayerH pick_gpx_points(GDALDatasetH dataset, const char *path)
{
    static const char *const names[] = {"track_points", "waypoints", "route_points"};
    OGRLayerH chosen = NULL;
    for (size_t i = 0; i < GS_COUNT(names); i++) {
        OGRLayerH layer = GDALDatasetGetLayerByName(dataset, names[i]);
        OGRFeatureH first = OGR_L_GetNextFeature(layer);
        if (first && chosen)
            gs_log(GS_LOG_INFO, "%s: its %s are read; for its %s, name those as the sublayer",
                   gs_input_name(path), OGR_L_GetName(chosen), names[i]);
        else if (first)
            chosen = layer;
        OGR_F_Destroy(first);
        OGR_L_ResetReading(layer);
    }
    return chosen ? chosen : GDALDatasetGetLayerByName(dataset, names[0]);
}

static gs_status pick_layer(const gs_input *input, gs_vector_layer *out, gs_error *err)
{
    const char *sublayer = input->options->file.sublayer, *name = input->options->reference.name;
    if (!sublayer && input->options->mapping && gs_gdal_is_format(out->dataset, "GPX")) {
        out->layer = pick_gpx_points(out->dataset, input->path);
        return GS_OK;
    }
    if (sublayer || !name)
        return gs_gdal_pick_layer(out->dataset, sublayer, &out->layer, err);
    if (gs_gdal_pick_layer(out->dataset, name, &out->layer, err) == GS_OK)
        return GS_OK;
    gs_status status = gs_gdal_pick_layer(out->dataset, NULL, &out->layer, err);
    return status == GS_BAD_CONFIG
               ? gs_fail(err, status, "%s; or use that name in place of \"%s\"", err->message, name)
               : status;
}

static gs_status open_layer(const gs_input *input, const char *path, const char *option,
                            gs_vector_layer *out, gs_error *err)
{
    GDALClose(out->dataset);
    gs_status status =
        gs_gdal_open(path, gs_input_sublayer(input->options), option, &out->dataset, err);
    return status == GS_OK ? pick_layer(input, out, err) : status;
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

bool gs_vector_key_of(const gs_vector_layer *layer, OGRFeatureH feature, int64_t *out)
{
    *out = OGR_F_GetFID(feature);
    return layer->key == GS_KEY_PRIMARY || read_id_member(feature, out);
}

static gs_status find_key(const gs_input *input, const char *path, gs_vector_layer *out,
                          gs_error *err)
{
    const char *id = input->options->reference.id_field;
    if (!id || !*id || OGR_FD_GetFieldIndex(OGR_L_GetLayerDefn(out->layer), id) >= 0)
        return GS_OK;
    if (strcasecmp(OGR_L_GetFIDColumn(out->layer), id) == 0)
        out->key = GS_KEY_PRIMARY;
    if (out->key != GS_KEY_NONE || strcasecmp(id, "id") != 0)
        return GS_OK;
    gs_status status = open_layer(input, path, "@NATIVE_DATA=YES", out, err);
    if (status != GS_OK)
        return status;
    OGRFeatureH first = OGR_L_GetNextFeature(out->layer);
    out->key = read_id_member(first, &(int64_t){0}) ? GS_KEY_MEMBER : GS_KEY_NONE;
    OGR_F_Destroy(first);
    OGR_L_ResetReading(out->layer);
    return GS_OK;
}

static gs_status check_dataset(const gs_input *input, GDALDatasetH dataset, gs_error *err)
{
    if (input->options->file.encoding && !input->stream.transcoder &&

        !gs_gdal_is_format(dataset, "ESRI Shapefile"))
        return gs_fail(err, GS_BAD_CONFIG, "this format has its own encoding, and takes no other");
    char **parts = GDALGetFileList(dataset);
    bool has_parts = CSLCount(parts) > 1 && input->stream.zip == GS_ZIP_NONE;
    CSLDestroy(parts);
    if (has_parts && input->options->length)
        return gs_fail(err, GS_BAD_CONFIG,
                       "it consists of several files, and a table's ledger knows each input as "
                       "one; put them in a zip archive");
    return gs_geojson_check(dataset, err);
}

static const char *extension_for_gdal(const gs_input *input)
{
    const char *extension = strrchr(basename(input->name), '.');
    return input->stream.zip == GS_ZIP_DATASET ? ".zip" : extension ? extension : "";
}

gs_status gs_vector_layer_open(gs_input *input, gs_vector_layer *out, gs_error *err)
{
    const gs_file_options *file = &input->options->file;
    const char *path;
    char *encoding = file->encoding ? gs_format("@ENCODING=%s", file->encoding) : NULL;
    bool is_json = gs_input_starts_with(input->stream.unread, "{");
    gs_status status = is_json ? gs_input_begin_text(input, err) : GS_OK;
    if (status == GS_OK)
        status = gs_input_as_file(input, extension_for_gdal(input), &path, err);
    if (status == GS_OK)
        status = open_layer(input, path, encoding, out, err);
    free(encoding);
    if (status == GS_OK)
        status = check_dataset(input, out->dataset, err);
    if (status == GS_OK)
        status = find_key(input, path, out, err);
    if (status != GS_OK)
        return status;
    return file->crs ? gs_crs_open(file->crs, &out->crs, err)
                     : gs_crs_of(OGR_L_GetSpatialRef(out->layer), &out->crs, err);
}

void gs_vector_layer_close(gs_vector_layer *layer)
{
    gs_crs_close(layer->crs);
    if (layer->dataset)
        GDALClose(layer->dataset);
    *layer = (gs_vector_layer){0};
}

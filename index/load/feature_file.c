#include "index/load/feature_file.h"

#include "core/log.h"
#include "core/parallel.h"
#include "core/timestamp.h"
#include "index/load/feature_source.h"
#include "index/load/gdal_fields.h"

#include <cpl_string.h>
#include <sys/stat.h>

enum {
    /* Shapes are read this many at a time, and then checked on all processors. */
    ROUND_SHAPES = 4096,
    ROUND_BYTES = 32 << 20,
    REPAIRS_LOGGED = 3,
};

typedef struct {
    OGRGeometryH geometry;
    gs_buffer wkb;
    gs_shape_report report;
} pending_shape;

typedef struct {
    const char *path;
    gs_feature_source source;
    gs_batch *features;
    GS_LIST(pending_shape) pending;
    size_t pending_bytes, repairs;
    bool warned_of_encoding;
} reading;

static gs_column *shapes_of(const reading *r)
{
    return &r->features->columns.items[GS_SHAPE_COLUMN];
}

static gs_status normalise(void *context, size_t index, gs_error *err)
{
    const reading *r = context;
    pending_shape *shape = &r->pending.items[index];
    gs_status status = shape->geometry
                           ? gs_shape_from_gdal(shape->geometry, &shape->wkb, &shape->report, err)
                           : GS_OK;
    return status == GS_OK
               ? GS_OK
               : gs_fail_in(err, status, "%s",
                            gs_features_label(r->features, shapes_of(r)->rows + index).text);
}

static gs_status add_shape(reading *r, const pending_shape *shape, gs_error *err)
{
    gs_column *shapes = shapes_of(r);
    if (shapes->values.size + shape->wkb.size > GS_MAX_LAYER_SHAPE_BYTES)
        return gs_fail(err, GS_BAD_INPUT, "it has more than %d million vertices; simplify it",
                       GS_MAX_LAYER_SHAPE_BYTES / 16000000);
    if (shape->report.repair[0] && r->repairs++ < REPAIRS_LOGGED)
        gs_log(GS_LOG_WARNING, "%s: repaired %s: %s%s", r->path,
               gs_features_label(r->features, shapes->rows).text, shape->report.repair,
               shape->report.empty ? "; nothing is left of it" : "");
    if (shape->report.crosses)
        gs_log(GS_LOG_INFO, "%s: %s is read as crossing the antimeridian", r->path,
               gs_features_label(r->features, shapes->rows).text);
    if (shape->wkb.size > 0)
        gs_column_add_bytes(shapes, gs_buffer_bytes(&shape->wkb));
    else
        gs_column_add_nulls(shapes, 1);
    return GS_OK;
}

/* Adds the pending shapes unless `status` is a failure, and frees them either way. */
static gs_status finish_round(reading *r, gs_status status, gs_error *err)
{
    if (status == GS_OK)
        status = gs_parallel_for(r->pending.count, gs_processor_count(), normalise, r, err);
    for (size_t i = 0; i < r->pending.count; i++) {
        if (status == GS_OK)
            status = add_shape(r, &r->pending.items[i], err);
        OGR_G_DestroyGeometry(r->pending.items[i].geometry);
        gs_buffer_free(&r->pending.items[i].wkb);
    }
    r->pending.count = r->pending_bytes = 0;
    return status;
}

static gs_status add_attributes(reading *r, OGRFeatureH feature, gs_error *err)
{
    static const char advice[] = "is not UTF-8 text; save the file in UTF-8 or, for a Shapefile, "
                                 "name its encoding in a .cpg file beside it";
    gs_column *columns = r->features->columns.items;
    gs_feature_source_add_id(&r->source, feature, &columns[GS_ID_COLUMN]);
    gs_column_add_int64(&columns[GS_VALID_FROM_COLUMN], GS_START_OF_TIME);
    for (size_t i = GS_FIRST_ATTRIBUTE_COLUMN; i < r->features->columns.count; i++) {
        size_t field = i - GS_FIRST_ATTRIBUTE_COLUMN;
        bool is_utf8 = gs_field_append(&columns[i], feature, (int)field);
        if (columns[i].values.size > GS_MAX_LAYER_SHAPE_BYTES)
            return gs_fail(err, GS_BAD_INPUT, "the field \"%s\" holds too much text",
                           columns[i].name);
        if (!is_utf8 && r->source.needed[field])
            return gs_fail(err, GS_BAD_INPUT, "the field \"%s\" %s", columns[i].name, advice);
        if (!is_utf8 && !r->warned_of_encoding)
            gs_log(GS_LOG_WARNING, "%s: the field \"%s\" %s", r->path, columns[i].name, advice);
        r->warned_of_encoding |= !is_utf8;
    }
    r->features->rows++;
    return GS_OK;
}

static gs_status add_feature(reading *r, OGRFeatureH feature, gs_error *err)
{
    OGRGeometryH geometry = OGR_F_StealGeometry(feature);
    *gs_list_add(&r->pending) = (pending_shape){.geometry = geometry};
    r->pending_bytes += geometry ? OGR_G_WkbSizeEx(geometry) : 0;
    /* A shape that GDAL cannot parse comes back as none, with a complaint. */
    if (CPLGetLastErrorType() >= (geometry ? CE_Failure : CE_Warning))
        return gs_fail(err, GS_BAD_INPUT, "%.300s", CPLGetLastErrorMsg());
    if (geometry && r->source.to_degrees && !OGR_G_IsEmpty(geometry) &&
        OGR_G_Transform(geometry, r->source.to_degrees) != OGRERR_NONE)
        return gs_fail(err, GS_BAD_INPUT, "its coordinates do not fit the CRS; give the right one");
    if (r->features->rows == GS_MAX_LAYER_VERSIONS)
        return gs_fail(err, GS_BAD_INPUT, "that is one more than a file may hold");
    return add_attributes(r, feature, err);
}

static gs_status read_features(reading *r, gs_error *err)
{
    gs_status status = GS_OK;
    for (bool more = true; more && status == GS_OK;) {
        CPLErrorReset();
        OGRFeatureH feature = OGR_L_GetNextFeature(r->source.layer);
        more = feature != NULL;
        if (more)
            status = add_feature(r, feature, err);
        else if (CPLGetLastErrorType() == CE_Failure)
            status = gs_fail(err, GS_BAD_INPUT, "%.300s", CPLGetLastErrorMsg());
        OGR_F_Destroy(feature);
        if (status != GS_OK)
            gs_error_prefix(err, "feature %zu", r->features->rows + 1);
        if (status != GS_OK || !more || r->pending.count == ROUND_SHAPES ||
            r->pending_bytes > ROUND_BYTES)
            status = finish_round(r, status, err);
    }
    if (status == GS_OK && r->repairs > REPAIRS_LOGGED)
        gs_log(GS_LOG_WARNING, "%s: repaired %zu more shapes", r->path,
               r->repairs - REPAIRS_LOGGED);
    return status;
}

static gs_status load(const gs_feature_file *file, bool with_rows, gs_batch *out, gs_error *err)
{
    reading r = {.path = file->path, .features = out};
    gs_status status = gs_feature_source_open(file, &r.source, err);
    *out = gs_batch_move(&r.source.schema);
    if (status == GS_OK && with_rows)
        status = read_features(&r, err);
    gs_feature_source_close(&r.source);
    free(r.pending.items);
    if (status == GS_OK)
        return GS_OK;
    gs_batch_free(out);
    return gs_fail_in(err, status, "%s", file->path);
}

gs_status gs_feature_file_read(const gs_feature_file *file, gs_batch *features, gs_error *err)
{
    return load(file, true, features, err);
}

gs_status gs_feature_file_schema(const gs_feature_file *file, gs_schema *schema, gs_error *err)
{
    return load(file, false, schema, err);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool is_file(const char *path)
{
    struct stat found;
    return stat(path, &found) == 0 && S_ISREG(found.st_mode);
}

gs_status gs_feature_file_parts(const char *path, gs_strings *paths, gs_error *err)
{
    /* These have no companions, and to open some of them is to parse them from end to end. */
    static char *whole[] = {".zip", ".gz", ".geojson", ".topojson", ".json", NULL};
    const char *extension = strrchr(path, '.');
    if (extension && CSLFindString(whole, extension) >= 0 && is_file(path)) {
        gs_strings_add(paths, path);
        return GS_OK;
    }
    GDALDatasetH dataset;
    gs_status status = gs_gdal_open(path, NULL, NULL, &dataset, err);
    if (status != GS_OK)
        return gs_fail_in(err, status, "%s", path);
    char **parts = GDALGetFileList(dataset);
    size_t count = (size_t)CSLCount(parts);
    gs_sort(parts, count, sizeof *parts, compare_paths);
    for (size_t i = 0; i < count; i++)
        if (is_file(parts[i]))
            gs_strings_add(paths, parts[i]);
    CSLDestroy(parts);
    GDALClose(dataset);
    return GS_OK;
}

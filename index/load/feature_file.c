#include "index/load/feature_file.h"

#include "core/cast.h"
#include "core/log.h"
#include "core/parallel.h"
#include "core/text.h"
#include "core/timestamp.h"
#include "index/geometry/gdal_shape.h"
#include "index/load/feature_table.h"

#include <cpl_string.h>
#include <inttypes.h>
#include <sys/stat.h>

enum {
    REPAIRS_LOGGED = 3,
};

/* A chunk's shapes are parsed in turn, and then checked on all processors. */
typedef struct {
    OGRGeometryH geometry;
    gs_buffer wkb;
    gs_shape_report report;
} pending_shape;

typedef struct {
    const char *path;
    gs_feature_table table;
    gs_batch *features;
    GS_LIST(pending_shape) pending;
    size_t repairs;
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
    r->pending.count = 0;
    return status;
}

static gs_status add_values(gs_column *column, const gs_column *values, gs_error *err)
{
    if (gs_column_size(column) + gs_column_size(values) > GS_MAX_LAYER_SHAPE_BYTES)
        return gs_fail(err, GS_BAD_INPUT, "the field \"%s\" holds more than %d MB", values->name,
                       GS_MAX_LAYER_SHAPE_BYTES / 1000000);
    size_t first = column->rows;
    gs_cast_append(column, values, NULL);
    column->surveyed |= values->surveyed;
    for (size_t row = first;
         values->guessed && column->type.kind == GS_STRING && row < column->rows; row++)
        if (gs_column_bytes(column, row).size == 0)
            gs_column_set_null(column, row);
    return GS_OK;
}

static gs_status add_attributes(reading *r, const gs_batch *rows, gs_error *err)
{
    gs_batch *features = r->features;
    gs_column *columns = features->columns.items;
    if (features->rows + rows->rows > GS_MAX_LAYER_VERSIONS)
        return gs_fail(err, GS_BAD_INPUT, "it has more than %d million features",
                       GS_MAX_LAYER_VERSIONS / 1000000);
    bool is_counted = r->table.id == GS_NO_COLUMN;
    for (size_t row = 0; row < rows->rows; row++) {
        features->rows++;
        gs_column_add_int64(&columns[GS_VALID_FROM_COLUMN], GS_START_OF_TIME);
        if (is_counted)
            gs_column_add_int64(&columns[GS_ID_COLUMN], (int64_t)features->rows);
    }
    gs_status status =
        is_counted ? GS_OK
                   : add_values(&columns[GS_ID_COLUMN], &rows->columns.items[r->table.id], err);
    const size_t *source = r->table.attributes;
    for (size_t i = GS_FIRST_ATTRIBUTE_COLUMN; status == GS_OK && i < features->columns.count; i++)
        status = add_values(&columns[i], &rows->columns.items[*source++], err);
    return status;
}

static gs_status add_shapes(reading *r, const gs_file_chunk *chunk, gs_error *err)
{
    if (r->table.shape == GS_NO_COLUMN) {
        gs_column_add_nulls(shapes_of(r), chunk->rows.rows);
        return GS_OK;
    }
    const gs_column *given = &chunk->rows.columns.items[r->table.shape];
    gs_status status = GS_OK;
    for (size_t row = 0; status == GS_OK && row < chunk->rows.rows; row++) {
        pending_shape *shape = gs_list_add(&r->pending);
        *shape = (pending_shape){0};
        status = gs_shape_parse(&r->table.parser, given, row, &shape->geometry, err);
        int64_t line = chunk->places.items[row].line;
        if (status != GS_OK && line > 0)
            gs_error_prefix(err, "line %" PRId64 ": \"%s\"", line, given->name);
        else if (status != GS_OK)
            gs_error_prefix(err, "feature %zu", shapes_of(r)->rows + row + 1);
    }
    return finish_round(r, status, err);
}

static gs_status read_features(reading *r, gs_error *err)
{
    gs_file_chunk chunk = {.next.source = r->path};
    gs_status status = gs_feature_table_read(&r->table, &chunk, err);
    while (status == GS_OK && chunk.records > 0) {
        status = add_attributes(r, &chunk.rows, err);
        if (status == GS_OK)
            status = add_shapes(r, &chunk, err);
        if (status == GS_OK)
            status = gs_feature_table_read(&r->table, &chunk, err);
    }
    gs_file_chunk_free(&chunk);
    if (status == GS_OK && r->repairs > REPAIRS_LOGGED)
        gs_log(GS_LOG_WARNING, "%s: repaired %zu more shapes", r->path,
               r->repairs - REPAIRS_LOGGED);
    return status;
}

static gs_status load(const gs_feature_file *file, bool with_rows, gs_batch *out, gs_error *err)
{
    reading r = {.path = file->path, .features = out};
    gs_status status = gs_feature_table_open(file, &r.table, out, err);
    if (status == GS_OK && file->has_shapes)
        *file->has_shapes = r.table.shape != GS_NO_COLUMN;
    if (status == GS_OK && with_rows)
        status = read_features(&r, err);
    gs_feature_table_close(&r.table);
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

/* GDAL also reads files that it does not list: a Shapefile's .cpg where the .dbf names an encoding
 * too, and the write-ahead log of a GeoPackage that another program has open. */
static void add_with_sidecars(gs_strings *paths, const char *path)
{
    gs_strings_add(paths, path);
    int stem = (int)strlen(path) - (gs_text_ends_in(path, ".dbf") ? (int)strlen(".dbf") : 0);
    char *sidecars[] = {gs_format("%.*s.cpg", stem, path), gs_format("%.*s.CPG", stem, path),
                        gs_format("%s-wal", path)};
    for (size_t i = 0; i < GS_COUNT(sidecars); i++) {
        if (is_file(sidecars[i]))
            gs_strings_add(paths, sidecars[i]);
        free(sidecars[i]);
    }
}

gs_status gs_feature_file_parts(const char *path, gs_strings *paths, gs_error *err)
{
    /* GDAL knows no companions of these, and to open some of them is to parse them whole. */
    static char *whole[] = {".zip",     ".gz",       ".zst",   ".bz2",    ".xz",
                            ".geojson", ".topojson", ".json",  ".csv",    ".tsv",
                            ".txt",     ".xlsx",     ".xls",   ".ods",    ".parquet",
                            ".orc",     ".avro",     ".jsonl", ".ndjson", NULL};
    const char *extension = strrchr(path, '.');
    if (extension && CSLFindString(whole, extension) >= 0 && is_file(path)) {
        char *prj = gs_feature_table_prj(path);
        gs_strings_add(paths, path);
        if (prj)
            *gs_list_add(paths) = prj;
        return GS_OK;
    }
    /* To open a pipe would be to consume it. */
    struct stat about;
    if (stat(path, &about) != 0 || !(S_ISREG(about.st_mode) || S_ISDIR(about.st_mode)))
        return GS_OK;
    GDALDatasetH dataset;
    gs_status status = gs_gdal_open(path, NULL, NULL, &dataset, err);
    if (status != GS_OK)
        return gs_fail_in(err, status, "%s", path);
    char **parts = gs_gdal_is_format(dataset, "OGR_VRT") ? NULL : GDALGetFileList(dataset);
    size_t count = parts ? (size_t)CSLCount(parts) : 0;
    gs_sort(parts, count, sizeof *parts, compare_paths);
    for (size_t i = 0; i < count; i++)
        if (is_file(parts[i]))
            add_with_sidecars(paths, parts[i]);
    CSLDestroy(parts);
    GDALClose(dataset);
    return GS_OK;
}

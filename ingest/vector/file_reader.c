/* GeoJSON, GPX and the other vector formats of GDAL. The fields come first, and then the geometry
 * in WGS 84: longitude and latitude for events, and WKB for reference data. */
#include "core/log.h"
#include "core/text.h"
#include "core/value_text.h"
#include "ingest/file_format.h"
#include "ingest/vector/layer.h"
#include "io/gdal/fields.h"

#include <inttypes.h>
#include <strings.h>

/* No field has this name, since the names of fields lose their control characters. */
#define SHAPE_COLUMN "\tshape"

typedef struct {
    gs_vector_layer source;
    GS_LIST(int) fields; /* GDAL's number for each of the first columns */
    gs_buffer record;
    bool has_warned;
} vector_file;

/* GPX has some 25 fields, of which a file uses a few. The caller frees the flags. */
static bool *find_unused_fields(const gs_vector_layer *source, int count)
{
    bool *unused = gs_alloc((size_t)count, sizeof *unused);
    if (!gs_gdal_is_format(source->dataset, "GPX"))
        return unused;
    memset(unused, true, (size_t)count);
    for (OGRFeatureH feature; (feature = OGR_L_GetNextFeature(source->layer));
         OGR_F_Destroy(feature))
        for (int i = 0; i < count; i++)
            unused[i] &= !OGR_F_IsFieldSetAndNotNull(feature, i);
    OGR_L_ResetReading(source->layer);
    return unused;
}

static void adapt_to_events(const gs_vector_layer *source, gs_column *column)
{
    gs_kind kind = column->type.kind;
    if (strcasecmp(column->name, GS_LONGITUDE) == 0 || strcasecmp(column->name, GS_LATITUDE) == 0) {
        char *name = gs_format("%s_input", column->name);
        gs_column_rename(column, name);
        free(name);
    }
    if (kind == GS_TIMESTAMP && gs_gdal_is_format(source->dataset, "GPX"))
        column->type.kind = GS_TIMESTAMP_UTC;
    /* As in other JSON, a number that is whole in this file may have a fraction in the next. */
    if ((kind == GS_INT32 || kind == GS_INT64) &&
        (gs_gdal_is_format(source->dataset, "GeoJSON") ||
         gs_gdal_is_format(source->dataset, "GeoJSONSeq"))) {
        column->type.kind = GS_INT64;
        column->guessed = true;
    }
}

static void add_fields(vector_file *file, gs_input *input, OGRFeatureDefnH definition)
{
    int count = OGR_FD_GetFieldCount(definition);
    bool *unused = find_unused_fields(&file->source, count);
    gs_buffer name = {0};
    for (int i = 0; i < count; i++) {
        if (unused[i])
            continue;
        OGRFieldDefnH field = OGR_FD_GetFieldDefn(definition, i);
        name.size = 0;
        gs_text_append_printable(&name, gs_bytes_of(OGR_Fld_GetNameRef(field)));
        gs_column *column =
            gs_columns_add(&input->schema.columns, gs_field_column(gs_buffer_text(&name), field));
        if (input->options->mapping)
            adapt_to_events(&file->source, column);
        *gs_list_add(&file->fields) = i;
    }
    gs_buffer_free(&name);
    free(unused);
}

static gs_status open_vector(void *state, gs_input *input, gs_error *err)
{
    vector_file *file = state;
    gs_status status = gs_vector_layer_open(input, &file->source, err);
    if (status != GS_OK)
        return status;
    OGRFeatureDefnH definition = OGR_L_GetLayerDefn(file->source.layer);
    if (OGR_FD_GetFieldCount(definition) > GS_MAX_COLUMNS)
        return gs_fail(err, GS_BAD_INPUT, "it has more than %d fields", GS_MAX_COLUMNS);
    add_fields(file, input, definition);
    if (file->source.key != GS_KEY_NONE)
        gs_batch_add(&input->schema, GS_KEY_COLUMN, GS_INT64);
    if (OGR_FD_GetGeomType(definition) == wkbNone)
        return GS_OK;
    input->geometry.is_converted = true;
    if (input->options->mapping) {
        gs_batch_add(&input->schema, GS_LONGITUDE, GS_FLOAT64);
        gs_batch_add(&input->schema, GS_LATITUDE, GS_FLOAT64);
    } else {
        gs_batch_add(&input->schema, SHAPE_COLUMN, GS_BINARY);
        input->geometry.column = gs_strdup(SHAPE_COLUMN);
    }
    return GS_OK;
}

static bool is_needed(const gs_input_reader_options *options, const char *name)
{
    const gs_reference_hints *hints = &options->reference;
    bool found = options->mapping || (hints->id_field && strcasecmp(name, hints->id_field) == 0);
    for (size_t i = 0; i < hints->field_count; i++)
        found |= strcasecmp(name, hints->fields[i]) == 0;
    return found;
}

static gs_status add_values(vector_file *file, const gs_input *input, OGRFeatureH feature,
                            gs_column *columns, gs_error *err)
{
    for (size_t i = 0; i < file->fields.count; i++) {
        if (gs_field_append(&columns[i], feature, file->fields.items[i]))
            continue;
        gs_error_set(err, "the field \"%s\" is not UTF-8 text; " GS_ENCODING_ADVICE,
                     columns[i].name);
        if (is_needed(input->options, columns[i].name))
            return GS_BAD_INPUT;
        if (!file->has_warned)
            gs_log(GS_LOG_WARNING, "%s: %s", input->path, err->message);
        file->has_warned = true;
    }
    int64_t key;
    if (file->source.key != GS_KEY_NONE && gs_vector_key_of(&file->source, feature, &key))
        gs_column_add_int64(&columns[file->fields.count], key);
    else if (file->source.key != GS_KEY_NONE)
        gs_column_add_nulls(&columns[file->fields.count], 1);
    return GS_OK;
}

static void add_shape(OGRGeometryH geometry, gs_column *shapes)
{
    if (!geometry) {
        gs_column_add_nulls(shapes, 1);
        return;
    }
    OGR_G_ExportToIsoWkb(geometry, wkbNDR,
                         gs_buffer_extend(&shapes->values, OGR_G_WkbSizeEx(geometry)));
    gs_column_end_row(shapes);
}

/* False, with nulls, for a geometry that is not one point. */
static bool add_point(OGRGeometryH geometry, gs_column *longitude, gs_column *latitude)
{
    if (geometry && wkbFlatten(OGR_G_GetGeometryType(geometry)) == wkbMultiPoint &&
        OGR_G_GetGeometryCount(geometry) == 1)
        geometry = OGR_G_GetGeometryRef(geometry, 0);
    bool is_absent = !geometry || OGR_G_IsEmpty(geometry);
    if (is_absent || wkbFlatten(OGR_G_GetGeometryType(geometry)) != wkbPoint) {
        gs_column_add_nulls(longitude, 1);
        gs_column_add_nulls(latitude, 1);
        return is_absent;
    }
    gs_column_add_double(longitude, OGR_G_GetX(geometry, 0));
    gs_column_add_double(latitude, OGR_G_GetY(geometry, 0));
    return true;
}

static void add_event(vector_file *file, const gs_input *input, OGRGeometryH geometry,
                      gs_file_chunk *chunk)
{
    gs_batch *rows = &chunk->rows;
    gs_column *position = rows->columns.items + file->fields.count;
    bool is_event = !input->geometry.is_converted || add_point(geometry, position, position + 1);
    file->record.size = 0;
    gs_row_append_json(&file->record, &rows->columns, rows->rows++);
    if (is_event) {
        gs_file_chunk_accept(chunk, gs_buffer_bytes(&file->record), 0);
        return;
    }
    gs_error reason;
    gs_error_set(&reason, "feature %" PRId64 " is a %s, and an event needs a point",
                 chunk->next.offset + 1, OGR_G_GetGeometryName(geometry));
    gs_batch_truncate(rows, rows->rows - 1);
    gs_file_chunk_reject(chunk, gs_buffer_bytes(&file->record), 0, reason.message);
}

static gs_status add_feature(vector_file *file, const gs_input *input, OGRFeatureH feature,
                             gs_file_chunk *chunk, gs_error *err)
{
    OGRGeometryH geometry = OGR_F_GetGeometryRef(feature);
    gs_columns *columns = &chunk->rows.columns;
    const char *encoding = input->options->file.encoding;
    if (encoding && gs_gdal_failed_to_recode())
        return gs_fail(err, GS_BAD_INPUT, "the text is not %s; name the encoding that the file has",
                       encoding);
    /* A shape that GDAL cannot parse comes back as none, with a complaint. */
    if (CPLGetLastErrorType() >= (geometry ? CE_Failure : CE_Warning))
        return gs_fail(err, GS_BAD_INPUT, "%.300s", CPLGetLastErrorMsg());
    gs_status status = gs_crs_convert_geometry(file->source.crs, geometry, err);
    if (status == GS_OK)
        status = add_values(file, input, feature, columns->items, err);
    if (status == GS_OK && input->options->mapping) {
        add_event(file, input, geometry, chunk);
    } else if (status == GS_OK) {
        if (input->geometry.column)
            add_shape(geometry, &columns->items[columns->count - 1]);
        chunk->rows.rows++;
        gs_file_chunk_accept(chunk, (gs_bytes){0}, 0);
    }
    return status;
}

static gs_status read_vector(void *state, gs_input *input, gs_file_chunk *chunk, gs_error *err)
{
    vector_file *file = state;
    gs_status status = GS_OK;
    chunk->rows = gs_batch_like(&input->schema);
    for (bool more = true; more && status == GS_OK && !gs_file_chunk_is_full(chunk) &&
                           gs_batch_size(&chunk->rows) < GS_MAX_RECORD_BYTES;) {
        gs_gdal_start();
        OGRFeatureH feature = OGR_L_GetNextFeature(file->source.layer);
        more = feature != NULL;
        if (more)
            status = add_feature(file, input, feature, chunk, err);
        else if (CPLGetLastErrorType() == CE_Failure)
            status = gs_fail(err, GS_BAD_INPUT, "%.300s", CPLGetLastErrorMsg());
        OGR_F_Destroy(feature);
    }
    input->fetched += chunk->records;
    return status == GS_OK ? GS_OK
                           : gs_fail_in(err, status, "feature %" PRId64, chunk->next.offset + 1);
}

static void close_vector(void *state)
{
    vector_file *file = state;
    gs_vector_layer_close(&file->source);
    gs_buffer_free(&file->record);
    free(file->fields.items);
}

static bool is_vector(gs_bytes start)
{
    return gs_input_starts_with(start, "<?xml") || gs_input_starts_with(start, "<gpx") ||
           gs_input_starts_with(start, "SQLite f") || gs_input_starts_with(start, "fgb\3");
}

const gs_file_format gs_vector_format = {
    .names = (const char *const[]){"geojson", "geojsonl", "geojsons", "topojson", "gpx", "kml",
                                   "kmz", "gml", "gpkg", "fgb", "shp", NULL},
    .detect = is_vector,
    .is_text = true,
    .has_sublayers = true,
    .state_size = sizeof(vector_file),
    .open = open_vector,
    .read = read_vector,
    .close = close_vector,
};

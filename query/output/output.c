#include "query/output/output.h"

#include "core/parallel_pipeline.h"
#include "core/text.h"
#include "io/csv/text_writer.h"
#include "io/export.h"
#include "io/fs/output_file.h"
#include "query/gis/geopackage.h"
#include "query/output/geometry.h"

enum {
    MOST_EXPORTERS = 8, /* more would only wait for the one that fetches */
    /* Ten times a batch of wide rows and its text, which DuckDB's limit does not count. */
    MEMORY_BYTES_AN_EXPORTER = 512 << 20,
};

gs_status gs_output_format_of(const char *name, const char *path, gs_output_format *out,
                              gs_error *err)
{
    static const struct {
        const char *name;
        gs_output_format format;
    } known[] = {
        {"table", GS_OUTPUT_TABLE},
        {"txt", GS_OUTPUT_TABLE},
        {"csv", GS_OUTPUT_CSV},
        {"tsv", GS_OUTPUT_TSV},
        {"json", GS_OUTPUT_JSON},
        {"jsonl", GS_OUTPUT_JSON_LINES},
        {"ndjson", GS_OUTPUT_JSON_LINES},
        {"geojson", GS_OUTPUT_GEOJSON},
        {"parquet", GS_OUTPUT_PARQUET},
        {"gpkg", GS_OUTPUT_GEOPACKAGE},
        {"geopackage", GS_OUTPUT_GEOPACKAGE},
        {"geotiff", GS_OUTPUT_GEOTIFF},
        {"tif", GS_OUTPUT_GEOTIFF},
        {"tiff", GS_OUTPUT_GEOTIFF},
    };
    const char *dot = path ? strrchr(basename(path), '.') : NULL;
    const char *wanted = name ? name : dot ? dot + 1 : "table";
    for (size_t i = 0; i < GS_COUNT(known); i++) {
        *out = known[i].format;
        if (gs_text_is_word(gs_bytes_of(wanted), known[i].name))
            return GS_OK;
    }
    return gs_fail(err, GS_BAD_USAGE,
                   "\"%s\" is no format; give --format table, csv, tsv, json, jsonl, geojson, "
                   "parquet, gpkg or geotiff",
                   wanted);
}

/* A query's result and its current batch, which has its columns even when it is empty.
 */
typedef struct {
    gs_query *query;
    const char *path;
    size_t threads;
    char *shape_column; /* NULL if there is none */
    gs_batch rows;
    gs_error *err;
} result;

static gs_status fetch_rows(gs_query *query, gs_batch *rows, gs_error *err)
{
    gs_batch_free(rows);
    *rows = gs_batch_like(gs_query_schema(query));
    gs_status status = GS_OK;
    for (bool more = true; status == GS_OK && more && rows->rows < GS_BATCH_ROWS &&
                           gs_batch_size(rows) < GS_MAX_RECORD_BYTES;) {
        gs_batch part;
        status = gs_query_next(query, &part, err);
        more = part.rows > 0;
        if (more)
            gs_batch_append(rows, &part, 0, part.rows);
        gs_batch_free(&part);
    }
    return status;
}

static gs_status next_rows(result *from)
{
    return fetch_rows(from->query, &from->rows, from->err);
}

static gs_status write_table(result *from, gs_output_file *file, gs_buffer *text)
{
    gs_text_table table = {0};
    gs_status status;
    do {
        gs_text_table_append(&table, &from->rows, text);
        status = gs_output_file_drain(file, text, from->err);
    } while (status == GS_OK && (status = next_rows(from)) == GS_OK && from->rows.rows > 0);
    gs_text_table_free(&table);
    return status;
}

static gs_status write_json(result *from, bool as_features, gs_output_file *file, gs_buffer *text)
{
    if (as_features && !from->shape_column &&
        !(gs_batch_find(&from->rows, GS_LONGITUDE) && gs_batch_find(&from->rows, GS_LATITUDE)))
        return gs_fail(from->err, GS_BAD_INPUT,
                       "GeoJSON needs a geometry: select a shape, or longitude and latitude");
    gs_buffer_printf(text, as_features ? "{\"type\":\"FeatureCollection\",\"features\":[" : "[");
    gs_status status = GS_OK;
    for (size_t written = 0; status == GS_OK && from->rows.rows > 0;) {
        for (size_t row = 0; row < from->rows.rows && status == GS_OK; row++) {
            gs_buffer_printf(text, written++ > 0 ? ",\n" : "\n");
            if (as_features)
                status = gs_feature_append(text, &from->rows, row, from->shape_column, from->err);
            else
                gs_json_append_row(text, &from->rows, row);
        }
        if (status == GS_OK)
            status = gs_output_file_drain(file, text, from->err);
        if (status == GS_OK)
            status = next_rows(from);
    }
    gs_buffer_printf(text, as_features ? "\n]}\n" : "\n]\n");
    return status == GS_OK ? gs_output_file_drain(file, text, from->err) : status;
}

static gs_status write_text(result *from, gs_output_format format)
{
    gs_output_file *file = NULL;
    gs_buffer text = {0};
    gs_status status = gs_output_file_open(from->path, &file, from->err);
    if (status == GS_OK)
        status = format == GS_OUTPUT_TABLE
                     ? write_table(from, file, &text)
                     : write_json(from, format == GS_OUTPUT_GEOJSON, file, &text);
    if (status == GS_OK)
        status = gs_output_file_finish(file, from->err);
    gs_output_file_close(file);
    gs_buffer_free(&text);
    return status;
}

/* A thread of an export, which takes a batch from the query to the file. */
typedef struct {
    gs_query *query;
    const char *wkb_column; /* of shapes that must become WKB; NULL if there is none */
    gs_export *writer;
    gs_batch rows;
    gs_buffer text;
} exporter;

static gs_status convert_shapes(gs_batch *rows, const char *wkb_column, gs_error *err)
{
    return wkb_column ? gs_shape_column_to_wkb(gs_batch_find(rows, wkb_column), err) : GS_OK;
}

static gs_status fetch_batch(void *context, bool *at_end, gs_error *err)
{
    exporter *self = context;
    gs_status status = fetch_rows(self->query, &self->rows, err);
    *at_end = self->rows.rows == 0;
    return status;
}

static gs_status format_batch(void *context, gs_error *err)
{
    exporter *self = context;
    gs_export_format_rows(self->writer, &self->rows, &self->text);
    return convert_shapes(&self->rows, self->wkb_column, err);
}

static gs_status write_batch(void *context, gs_error *err)
{
    exporter *self = context;
    return gs_export_write_formatted(self->writer, &self->rows, &self->text, err);
}

static gs_status export_later_rows(exporter model, size_t threads, gs_error *err)
{
    static const gs_pipeline_stage stages[] = {{format_batch, .is_serial = false},
                                               {write_batch, .is_serial = true}};
    exporter workers[MOST_EXPORTERS];
    size_t count = GS_MIN(threads, GS_COUNT(workers));
    for (size_t i = 0; i < count; i++)
        workers[i] = model;
    gs_status status =
        gs_parallel_pipeline_run(&(gs_parallel_pipeline){fetch_batch, stages, GS_COUNT(stages),
                                                         workers, count, sizeof *workers},
                                 err);
    for (size_t i = 0; i < count; i++) {
        gs_batch_free(&workers[i].rows);
        gs_buffer_free(&workers[i].text);
    }
    return status;
}

static gs_status write_export(result *from, gs_export_format format)
{
    gs_export *writer = NULL;
    const char *wkb_column = format == GS_EXPORT_PARQUET ? from->shape_column : NULL;
    gs_status status = convert_shapes(&from->rows, wkb_column, from->err);
    if (status == GS_OK)
        status = gs_export_open(from->path, format, &from->rows, from->threads, &writer, from->err);
    if (status == GS_OK && wkb_column) {
        char *geo = gs_geoparquet_metadata(wkb_column);
        gs_export_add_note(writer, "geo", geo);
        free(geo);
    }
    if (status == GS_OK)
        status = gs_export_write(writer, &from->rows, from->err);
    if (status == GS_OK)
        status = export_later_rows((exporter){from->query, wkb_column, .writer = writer},
                                   from->threads, from->err);
    if (status == GS_OK)
        status = gs_export_finish(writer, from->err);
    gs_export_close(writer);
    return status;
}

static gs_status write_geopackage(result *from)
{
    gs_geopackage *writer = NULL;
    gs_status status = gs_geopackage_open(from->path, gs_query_schema(from->query),
                                          from->shape_column, &writer, from->err);
    while (status == GS_OK && from->rows.rows > 0) {
        status = gs_geopackage_write(writer, &from->rows, from->err);
        if (status == GS_OK)
            status = next_rows(from);
    }
    if (status == GS_OK)
        status = gs_geopackage_finish(writer, from->err);
    gs_geopackage_close(writer);
    return status;
}

static gs_status write_geotiff(result *from, const gs_grid_choices *grids)
{
    gs_geotiff *writer = NULL;
    gs_status status =
        gs_geotiff_open(from->path, gs_query_schema(from->query), grids, &writer, from->err);
    for (; status == GS_OK && from->rows.rows > 0; status = next_rows(from))
        gs_geotiff_write(writer, &from->rows);
    if (status == GS_OK)
        status = gs_geotiff_finish(writer, from->err);
    gs_geotiff_close(writer);
    return status;
}

static gs_status write_as(result *from, gs_output_format format, const gs_grid_choices *grids)
{
    switch (format) {
    case GS_OUTPUT_CSV:
        return write_export(from, GS_EXPORT_CSV);
    case GS_OUTPUT_TSV:
        return write_export(from, GS_EXPORT_TSV);
    case GS_OUTPUT_JSON_LINES:
        return write_export(from, GS_EXPORT_JSON_LINES);
    case GS_OUTPUT_PARQUET:
        return write_export(from, GS_EXPORT_PARQUET);
    case GS_OUTPUT_GEOPACKAGE:
        return write_geopackage(from);
    case GS_OUTPUT_GEOTIFF:
        return write_geotiff(from, grids);
    default:
        return write_text(from, format);
    }
}

gs_status gs_output_write(gs_query *query, const gs_session_options *session,
                          gs_output_format format, const char *path, const gs_grid_choices *grids,
                          gs_error *err)
{
    size_t threads = GS_MIN(session->threads, session->memory_bytes / MEMORY_BYTES_AN_EXPORTER + 1);
    result from = {query, path, threads, .err = err};
    gs_status status = next_rows(&from);
    if (status == GS_OK) {
        const gs_column *shapes = gs_shape_column_of(&from.rows);
        from.shape_column = shapes ? gs_strdup(shapes->name) : NULL;
        status = write_as(&from, format, grids);
    }
    gs_batch_free(&from.rows);
    free(from.shape_column);
    return status;
}

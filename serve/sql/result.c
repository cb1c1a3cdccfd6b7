#include "serve/sql/result.h"

#include "core/parallel.h"
#include "core/value_text.h"
#include "io/csv/text_writer.h"
#include "pipeline/config/server.h"
#include "pipeline/sql_session.h"
#include "query/gis/geopackage.h"
#include "query/output/geometry.h"

enum {
    MAX_RESULT_BYTES = 64 << 20
};

gs_session *gs_sql_server_session(const gs_table_context *table_context)
{
    gs_session_options options = {.threads = GS_MAX(gs_processor_count() / 2, 1),
                                  .memory_bytes =
                                      table_context->settings->server->query_memory_bytes,
                                  .locked_down = true};
    return gs_sql_session_open(table_context, options);
}

gs_status gs_sql_result_rows(gs_session *session, const gs_settings *settings, const char *sql,
                             const gs_strings *grant, const atomic_bool *stop, gs_batch *out,
                             gs_error *err)
{
    const gs_server_settings *limits = settings->server;
    gs_query_limits bounds = {limits->query_time_ms, limits->query_rows, MAX_RESULT_BYTES, stop,
                              grant};
    gs_query_statistics result;
    gs_status status = gs_query_all(session, sql, &bounds, out, &result, err);
    if (status == GS_OK && result.truncated && out->rows == limits->query_rows)
        return gs_fail(err, GS_BAD_INPUT,
                       "the result has more than %zu rows (server.limits.query_rows); add a LIMIT, "
                       "or use \"geosluice query\"",
                       limits->query_rows);
    if (status == GS_OK && result.truncated)
        return gs_fail(err, GS_BAD_INPUT,
                       "the result has more than %d MB; select less, or use \"geosluice query\"",
                       MAX_RESULT_BYTES >> 20);
    /* Running out of time or memory is the query's fault, and its message may quote the SQL. */
    return status == GS_FAILED ? GS_BAD_INPUT : status;
}

static gs_status write_json(const gs_batch *rows, gs_buffer *out, gs_error *err)
{
    (void)err;
    gs_json_append_array(out, rows);
    return GS_OK;
}

/* Unlike objects, it keeps the order of the columns, and has them when there are no rows. */
static gs_status write_table(const gs_batch *rows, gs_buffer *out, gs_error *err)
{
    (void)err;
    const gs_columns *columns = &rows->columns;
    gs_buffer_printf(out, "{\"columns\":[");
    for (size_t i = 0; i < columns->count; i++) {
        gs_buffer_append(out, ",", i > 0);
        gs_value_append_json_string(out, gs_bytes_of(columns->items[i].name));
    }
    gs_buffer_printf(out, "],\"rows\":[");
    for (size_t row = 0; row < rows->rows; row++) {
        gs_buffer_printf(out, row > 0 ? ",[" : "[");
        for (size_t i = 0; i < columns->count; i++) {
            gs_buffer_append(out, ",", i > 0);
            gs_value_append_json(out, &columns->items[i], row);
        }
        gs_buffer_printf(out, "]");
    }
    gs_buffer_printf(out, "]}");
    return GS_OK;
}

static gs_status write_csv(const gs_batch *rows, gs_buffer *out, gs_error *err)
{
    (void)err;
    gs_csv_append_header(out, rows, ',');
    gs_csv_append_rows(out, rows, ',');
    return GS_OK;
}

static gs_status write_geojson(const gs_batch *rows, gs_buffer *out, gs_error *err)
{
    const gs_column *shapes = gs_shape_column_of(rows);
    if (!shapes && !(gs_batch_find(rows, GS_LONGITUDE) && gs_batch_find(rows, GS_LATITUDE)))
        return gs_fail(err, GS_BAD_INPUT,
                       "for a map or GeoJSON, select a shape, or longitude and latitude");
    gs_status status = GS_OK;
    gs_buffer_printf(out, "{\"type\":\"FeatureCollection\",\"features\":[");
    for (size_t row = 0; status == GS_OK && row < rows->rows; row++) {
        gs_buffer_append(out, ",", row > 0);
        status = gs_feature_append(out, rows, row, shapes ? shapes->name : NULL, err);
    }
    gs_buffer_printf(out, "]}");
    return status;
}

static gs_status write_geopackage(const gs_batch *rows, gs_buffer *out, gs_error *err)
{
    const gs_column *shapes = gs_shape_column_of(rows);
    return gs_geopackage_encode(rows, shapes ? shapes->name : NULL, out, err);
}

const gs_sql_result_format *gs_sql_result_format_named(const char *name)
{
    static const gs_sql_result_format formats[] = {
        {"json", "application/json", write_json},
        {"table", "application/json", write_table},
        {"csv", "text/csv; charset=utf-8", write_csv},
        {"geojson", "application/geo+json", write_geojson},
        {"gpkg", "application/geopackage+sqlite3", write_geopackage},
    };
    for (size_t i = 0; i < GS_COUNT(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}

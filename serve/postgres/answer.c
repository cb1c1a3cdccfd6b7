#include "serve/postgres/answer.h"

#include "serve/postgres/rows.h"
#include "serve/sql/channel.h"
#include "serve/sql/job.h"

enum {
    /* A result that fits in one part frees its slot however slowly the client reads. */
    PART_BYTES = 256 << 10
};

json_t *gs_pg_job_new(const gs_pg_identity *identity, const char *sql, const gs_strings *grant,
                      const gs_pg_formats *formats)
{
    gs_buffer translated = {0};
    bool is_for_catalog = gs_pg_translate(identity, sql, &translated);
    json_t *job = gs_sql_job_new(GS_PG_JOB_FORMAT, gs_buffer_text(&translated), grant);
    json_t *binary = formats ? json_array() : json_null();
    for (size_t i = 0; formats && i < formats->count; i++)
        json_array_append_new(binary, json_boolean(formats->items[i]));
    json_object_set_new(job, "binary", binary);
    json_object_set_new(job, "catalog", json_boolean(is_for_catalog));
    gs_buffer_free(&translated);
    return job;
}

static gs_status describe(gs_session *session, const char *sql, const gs_query_limits *limits,
                          gs_buffer *part, gs_error *err)
{
    gs_schema columns, parameters;
    gs_status status = gs_query_describe(session, sql, limits, &columns, &parameters, err);
    gs_pg_put_description(part, &columns, &(gs_pg_formats){0});
    gs_pg_put_description(part, &parameters, &(gs_pg_formats){0});
    gs_batch_free(&columns);
    gs_batch_free(&parameters);
    return status;
}

/* Sends every part but the last, which it leaves in `part`. */
static gs_status send_rows(gs_query *query, const json_t *binary, int socket, gs_buffer *part,
                           gs_error *err)
{
    const gs_schema *schema = gs_query_schema(query);
    size_t count = json_array_size(binary);
    if (schema->columns.count > INT16_MAX)
        return gs_fail(err, GS_BAD_INPUT, "a result may have %d columns", INT16_MAX);
    if (count > 1 && count != schema->columns.count)
        return gs_fail(err, GS_BAD_INPUT, "the result has %zu columns, but was given %zu formats",
                       schema->columns.count, count);
    gs_pg_formats formats = {0};
    for (size_t i = 0; i < count; i++)
        *gs_list_add(&formats) = json_is_true(json_array_get(binary, i));
    gs_pg_put_description(part, schema, &formats);
    gs_batch rows;
    gs_status status;
    while ((status = gs_query_next(query, &rows, err)) == GS_OK && rows.rows > 0) {
        if (part->size >= PART_BYTES) {
            gs_channel_send(socket, (gs_channel_head){.has_more = true}, gs_buffer_bytes(part));
            part->size = 0;
        }
        gs_pg_put_rows(part, &rows, &formats);
        gs_batch_free(&rows);
    }
    free(formats.items);
    return status;
}

void gs_pg_job_answer(const json_t *job, gs_session *session, gs_pg_catalog *catalog,
                      const gs_query_limits *limits, int socket)
{
    gs_query_limits own = *limits;
    if (json_is_true(json_object_get(job, "catalog"))) {
        session = gs_pg_catalog_session(catalog, limits);
        own.grant = NULL;
    }
    const char *sql = gs_json_text(job, "sql");
    const json_t *binary = json_object_get(job, "binary");
    gs_buffer part = {0};
    gs_query *query = NULL;
    gs_error err;
    gs_status status = json_is_array(binary) ? gs_query_start(session, sql, &own, &query, &err)
                                             : describe(session, sql, &own, &part, &err);
    if (query)
        status = send_rows(query, binary, socket, &part, &err);
    gs_query_close(query);
    gs_channel_send_last(socket, status, gs_buffer_bytes(&part), &err);
    gs_buffer_free(&part);
}

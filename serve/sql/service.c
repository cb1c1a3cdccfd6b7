/* POST /api/query */
#include "serve/services.h"
#include "serve/sql/job.h"
#include "serve/tables.h"

static gs_status post_query(void *context, gs_request *request, gs_error *err)
{
    const gs_tables *tables = context;
    json_t *body;
    const char *sql, *format_name = "json";
    const gs_strings *grant = gs_request_caller(request)->grant;
    gs_status status = gs_tables_check_for(tables, grant, err);
    if (status == GS_OK)
        status = gs_request_json(request, &body, err);
    if (status != GS_OK)
        return status;
    if (json_unpack(body, "{ss s?s !}", "sql", &sql, "format", &format_name) != 0)
        return gs_fail(err, GS_BAD_INPUT,
                       "send {\"sql\": \"select ...\"}, with \"format\" at most");
    const gs_sql_result_format *chosen = gs_sql_result_format_named(format_name);
    if (!chosen)
        return gs_fail(err, GS_BAD_INPUT, "format is " GS_SQL_RESULT_FORMATS);

    gs_buffer text = {0};
    json_t *job = gs_sql_job_new(chosen->name, sql, grant);
    status = gs_sql_pool_run_in_worker(tables->sql, request, job, &text, err);
    json_decref(job);
    if (status == GS_OK)
        gs_reply_bytes(request, 200, chosen->media_type, &text);
    gs_buffer_free(&text);
    return status;
}

static void append_metrics(void *context, gs_buffer *out)
{
    gs_sql_pool_append_metrics(((gs_tables *)context)->sql, out);
}

const gs_service gs_sql_service = {
    .routes = (const gs_route[]){{"POST", "/api/query", GS_QUERY, post_query}, {0}},
    .base = &gs_tables_service,
    .append_metrics = append_metrics,
};

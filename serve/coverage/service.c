/* The routes that give the dashboard's Coverage view its figures. */
#include "core/value_text.h"
#include "index/grid/geosot.h"
#include "io/csv/text_writer.h"
#include "serve/coverage/view_plan.h"
#include "serve/services.h"

#include <inttypes.h>

static void add_corners(gs_batch *squares, int level)
{
    static const char *const names[] = {"west", "south", "east", "north"};
    for (size_t i = 0; i < GS_COUNT(names); i++)
        gs_batch_add(squares, names[i], GS_FLOAT64);
    const int64_t *ids = gs_column_values(gs_batch_find(squares, "id"), int64_t);
    gs_column *sides = gs_batch_find(squares, "west");
    for (size_t row = 0; row < squares->rows; row++) {
        gs_box box = {0};
        gs_geosot_bounds((uint64_t)ids[row], level, &box);
        gs_column_add_double(&sides[0], box.west_deg);
        gs_column_add_double(&sides[1], box.south_deg);
        gs_column_add_double(&sides[2], box.east_deg);
        gs_column_add_double(&sides[3], box.north_deg);
    }
}

static bool is_by(const gs_view_plan *plan, const char *kind)
{
    return plan->by && strcmp(plan->by, kind) == 0;
}

static void append_if_moved(gs_buffer *body, const char *key, int64_t used_us, int64_t asked_us)
{
    if (used_us != asked_us)
        gs_buffer_printf(body, ",\"%s\":\"%s\"", key, gs_timestamp_format(used_us).text);
}

static void reply(gs_request *request, const gs_coverage_view *view, const gs_view_plan *plan,
                  gs_batch *rows)
{
    gs_coverage_source source = plan->source;
    gs_buffer body = {0};
    gs_buffer_printf(&body, "{\"table\":\"%s\",\"is_behind\":false,\"by_centres\":%s",
                     source.rollup ? source.rollup->name : "events",
                     source.by_centres ? "true" : "false");
    if (plan->step_s)
        gs_buffer_printf(&body, ",\"step\":%" PRId64, plan->step_s);
    if (!gs_period_is_empty(plan->period)) {
        append_if_moved(&body, "from", plan->period.from_us, view->period.from_us);
        append_if_moved(&body, "to", plan->period.until_us, view->period.until_us);
    }
    if (plan->by) {
        gs_buffer_printf(&body, ",\"by\":");
        gs_value_append_json_string(&body, gs_bytes_of(plan->by));
    }
    if (is_by(plan, "grid")) {
        gs_buffer_printf(&body, ",\"level\":%d", view->level);
        add_corners(rows, view->level);
    }
    gs_buffer_printf(&body, ",\"sql\":");
    gs_value_append_json_string(&body, gs_buffer_bytes(&plan->sql));
    gs_buffer_printf(&body, ",\"rows\":");
    gs_json_append_array(&body, rows);
    gs_buffer_printf(&body, "}");
    gs_reply_bytes(request, 200, "application/json", &body);
}

/* Changes `view` if the answer shows that another plan would serve it better. */
static bool needs_replanning(gs_coverage_view *view, const gs_view_plan *plan, const gs_batch *rows)
{
    if (!is_by(plan, "cell"))
        return false;
    if (gs_batch_find(rows, GS_LONGITUDE)->null_count > 0)
        view->has_unlisted_cells = true;
    else if (rows->rows > GS_MAX_MAP_FEATURES)
        view->by = "grid";
    else
        return false;
    return true;
}

static gs_status reply_with_file(gs_request *request, const gs_sql_result_format *format,
                                 const gs_batch *rows, gs_error *err)
{
    gs_buffer file = {0};
    gs_status status = format->write(rows, &file, err);
    if (status == GS_OK)
        gs_reply_bytes(request, 200, format->media_type, &file);
    gs_buffer_free(&file);
    return status;
}

static gs_status answer_view(const gs_tables *tables, gs_request *request, gs_coverage_view *view,
                             gs_view_planner *planner, gs_error *err)
{
    gs_view_plan plan = {0};
    gs_batch rows = {0};
    gs_status status = planner(tables, view, &plan, err);
    if (status == GS_OK)
        status = gs_answer_cache_run(tables->answers, request, gs_buffer_text(&plan.sql),
                                     view->table.version, &rows, err);
    if (status == GS_OK && needs_replanning(view, &plan, &rows))
        status = answer_view(tables, request, view, planner, err);
    else if (status == GS_OK && plan.format)
        status = reply_with_file(request, plan.format, &rows, err);
    else if (status == GS_OK)
        reply(request, view, &plan, &rows);
    gs_batch_free(&rows);
    gs_buffer_free(&plan.sql);
    return status;
}

static gs_status answer(const gs_tables *tables, gs_request *request, gs_view_planner *planner,
                        gs_error *err)
{
    gs_coverage_view view;
    gs_status status = gs_coverage_view_read(tables, request, &view, err);
    if (status == GS_OK)
        status = answer_view(tables, request, &view, planner, err);
    gs_coverage_view_free(&view);
    return status;
}

static gs_status post_map(void *tables, gs_request *request, gs_error *err)
{
    return answer(tables, request, gs_view_plan_map, err);
}

static gs_status post_series(void *tables, gs_request *request, gs_error *err)
{
    return answer(tables, request, gs_view_plan_series, err);
}

static gs_status post_summary(void *tables, gs_request *request, gs_error *err)
{
    return answer(tables, request, gs_view_plan_summary, err);
}

static gs_status post_values(void *tables, gs_request *request, gs_error *err)
{
    return answer(tables, request, gs_view_plan_values, err);
}

static gs_status post_problems(void *tables, gs_request *request, gs_error *err)
{
    return answer(tables, request, gs_view_plan_problems, err);
}

static void append_metrics(void *tables, gs_buffer *out)
{
    gs_answer_cache_append_metrics(((gs_tables *)tables)->answers, out);
}

const gs_service gs_coverage_service = {
    .routes =
        (const gs_route[]){
            {"POST", "/api/coverage/map", GS_READ, post_map},
            {"POST", "/api/coverage/series", GS_READ, post_series},
            {"POST", "/api/coverage/summary", GS_READ, post_summary},
            {"POST", "/api/coverage/values", GS_READ, post_values},
            {"POST", "/api/coverage/problems", GS_READ, post_problems},
            {0},
        },
    .base = &gs_tables_service,
    .append_metrics = append_metrics,
};

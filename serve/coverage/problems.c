/* The view plan for problem areas. */
#include "io/duckdb/quoting.h"
#include "query/rewrite/problem_areas.h"
#include "serve/coverage/view_plan.h"
#include "sink/rollup/calendar.h"

#include <strings.h>

enum {
    MOST_LISTED = 200
};

static gs_status find_rollup(const gs_coverage_view *view, const char *name,
                             gs_coverage_source *out, gs_error *err)
{
    const gs_rollups_options *rollups = &view->settings->rollups;
    for (size_t i = 0; i < rollups->count; i++)
        if (strcasecmp(rollups->items[i].name, name) == 0)
            out->rollup = &rollups->items[i];
    const char *column;
    if (!out->rollup)
        return gs_fail(err, GS_BAD_INPUT, "there is no rollup \"%s\"", name);
    if (!gs_coverage_can_filter(out->rollup, view, &column))
        return gs_fail(err, GS_BAD_INPUT,
                       "the rollup \"%s\" is not grouped by \"%s\"; remove that filter, or add the "
                       "column to the rollup's \"by\"",
                       name, column);
    return view->kpi ? GS_OK : gs_fail(err, GS_BAD_INPUT, "problem areas need a KPI");
}

/* A period counts whole if any of it is in the view's. */
static gs_status append_filter(gs_view_plan *plan, const gs_coverage_view *view, gs_error *err)
{
    const gs_rollup_options *rollup = plan->source.rollup;
    gs_calendar calendar = {.every_us = rollup->every_us};
    gs_status status = gs_time_zone_open(rollup->time_zone, &calendar.zone, err);
    if (status != GS_OK)
        return status;
    gs_coverage_view widened = *view;
    widened.period = plan->period =
        (gs_period){gs_calendar_round_down(calendar, view->period.from_us),
                    gs_calendar_round_up(calendar, view->period.until_us)};
    gs_buffer filter = {0};
    gs_buffer_printf(&filter, "true");
    gs_coverage_append_conditions(&filter, &widened);
    gs_buffer_printf(&plan->sql, ", filter := ");
    gs_sql_append_string(&plan->sql, gs_buffer_bytes(&filter));
    gs_buffer_free(&filter);
    gs_time_zone_close(calendar.zone);
    return GS_OK;
}

gs_status gs_view_plan_problems(const gs_tables *tables, const gs_coverage_view *view,
                                gs_view_plan *out, gs_error *err)
{
    (void)tables;
    const char *name, *format = NULL;
    json_t *below = NULL, *above = NULL;
    double min_samples = 1, min_squares = 1;
    if (json_unpack(view->problems, "{ss s?o s?o s?F s?F s?s !}", "rollup", &name, "below", &below,
                    "above", &above, "min_samples", &min_samples, "min_squares", &min_squares,
                    "format", &format) != 0 ||
        json_is_number(below) == json_is_number(above))
        return gs_fail(err, GS_BAD_INPUT,
                       "problems has a rollup and one of below and above, and may have "
                       "min_samples, min_squares and format");
    out->format = format ? gs_sql_result_format_named(format) : NULL;
    if (format && !out->format)
        return gs_fail(err, GS_BAD_INPUT, "format is " GS_SQL_RESULT_FORMATS);
    if (find_rollup(view, name, &out->source, err) != GS_OK)
        return GS_BAD_INPUT;

    gs_buffer *sql = &out->sql;
    gs_buffer_printf(
        sql, "SELECT *%s FROM " GS_PROBLEM_AREAS "(",
        format ? ""
               : " EXCLUDE (polygon), ST_AsGeoJSON(polygon) AS geojson, count(*) OVER () AS areas");
    gs_sql_append_string(sql, gs_bytes_of(name));
    gs_buffer_printf(sql, ", ");
    gs_sql_append_string(sql, gs_bytes_of(view->kpi));
    gs_buffer_printf(sql, ", %s := %.17e, min_samples := %.17g, min_squares := %.17g",
                     json_is_number(below) ? "below" : "above",
                     json_number_value(json_is_number(below) ? below : above), min_samples,
                     min_squares);
    gs_status status = append_filter(out, view, err);
    gs_buffer_printf(sql, ") ORDER BY rank");
    if (!format)
        gs_buffer_printf(sql, " LIMIT %d", MOST_LISTED);
    return status;
}

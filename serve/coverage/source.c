#include "serve/coverage/source.h"

#include "io/duckdb/quoting.h"
#include "sink/rollup/calendar.h"

#include <strings.h>

enum {
    SQUARES_PER_SIDE = 4, /* at least, of a rollup's in one of the map's */
    METRES_PER_DEGREE = 111320,
    STOREY_M = 3,
};

static bool has_measure(const gs_rollup_options *rollup, const gs_coverage_view *view)
{
    for (size_t i = 0; view->kpi && i < rollup->kpi_count; i++) {
        const gs_kpi_options *kpi = &rollup->kpis[i];
        if (strcasecmp(kpi->column, view->kpi) != 0)
            continue;
        if (view->statistic == GS_SHARE_ABOVE)
            return kpi->has_threshold && kpi->threshold == view->threshold;
        return view->statistic != GS_POWER_MEAN || kpi->by_power;
    }
    return !view->kpi;
}

static bool has_period(const gs_rollup_options *rollup, const gs_rollup_state *state,
                       const gs_coverage_view *view)
{
    gs_period period = view->period;
    gs_calendar calendar = {.every_us = rollup->every_us};
    if (GS_MAX(period.from_us, view->table.bounds.span.from_us) < state->kept_from_us ||
        gs_time_zone_open(rollup->time_zone, &calendar.zone, &(gs_error){0}) != GS_OK)
        return false;
    bool is_whole = gs_calendar_round_down(calendar, period.from_us) == period.from_us &&
                    gs_calendar_round_down(calendar, period.until_us) == period.until_us;
    gs_time_zone_close(calendar.zone);
    return is_whole;
}

static bool is_grid(const gs_rollup_options *rollup, const char *type)
{
    return rollup->grid && rollup->grid->type && rollup->grid->parameter &&
           strcasecmp(rollup->grid->type, type) == 0;
}

static bool has_positions(const gs_rollup_options *rollup, const gs_coverage_view *view)
{
    if (rollup->site_positions && gs_batch_find(&view->table.schema, GS_INFERRED))
        return false;
    if (is_grid(rollup, "geosot"))
        return strtol(rollup->grid->parameter, NULL, 10) >= view->level;
    return is_grid(rollup, "square") &&
           strtod(rollup->grid->parameter, NULL) * SQUARES_PER_SIDE <=
               gs_coverage_level_size_deg(view->level) * METRES_PER_DEGREE;
}

bool gs_coverage_can_filter(const gs_rollup_options *rollup, const gs_coverage_view *view,
                            const char **lacking)
{
    for (size_t i = 0; i < view->filters.columns.count; i++) {
        const char *column = view->filters.columns.items[i];
        if (gs_strings_contain_any_case(&rollup->by, column))
            continue;
        if (lacking)
            *lacking = column;
        return false;
    }
    return true;
}

static bool has_groups(const gs_rollup_options *rollup, const gs_coverage_view *view,
                       const char *group)
{
    if (!gs_coverage_can_filter(rollup, view, NULL))
        return false;
    if (!group)
        return has_positions(rollup, view);
    /* A grid leaves out the events that have no position of their own. */
    return !rollup->grid && gs_strings_contain_any_case(&rollup->by, group) &&
           (!view->by_floor || rollup->floor_height_m == STOREY_M);
}

bool gs_coverage_fills_steps(const gs_rollup_options *rollup, int64_t step_us)
{
    /* Another zone's periods need not nest in steps that are counted from 1970. */
    return step_us % rollup->every_us == 0 &&
           (step_us == 0 || strcmp(rollup->time_zone, "UTC") == 0);
}

gs_coverage_source gs_coverage_source_choose(const gs_coverage_view *view, const char *group,
                                             int64_t step_us)
{
    const gs_table_state *table = &view->table;
    bool must_be_exact = view->period.from_us >= table->retained_from_us;
    gs_coverage_source best = {0};
    int64_t fewest_rows = INT64_MAX;
    for (size_t i = 0; !view->area && i < view->settings->rollups.count; i++) {
        const gs_rollup_options *rollup = &view->settings->rollups.items[i];
        const gs_rollup_state *state = &table->rollups[i];
        gs_coverage_source source = {rollup, !group && is_grid(rollup, "square")};
        if (!state->is_built || rollup->where || state->rows >= fewest_rows ||
            (must_be_exact && (source.by_centres || !gs_coverage_fills_steps(rollup, step_us))) ||
            !has_groups(rollup, view, group) || !has_measure(rollup, view) ||
            !has_period(rollup, state, view))
            continue;
        best = source;
        fewest_rows = state->rows;
    }
    return best;
}

char *gs_coverage_values_of(const char *kpi)
{
    gs_buffer sql = {0};
    gs_buffer_printf(&sql, "nullif(");
    gs_sql_append_name(&sql, kpi);
    gs_buffer_printf(&sql, "::DOUBLE, 'nan')");
    return gs_buffer_text(&sql);
}

static void append_measures_of_events(gs_buffer *sql, const gs_coverage_view *view)
{
    char *values = gs_coverage_values_of(view->kpi);
    gs_buffer_printf(sql, "count(*) AS samples, count(%s) AS count, ", values);
    if (view->statistic == GS_POWER_MEAN)
        gs_buffer_printf(sql, "10 * log10(nullif(avg(pow(10, %s / 10)), 0))", values);
    else if (view->statistic == GS_SHARE_ABOVE)
        gs_buffer_printf(sql, "avg((%s > %.17e)::INTEGER)", values, view->threshold);
    else
        gs_buffer_printf(sql, "%s(%s)",
                         view->statistic == GS_MEAN      ? "avg"
                         : view->statistic == GS_MINIMUM ? "min"
                                                         : "max",
                         values);
    free(values);
}

/* Appends `pattern` with each {suffix} replaced by the rollup's column KPI_suffix. */
static void append_with_columns(gs_buffer *sql, const char *pattern, const char *kpi)
{
    for (const char *brace; (brace = strchr(pattern, '{')); pattern = strchr(brace, '}') + 1) {
        gs_buffer_append(sql, pattern, (size_t)(brace - pattern));
        char *column = gs_format("%s_%.*s", kpi, (int)strcspn(brace + 1, "}"), brace + 1);
        gs_sql_append_name(sql, column);
        free(column);
    }
    gs_buffer_printf(sql, "%s", pattern);
}

void gs_coverage_append_measures(gs_buffer *sql, const gs_coverage_view *view,
                                 gs_coverage_source source)
{
    static const char *const of_rollup[] = {
        [GS_MEAN] = "sum({sum}) / nullif(sum({count}), 0)",
        [GS_POWER_MEAN] = "10 * log10(nullif(sum({power_sum}), 0) / sum({count}))",
        [GS_MINIMUM] = "min({min})",
        [GS_MAXIMUM] = "max({max})",
        [GS_SHARE_ABOVE] = "sum({above}) / nullif(sum({count}), 0)",
    };
    if (!view->kpi) {
        const char *samples = source.rollup ? "sum(samples)" : "count(*)";
        gs_buffer_printf(sql, "%s AS samples, %s AS count, %s", samples, samples, samples);
    } else if (source.rollup) {
        append_with_columns(sql, "sum(samples) AS samples, sum({count}) AS count, ", view->kpi);
        append_with_columns(sql, of_rollup[view->statistic], view->kpi);
    } else {
        append_measures_of_events(sql, view);
    }
    gs_buffer_printf(sql, " AS value");
}

void gs_coverage_append_box(gs_buffer *sql, gs_box box)
{
    /* With an exponent, a number is read as a double and not as a decimal. */
    gs_buffer_printf(
        sql, "latitude BETWEEN %.17e AND %.17e AND (longitude >= %.17e %s longitude <= %.17e)",
        box.south_deg, box.north_deg, box.west_deg, box.west_deg > box.east_deg ? "OR" : "AND",
        box.east_deg);
}

void gs_coverage_append_rows(gs_buffer *sql, const gs_coverage_view *view,
                             gs_coverage_source source, bool by_position)
{
    gs_buffer_printf(sql, " FROM ");
    gs_sql_append_name(sql, source.rollup ? source.rollup->name : "events");
    gs_buffer_printf(sql, " WHERE ");
    if (!by_position)
        gs_buffer_printf(sql, "true");
    else if (view->area)
        gs_buffer_printf(sql, "%s", view->area);
    else
        gs_coverage_append_box(sql, view->box);
    /* Events whose position was inferred would all pile up at their cell's site. */
    if (by_position && !source.rollup && gs_batch_find(&view->table.schema, GS_INFERRED))
        gs_buffer_printf(sql, " AND " GS_INFERRED " IS DISTINCT FROM '" GS_INFERRED_POSITION "'");
    gs_coverage_append_conditions(sql, view);
}

void gs_coverage_append_conditions(gs_buffer *sql, const gs_coverage_view *view)
{
    gs_buffer_append(sql, view->filters.sql.data, view->filters.sql.size);
    if (view->period.from_us != GS_START_OF_TIME)
        gs_buffer_printf(sql, " AND event_time >= TIMESTAMPTZ '%s'",
                         gs_timestamp_format(view->period.from_us).text);
    if (view->period.until_us != GS_END_OF_TIME)
        gs_buffer_printf(sql, " AND event_time < TIMESTAMPTZ '%s'",
                         gs_timestamp_format(view->period.until_us).text);
}

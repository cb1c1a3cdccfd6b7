#include "serve/coverage/source.h"

#include "core/text.h"
#include "io/duckdb/quoting.h"
#include "query/scan/relation.h"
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
        bool by_centres = !group && is_grid(rollup, "square");
        gs_coverage_source source = {
            rollup, by_centres, !by_centres && gs_coverage_fills_steps(rollup, step_us), group};
        if (!state->is_built || rollup->where || state->rows >= fewest_rows ||
            (must_be_exact && !source.is_exact) || !has_groups(rollup, view, group) ||
            !has_measure(rollup, view) || !has_period(rollup, state, view))
            continue;
        best = source;
        fewest_rows = state->rows;
    }
    return best;
}

void gs_coverage_append_values(gs_buffer *sql, const char *kpi)
{
    gs_buffer_printf(sql, "nullif(");
    gs_sql_append_name(sql, kpi);
    gs_buffer_printf(sql, "::DOUBLE, 'nan')");
}

/* A rollup has a column KPI_suffix, with the sum, the least or the greatest of each group's events'
 * terms. */
static const struct {
    const char *suffix, *term, *value;
} statistics[] = {
    [GS_MEAN] = {"sum", "{value}", "sum({term}) / nullif(sum({count}), 0)"},
    [GS_POWER_MEAN] = {"power_sum", "pow(10, {value} / 10)",
                       "10 * log10(nullif(sum({term}), 0) / sum({count}))"},
    [GS_MINIMUM] = {"min", "{value}", "min({term})"},
    [GS_MAXIMUM] = {"max", "{value}", "max({term})"},
    [GS_SHARE_ABOVE] = {"above", "({value} > {threshold})::INTEGER",
                        "sum({term}) / nullif(sum({count}), 0)"},
};

static void append_column(gs_buffer *sql, const char *kpi, const char *suffix)
{
    char *column = gs_format("%s_%s", kpi, suffix);
    gs_sql_append_name(sql, column);
    free(column);
}

/* Appends `pattern` with each name in braces replaced by its SQL, for a rollup's row or an event.
 */
static void expand(gs_buffer *sql, const char *pattern, const gs_coverage_view *view,
                   bool of_rollup)
{
    for (const char *brace; (brace = strchr(pattern, '{')); pattern = strchr(brace, '}') + 1) {
        gs_buffer_append(sql, pattern, (size_t)(brace - pattern));
        bool is_count = gs_text_starts_with(brace, "{count}");
        if (gs_text_starts_with(brace, "{value}"))
            gs_coverage_append_values(sql, view->kpi);
        else if (gs_text_starts_with(brace, "{threshold}"))
            gs_buffer_printf(sql, "%.17e", view->threshold);
        else if (of_rollup)
            append_column(sql, view->kpi, is_count ? "count" : statistics[view->statistic].suffix);
        else
            expand(sql,
                   is_count ? "({value} IS NOT NULL)::INTEGER" : statistics[view->statistic].term,
                   view, false);
    }
    gs_buffer_printf(sql, "%s", pattern);
}

void gs_coverage_append_measures(gs_buffer *sql, const gs_coverage_view *view,
                                 gs_coverage_source source)
{
    const char *samples = source.rollup ? "sum(samples)" : "count(*)";
    gs_buffer_printf(sql, "%s AS samples, ", samples);
    if (view->kpi) {
        expand(sql, source.rollup ? "sum({count}) AS count, " : "count({value}) AS count, ", view,
               source.rollup);
        expand(sql, statistics[view->statistic].value, view, source.rollup);
    } else {
        gs_buffer_printf(sql, "%s AS count, %s", samples, samples);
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

static void append_table(gs_buffer *sql, const gs_coverage_view *view, const char *name,
                         bool of_events, bool by_position)
{
    gs_buffer_printf(sql, " FROM ");
    gs_sql_append_name(sql, name);
    gs_buffer_printf(sql, " WHERE ");
    if (!by_position)
        gs_buffer_printf(sql, "true");
    else if (view->area)
        gs_buffer_printf(sql, "%s", view->area);
    else
        gs_coverage_append_box(sql, view->box);
    /* Events whose position was inferred would all pile up at their cell's site. */
    if (by_position && of_events && gs_batch_find(&view->table.schema, GS_INFERRED))
        gs_buffer_printf(sql, " AND " GS_INFERRED " IS DISTINCT FROM '" GS_INFERRED_POSITION "'");
    gs_coverage_append_conditions(sql, view);
}

/* Each event of the backlog becomes a row like the rollup's, of a group of one. */
static void append_part(gs_buffer *sql, const gs_coverage_view *view, gs_coverage_source source,
                        gs_rollup_part part, bool by_position)
{
    bool of_rollup = part == GS_PART_PUBLISHED;
    gs_buffer_printf(sql, "SELECT event_time, ");
    gs_sql_append_name(sql, source.group ? source.group : GS_GEOID);
    if (source.group && view->by_floor)
        gs_buffer_printf(sql, of_rollup ? ", " GS_FLOOR : ", to_floor(height)");
    gs_buffer_printf(sql, of_rollup ? ", samples" : ", 1");
    if (view->kpi)
        expand(sql, ", {count}, {term}", view, of_rollup);
    char *name = gs_format("%s%s", source.rollup->name, gs_rollup_part_suffixes[part]);
    append_table(sql, view, name, !of_rollup, by_position);
    free(name);
}

void gs_coverage_append_rows(gs_buffer *sql, const gs_coverage_view *view,
                             gs_coverage_source source, bool by_position)
{
    if (!source.is_exact) {
        append_table(sql, view, source.rollup ? source.rollup->name : "events", !source.rollup,
                     by_position);
        return;
    }
    /* A merge would group the whole backlog by the rollup's fine cells, for every view. */
    gs_buffer_printf(sql, " FROM (");
    append_part(sql, view, source, GS_PART_PUBLISHED, by_position);
    gs_buffer_printf(sql, " UNION ALL ");
    append_part(sql, view, source, GS_PART_BACKLOG, by_position);
    gs_buffer_printf(sql, ") WHERE true");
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

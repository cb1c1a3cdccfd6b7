#include "serve/coverage/view_plan.h"

#include "core/clock.h"
#include "core/text.h"
#include "core/value_text.h"
#include "io/duckdb/quoting.h"

#include <inttypes.h>

enum {
    MOST_STEPS = 150,
    FEWEST_STEPS = 3,
    QUICK_TO_SCAN_ROWS = 2000000,
    MOST_VALUES = 50,
    SITES_KEPT_S = 10,
};

static void plan_squares(const gs_coverage_view *view, gs_view_plan *out)
{
    out->by = "grid";
    out->source = gs_coverage_source_choose(view, NULL, 0);
    gs_buffer_printf(&out->sql, "SELECT geoid >> %d AS id, ",
                     2 * (view->settings->enrich.geoid_level - view->level));
    gs_coverage_append_measures(&out->sql, view, out->source);
    gs_coverage_append_rows(&out->sql, view, out->source, true);
    gs_buffer_printf(&out->sql, " GROUP BY 1 ORDER BY 1");
}

/* A rollup does not know where the events of a cell lie that the list lacks. */
static void append_middles(gs_buffer *sql, const gs_coverage_view *view, gs_coverage_source source)
{
    if (!source.rollup) {
        gs_buffer_printf(sql, "SELECT * FROM heard");
    } else if (!view->has_unlisted_cells) {
        gs_buffer_printf(sql, "SELECT *, NULL::DOUBLE AS x, NULL::DOUBLE AS y FROM heard");
    } else {
        gs_buffer_printf(
            sql,
            "FROM heard LEFT JOIN (SELECT cell_id AS id, avg(longitude) AS x, avg(latitude) AS y");
        gs_coverage_append_rows(sql, view, (gs_coverage_source){0}, false);
        gs_buffer_printf(sql, " GROUP BY 1) USING (id)");
    }
}

/* A cell is drawn at its site or, if that is not known, in the middle of its events. */
static void plan_cells(const gs_coverage_view *view, gs_view_plan *out)
{
    gs_buffer *sql = &out->sql;
    bool has_sites = view->settings->enrich.cells;
    if (has_sites) {
        out->source = gs_coverage_source_choose(view, GS_CELL_ID, 0);
        /* A push moves a site with no commit, and the answer cache tells queries by their text. */
        gs_buffer_printf(sql, "/* sites at %" PRId64 " */ ",
                         gs_now_us() / GS_SECOND_US / SITES_KEPT_S * SITES_KEPT_S);
    }
    gs_buffer_printf(sql, "WITH heard AS (SELECT cell_id AS id, %s",
                     out->source.rollup ? "" : "avg(longitude) AS x, avg(latitude) AS y, ");
    gs_coverage_append_measures(sql, view, out->source);
    gs_coverage_append_rows(sql, view, out->source, false);
    gs_buffer_printf(sql, " AND cell_id IS NOT NULL GROUP BY 1), placed AS (");
    append_middles(sql, view, out->source);
    gs_buffer_printf(sql, ") SELECT * FROM (SELECT placed.id, samples, count, value, %s) WHERE (",
                     has_sites
                         ? "coalesce(longitude, x) AS longitude, coalesce(latitude, y) AS latitude,"
                           " sector_azimuth AS azimuth, sector_width AS beam_width FROM placed"
                           " LEFT JOIN (SELECT id, longitude, latitude, sector_azimuth, "
                           "sector_width FROM cells) AS site"
                           " ON site.id::VARCHAR = placed.id::VARCHAR"
                         : "x AS longitude, y AS latitude FROM placed");
    gs_coverage_append_box(sql, view->box);
    gs_buffer_printf(sql, ")%s ORDER BY 1 LIMIT %d",
                     out->source.rollup && !view->has_unlisted_cells ? " OR longitude IS NULL" : "",
                     GS_MAX_MAP_FEATURES + 1);
}

/* The prefix tells a layer named "grid" from the squares. */
static const char *layer_of(const gs_coverage_view *view)
{
    static const char prefix[] = "layer:";
    return view->by + (gs_text_starts_with(view->by, prefix) ? strlen(prefix) : 0);
}

/* A feature counts all of its events, though the map may show only a corner of it. */
static void plan_features(const gs_coverage_view *view, const gs_column *ids, gs_view_plan *out)
{
    gs_buffer *sql = &out->sql, scratch = {0};
    char *column = gs_format("%s_id", layer_of(view));
    out->source = gs_coverage_source_choose(view, column, 0);
    gs_buffer_printf(sql, "SELECT ");
    gs_sql_append_name(sql, column);
    gs_buffer_printf(sql, " AS id, ");
    if (view->by_floor)
        gs_buffer_printf(sql, "%s AS floor, ", out->source.rollup ? GS_FLOOR : "to_floor(height)");
    gs_coverage_append_measures(sql, view, out->source);
    gs_coverage_append_rows(sql, view, out->source, false);
    gs_buffer_printf(sql, " AND ");
    gs_sql_append_name(sql, column);
    gs_buffer_printf(sql, " IN (%s", ids->rows > 0 ? "" : "NULL");
    for (size_t i = 0; i < ids->rows; i++) {
        gs_buffer_append(sql, ",", i > 0);
        if (ids->type.kind == GS_INT32 || ids->type.kind == GS_INT64)
            gs_value_append_text(sql, ids, i);
        else
            gs_sql_append_string(sql, gs_value_text(ids, i, &scratch));
    }
    gs_buffer_printf(sql, ") GROUP BY %s", view->by_floor ? "1, 2 ORDER BY 1, 2" : "1 ORDER BY 1");
    gs_buffer_free(&scratch);
    free(column);
}

gs_status gs_view_plan_map(const gs_tables *tables, const gs_coverage_view *view, gs_view_plan *out,
                           gs_error *err)
{
    gs_layer_features features = {0};
    gs_status status = GS_OK;
    out->by = view->by;
    if (strcmp(view->by, "grid") == 0) {
        plan_squares(view, out);
    } else if (strcmp(view->by, "cell") == 0) {
        plan_cells(view, out);
    } else {
        status = gs_layer_cache_find(tables->layers, layer_of(view), view->box,
                                     GS_MIN(view->period.until_us, gs_now_us()), &features, err);
        if (features.ids.rows > GS_MAX_MAP_FEATURES)
            plan_squares(view, out);
        else if (status == GS_OK)
            plan_features(view, &features.ids, out);
    }
    gs_layer_features_free(&features);
    return status;
}

static int64_t round_step_s(int64_t length_us)
{
    static const int64_t steps_s[] = {1, 5, 15, 60, 300, 900, 3600, 3 * 3600L, 6 * 3600L, 86400};
    int64_t shortest_s = length_us / GS_SECOND_US / MOST_STEPS;
    for (size_t i = 0; i < GS_COUNT(steps_s); i++)
        if (steps_s[i] > shortest_s)
            return steps_s[i];
    return (shortest_s / 86400 + 1) * 86400;
}

/* It does not depend on the rollups, but on a large table it is one that they may have. */
static int64_t choose_step_s(const gs_table_state *table, int64_t length_us)
{
    static const int64_t usual_periods_s[] = {60, 3600};
    int64_t step_s = round_step_s(length_us);
    for (size_t i = 0; table->rows > QUICK_TO_SCAN_ROWS && i < GS_COUNT(usual_periods_s); i++)
        if (length_us / GS_SECOND_US >= FEWEST_STEPS * usual_periods_s[i])
            step_s = GS_MAX(step_s, usual_periods_s[i]);
    return step_s;
}

gs_status gs_view_plan_series(const gs_tables *tables, const gs_coverage_view *view,
                              gs_view_plan *out, gs_error *err)
{
    (void)tables, (void)err;
    gs_period period = gs_periods_common(view->period, view->table.bounds.span);
    if (view->period.from_us < view->table.retained_from_us &&
        view->period.from_us != GS_START_OF_TIME)
        period.from_us = view->period.from_us;
    int64_t length_us = gs_period_is_empty(period) ? 0 : period.until_us - period.from_us;
    out->step_s = choose_step_s(&view->table, length_us);
    out->source = gs_coverage_source_choose(view, view->is_anywhere ? GS_CELL_ID : NULL,
                                            out->step_s * GS_SECOND_US);

    const gs_rollup_options *rollup = out->source.rollup;
    if (rollup && !gs_coverage_fills_steps(rollup, out->step_s * GS_SECOND_US)) {
        out->step_s = rollup->every_us / GS_SECOND_US;
        gs_buffer_printf(&out->sql, "SELECT epoch_us(event_time) // 1000000 AS time, ");
    } else {
        gs_buffer_printf(&out->sql,
                         "SELECT floor(epoch_us(event_time) / %" PRId64 "e6)::BIGINT * %" PRId64
                         " AS time, ",
                         out->step_s, out->step_s);
    }
    gs_coverage_append_measures(&out->sql, view, out->source);
    gs_coverage_append_rows(&out->sql, view, out->source, !view->is_anywhere);
    gs_buffer_printf(&out->sql, " GROUP BY 1 ORDER BY 1");
    return GS_OK;
}

gs_status gs_view_plan_summary(const gs_tables *tables, const gs_coverage_view *view,
                               gs_view_plan *out, gs_error *err)
{
    (void)tables, (void)err;
    gs_buffer *sql = &out->sql;
    const gs_columns *columns = &view->table.schema.columns;
    const char *separator = "";
    gs_buffer_printf(sql, "SELECT ");
    gs_coverage_append_measures(sql, view, out->source);
    gs_buffer_printf(sql, ", [");
    for (size_t i = 0; i < columns->count; i++) {
        if (!gs_tables_is_kpi(view->settings, &columns->items[i]))
            continue;
        gs_buffer text = {0};
        gs_coverage_append_values(&text, columns->items[i].name);
        const char *values = gs_buffer_text(&text);
        gs_buffer_printf(sql, "%s{kpi: ", separator);
        gs_sql_append_string(sql, gs_bytes_of(columns->items[i].name));
        gs_buffer_printf(sql, ", count: count(%s), mean: avg(%s), min: min(%s), max: max(%s)}",
                         values, values, values, values);
        separator = ", ";
        gs_buffer_free(&text);
    }
    gs_buffer_printf(sql, "] AS kpis");
    gs_coverage_append_rows(sql, view, out->source, !view->is_anywhere);
    return GS_OK;
}

gs_status gs_view_plan_values(const gs_tables *tables, const gs_coverage_view *view,
                              gs_view_plan *out, gs_error *err)
{
    (void)tables;
    if (gs_view_check_column(&view->table.schema, view->column ? view->column : "", err) != GS_OK)
        return GS_BAD_INPUT;
    gs_buffer *sql = &out->sql;
    gs_coverage_view counting = *view;
    counting.kpi = NULL;
    counting.by_floor = false;
    out->source = gs_coverage_source_choose(&counting, view->column, 0);
    gs_buffer_printf(sql, "SELECT id, samples, count(*) OVER () AS distinct_values, min(id) OVER "
                          "() AS min, max(id) OVER () AS max FROM (SELECT ");
    gs_sql_append_name(sql, view->column);
    gs_buffer_printf(sql, " AS id, ");
    gs_coverage_append_measures(sql, &counting, out->source);
    gs_coverage_append_rows(sql, &counting, out->source, false);
    gs_buffer_printf(sql, " GROUP BY 1)");
    if (view->search) {
        gs_buffer_printf(sql, " WHERE contains(lower(id::VARCHAR), lower(");
        gs_sql_append_string(sql, gs_bytes_of(view->search));
        gs_buffer_printf(sql, "))");
    }
    gs_buffer_printf(sql, " ORDER BY samples DESC, id LIMIT %d", MOST_VALUES);
    return GS_OK;
}

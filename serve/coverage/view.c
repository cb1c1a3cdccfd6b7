#include "serve/coverage/view.h"

#include "core/clock.h"
#include "core/value_text.h"
#include "index/geometry/geos.h"
#include "index/geometry/shape.h"

#include <math.h>

enum {
    DEFAULT_ACROSS = 64,
    MAX_ACROSS = 256,
    MAX_BUFFER_M = 100000,
    DEGREE_LEVEL = 9,
    MINUTE_LEVEL = 15,
    SECOND_LEVEL = 21,
};

/* index/grid/geosot.h counts a position that is this little short of an edge as on it. */
#define EDGE_SLACK_DEG 1.4e-13

double gs_coverage_level_size_deg(int level)
{
    if (level <= DEGREE_LEVEL)
        return ldexp(1, DEGREE_LEVEL - level);
    return level <= MINUTE_LEVEL ? ldexp(1, MINUTE_LEVEL - level) / 60
                                 : ldexp(1, SECOND_LEVEL - level) / 3600;
}

static double just_short(double edge_deg)
{
    if (fabs(edge_deg) == 180 || fabs(edge_deg) == 90)
        return edge_deg;
    return edge_deg < 0 ? edge_deg + EDGE_SLACK_DEG : edge_deg - EDGE_SLACK_DEG;
}

/* With whole squares only, the events and a rollup's centres give the same answer. */
static gs_box whole_squares(gs_box box, int level)
{
    gs_box low, high;
    gs_geosot_bounds(gs_geosot_id(fmax(box.west_deg, -179.9999999), box.south_deg, level), level,
                     &low);
    gs_geosot_bounds(gs_geosot_id(fmax(box.east_deg, -179.9999999), box.north_deg, level), level,
                     &high);
    if (box.west_deg > box.east_deg && low.west_deg <= high.east_deg) {
        low.west_deg = -180;
        high.east_deg = 180;
    }
    return (gs_box){just_short(low.west_deg), just_short(low.south_deg), just_short(high.east_deg),
                    just_short(high.north_deg)};
}

static gs_status read_grid(json_t *bbox, json_int_t across, gs_coverage_view *out, gs_error *err)
{
    if (across < 1 || across > MAX_ACROSS)
        return gs_fail(err, GS_BAD_INPUT, "across is from 1 to %d", MAX_ACROSS);
    gs_status status = gs_viewport_from_json(bbox, &out->box, err);
    if (status != GS_OK)
        return status;
    out->level = out->settings->enrich.geoid_level;
    while (out->level > 1 &&
           gs_coverage_level_size_deg(out->level) * (double)across < gs_viewport_size_deg(out->box))
        out->level--;
    out->box = whole_squares(out->box, out->level);
    return GS_OK;
}

static char *condition_of(gs_bytes wkb, double buffer_m)
{
    GEOSGeometry *shape = gs_geos_read(wkb);
    gs_buffer text = {0};
    gs_geos_write_wkt(shape, &text);
    const char *wkt = gs_buffer_text(&text);
    char *condition =
        buffer_m > 0
            ? gs_format("ST_DWithin(ST_Point(longitude, latitude), '%s', %.15g)", wkt, buffer_m)
            : gs_format("ST_Intersects(ST_Point(longitude, latitude), '%s')", wkt);
    gs_buffer_free(&text);
    gs_geos_free(shape);
    return condition;
}

static gs_status read_area(json_t *geometry, double buffer_m, char **out, gs_error *err)
{
    char *json = json_dumps(geometry, JSON_COMPACT | JSON_ENCODE_ANY);
    gs_buffer wkb = {0};
    gs_shape_report report;
    gs_status status = gs_shape_from_geojson_as(json, GS_EDGES_STRAIGHT, &wkb, &report, err);
    free(json);
    if (status != GS_OK)
        return gs_fail_in(err, status, "area");
    if (report.empty)
        return gs_fail(err, GS_BAD_INPUT, "the area is empty");
    *out = condition_of(gs_buffer_bytes(&wkb), buffer_m);
    gs_buffer_free(&wkb);
    return GS_OK;
}

/* By its shape and not by the events' ids, which know nothing of a buffer or of an overlap. */
static gs_status read_region(gs_layer_cache *layers, const char *region, double buffer_m,
                             char **out, gs_error *err)
{
    const char *colon = strchr(region, ':');
    if (!colon)
        return gs_fail(err, GS_BAD_INPUT, "region is LAYER:ID");
    char *layer = gs_format("%.*s", (int)(colon - region), region);
    gs_layer_features features;
    gs_buffer scratch = {0};
    gs_status status = gs_layer_cache_find(layers, layer, GS_WORLD, gs_now_us(), &features, err);
    for (size_t i = 0; i < features.versions.count && !*out; i++)
        if (gs_bytes_equal(gs_value_text(&features.ids, i, &scratch), gs_bytes_of(colon + 1)))
            *out = condition_of(
                gs_layer_version_at(features.layer, features.versions.items[i]).shape, buffer_m);
    if (status == GS_OK && !*out)
        status = gs_fail(err, GS_NOT_FOUND, "\"%s\" has no feature \"%s\"", layer, colon + 1);
    gs_buffer_free(&scratch);
    gs_layer_features_free(&features);
    free(layer);
    return status;
}

/* A cell counts all of its events, as it does on the map, with or without a position. */
static gs_status read_cell(const char *id, gs_coverage_view *out, gs_error *err)
{
    json_t *filters = json_pack("[{ss s[s]}]", "column", GS_CELL_ID, "values", id);
    gs_status status = gs_view_filters_add(&out->filters, filters, &out->table.schema, err);
    json_decref(filters);
    out->is_anywhere = true;
    return status;
}

static gs_status read_measure(const char *statistic, gs_coverage_view *out, gs_error *err)
{
    static const char *const names[] = {"samples", "mean", "power_mean",
                                        "min",     "max",  "share_above"};
    const gs_column *kpi = out->kpi ? gs_batch_find(&out->table.schema, out->kpi) : NULL;
    if (out->kpi && (!kpi || !gs_tables_is_kpi(out->settings, kpi)))
        return gs_fail(err, GS_BAD_INPUT, "the events have no numeric column \"%s\"", out->kpi);
    for (size_t i = 0; i < GS_COUNT(names); i++)
        if (strcmp(statistic, names[i]) == 0) {
            out->statistic = kpi ? (gs_view_statistic)i : GS_SAMPLE_COUNT;
            if (out->statistic == GS_SAMPLE_COUNT)
                out->kpi = NULL;
            return GS_OK;
        }
    return gs_fail(err, GS_BAD_INPUT,
                   "statistic is samples, mean, power_mean, min, max or share_above");
}

static gs_status read_time(const char *text, int64_t *out_us, gs_error *err)
{
    if (text && !gs_timestamp_parse(gs_bytes_of(text), out_us))
        return gs_fail(err, GS_BAD_INPUT, "\"%s\" is not a time such as 2025-06-01T00:00:00Z",
                       text);
    return GS_OK;
}

gs_status gs_coverage_view_read(const gs_tables *tables, gs_request *request, gs_coverage_view *out,
                                gs_error *err)
{
    *out = (gs_coverage_view){tables->table_context.settings, .period = GS_ALL_TIME, .by = "grid"};
    if (gs_tables_check(tables, err) != GS_OK)
        return GS_UNAVAILABLE;
    if (tables->watcher)
        out->table = gs_table_watcher_state(tables->watcher);
    if (out->table.committed_us == 0)
        return gs_fail(err, GS_NOT_FOUND, "no events have been committed yet");

    json_t *body, *bbox = NULL, *area = NULL, *filters = NULL;
    const char *statistic = "mean", *from = NULL, *to = NULL, *region = NULL, *cell = NULL;
    json_int_t across = DEFAULT_ACROSS;
    double buffer_m = 0;
    int by_floor = 0;
    json_error_t fault;
    gs_status status = gs_request_json(request, &body, err);
    if (status == GS_OK &&
        json_unpack_ex(body, &fault, JSON_STRICT,
                       "{s?s s?s s?F s?s s?s s?s s?b s?o s?I s?o s?s s?F s?o s?s s?s s?o s?s}",
                       "kpi", &out->kpi, "statistic", &statistic, "threshold", &out->threshold,
                       "from", &from, "to", &to, "by", &out->by, "floors", &by_floor, "bbox", &bbox,
                       "across", &across, "area", &area, "region", &region, "buffer", &buffer_m,
                       "filters", &filters, "column", &out->column, "search", &out->search,
                       "problems", &out->problems, "cell", &cell) != 0)
        status = gs_fail(err, GS_BAD_INPUT, "the body is not a view: %s", fault.text);
    out->by_floor = by_floor;
    if (status == GS_OK && by_floor && !gs_batch_find(&out->table.schema, GS_HEIGHT))
        status = gs_fail(err, GS_BAD_INPUT, "the events have no height, so no floors");
    if (status == GS_OK)
        status = read_measure(statistic, out, err);
    if (status == GS_OK)
        status = gs_view_filters_add(&out->filters, filters, &out->table.schema, err);
    if (status == GS_OK)
        status = read_time(from, &out->period.from_us, err);
    if (status == GS_OK)
        status = read_time(to, &out->period.until_us, err);
    if (status == GS_OK)
        status = read_grid(bbox, across, out, err);
    if (status == GS_OK && (area != NULL) + (region != NULL) + (cell != NULL) > 1)
        status = gs_fail(err, GS_BAD_INPUT, "give only one of area, region and cell");
    if (status == GS_OK && cell)
        status = read_cell(cell, out, err);
    if (status == GS_OK && (area || region) && (buffer_m < 0 || buffer_m > MAX_BUFFER_M))
        status = gs_fail(err, GS_BAD_INPUT, "buffer is from 0 to %d metres", MAX_BUFFER_M);
    if (status == GS_OK && area)
        status = read_area(area, buffer_m, &out->area, err);
    if (status == GS_OK && region)
        status = read_region(tables->layers, region, buffer_m, &out->area, err);
    return status;
}

void gs_coverage_view_free(gs_coverage_view *view)
{
    gs_table_state_free(&view->table);
    gs_view_filters_free(&view->filters);
    free(view->area);
}

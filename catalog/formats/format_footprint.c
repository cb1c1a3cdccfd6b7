/* The footprint that a record gives, as GeoJSON that is still to be normalised. */
#include "catalog/formats/footprint.h"
#include "catalog/formats/format.h"
#include "core/number.h"
#include "index/geometry/geos.h"
#include "index/geometry/wgs84.h"

#include <math.h>

/* How far a straight edge may stray from the great circle that it stands for. */
#define ARC_TOLERANCE_DEG 0.05

enum {
    MAX_ARC_HALVINGS = 7,
    MAX_VERTICES = 1000 * 1000,
};

typedef GS_LIST(double) numbers;

static gs_status scan_numbers(const char *text, numbers *out, gs_error *err)
{
    static const char separators[] = " ,;()[]";
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        gs_bytes word = {text, strcspn(text, separators)};
        gs_number number;
        double value = gs_number_scan(word, &number) ? gs_number_nearest(&number) : NAN;
        if (isnan(value))
            return gs_fail(err, GS_BAD_INPUT, "\"%.*s\" is not a coordinate",
                           (int)GS_MIN(word.size, 40), text);
        *gs_list_add(out) = value;
        text += word.size;
    }
    return GS_OK;
}

static gs_status read_numbers(gs_dom *dom, xmlNode *from, const char *path, numbers *out,
                              gs_error *err)
{
    json_t *values = gs_dom_values(dom, from, path);
    gs_status status = GS_OK;
    for (size_t i = 0; i < json_array_size(values) && status == GS_OK; i++) {
        char *text = gs_scalar_text(json_array_get(values, i));
        status = scan_numbers(text, out, err);
        free(text);
    }
    json_decref(values);
    return status;
}

static gs_status read_path(const gs_footprint_rule *rule, gs_dom *dom, xmlNode *from, gs_path *out,
                           gs_error *err)
{
    numbers x = {0}, y = {0};
    const char *pairs = rule->lon_lat ? rule->lon_lat : rule->lat_lon;
    gs_status status = read_numbers(dom, from, pairs ? pairs : rule->longitudes, &x, err);
    if (status == GS_OK)
        status = read_numbers(dom, from, rule->latitudes, &y, err);
    if (status == GS_OK && (pairs ? x.count % 2 != 0 : x.count != y.count))
        status = gs_fail(err, GS_BAD_INPUT, "its longitudes and latitudes differ in number");
    size_t lon_at = rule->lat_lon ? 1 : 0, count = pairs ? x.count / 2 : y.count;
    for (size_t i = 0; i < count && status == GS_OK; i++)
        *gs_list_add(out) =
            pairs ? (gs_position){x.items[2 * i + lon_at], x.items[2 * i + 1 - lon_at]}
                  : (gs_position){x.items[i], y.items[i]};
    free(x.items);
    free(y.items);
    return status;
}

static gs_position halfway_on_sphere(gs_position a, gs_position b)
{
    double lat_a = a.lat_deg * GS_RADIANS_PER_DEG, lat_b = b.lat_deg * GS_RADIANS_PER_DEG;
    double span = (b.lon_deg - a.lon_deg) * GS_RADIANS_PER_DEG;
    double x = cos(lat_a) + cos(lat_b) * cos(span), y = cos(lat_b) * sin(span);
    double lon_deg = remainder(a.lon_deg + atan2(y, x) / GS_RADIANS_PER_DEG, 360);
    double lat_deg = atan2(sin(lat_a) + sin(lat_b), hypot(x, y)) / GS_RADIANS_PER_DEG;
    return (gs_position){round(lon_deg * 1e6) / 1e6, round(lat_deg * 1e6) / 1e6};
}

static void add_position(json_t *positions, gs_position position)
{
    json_array_append_new(positions, json_pack("[ff]", position.lon_deg, position.lat_deg));
}

/* Adds the vertices between `a` and `b` that it takes for straight edges to follow the arc. */
static void add_arc(json_t *positions, gs_position a, gs_position b, int halvings)
{
    double span_deg = remainder(b.lon_deg - a.lon_deg, 360), rise_deg = b.lat_deg - a.lat_deg;
    gs_position middle = halfway_on_sphere(a, b);
    double east_deg = remainder(middle.lon_deg - a.lon_deg, 360);
    double stray_deg = fabs(span_deg * (middle.lat_deg - a.lat_deg) - rise_deg * east_deg) /
                       hypot(span_deg, rise_deg);
    if (halvings == MAX_ARC_HALVINGS || json_array_size(positions) > MAX_VERTICES ||
        !(stray_deg > ARC_TOLERANCE_DEG))
        return;
    add_arc(positions, a, middle, halvings + 1);
    add_position(positions, middle);
    add_arc(positions, middle, b, halvings + 1);
}

static json_t *positions_of(const gs_path *path, gs_footprint_kind kind)
{
    json_t *positions = json_array();
    bool is_ring = kind == GS_RING || kind == GS_GEODESIC_RING;
    for (size_t i = 0; i < path->count; i++) {
        gs_position a = path->items[i], b = path->items[(i + 1) % path->count];
        add_position(positions, a);
        /* An edge that keeps its latitude is the side of a grid, and follows the parallel. */
        if (kind == GS_GEODESIC_RING && a.lat_deg != b.lat_deg && fabs(a.lat_deg) < 90 &&
            fabs(b.lat_deg) < 90)
            add_arc(positions, a, b, 0);
    }
    if (is_ring && path->count > 0 &&
        !json_equal(json_array_get(positions, 0),
                    json_array_get(positions, json_array_size(positions) - 1)))
        add_position(positions, path->items[0]);
    return positions;
}

static gs_status add_holes(const gs_footprint_rule *rule, gs_dom *dom, xmlNode *from, json_t *rings,
                           gs_error *err)
{
    gs_elements holes = gs_dom_select(dom, from, rule->holes);
    gs_status status = GS_OK;
    for (size_t i = 0; i < holes.count && status == GS_OK; i++) {
        gs_path hole = {0};
        status = read_path(rule, dom, holes.items[i], &hole, err);
        json_array_append_new(rings, positions_of(&hole, rule->kind));
        free(hole.items);
    }
    free(holes.items);
    return status;
}

static gs_status read_listed(const gs_footprint_rule *rule, gs_dom *dom, xmlNode *from,
                             json_t **out, gs_error *err)
{
    gs_path path = {0};
    gs_status status = read_path(rule, dom, from, &path, err);
    const gs_position *p = path.items;
    if (status != GS_OK || path.count == 0) {
        *out = NULL;
    } else if (rule->kind == GS_BOX && path.count != 2) {
        status = gs_fail(err, GS_BAD_INPUT, "a box needs four numbers");
    } else if (rule->kind == GS_BOX) {
        status =
            gs_footprint_of_box(p[0].lon_deg, p[0].lat_deg, p[1].lon_deg, p[1].lat_deg, out, err);
    } else if (rule->kind == GS_POINTS || path.count == 1) {
        *out = gs_geojson("MultiPoint", positions_of(&path, GS_POINTS));
    } else if (rule->kind == GS_LINE) {
        *out = gs_geojson("LineString", positions_of(&path, GS_LINE));
    } else {
        json_t *rings = json_pack("[o]", positions_of(&path, rule->kind));
        *out = gs_geojson("Polygon", rings);
        status = add_holes(rule, dom, from, rings, err);
    }
    free(path.items);
    return status;
}

static gs_status read_written(gs_footprint_kind kind, gs_dom *dom, xmlNode *from, json_t **out,
                              gs_error *err)
{
    if (json_is_object(gs_element_json(from))) {
        *out = json_incref(gs_element_json(from));
        return GS_OK;
    }
    char *text = gs_dom_text(dom, from, ".");
    gs_status status = GS_OK;
    if (text)
        *out = kind == GS_WKT ? gs_geojson_from_wkt(text) : json_loads(text, 0, NULL);
    if (text && !*out)
        status = gs_fail(err, GS_BAD_INPUT, "\"%.40s\" is not %s", text,
                         kind == GS_WKT ? "WKT" : "GeoJSON");
    free(text);
    return status;
}

gs_status gs_record_builder_read_footprint(const gs_footprint_rule *rules,
                                           gs_record_builder *builder, json_t **out, gs_error *err)
{
    json_t *shapes = json_array(), *boxes = json_array();
    gs_status status = GS_OK;
    for (const gs_footprint_rule *rule = rules; rule->kind && status == GS_OK; rule++) {
        gs_elements found = gs_dom_select(builder->dom, builder->record, rule->each);
        for (size_t i = 0; i < found.count && status == GS_OK; i++) {
            json_t *shape = NULL;
            status = rule->kind == GS_GEOJSON || rule->kind == GS_WKT
                         ? read_written(rule->kind, builder->dom, found.items[i], &shape, err)
                         : read_listed(rule, builder->dom, found.items[i], &shape, err);
            json_array_append_new(rule->kind == GS_BOX ? boxes : shapes, shape);
        }
        free(found.items);
    }
    json_t *parts = json_array_size(shapes) > 0 ? shapes : boxes;
    *out = json_array_size(parts) > 0
               ? json_pack("{ss sO}", "type", "GeometryCollection", "geometries", parts)
               : json_null();
    json_decref(shapes);
    json_decref(boxes);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "its footprint");
}

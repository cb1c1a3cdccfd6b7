/* GEOS and GDAL read WKT too, but neither says where it is wrong, or reads a list. */
#include "query/shape/wkt.h"

#include "core/batch.h"
#include "core/log.h"
#include "index/geometry/shape.h"
#include "query/shape/lexer.h"

#include <math.h>

typedef struct {
    gs_lexer in;
    gs_path path;
    size_t vertices;
    bool leaves_map;
} parser;

static const char *const type_names[] = {
    [GEOS_POINT] = "point",
    [GEOS_LINESTRING] = "linestring",
    [GEOS_LINEARRING] = "linearring",
    [GEOS_POLYGON] = "polygon",
    [GEOS_MULTIPOINT] = "multipoint",
    [GEOS_MULTILINESTRING] = "multilinestring",
    [GEOS_MULTIPOLYGON] = "multipolygon",
    [GEOS_GEOMETRYCOLLECTION] = "geometrycollection",
};

/* -1 if no type is named next. */
static int take_type(gs_lexer *in)
{
    for (int type = 0; type < (int)GS_COUNT(type_names); type++)
        if (gs_lexer_take_word(in, type_names[type]))
            return type;
    return -1;
}

static gs_status check_edge(parser *p, gs_position from, gs_position to, size_t at)
{
    bool spans_map = fabs(fabs(from.lon_deg) - 180) <= 0.01 && fabs(fabs(to.lon_deg) - 180) <= 0.01;
    bool along_pole = fabs(from.lat_deg) == 90 && from.lat_deg == to.lat_deg;
    if (fabs(to.lon_deg - from.lon_deg) <= 180 || spans_map || along_pole)
        return GS_OK;
    double west_deg = fmin(from.lon_deg, to.lon_deg);
    p->in.at = at;
    return gs_lexer_fail(&p->in,
                         "the edge from longitude %.10g to %.10g is ambiguous. To cross the "
                         "antimeridian, count on past 180 and write %.10g for %.10g; to go the "
                         "long way, add a vertex in between, at longitude %.10g",
                         from.lon_deg, to.lon_deg, west_deg + 360, west_deg,
                         (from.lon_deg + to.lon_deg) / 2);
}

static gs_status read_vertex(parser *p)
{
    size_t start = p->in.at;
    gs_number lon, lat;
    if (!gs_lexer_take_number(&p->in, &lon))
        return gs_lexer_fail(&p->in, "expected a longitude");
    if (!gs_lexer_take_number(&p->in, &lat))
        return gs_lexer_fail(&p->in, "expected a space and a latitude");
    gs_position vertex = {gs_number_nearest(&lon), gs_number_nearest(&lat)};
    if (!(fabs(vertex.lon_deg) <= 360 && fabs(vertex.lat_deg) <= 90)) {
        p->in.at = start;
        return gs_lexer_fail(&p->in, "these are not a longitude and a latitude in degrees%s",
                             fabs(vertex.lon_deg) <= 90 && fabs(vertex.lat_deg) <= 180
                                 ? "; the two seem to be swapped"
                                 : "");
    }
    if (++p->vertices > GS_MAX_SHAPE_VERTICES)
        return gs_lexer_fail(&p->in, "a shape may have %d vertices", GS_MAX_SHAPE_VERTICES);
    p->leaves_map |= fabs(vertex.lon_deg) > 180;
    *gs_list_add(&p->path) = vertex;
    const gs_position *end = p->path.items + p->path.count;
    return p->path.count > 1 ? check_edge(p, end[-2], end[-1], start) : GS_OK;
}

/* `extras` is how many numbers follow each latitude. */
static gs_status read_path(parser *p, int type, int extras, GEOSGeometry **out)
{
    size_t start = p->in.at;
    gs_status status;
    p->path.count = 0;
    do {
        status = read_vertex(p);
        for (int i = 0; i < extras && status == GS_OK; i++)
            if (!gs_lexer_take_number(&p->in, &(gs_number){0}))
                status = gs_lexer_fail(&p->in, "expected a height or a measure");
    } while (status == GS_OK && type != GEOS_POINT && gs_lexer_take(&p->in, ','));
    if (status != GS_OK)
        return status;
    if (gs_lexer_take_number(&(gs_lexer){p->in.text, p->in.at, NULL}, &(gs_number){0}))
        return gs_lexer_fail(&p->in, "expected a comma; a vertex has a third number only after "
                                     "a Z, as in POLYGON Z");

    gs_position first = p->path.items[0], last = p->path.items[p->path.count - 1];
    if (type == GEOS_LINEARRING &&
        (first.lon_deg != last.lon_deg || first.lat_deg != last.lat_deg)) {
        *gs_list_add(&p->path) = first;
        status = check_edge(p, last, first, p->in.at);
    }
    if (status == GS_OK &&
        p->path.count < (type == GEOS_LINEARRING ? 4U : 1U + (type != GEOS_POINT))) {
        p->in.at = start;
        status = gs_lexer_fail(&p->in, type == GEOS_LINEARRING ? "a ring needs three corners"
                                                               : "a line needs two vertices");
    }
    if (status != GS_OK)
        return status;
    GEOSCoordSequence *vertices = gs_path_sequence(&p->path);
    *out = type == GEOS_POINT        ? GEOSGeom_createPoint_r(gs_geos(), vertices)
           : type == GEOS_LINESTRING ? GEOSGeom_createLineString_r(gs_geos(), vertices)
                                     : GEOSGeom_createLinearRing_r(gs_geos(), vertices);
    return GS_OK;
}

/* Takes `parts`, of which there is one unless the type has members. */
static GEOSGeometry *assemble(int type, gs_geometries *parts)
{
    if (type > GEOS_POLYGON)
        return gs_geos_collect(parts, type);
    GEOSGeometry *whole =
        type == GEOS_POLYGON
            ? GEOSGeom_createPolygon_r(gs_geos(), parts->items[0], parts->items + 1,
                                       (unsigned)parts->count - 1)
            : parts->items[0];
    free(parts->items);
    return whole;
}

static gs_status read_tagged(parser *p, int depth, GEOSGeometry **out);

/* What follows a type's name. */
static gs_status read_body(parser *p, int type, int extras, int depth, GEOSGeometry **out)
{
    static const int member_of[] = {[GEOS_POLYGON] = GEOS_LINEARRING,
                                    [GEOS_MULTIPOINT] = GEOS_POINT,
                                    [GEOS_MULTILINESTRING] = GEOS_LINESTRING,
                                    [GEOS_MULTIPOLYGON] = GEOS_POLYGON};
    if (!gs_lexer_take(&p->in, '('))
        return type == GEOS_POINT && depth > 0 ? read_path(p, type, extras, out)
                                               : gs_lexer_fail(&p->in, "expected \"(\"");
    gs_geometries parts = {0};
    gs_status status;
    do {
        GEOSGeometry *part = NULL;
        status = type < GEOS_POLYGON ? read_path(p, type, extras, &part)
                 : type == GEOS_GEOMETRYCOLLECTION
                     ? read_tagged(p, depth + 1, &part)
                     : read_body(p, member_of[type], extras, depth + 1, &part);
        *gs_list_add(&parts) = part;
    } while (status == GS_OK && type >= GEOS_POLYGON && gs_lexer_take(&p->in, ','));
    if (status == GS_OK)
        status = gs_lexer_expect(&p->in, ')', type == GEOS_POINT ? "\")\"" : "\",\" or \")\"");
    if (status == GS_OK)
        *out = assemble(type, &parts);
    else
        gs_geometries_free(&parts);
    return status;
}

static gs_status read_tagged(parser *p, int depth, GEOSGeometry **out)
{
    if (depth > GS_MAX_NESTING)
        return gs_lexer_fail(&p->in, "collections are nested too deep");
    int type = take_type(&p->in);
    if (type < 0)
        return gs_lexer_fail(&p->in, "expected POLYGON, MULTIPOLYGON, LINESTRING or the like");
    int extras = gs_lexer_take_word(&p->in, "zm")
                     ? 2
                     : gs_lexer_take_word(&p->in, "z") || gs_lexer_take_word(&p->in, "m");
    if (!gs_lexer_take_word(&p->in, "empty"))
        return read_body(p, type, extras, depth, out);
    *out = GEOSGeom_createEmptyCollection_r(gs_geos(), GEOS_MULTIPOLYGON);
    return GS_OK;
}

static gs_status read_bare_ring(parser *p, GEOSGeometry **out)
{
    GEOSGeometry *ring = NULL;
    gs_status status = read_path(p, GEOS_LINEARRING, 0, &ring);
    if (status == GS_OK)
        *out = GEOSGeom_createPolygon_r(gs_geos(), ring, NULL, 0);
    return status;
}

/* Replaces `*shape`, which was typed from character `start` on. */
static gs_status normalise(parser *p, size_t start, GEOSGeometry **shape)
{
    int type = GEOSGeomTypeId_r(gs_geos(), *shape);
    bool is_area = type == GEOS_POLYGON || type == GEOS_MULTIPOLYGON;
    if (!p->leaves_map && type != GEOS_GEOMETRYCOLLECTION &&
        (!is_area || GEOSisValid_r(gs_geos(), *shape) == 1))
        return GS_OK;
    gs_buffer typed = {0}, normal = {0};
    gs_shape_report report;
    gs_error cause;
    gs_geos_write(*shape, &typed);
    gs_status status = gs_shape_from_wkb(gs_buffer_bytes(&typed), &normal, &report, &cause);
    if (status != GS_OK || (report.empty && is_area)) {
        p->in.at = start;
        status = gs_lexer_fail(&p->in, "%s", status == GS_OK ? "it has no area" : cause.message);
    } else if (!report.empty) {
        gs_geos_free(*shape);
        *shape = gs_geos_read(gs_buffer_bytes(&normal));
        if (report.repair[0])
            gs_log(GS_LOG_WARNING, "repaired the shape at character %zu: %s", start + 1,
                   report.repair);
    }
    gs_buffer_free(&typed);
    gs_buffer_free(&normal);
    return status;
}

gs_status gs_wkt_read_list(gs_bytes text, gs_geometries *shapes, gs_error *err)
{
    parser p = {.in = {text, 0, err}};
    bool is_bare = gs_lexer_take_number(&(gs_lexer){text, 0, NULL}, &(gs_number){0});
    gs_status status;
    do {
        gs_lexer_ended(&p.in);
        size_t start = p.in.at;
        GEOSGeometry *shape = NULL;
        p.leaves_map = false;
        status = is_bare ? read_bare_ring(&p, &shape) : read_tagged(&p, 0, &shape);
        if (status == GS_OK)
            status = normalise(&p, start, &shape);
        if (shape)
            *gs_list_add(shapes) = shape;
    } while (status == GS_OK && gs_lexer_take(&p.in, ','));
    free(p.path.items);
    return status != GS_OK || gs_lexer_ended(&p.in)
               ? status
               : gs_lexer_fail(&p.in, "expected a comma or the end");
}

gs_status gs_wkt_read(gs_bytes text, GEOSGeometry **out, gs_error *err)
{
    gs_geometries shapes = {0};
    gs_status status = gs_wkt_read_list(text, &shapes, err);
    *out = NULL;
    if (status == GS_OK)
        *out = shapes.count == 1 ? shapes.items[--shapes.count]
                                 : gs_geos_collect(&shapes, GEOS_GEOMETRYCOLLECTION);
    gs_geometries_free(&shapes);
    return status;
}

bool gs_wkt_is_likely(gs_bytes text)
{
    gs_lexer in = {text, 0, NULL};
    return take_type(&in) >= 0 && (gs_lexer_take(&in, '(') || gs_lexer_take_word(&in, "z") ||
                                   gs_lexer_take_word(&in, "empty"));
}

void gs_geojson_append(gs_buffer *out, GEOSGeometry *shape)
{
    GEOSOrientPolygons_r(gs_geos(), shape, false);
    gs_geos_write_geojson(shape, out);
}

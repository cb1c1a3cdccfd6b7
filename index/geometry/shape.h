/* Shapes in their normal form: valid, two-dimensional, little-endian WKB in degrees of WGS 84, cut
 * at the antimeridian, so that plain planar geometry gives the right answers.
 *
 * An edge whose ends both lie within 0.01 degrees of the antimeridian is straight, as in a world
 * box. A ring that circles the globe closes over the nearer pole. Longitudes from -360 to 360 are
 * understood. Any thread may call these. */
#pragma once
#include "core/buffer.h"

enum {
    GS_MAX_SHAPE_VERTICES = 10 * 1000 * 1000
};

/* How to read any other edge of more than 180 degrees. */
typedef enum {
    GS_EDGES_SHORT_IF_NEAR, /* across the antimeridian if that takes 90 degrees or less */
    GS_EDGES_STRAIGHT,      /* as RFC 7946 says, for a search */
    GS_EDGES_SHORT,         /* always across, as in a publisher's footprint */
} gs_edge_rule;

typedef struct {
    bool crosses;     /* an edge was read as going across the antimeridian */
    bool polygonal;   /* a Polygon or a MultiPolygon */
    bool empty;       /* nothing is left of it, and nothing was appended */
    char repair[128]; /* what was invalid, and where; "" if nothing was */
} gs_shape_report;

/* Each appends the normal form of a geometry of any type to `out`, or fails with GS_BAD_INPUT and
 * appends nothing. GeoJSON is the text of one geometry object. The rule is GS_EDGES_SHORT_IF_NEAR.
 */
gs_status gs_shape_from_wkb(gs_bytes wkb, gs_buffer *out, gs_shape_report *report, gs_error *err);
gs_status gs_shape_from_wkt(const char *wkt, gs_buffer *out, gs_shape_report *report,
                            gs_error *err);
gs_status gs_shape_from_geojson(const char *json, gs_buffer *out, gs_shape_report *report,
                                gs_error *err);

/* The same by any rule. */
gs_status gs_shape_from_geojson_as(const char *json, gs_edge_rule rule, gs_buffer *out,
                                   gs_shape_report *report, gs_error *err);

/* These take shapes in normal form. */

bool gs_shape_is_polygonal(gs_bytes shape);

/* Appends the union of the polygons among them. GS_BAD_INPUT if there are none. */
gs_status gs_shape_union(const gs_bytes *shapes, size_t count, gs_buffer *out, gs_error *err);

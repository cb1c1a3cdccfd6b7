/* Shapes in their normal form: valid, two-dimensional, little-endian WKB in degrees of WGS 84, cut
 * at the antimeridian, so that plain planar geometry gives the right answers.
 *
 * An edge of more than 180 degrees goes the short way, unless both its ends lie within 0.01 degrees
 * of the antimeridian, as in a world box. A ring that circles the globe closes over the nearer
 * pole. Longitudes from -360 to 360 are understood. Any thread may call these. */
#pragma once
#include "core/buffer.h"

enum {
    GS_MAX_SHAPE_VERTICES = 10 * 1000 * 1000
};

typedef struct {
    bool polygonal;   /* a Polygon or a MultiPolygon */
    bool empty;       /* nothing is left of it, and nothing was appended */
    char repair[128]; /* what was invalid, and where; "" if nothing was */
} gs_shape_report;

/* Each appends the normal form of a geometry of any type to `out`, or fails with GS_BAD_INPUT and
 * appends nothing. GeoJSON is the text of one geometry object. */
gs_status gs_shape_from_wkb(gs_bytes wkb, gs_buffer *out, gs_shape_report *report, gs_error *err);
gs_status gs_shape_from_wkt(const char *wkt, gs_buffer *out, gs_shape_report *report,
                            gs_error *err);
gs_status gs_shape_from_geojson(const char *json, gs_buffer *out, gs_shape_report *report,
                                gs_error *err);

/* These take shapes in normal form. */

bool gs_shape_is_polygonal(gs_bytes shape);

/* Appends the union of the polygons among them. GS_BAD_INPUT if there are none. */
gs_status gs_shape_union(const gs_bytes *shapes, size_t count, gs_buffer *out, gs_error *err);

/* What lies within a distance of some edges, in metres on the WGS 84 ellipsoid.
 *
 * Nearly every case is settled in space, where a short edge is close to its chord, a geodesic is
 * close to its own, and neither the antimeridian nor a pole is special. Only a point that is too
 * near the limit for that costs a geodesic. */
#pragma once
#include "index/geometry/wgs84.h"
#include "query/shape/edges.h"

/* GS_BAD_INPUT for a distance that is negative or too long. */
gs_status gs_reach_check(double distance_m, gs_error *err);

typedef struct {
    gs_vector from, to;
    double sag_m; /* the edge is nowhere further than this from its chord */
} gs_chord;

/* Empty when zeroed. */
typedef struct {
    double distance_m;
    double near_m, far_m; /* a straight line this short is within reach, and one this long is not */
    gs_edges pieces;
    GS_LIST(gs_chord) chords; /* one for each piece */
} gs_reach;

/* Edges are cut into pieces that sag by at most `sag_m`. */
gs_reach gs_reach_new(const gs_edges *edges, double distance_m, double sag_m);
void gs_reach_free(gs_reach *reach);

bool gs_reach_holds(const gs_reach *reach, gs_position point);

/* Holds all that is within reach of `box`. It may stick out past the antimeridian or a pole. */
gs_box gs_reach_around(const gs_reach *reach, gs_box box);

/* No point of the box is further than this from its middle. */
double gs_box_radius_m(const gs_box *box);

/* `along` gets where the chord comes nearest, from 0 to 1. */
double gs_chord_distance_m(const gs_chord *chord, gs_vector point, double *along);

double gs_geodesic_m(gs_position from, gs_position to);

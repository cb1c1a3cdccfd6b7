/* A shape's buffer: what lies within a distance of its edges, in metres on the WGS 84 ellipsoid.
 *
 * Nearly every case is decided in earth-centred coordinates, where a short edge is close to its
 * chord, a geodesic is close to its own, and neither the antimeridian nor a pole is special. Only a
 * point that is too near the limit for that costs a geodesic. */
#pragma once
#include "index/geometry/edge_tree.h"
#include "index/geometry/geos.h"
#include "index/geometry/wgs84.h"

enum {
    GS_SHAPE_LEAF_EDGES = 8 /* few, since every row in a border cell searches the edge tree */
};

/* GS_BAD_INPUT for a distance that is negative or too long. */
gs_status gs_shape_buffer_check(double distance_m, gs_error *err);

typedef struct {
    gs_vector from, to;
    double sag_m; /* the edge is nowhere further than this from its chord */
} gs_chord;

/* Empty when zeroed. */
typedef struct {
    double distance_m;
    double near_m, far_m; /* a chord this short ends in the buffer; one this long does not */
    gs_path vertices;
    gs_edge_tree pieces;      /* over `vertices` */
    GS_LIST(gs_chord) chords; /* for each vertex, that of the piece that ends there */
} gs_shape_buffer;

/* Edges are cut into pieces that sag by at most `sag_m`. */
gs_shape_buffer gs_shape_buffer_new(const gs_edge_tree *edges, double distance_m, double sag_m);
void gs_shape_buffer_free(gs_shape_buffer *buffer);

/* The chord of the piece at `offset` in the tree. */
static inline const gs_chord *gs_shape_buffer_chord(const gs_shape_buffer *buffer, size_t offset)
{
    return &buffer->chords.items[offset / sizeof(gs_position) + 1];
}

bool gs_shape_buffer_holds(const gs_shape_buffer *buffer, gs_position point);

/* `box` widened by the distance. It may stick out past the antimeridian or a pole. */
gs_box gs_shape_buffer_around(const gs_shape_buffer *buffer, gs_box box);

/* No point of the box is further than this from its middle. */
double gs_box_radius_m(const gs_box *box);

static inline gs_vector gs_vector_minus(gs_vector a, gs_vector b)
{
    return (gs_vector){a.x - b.x, a.y - b.y, a.z - b.z};
}

static inline double gs_vector_dot(gs_vector a, gs_vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

/* `along` gets where the chord comes nearest, from 0 to 1. */
static inline double gs_chord_distance_m(const gs_chord *chord, gs_vector point, double *along)
{
    gs_vector span = gs_vector_minus(chord->to, chord->from);
    gs_vector offset = gs_vector_minus(point, chord->from);
    double reached = gs_vector_dot(offset, span), length = gs_vector_dot(span, span);
    double t = *along = reached <= 0 ? 0 : reached >= length ? 1 : reached / length;
    gs_vector gap = gs_vector_minus(offset, (gs_vector){t * span.x, t * span.y, t * span.z});
    return sqrt(gs_vector_dot(gap, gap));
}

double gs_geodesic_m(gs_position from, gs_position to);

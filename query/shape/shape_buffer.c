#include "query/shape/shape_buffer.h"

#include <geodesic.h>
#include <math.h>

/* The surface curves no more than the smaller sphere does, and no less than the larger. */
#define SMALL_RADIUS_M 6335439.0
#define LARGE_RADIUS_M 6399594.0

#define ROUNDING_M 1e-6
#define MAX_DISTANCE_M 1e7

gs_status gs_shape_buffer_check(double distance_m, gs_error *err)
{
    if (distance_m >= 0 && distance_m <= MAX_DISTANCE_M)
        return GS_OK;
    return gs_fail(err, GS_BAD_INPUT, "a distance is from 0 to %.0f metres, not %.10g",
                   MAX_DISTANCE_M, distance_m);
}

double gs_geodesic_m(gs_position from, gs_position to)
{
    struct geod_geodesic earth;
    geod_init(&earth, GS_WGS84_RADIUS_M, GS_WGS84_FLATTENING);
    double distance_m;
    geod_inverse(&earth, from.lat_deg, from.lon_deg, to.lat_deg, to.lon_deg, &distance_m, NULL,
                 NULL);
    return distance_m;
}

/* The length of the longest parallel between two latitudes, as a share of the equator's. */
static double widest(double lat_deg, double other_deg)
{
    return lat_deg * other_deg <= 0
               ? 1
               : cos(fmin(fabs(lat_deg), fabs(other_deg)) * GS_RADIANS_PER_DEG);
}

double gs_box_radius_m(const gs_box *box)
{
    double width = (box->east_deg - box->west_deg) * widest(box->south_deg, box->north_deg);
    double height = box->north_deg - box->south_deg;
    return LARGE_RADIUS_M * GS_RADIANS_PER_DEG / 2 * sqrt(width * width + height * height);
}

/* How far an edge can be from its chord: an eighth of a bound on its second derivative. */
static double sag_of(gs_edge edge)
{
    double lon = fabs(edge.to.lon_deg - edge.from.lon_deg) * GS_RADIANS_PER_DEG;
    double lat = fabs(edge.to.lat_deg - edge.from.lat_deg) * GS_RADIANS_PER_DEG;
    double parallel = widest(edge.from.lat_deg, edge.to.lat_deg);
    return 1.02 * LARGE_RADIUS_M / 8 * (lat * lat + 2 * lat * lon + lon * lon * parallel);
}

static gs_position position_along(gs_edge edge, double t)
{
    return (gs_position){edge.from.lon_deg + t * (edge.to.lon_deg - edge.from.lon_deg),
                         edge.from.lat_deg + t * (edge.to.lat_deg - edge.from.lat_deg)};
}

static double chord_on(double radius_m, double arc_m)
{
    return 2 * radius_m * sin(arc_m / (2 * radius_m));
}

/* Continues the path of pieces, which has reached the start of `edge`, to its end. */
static void add_pieces(gs_shape_buffer *buffer, gs_edge edge, double sag_m)
{
    size_t count = 1 + (size_t)sqrt(sag_of(edge) / sag_m);
    gs_edge piece = {.to = edge.from};
    gs_chord chord = buffer->chords.items[buffer->chords.count - 1];
    for (size_t i = 1; i <= count; i++) {
        piece = (gs_edge){piece.to,
                          i < count ? position_along(edge, (double)i / (double)count) : edge.to};
        chord = (gs_chord){chord.to, gs_vector_at(piece.to), sag_of(piece)};
        *gs_list_add(&buffer->vertices) = piece.to;
        *gs_list_add(&buffer->chords) = chord;
    }
}

static gs_edge_path cut_leaf(gs_shape_buffer *buffer, const gs_edge_tree *edges,
                             const gs_edge_node *leaf, double sag_m)
{
    size_t first = buffer->vertices.count;
    gs_position start = gs_vertex_at(edges->vertices, leaf->offset);
    *gs_list_add(&buffer->vertices) = start;
    *gs_list_add(&buffer->chords) = (gs_chord){.to = gs_vector_at(start)};
    for (size_t i = 0; i < leaf->edge_count; i++)
        add_pieces(buffer, gs_edge_at(edges, gs_edge_offset(leaf, i)), sag_m);
    return (gs_edge_path){first * sizeof start, buffer->vertices.count - first - 1, false};
}

gs_shape_buffer gs_shape_buffer_new(const gs_edge_tree *edges, double distance_m, double sag_m)
{
    gs_shape_buffer buffer = {.distance_m = distance_m,
                              .near_m = chord_on(SMALL_RADIUS_M, distance_m) - ROUNDING_M,
                              .far_m = chord_on(LARGE_RADIUS_M, distance_m) + ROUNDING_M};
    gs_edge_paths paths = {0};
    for (size_t i = 0; i < edges->node_count; i++)
        if (edges->nodes[i].edge_count > 0)
            *gs_list_add(&paths) = cut_leaf(&buffer, edges, &edges->nodes[i], sag_m);
    buffer.pieces = gs_edge_tree_new(buffer.vertices.items, &paths, GS_SHAPE_LEAF_EDGES);
    free(paths.items);
    return buffer;
}

void gs_shape_buffer_free(gs_shape_buffer *buffer)
{
    gs_edge_tree_free(&buffer->pieces);
    free(buffer->vertices.items);
    free(buffer->chords.items);
    *buffer = (gs_shape_buffer){0};
}

gs_box gs_shape_buffer_around(const gs_shape_buffer *buffer, gs_box box)
{
    double lat_deg = (buffer->distance_m + 1) / (SMALL_RADIUS_M * GS_RADIANS_PER_DEG);
    double furthest_deg = fmax(fabs(box.south_deg), fabs(box.north_deg)) + lat_deg;
    double lon_deg =
        furthest_deg < 90 ? fmin(lat_deg / cos(furthest_deg * GS_RADIANS_PER_DEG), 360) : 360;
    return (gs_box){box.west_deg - lon_deg, box.south_deg - lat_deg, box.east_deg + lon_deg,
                    box.north_deg + lat_deg};
}

typedef struct {
    gs_position position;
    gs_vector vector;
} place;

static bool is_beyond(const gs_shape_buffer *buffer, const gs_chord *chord, double distance_m)
{
    return distance_m - chord->sag_m > buffer->far_m;
}

static bool piece_reaches(const gs_shape_buffer *buffer, gs_edge piece, const gs_chord *chord,
                          const place *point)
{
    double along, distance_m = gs_chord_distance_m(chord, point->vector, &along);
    if (is_beyond(buffer, chord, distance_m))
        return false;
    if (distance_m + chord->sag_m <= buffer->near_m)
        return true;
    if (chord->sag_m <= fmax(ROUNDING_M, (buffer->far_m - buffer->near_m) / 1000))
        return gs_geodesic_m(point->position, position_along(piece, along)) <= buffer->distance_m;
    gs_position middle = position_along(piece, 0.5);
    gs_vector joint = gs_vector_at(middle);
    return piece_reaches(buffer, (gs_edge){piece.from, middle},
                         &(gs_chord){chord->from, joint, chord->sag_m / 4}, point) ||
           piece_reaches(buffer, (gs_edge){middle, piece.to},
                         &(gs_chord){joint, chord->to, chord->sag_m / 4}, point);
}

bool gs_shape_buffer_holds(const gs_shape_buffer *buffer, gs_position point)
{
    gs_box near = gs_shape_buffer_around(
        buffer, (gs_box){point.lon_deg, point.lat_deg, point.lon_deg, point.lat_deg});
    if (near.west_deg < -180 || near.east_deg > 180) {
        near.west_deg = -180;
        near.east_deg = 180;
    }
    place at = {point, gs_vector_at(point)};
    size_t cursor = 0;
    for (const gs_edge_node *leaf; (leaf = gs_edge_tree_next(&buffer->pieces, near, &cursor));)
        for (size_t i = 0; i < leaf->edge_count; i++) {
            uint32_t offset = gs_edge_offset(leaf, i);
            const gs_chord *chord = gs_shape_buffer_chord(buffer, offset);
            /* Most pieces are too far, and are not worth a call. */
            if (!is_beyond(buffer, chord, gs_chord_distance_m(chord, at.vector, &(double){0})) &&
                piece_reaches(buffer, gs_edge_at(&buffer->pieces, offset), chord, &at))
                return true;
        }
    return false;
}

/* The GeoSOT cells of a prepared shape. A cell that no edge touches lies wholly on one side of the
 * border, and its middle says which. */
#include "query/shape/prepared_shape.h"

#include <math.h>

/* More than the rounding of a position's code, or of the tests below. */
#define MARGIN_DEG 1e-9
#define MARGIN_M 1e-3

static gs_position middle_of(const gs_box *box)
{
    return (gs_position){(box->west_deg + box->east_deg) / 2,
                         (box->south_deg + box->north_deg) / 2};
}

static bool is_in_area(const gs_prepared_shape *shape, const gs_box *box)
{
    return shape->has_area && gs_edge_tree_locate(&shape->edges, middle_of(box)) != GS_OUTSIDE;
}

/* By separating axes: the two of the box, and the edge's normal. */
static inline bool touches(const gs_edge *edge, gs_position middle, gs_position half)
{
    double x = (edge->from.lon_deg + edge->to.lon_deg) / 2 - middle.lon_deg;
    double y = (edge->from.lat_deg + edge->to.lat_deg) / 2 - middle.lat_deg;
    double dx = (edge->to.lon_deg - edge->from.lon_deg) / 2;
    double dy = (edge->to.lat_deg - edge->from.lat_deg) / 2;
    return (fabs(x) <= half.lon_deg + fabs(dx)) & (fabs(y) <= half.lat_deg + fabs(dy)) &
           (fabs(x * dy - y * dx) <= half.lon_deg * fabs(dy) + half.lat_deg * fabs(dx));
}

static gs_side clip_edges(const void *context, const gs_box *box, const uint32_t *edges,
                          size_t count, uint32_t *kept, size_t *kept_count)
{
    const gs_prepared_shape *shape = context;
    gs_position middle = middle_of(box), half = {box->east_deg - middle.lon_deg + MARGIN_DEG,
                                                 box->north_deg - middle.lat_deg + MARGIN_DEG};
    /* Points at -180 have the codes of 180. */
    bool wraps = box->east_deg == 180;
    gs_position wrapped = {middle.lon_deg - 360, middle.lat_deg};
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        gs_edge edge = gs_edge_at(&shape->edges, edges[i]);
        kept[found] = edges[i];
        found += touches(&edge, middle, half) | (wraps && touches(&edge, wrapped, half));
    }
    *kept_count = found;
    return found > 0 ? GS_ON_BORDER : is_in_area(shape, box) ? GS_INSIDE : GS_OUTSIDE;
}

static gs_side clip_chords(const void *context, const gs_box *box, const uint32_t *edges,
                           size_t count, uint32_t *kept, size_t *kept_count)
{
    const gs_prepared_shape *shape = context;
    const gs_shape_buffer *buffer = &shape->buffer;
    gs_vector middle = gs_vector_at(middle_of(box));
    double radius_m = gs_box_radius_m(box) + MARGIN_M, along;
    bool touched = false;
    for (size_t i = 0; i < count; i++) {
        const gs_chord *chord = gs_shape_buffer_chord(buffer, edges[i]);
        double distance_m = gs_chord_distance_m(chord, middle, &along);
        double doubt_m = radius_m + chord->sag_m;
        if (distance_m + doubt_m <= buffer->near_m)
            return GS_INSIDE;
        touched |= distance_m <= doubt_m;
        if (distance_m - doubt_m <= buffer->far_m)
            kept[(*kept_count)++] = edges[i];
    }
    if (!touched && is_in_area(shape, box))
        return GS_INSIDE;
    return *kept_count > 0 ? GS_ON_BORDER : GS_OUTSIDE;
}

void gs_prepared_shape_cover(const gs_prepared_shape *shape, int level, size_t enough,
                             gs_cell_cover *out)
{
    bool has_buffer = shape->buffer.distance_m > 0;
    const gs_edge_tree *edges = has_buffer ? &shape->buffer.pieces : &shape->edges;
    uint32_t *offsets = gs_edge_tree_offsets(edges);
    gs_cover_input input = {
        shape, has_buffer ? clip_chords : clip_edges, offsets, edges->edge_count,
        has_buffer ? gs_shape_buffer_around(&shape->buffer, shape->bounds) : shape->bounds};
    gs_geosot_cover(&input, level, enough, out);
    free(offsets);
}

/* The quadtree is descended a level at a time. Each border cell hands its children only the edges
 * that touch it, so an edge is tested against the few cells along it. A child that is left with no
 * edge lies on one side, and its middle says which. */
#include "query/shape/cover.h"

#include <math.h>

/* More than the rounding of a position's code, or of the tests below. */
#define MARGIN_DEG 1e-9
#define MARGIN_M 1e-3

typedef struct {
    gs_cover_cell cell;
    uint32_t first_edge, end_edge;
} open_cell;

typedef struct {
    GS_LIST(open_cell) cells;
    uint32_t *edges;
    size_t edge_count, edge_capacity, border_cells;
} generation;

static gs_position middle_of(const gs_box *box)
{
    return (gs_position){(box->west_deg + box->east_deg) / 2,
                         (box->south_deg + box->north_deg) / 2};
}

static bool is_in_area(const gs_zone *zone, const gs_box *box)
{
    return zone->ring_edges > 0 &&
           gs_edges_locate(&zone->edges, zone->ring_edges, middle_of(box)) != GS_OUTSIDE;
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

/* These two copy to `kept` those of `edges` that matter in the box, and say where it lies. */
typedef gs_side clipper(const gs_zone *zone, const gs_box *box, const uint32_t *edges, size_t count,
                        uint32_t *kept, size_t *kept_count);

static gs_side clip_edges(const gs_zone *zone, const gs_box *box, const uint32_t *edges,
                          size_t count, uint32_t *kept, size_t *kept_count)
{
    gs_position middle = middle_of(box), half = {box->east_deg - middle.lon_deg + MARGIN_DEG,
                                                 box->north_deg - middle.lat_deg + MARGIN_DEG};
    /* Points at -180 have the codes of 180. */
    bool wraps = box->east_deg == 180;
    gs_position wrapped = {middle.lon_deg - 360, middle.lat_deg};
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const gs_edge *edge = &zone->edges.items[edges[i]];
        kept[found] = edges[i];
        found += touches(edge, middle, half) | (wraps && touches(edge, wrapped, half));
    }
    *kept_count = found;
    return found > 0 ? GS_ON_BORDER : is_in_area(zone, box) ? GS_INSIDE : GS_OUTSIDE;
}

static gs_side clip_chords(const gs_zone *zone, const gs_box *box, const uint32_t *edges,
                           size_t count, uint32_t *kept, size_t *kept_count)
{
    const gs_reach *reach = &zone->reach;
    gs_vector middle = gs_vector_at(middle_of(box));
    double radius_m = gs_box_radius_m(box) + MARGIN_M, along;
    bool touched = false;
    for (size_t i = 0; i < count; i++) {
        const gs_chord *chord = &reach->chords.items[edges[i]];
        double distance_m = gs_chord_distance_m(chord, middle, &along);
        double doubt_m = radius_m + chord->sag_m;
        if (distance_m + doubt_m <= reach->near_m)
            return GS_INSIDE;
        touched |= distance_m <= doubt_m;
        if (distance_m - doubt_m <= reach->far_m)
            kept[(*kept_count)++] = edges[i];
    }
    if (!touched && is_in_area(zone, box))
        return GS_INSIDE;
    return *kept_count > 0 ? GS_ON_BORDER : GS_OUTSIDE;
}

static void make_room(generation *cells, size_t edges)
{
    if (cells->edge_count + edges > cells->edge_capacity) {
        cells->edge_capacity = 2 * (cells->edge_count + edges);
        cells->edges = gs_resize(cells->edges, cells->edge_capacity, sizeof *cells->edges);
    }
}

static void split(const gs_zone *zone, const generation *parents, int level, int finest,
                  generation *children)
{
    clipper *clip = zone->reach.distance_m > 0 ? clip_chords : clip_edges;
    int shift = 2 * (finest - level);
    children->cells.count = children->edge_count = children->border_cells = 0;
    for (size_t i = 0; i < parents->cells.count; i++) {
        open_cell parent = parents->cells.items[i];
        size_t count = parent.end_edge - parent.first_edge;
        if (parent.cell.inside) {
            *gs_list_add(&children->cells) = parent;
            continue;
        }
        make_room(children, 4 * count);
        for (int64_t id = parent.cell.first >> shift; id <= parent.cell.last >> shift; id++) {
            gs_box box;
            size_t first = children->edge_count, kept = 0;
            gs_side side = gs_geosot_bounds((uint64_t)id, level, &box)
                               ? clip(zone, &box, parents->edges + parent.first_edge, count,
                                      children->edges + first, &kept)
                               : GS_OUTSIDE;
            children->edge_count += side == GS_ON_BORDER ? kept : 0;
            children->border_cells += side == GS_ON_BORDER;
            if (side != GS_OUTSIDE)
                *gs_list_add(&children->cells) =
                    (open_cell){{id << shift, ((id + 1) << shift) - 1, side == GS_INSIDE},
                                (uint32_t)first,
                                (uint32_t)children->edge_count};
        }
    }
}

/* The smallest cell around the zone. Returns its level, which is 0 for the whole globe. */
static int enclosing_cell(const gs_zone *zone, int finest, gs_cover_cell *out)
{
    gs_box box = zone->edges.nodes.items[0].box;
    if (zone->reach.distance_m > 0)
        box = gs_reach_around(&zone->reach, box);
    int level = 0;
    uint64_t corner = 0;
    if (box.west_deg > -179.9 && box.east_deg < 179.9 && box.south_deg > -90 &&
        box.north_deg < 90) {
        corner = gs_geosot_id(box.west_deg, box.south_deg, finest);
        uint64_t differing = corner ^ gs_geosot_id(box.east_deg, box.north_deg, finest);
        for (level = finest; differing != 0; differing >>= 2)
            level--;
    }
    uint64_t below = (UINT64_C(1) << 2 * (finest - level)) - 1;
    *out = (gs_cover_cell){(int64_t)(corner & ~below), (int64_t)(corner | below), false};
    return level;
}

void gs_cover_zone(const gs_zone *zone, int level, size_t enough, gs_cell_cover *out)
{
    out->count = 0;
    size_t edges = zone->reach.distance_m > 0 ? zone->reach.chords.count : zone->edges.count;
    if (edges == 0)
        return;
    generation pair[2] = {{.border_cells = 1}}, *now = &pair[0];
    open_cell root = {.end_edge = (uint32_t)edges};
    int reached = enclosing_cell(zone, level, &root.cell);
    *gs_list_add(&now->cells) = root;
    make_room(now, edges);
    for (uint32_t i = 0; i < edges; i++)
        now->edges[i] = i;

    while (reached < level && now->border_cells < enough) {
        generation *next = &pair[now == &pair[0]];
        split(zone, now, ++reached, level, next);
        now = next;
    }
    for (size_t i = 0; i < now->cells.count; i++)
        *gs_list_add(out) = now->cells.items[i].cell;
    for (size_t i = 0; i < GS_COUNT(pair); i++) {
        free(pair[i].cells.items);
        free(pair[i].edges);
    }
}

#include "index/polygon/patch.h"

/* The smallest step that a double can take everywhere in the plane. */
#define NUDGE 0x1p-25

typedef struct {
    double low[2], high[2];
} rectangle;

static bool is_whole(double units)
{
    return units == (double)(int32_t)units;
}

static double to_plane(double deg)
{
    double units = deg * GS_PLANE_UNITS_PER_DEG + GS_PLANE_ORIGIN;
    return is_whole(units) ? units + NUDGE : units;
}

static rectangle rectangle_of(gs_square square, uint32_t margin)
{
    double before = margin, after = (double)(1U << square.bits) + margin;
    return (rectangle){{square.x - before, square.y - before},
                       {square.x + after, square.y + after}};
}

static rectangle rectangle_around(gs_extent extent)
{
    return (rectangle){{to_plane(extent.west), to_plane(extent.south)},
                       {to_plane(extent.east), to_plane(extent.north)}};
}

/* Cuts a segment that crosses the line. */
static void cut_segment(gs_segment whole, gs_axis axis, double line, gs_segment *low,
                        gs_segment *high)
{
    gs_axis other = !axis;
    double a = whole.from[other], b = whole.to[other], least = GS_MIN(a, b), most = GS_MAX(a, b);
    double at = a + (b - a) * ((line - whole.from[axis]) / (whole.to[axis] - whole.from[axis]));
    at = GS_MAX(least, GS_MIN(at, most));
    if (is_whole(at))
        at += at == most ? -NUDGE : NUDGE;

    bool rising = whole.from[axis] < line;
    gs_segment *first = rising ? low : high, *second = rising ? high : low;
    *first = *second = whole;
    first->to[axis] = second->from[axis] = line;
    first->to[other] = second->from[other] = at;
}

/* The polygons entered or left here by a walk along the side that lies at `line`. */
static uint64_t crossed_on_side(const gs_segment *segment, gs_axis axis, double line)
{
    return (segment->from[axis] == line) != (segment->to[axis] == line) ? segment->polygons : 0;
}

static void add_edge(gs_patch *patch, gs_segment edge, const rectangle *within)
{
    gs_segment outside;
    for (int axis = GS_AXIS_Y; axis >= GS_AXIS_X; axis--) {
        double low = within->low[axis], high = within->high[axis];
        double least = GS_MIN(edge.from[axis], edge.to[axis]);
        double most = GS_MAX(edge.from[axis], edge.to[axis]);
        if (least > high)
            return;
        if (least < low) {
            outside = edge;
            if (most > low)
                cut_segment(edge, axis, low, &outside, &edge);
            /* The corner is reached from the far west, along the line of the south side. */
            if (axis == GS_AXIS_X)
                patch->at_corner ^= crossed_on_side(&outside, GS_AXIS_Y, within->low[GS_AXIS_Y]);
            if (most < low)
                return;
        }
        if (most > high)
            cut_segment(edge, axis, high, &edge, &outside);
    }
    *gs_list_add(&patch->segments) = edge;
}

/* Whether nothing in the extent lies in the rectangle, or on the way to its corner from the west.
 */
static bool is_clear_of(gs_extent extent, const rectangle *within)
{
    rectangle box = rectangle_around(extent);
    return box.low[GS_AXIS_X] > within->high[GS_AXIS_X] ||
           box.low[GS_AXIS_Y] > within->high[GS_AXIS_Y] ||
           box.high[GS_AXIS_Y] < within->low[GS_AXIS_Y] ||
           (box.high[GS_AXIS_X] < within->low[GS_AXIS_X] &&
            box.low[GS_AXIS_Y] > within->low[GS_AXIS_Y]);
}

static void add_leaf(gs_patch *patch, const char *vertices, const gs_edge_node *leaf, uint64_t bit,
                     const rectangle *within)
{
    double x = 0, y = 0;
    for (size_t i = 0; i <= leaf->edge_count; i++) {
        gs_position vertex = gs_vertex_at(vertices, gs_edge_offset(leaf, i));
        double next_x = to_plane(vertex.lon_deg), next_y = to_plane(vertex.lat_deg);
        /* Always eastwards, so that both polygons at a shared edge cut it alike. */
        if (i > 0)
            add_edge(patch,
                     x < next_x || (x == next_x && y < next_y)
                         ? (gs_segment){{x, y}, {next_x, next_y}, bit}
                         : (gs_segment){{next_x, next_y}, {x, y}, bit},
                     within);
        x = next_x;
        y = next_y;
    }
}

void gs_patch_add(gs_patch *patch, const gs_polygon *polygon, uint64_t bit, gs_square square,
                  uint32_t margin)
{
    rectangle within = rectangle_of(square, margin);
    const gs_edge_tree *tree = &polygon->edges;
    for (const gs_edge_node *node = tree->nodes; node < tree->nodes + tree->node_count;) {
        bool is_clear = is_clear_of(node->extent, &within);
        if (!is_clear && node->edge_count > 0)
            add_leaf(patch, tree->vertices, node, bit, &within);
        node += is_clear ? gs_edge_node_size(node) : 1;
    }
}

size_t gs_patch_weigh(gs_patch *scratch, const gs_polygon *polygon, gs_square square)
{
    rectangle box = rectangle_around(gs_polygon_extent(polygon));
    rectangle within = rectangle_of(square, 1);
    bool wholly_inside = true;
    for (int axis = GS_AXIS_X; axis <= GS_AXIS_Y; axis++) {
        if (box.low[axis] > within.high[axis] || box.high[axis] < within.low[axis])
            return 0;
        wholly_inside &= box.low[axis] > within.low[axis] && box.high[axis] < within.high[axis];
    }
    if (wholly_inside)
        return polygon->edges.edge_count + 1;
    gs_patch_clear(scratch);
    gs_patch_add(scratch, polygon, 1, square, 1);
    return scratch->segments.count + (scratch->segments.count > 0 || scratch->at_corner);
}

static size_t hash_ends(const gs_segment *segment)
{
    uint64_t words[4], hash = 0;
    memcpy(words, segment, sizeof words);
    for (size_t i = 0; i < GS_COUNT(words); i++)
        hash = (hash ^ hash >> 32U ^ words[i]) * 0x9e3779b97f4a7c15U;
    return hash >> 32U;
}

/* The two sides of one polygon's sliver may round to the same segment. Merged, they would cancel,
 * and a point between them would not be seen to lie near a border. */
static bool may_merge(const gs_segment *a, const gs_segment *b)
{
    return !(a->polygons & b->polygons) && a->from[0] == b->from[0] && a->from[1] == b->from[1] &&
           a->to[0] == b->to[0] && a->to[1] == b->to[1];
}

void gs_patch_merge_shared(gs_patch *patch)
{
    gs_segment *segments = patch->segments.items;
    size_t slots = 16;
    while (slots < 2 * patch->segments.count)
        slots *= 2;
    uint32_t *seen = gs_alloc(slots, sizeof *seen), kept = 0; /* numbers from 1 */
    for (size_t i = 0; i < patch->segments.count; i++) {
        size_t slot = hash_ends(&segments[i]) & (slots - 1);
        while (seen[slot] && !may_merge(&segments[seen[slot] - 1], &segments[i]))
            slot = (slot + 1) & (slots - 1);
        if (seen[slot]) {
            segments[seen[slot] - 1].polygons |= segments[i].polygons;
        } else {
            segments[kept] = segments[i];
            seen[slot] = ++kept;
        }
    }
    patch->segments.count = kept;
    free(seen);
}

void gs_patch_cut(const gs_patch *patch, const uint32_t corner[2], gs_axis axis, uint32_t line,
                  gs_patch *low, gs_patch *high)
{
    low->segments.count = high->segments.count = 0;
    low->at_corner = high->at_corner = patch->at_corner;
    for (size_t i = 0; i < patch->segments.count; i++) {
        const gs_segment *segment = &patch->segments.items[i];
        bool from_low = segment->from[axis] < line, to_low = segment->to[axis] < line;
        if (from_low == to_low)
            *gs_list_add(&(from_low ? low : high)->segments) = *segment;
        else
            cut_segment(*segment, axis, line, gs_list_add(&low->segments),
                        gs_list_add(&high->segments));
    }
    for (size_t i = 0; i < low->segments.count; i++)
        high->at_corner ^= crossed_on_side(&low->segments.items[i], !axis, corner[!axis]);
}

void gs_patch_free(gs_patch *patch)
{
    free(patch->segments.items);
    *patch = (gs_patch){0};
}

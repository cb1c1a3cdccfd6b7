/* The bounds of "touches this shape". A record may touch it if their cells and their boxes meet,
 * and does if its vertex lies in a box that the shape covers. */
#include "catalog/search/opensearch/properties.h"
#include "catalog/search/opensearch/query.h"

enum {
    CLAUSES_A_BOX = 4, /* a range counts twice: once for its points, once for its doc values */
    CLAUSES_OF_UPPER_BOUND = 10,
    MAX_INNER_BOXES = 40,
    MAX_BOXES_TRIED = 500,
};

static json_t *may_touch(const gs_search_plan *plan, const GEOSGeometry *shape)
{
    gs_box box = gs_geos_bounds(shape);
    json_t *parts =
        json_pack("[oooo]", gs_dsl_range("east", "gte", gs_comparable_real(box.west_deg)),
                  gs_dsl_range("north", "gte", gs_comparable_real(box.south_deg)),
                  gs_dsl_range("west", "lte", gs_comparable_real(box.east_deg)),
                  gs_dsl_range("south", "lte", gs_comparable_real(box.north_deg)));
    gs_buffer cells = {0};
    if (!plan->search->of_collections)
        gs_terms_touching(gs_cover_of(shape, GS_COVER_MAX_CELLS), UINT16_MAX, &cells);
    if (cells.size > 0)
        json_array_append_new(parts, gs_dsl_terms(gs_buffer_bytes(&cells)));
    gs_buffer_free(&cells);
    return gs_dsl_all(parts);
}

static json_t *between(const char *field, double low, double high)
{
    return gs_dsl_leaf(
        "range", field,
        json_pack("{s:o, s:o}", "gte", gs_comparable_real(low), "lte", gs_comparable_real(high)));
}

static gs_side side_of(const gs_search_shape *shape, gs_box box)
{
    GEOSGeometry *area = gs_box_shape(box);
    gs_side side = GEOSPreparedCovers_r(gs_geos(), shape->prepared, area) == 1       ? GS_INSIDE
                   : GEOSPreparedIntersects_r(gs_geos(), shape->prepared, area) == 1 ? GS_ON_BORDER
                                                                                     : GS_OUTSIDE;
    gs_geos_free(area);
    return side;
}

/* Splits the boxes of the shape's parts into quarters, breadth first, so that the largest boxes
 * within the shape are found first. */
static json_t *must_touch(gs_bound_builder *builder, const gs_search_shape *shape)
{
    GS_LIST(gs_box) queue = {0};
    for (int i = 0; i < GEOSGetNumGeometries_r(gs_geos(), shape->geometry); i++)
        *gs_list_add(&queue) = gs_geos_bounds(GEOSGetGeometryN_r(gs_geos(), shape->geometry, i));
    json_t *inner = json_array();
    for (size_t i = 0; i < GS_MIN(queue.count, MAX_BOXES_TRIED) && builder->clauses_left > 0 &&
                       json_array_size(inner) < MAX_INNER_BOXES;
         i++) {
        gs_box box = queue.items[i];
        gs_side side = side_of(shape, box);
        if (side == GS_INSIDE) {
            builder->clauses_left -= CLAUSES_A_BOX;
            json_array_append_new(inner, gs_dsl_and(between("lon", box.west_deg, box.east_deg),
                                                    between("lat", box.south_deg, box.north_deg)));
        } else if (side == GS_ON_BORDER) {
            double lon = (box.west_deg + box.east_deg) / 2,
                   lat = (box.south_deg + box.north_deg) / 2;
            *gs_list_add(&queue) = (gs_box){box.west_deg, box.south_deg, lon, lat};
            *gs_list_add(&queue) = (gs_box){lon, box.south_deg, box.east_deg, lat};
            *gs_list_add(&queue) = (gs_box){box.west_deg, lat, lon, box.north_deg};
            *gs_list_add(&queue) = (gs_box){lon, lat, box.east_deg, box.north_deg};
        }
    }
    free(queue.items);
    return gs_dsl_any(inner);
}

json_t *gs_dsl_of_shape(gs_bound_builder *builder, const gs_search_shape *shape, gs_bound bound)
{
    if (bound == GS_LOWER_BOUND)
        return must_touch(builder, shape);
    builder->clauses_left -= CLAUSES_OF_UPPER_BOUND;
    return may_touch(builder->plan, shape->geometry);
}

#include "index/geometry/polygon.h"

#include <math.h>

enum {
    LEAF_EDGES = 32, /* many, since tiles answer nearly all look-ups */
    WKB_LITTLE_ENDIAN = 1,
    WKB_POLYGON = 3,
    WKB_MULTIPOLYGON = 6,
};

typedef struct {
    gs_bytes wkb;
    size_t offset;
    gs_edge_paths rings;
    double area;
} reader;

static bool read_count(reader *in, uint32_t *count)
{
    if (in->offset + sizeof *count > in->wkb.size)
        return false;
    memcpy(count, in->wkb.data + in->offset, sizeof *count);
    in->offset += sizeof *count;
    return true;
}

static bool read_type(reader *in, uint32_t *type)
{
    size_t order_at = in->offset++;
    return read_count(in, type) && in->wkb.data[order_at] == WKB_LITTLE_ENDIAN;
}

static gs_position vertex(const reader *in, size_t i)
{
    return gs_vertex_at(in->wkb.data, in->offset + i * sizeof(gs_position));
}

static bool read_ring(reader *in, double *area)
{
    uint32_t count;
    if (!read_count(in, &count) || count < 4 ||
        count > (in->wkb.size - in->offset) / sizeof(gs_position))
        return false;
    gs_position start = vertex(in, 0), end = vertex(in, count - 1);
    double twice = 0;
    for (size_t i = 1; i < count - 1; i++)
        twice += (vertex(in, i).lon_deg - start.lon_deg) *
                 (vertex(in, i - 1).lat_deg - vertex(in, i + 1).lat_deg);
    *area = fabs(twice / 2);
    *gs_list_add(&in->rings) = (gs_edge_path){in->offset, count - 1, true};
    in->offset += count * sizeof(gs_position);
    return !isnan(twice) && start.lon_deg == end.lon_deg && start.lat_deg == end.lat_deg;
}

static bool read_rings(reader *in)
{
    uint32_t rings;
    if (!read_count(in, &rings))
        return false;
    double area = 0, ring_area;
    for (uint32_t i = 0; i < rings; i++) {
        if (!read_ring(in, &ring_area))
            return false;
        area += i == 0 ? ring_area : -ring_area;
    }
    in->area += area;
    return true;
}

static bool read_shape(reader *in)
{
    uint32_t type, parts;
    if (!read_type(in, &type))
        return false;
    if (type == WKB_POLYGON)
        return read_rings(in);
    if (type != WKB_MULTIPOLYGON || !read_count(in, &parts))
        return false;
    for (uint32_t i = 0; i < parts; i++)
        if (!read_type(in, &type) || type != WKB_POLYGON || !read_rings(in))
            return false;
    return true;
}

/* The 0.0001 degrees allow for an extent being larger than what it holds. */
static bool is_on_map(gs_extent extent)
{
    return extent.west > -180.0001 && extent.east < 180.0001 && extent.south > -90.0001 &&
           extent.north < 90.0001;
}

bool gs_polygon_read(gs_bytes wkb, gs_polygon *out)
{
    reader in = {.wkb = wkb};
    *out = (gs_polygon){0};
    if (read_shape(&in))
        *out = (gs_polygon){gs_edge_tree_new(wkb.data, &in.rings, LEAF_EDGES), wkb.size, in.area};
    free(in.rings.items);
    return out->edges.edge_count > 0 && is_on_map(gs_polygon_extent(out));
}

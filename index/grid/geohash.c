/* An id is the hash's bits, five a character, right-aligned. */
#include "core/memory.h"
#include "index/grid/builtin.h"
#include "index/grid/z_order.h"

enum {
    CHARACTER_BITS = 5
};

static void *open_geohash(const char *parameter, gs_grid_opening *opening)
{
    return gs_grid_open_level(parameter, (gs_grid_levels){"length", 1, 12, 7}, opening);
}

static int unused_bits(const void *length)
{
    return 64 - CHARACTER_BITS * *(const int *)length;
}

/* Exact, as the product has at most 38 significant bits. */
static double edge_deg(int64_t step, double limit_deg)
{
    return (double)step * 0x1p-31 * limit_deg - limit_deg;
}

static inline uint32_t step_of(double angle_deg, double limit_deg)
{
    int64_t step = (int64_t)((angle_deg + limit_deg) / limit_deg * 0x1p31);
    /* Rounding can carry an angle from just short of an edge onto it. */
    step -= edge_deg(step, limit_deg) > angle_deg;
    return (uint32_t)GS_MIN(step, UINT32_MAX);
}

static void locate(void *length, const double *lon_deg, const double *lat_deg, size_t count,
                   uint64_t *ids)
{
    const int unused = unused_bits(length);
    for (size_t i = 0; i < count; i++)
        ids[i] = gs_interleave(step_of(lon_deg[i], 180), step_of(lat_deg[i], 90)) >> unused;
}

static void format(void *length, const uint64_t *ids, size_t count, gs_grid_text *texts)
{
    static const char alphabet[] = "0123456789bcdefghjkmnpqrstuvwxyz";
    const int characters = *(int *)length;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = ids[i];
        texts[i].text[characters] = '\0';
        for (int at = characters; at-- > 0; bits >>= CHARACTER_BITS)
            texts[i].text[at] = alphabet[bits % (1U << CHARACTER_BITS)];
    }
}

static size_t outline(void *length, uint64_t id, gs_grid_corner *corners)
{
    int unused = unused_bits(length);
    uint64_t first = id << unused, last = first | ((UINT64_C(1) << unused) - 1);
    if (first >> unused != id)
        return 0;
    gs_box box = {edge_deg(gs_even_bits(first >> 1), 180), edge_deg(gs_even_bits(first), 90),
                  edge_deg(gs_even_bits(last >> 1) + INT64_C(1), 180),
                  edge_deg(gs_even_bits(last) + INT64_C(1), 90)};
    return gs_grid_box(box, corners);
}

static uint64_t parent(void *length, uint64_t id)
{
    return *(int *)length > 1 ? id >> CHARACTER_BITS : GS_GRID_NO_CELL;
}

const gs_grid_plugin gs_grid_geohash = {
    GS_GRID_ABI_VERSION, "geohash", open_geohash, free, locate, format, outline, parent,
};

/* The cache is direct-mapped. The cells that it lacks are computed together, each only once. */
#include "sink/rollup/place_cache.h"

#include "sink/rollup/range_key.h"

enum {
    SLOT_BITS = 14
};

/* Places leave the highest bits free. */
#define IS_KNOWN (UINT64_C(1) << 63)
#define IS_PENDING (UINT64_C(1) << 62)

typedef struct {
    uint64_t cell;
    uint64_t value; /* a place, or an index among the missing cells, with its flag; 0 if unused */
} slot;

struct gs_place_cache {
    gs_grid *grid;
    slot slots[1 << SLOT_BITS];
};

gs_place_cache *gs_place_cache_new(gs_grid *grid)
{
    gs_place_cache *cache = gs_alloc(1, sizeof *cache);
    cache->grid = grid;
    return cache;
}

void gs_place_cache_free(gs_place_cache *cache)
{
    free(cache);
}

static slot *slot_of(gs_place_cache *cache, uint64_t cell)
{
    return &cache->slots[(cell ^ cell >> 29U) * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS)];
}

static void compute_places(gs_grid *grid, const uint64_t *cells, size_t count, uint64_t *places)
{
    double *lon_deg = gs_resize(NULL, 2 * count, sizeof *lon_deg), *lat_deg = lon_deg + count;
    gs_grid_centres(grid, cells, count, lon_deg, lat_deg);
    gs_places_of_centres(lon_deg, lat_deg, count, places);
    free(lon_deg);
}

void gs_place_cache_find(gs_place_cache *cache, const uint64_t *cells, size_t count,
                         uint64_t *places)
{
    uint64_t *missing = gs_resize(NULL, 2 * count, sizeof *missing), *computed = missing + count;
    size_t missing_count = 0;
    for (size_t i = 0; i < count; i++) {
        slot *at = slot_of(cache, cells[i]);
        if (at->cell != cells[i] || at->value == 0) {
            *at = (slot){cells[i], IS_PENDING | missing_count};
            missing[missing_count++] = cells[i];
        }
        places[i] = at->value;
    }
    compute_places(cache->grid, missing, missing_count, computed);
    for (size_t i = 0; i < missing_count; i++)
        *slot_of(cache, missing[i]) = (slot){missing[i], IS_KNOWN | computed[i]};
    for (size_t i = 0; i < count; i++)
        places[i] = places[i] & IS_KNOWN ? places[i] ^ IS_KNOWN : computed[places[i] ^ IS_PENDING];
    free(missing);
}

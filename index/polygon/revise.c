/* Deciding which tiles a change touches, and how their squares are to be divided. */
#include "index/polygon/tile_directory.h"

#include "core/parallel.h"

enum {
    TILE_EDGES = 8192, /* few enough to build in a millisecond */
    /* Every cut copies the edges that it meets, and some shapes, such as thin slivers side by side,
     * are never parted by cuts. Once an edge has become this many, cutting stops. */
    ALLOWANCE = 32,
};

typedef struct {
    size_t place; /* in the new directory */
    gs_version_list members;
    float allowance;
} tile_order;

typedef struct {
    const gs_polygon_versions *versions;
    const gs_tile_entry *next_old, *end_old;
    gs_tile_directory directory;
    GS_LIST(tile_order) orders;
    gs_patch scratch;
} revision;

static gs_square quarter_of(gs_square square, uint32_t quarter)
{
    uint32_t bits = square.bits - 1;
    return (gs_square){square.x + (quarter % 2 << bits), square.y + (quarter / 2 << bits), bits};
}

static bool lies_in(gs_square inner, gs_square outer)
{
    return ((inner.x ^ outer.x) | (inner.y ^ outer.y)) >> outer.bits == 0;
}

/* Adds to `out` those of `versions` that may touch `square`, and returns their weight there. */
static size_t narrow(revision *r, const gs_version_list *versions, gs_square square,
                     gs_version_list *out)
{
    size_t total = 0;
    for (size_t i = 0; i < versions->count; i++) {
        const gs_polygon *polygon = r->versions->items[versions->items[i]].polygon;
        size_t weight = polygon ? gs_patch_weigh(&r->scratch, polygon, square) : 0;
        if (weight > 0)
            *gs_list_add(out) = versions->items[i];
        total += weight;
    }
    return total;
}

/* Takes `members`. */
static void order_tiles(revision *r, gs_version_list members, size_t weight, gs_square square,
                        float allowance)
{
    bool has_edges = weight > members.count;
    if (has_edges && square.bits > GS_NODE_BITS &&
        (weight > TILE_EDGES || members.count > GS_PATCH_POLYGONS)) {
        gs_version_list parts[4] = {0};
        size_t weights[4], total = 0;
        for (uint32_t i = 0; i < 4; i++)
            total += weights[i] = narrow(r, &members, quarter_of(square, i), &parts[i]);
        float left = allowance * (float)weight / (float)GS_MAX(total, weight);
        for (uint32_t i = 0; i < 4; i++)
            if (left >= 1)
                order_tiles(r, parts[i], weights[i], quarter_of(square, i), left);
            else
                free(parts[i].items);
        if (left >= 1) {
            free(members.items);
            return;
        }
    }
    *gs_list_add(&r->orders) = (tile_order){r->directory.tiles.count, members, allowance};
    *gs_list_add(&r->directory.tiles) = (gs_tile_entry){.square = square};
}

static int compare_numbers(const void *left, const void *right)
{
    return GS_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Takes `versions`, which may name one twice, and one that was replaced. */
static void order_replacement(revision *r, gs_version_list versions, gs_square square,
                              float allowance)
{
    gs_list_sort(&versions, compare_numbers);
    size_t kept = 0;
    for (size_t i = 0; i < versions.count; i++) {
        gs_period period = r->versions->items[versions.items[i]].period;
        if (!gs_period_is_empty(period) &&
            (kept == 0 || versions.items[i] != versions.items[kept - 1]))
            versions.items[kept++] = versions.items[i];
    }
    versions.count = kept;
    gs_version_list members = {0};
    size_t weight = narrow(r, &versions, square, &members);
    free(versions.items);
    order_tiles(r, members, weight, square, allowance);
}

static void revise_square(revision *r, const gs_version_list *changed, gs_square square)
{
    gs_version_list here = {0};
    if (narrow(r, changed, square, &here) == 0) {
        for (; r->next_old < r->end_old && lies_in(r->next_old->square, square); r->next_old++) {
            gs_tile_retain(r->next_old->tile);
            *gs_list_add(&r->directory.tiles) = *r->next_old;
        }
    } else if (r->next_old == r->end_old) {
        order_replacement(r, here, square, ALLOWANCE);
    } else if (r->next_old->square.bits == square.bits) {
        const gs_tile *old = r->next_old++->tile;
        for (size_t i = 0; i < old->member_count; i++)
            *gs_list_add(&here) = old->members[i].version;
        order_replacement(r, here, square, old->allowance);
    } else {
        for (uint32_t i = 0; i < 4; i++)
            revise_square(r, &here, quarter_of(square, i));
        free(here.items);
    }
}

static gs_status build_tile(void *context, size_t index, gs_error *err)
{
    (void)err;
    revision *r = context;
    tile_order *order = &r->orders.items[index];
    gs_tile_entry *entry = &r->directory.tiles.items[order->place];
    entry->tile = gs_tile_build(r->versions, &order->members, entry->square, order->allowance);
    entry->root = entry->tile->root;
    free(order->members.items);
    return GS_OK;
}

gs_tile_directory gs_tile_directory_revise(const gs_tile_directory *directory,
                                           const gs_polygon_versions *versions,
                                           const gs_version_list *changed, size_t threads)
{
    const gs_square plane = {0, 0, GS_PLANE_BITS};
    revision r = {.versions = versions};
    if (directory->tiles.count > 0) {
        r.next_old = directory->tiles.items;
        r.end_old = r.next_old + directory->tiles.count;
    }
    revise_square(&r, changed, plane);
    if (r.directory.tiles.count == 0)
        order_tiles(&r, (gs_version_list){0}, 0, plane, ALLOWANCE);
    gs_parallel_for(r.orders.count, threads, build_tile, &r, &(gs_error){0});
    gs_tile_directory_finish(&r.directory);
    free(r.orders.items);
    gs_patch_free(&r.scratch);
    return r.directory;
}

/* An example of a grid plug-in: Maidenhead locators, such as "IO51sv", with which radio amateurs
 * give their position. The parameter is the number of pairs of characters. See
 * docs/guides/grids.md.
 *
 *     cc -O2 -shared -fPIC -I . examples/maidenhead.c -o libmaidenhead.so */
#include "index/grid_plugin.h"

#include <stdio.h>
#include <stdlib.h>

/* Each pair cuts both axes into so many steps, and spells them from this character on. */
static const struct {
    uint32_t steps;
    char first;
} pairs[] = {{18, 'A'}, {10, '0'}, {24, 'a'}, {10, '0'}};

enum {
    MAX_PAIRS = sizeof pairs / sizeof *pairs,
    DEFAULT_PAIRS = 3,
};

typedef struct {
    size_t pair_count;
    uint32_t side; /* cells along each axis */
} maidenhead;

typedef struct {
    uint32_t column, row;
} cell;

static uint64_t id_of(cell at)
{
    return (uint64_t)at.column << 32U | at.row;
}

static cell cell_of(uint64_t id)
{
    return (cell){(uint32_t)(id >> 32U), (uint32_t)id};
}

static void *open_grid(const char *parameter, gs_grid_opening *opening)
{
    char *end = NULL;
    long count = *parameter ? strtol(parameter, &end, 10) : DEFAULT_PAIRS;
    if ((end && *end) || count < 1 || count > MAX_PAIRS) {
        snprintf(opening->problem, sizeof opening->problem, "a locator has 1 to %d pairs",
                 MAX_PAIRS);
        return NULL;
    }
    maidenhead *grid = malloc(sizeof *grid);
    if (!grid)
        return NULL;
    *grid = (maidenhead){(size_t)count, 1};
    for (size_t i = 0; i < grid->pair_count; i++)
        grid->side *= pairs[i].steps;
    opening->stored_as = GS_GRID_AS_TEXT;
    return grid;
}

/* The far edge of the world belongs to the last cell. */
static uint32_t step_at(const maidenhead *grid, double fraction)
{
    uint32_t step = (uint32_t)(fraction * grid->side);
    return step < grid->side ? step : grid->side - 1;
}

static void locate(void *grid, const double *lon_deg, const double *lat_deg, size_t count,
                   uint64_t *ids)
{
    for (size_t i = 0; i < count; i++)
        ids[i] = id_of((cell){step_at(grid, (lon_deg[i] + 180) / 360),
                              step_at(grid, (lat_deg[i] + 90) / 180)});
}

static void format(void *state, const uint64_t *ids, size_t count, gs_grid_text *texts)
{
    const maidenhead *grid = state;
    for (size_t i = 0; i < count; i++) {
        cell at = cell_of(ids[i]);
        texts[i] = (gs_grid_text){0};
        for (size_t pair = grid->pair_count; pair-- > 0;) {
            uint32_t steps = pairs[pair].steps;
            texts[i].text[2 * pair] = (char)(pairs[pair].first + at.column % steps);
            texts[i].text[2 * pair + 1] = (char)(pairs[pair].first + at.row % steps);
            at = (cell){at.column / steps, at.row / steps};
        }
    }
}

static size_t outline(void *state, uint64_t id, gs_grid_corner *corners)
{
    const maidenhead *grid = state;
    cell at = cell_of(id);
    if (at.column >= grid->side || at.row >= grid->side)
        return 0;
    for (uint32_t k = 0; k < 4; k++)
        corners[k] = (gs_grid_corner){360.0 * (at.column + (k == 1 || k == 2)) / grid->side - 180,
                                      180.0 * (at.row + (k >= 2)) / grid->side - 90};
    return 4;
}

static uint64_t parent(void *state, uint64_t id)
{
    size_t last = ((const maidenhead *)state)->pair_count - 1;
    cell at = cell_of(id);
    return last == 0 ? GS_GRID_NO_CELL
                     : id_of((cell){at.column / pairs[last].steps, at.row / pairs[last].steps});
}

const gs_grid_plugin geosluice_grid = {
    .abi_version = GS_GRID_ABI_VERSION,
    .name = "maidenhead",
    .open = open_grid,
    .close = free,
    .locate = locate,
    .format = format,
    .outline = outline,
    .parent = parent,
};

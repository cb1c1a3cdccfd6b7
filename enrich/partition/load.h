/* How events are spread along the space-filling curve. */
#pragma once
#include "core/batch.h"
#include "core/random.h"
#include "index/cell/cells.h"

/* A place is a geoid. Events with no position come after all others. */
#define GS_NO_PLACE INT64_MAX

/* Gives each enriched event the place of its cell's site, or else its own. `versions` are the
 * events' cells. With NULL `cells`, every event keeps its own. */
void gs_place_events(const gs_batch *events, const gs_cells *cells, const uint32_t *versions,
                     int geoid_level, int64_t *places);

typedef struct {
    int64_t place;
    double weight;
} gs_load_point;

/* Empty when zeroed. Free its items. */
typedef GS_LIST(gs_load_point) gs_load;

/* Orders the points along the curve, and joins those of one place. The rest take such a load. */
void gs_load_order(gs_load *load);

double gs_load_total(const gs_load *load);

/* Much the same load in at most `points` points. Hot places keep their weight. */
gs_load gs_load_thinned(const gs_load *load, size_t points);

/* A random sample of the places that pass. Starts zeroed but for `size`. */
typedef struct {
    size_t size; /* it keeps all places up to twice this many, and never fewer than this */
    uint64_t seen;

    gs_load sample;
    unsigned halvings;
    uint64_t next;
    gs_random random;
} gs_load_meter;

void gs_load_meter_see(gs_load_meter *meter, const int64_t *places, size_t count);

/* What the meter has seen, in order and weighing `total` in all. The meter starts again. */
gs_load gs_load_meter_take(gs_load_meter *meter, double total);

/* A worker's load, as it reports it to the others. Each reads every other's, so it is binary. */

/* The load holds until `until_ms`, since 1970. */
gs_buffer gs_load_report_write(const gs_load *load, int64_t until_ms);

/* Appends the report's points to `load`, unless it is outdated or in another format. */
void gs_load_report_read(gs_bytes report, int64_t now_ms, gs_load *load);

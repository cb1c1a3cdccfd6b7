/* A cut's position is the part of the load that lies before it. */
#include "enrich/partition/plan.h"

#include <math.h>

/* Both are measured in a partition's fair share. */
#define TOLERATED_LOAD 1.08
#define CUT_SLACK 0.02 /* how far a cut strays to stay where it is, or to leave a cell whole */

typedef double positions[GS_MAX_PARTITIONS + 1];

void gs_partition_plan_start(gs_partition_plan *plan, size_t partitions)
{
    plan->count = partitions;
    for (size_t i = 0; i < partitions; i++)
        plan->ranges[i] = (gs_range){.partition = (uint8_t)i, .extent = {NAN, NAN, NAN, NAN}};
}

static void find_positions(const gs_partition_plan *plan, const gs_load *load, positions out)
{
    const gs_load_point *point = load->items, *end = point + load->count;
    double total = gs_load_total(load), before = 0;
    for (size_t i = 0; i < plan->count; i++) {
        const gs_range *range = &plan->ranges[i];
        for (; point < end && point->place < range->from; point++)
            before += point->weight;
        double own = point < end && point->place == range->from ? point->weight : 0;
        out[i] = (before + range->from_share * own) / total;
    }
    out[plan->count] = 1;
}

static void measure(gs_partition_plan *plan, const gs_load *load, positions out)
{
    find_positions(plan, load, out);
    for (size_t i = 0; i < plan->count; i++)
        plan->ranges[i].load = GS_MAX(out[i + 1] - out[i], 0);
}

double gs_partition_plan_busiest(const gs_partition_plan *plan)
{
    double most = 0;
    for (size_t i = 0; i < plan->count; i++)
        most = GS_MAX(most, plan->ranges[i].load);
    return most * (double)plan->count;
}

/* The cut that has `wanted` of a point's weight before it. */
static gs_range cut_at(gs_load_point point, double wanted, double slack)
{
    if (wanted <= slack && 2 * wanted <= point.weight)
        return (gs_range){.from = point.place};
    if (point.weight - wanted <= slack && point.place != GS_NO_PLACE)
        return (gs_range){.from = point.place + 1};
    return (gs_range){.from = point.place, .from_share = GS_MIN(wanted / point.weight, 1)};
}

static void cut(gs_partition_plan *plan, const gs_partition_plan *old, const positions old_at,
                const gs_load *load)
{
    const gs_load_point *point = load->items, *last = point + load->count - 1;
    double total = gs_load_total(load), slack = CUT_SLACK / (double)plan->count, before = 0;
    size_t nearest = 0;
    for (size_t i = 1; i < plan->count; i++) {
        double target = (double)i / (double)plan->count;
        while (old_at[nearest] < target - slack)
            nearest++;
        for (; point < last && before + point->weight <= target * total; point++)
            before += point->weight;
        plan->ranges[i] = old_at[nearest] <= target + slack
                              ? old->ranges[nearest]
                              : cut_at(*point, target * total - before, slack * total);
    }
}

typedef struct {
    double load;
    size_t range;
    uint8_t partition;
} overlap;

static int largest_first(const void *a, const void *b)
{
    const overlap *left = a, *right = b;
    if (left->load != right->load)
        return left->load < right->load ? 1 : -1;
    return GS_COMPARE(left->range, right->range);
}

/* Gives each range to the partition that has most of it already, so that a crowd in one place draws
 * partitions from where load has left, and does not push all those between along the curve. Returns
 * the load that stays put. */
static double assign(gs_partition_plan *plan, const positions at, const gs_partition_plan *old,
                     const positions old_at)
{
    overlap overlaps[2 * GS_MAX_PARTITIONS];
    size_t count = 0;
    for (size_t i = 0, j = 0; i < plan->count && j < old->count;) {
        double shared = GS_MIN(at[i + 1], old_at[j + 1]) - GS_MAX(at[i], old_at[j]);
        overlaps[count++] = (overlap){shared, i, old->ranges[j].partition};
        if (at[i + 1] < old_at[j + 1])
            i++;
        else
            j++;
    }
    qsort(overlaps, count, sizeof *overlaps, largest_first);

    bool has_partition[GS_MAX_PARTITIONS] = {0}, has_range[GS_MAX_PARTITIONS] = {0};
    double kept = 0;
    for (const overlap *pair = overlaps; pair < overlaps + count; pair++) {
        if (has_partition[pair->range] || has_range[pair->partition])
            continue;
        has_partition[pair->range] = has_range[pair->partition] = true;
        plan->ranges[pair->range].partition = pair->partition;
        kept += pair->load;
    }
    for (size_t i = 0, spare = 0; i < plan->count; i++) {
        if (has_partition[i])
            continue;
        while (has_range[spare])
            spare++;
        plan->ranges[i].partition = (uint8_t)spare++;
    }
    return kept;
}

static void survey(gs_partition_plan *plan, const gs_load *load, int geoid_level)
{
    const gs_load_point *first = load->items, *end = first + load->count;
    for (gs_range *range = plan->ranges; range < plan->ranges + plan->count; range++) {
        bool is_last = range == plan->ranges + plan->count - 1;
        int64_t through = is_last ? GS_NO_PLACE : range[1].from - (range[1].from_share == 0);
        while (first < end && first->place < range->from)
            first++;
        gs_box box = {NAN, NAN, NAN, NAN}, cell;
        for (const gs_load_point *at = first; at < end && at->place <= through; at++)
            if (at->place != GS_NO_PLACE &&
                gs_geosot_bounds((uint64_t)at->place, geoid_level, &cell))
                box = (gs_box){
                    fmin(box.west_deg, cell.west_deg), fmin(box.south_deg, cell.south_deg),
                    fmax(box.east_deg, cell.east_deg), fmax(box.north_deg, cell.north_deg)};
        range->extent = box;
    }
}

double gs_partition_plan_revise(gs_partition_plan *plan, const gs_load *load, int geoid_level)
{
    positions old_at, at;
    double moved = 0;
    measure(plan, load, old_at);
    if (gs_partition_plan_busiest(plan) > TOLERATED_LOAD) {
        gs_partition_plan old = *plan;
        cut(plan, &old, old_at, load);
        measure(plan, load, at);
        moved = 1 - assign(plan, at, &old, old_at);
    }
    survey(plan, load, geoid_level);
    return moved;
}

/* From 0 up to 1, and evenly spread over any stretch of serials: multiples of the golden ratio. */
static double turn_of(uint64_t serial)
{
    return (double)(serial * 0x9e3779b97f4a7c15U >> 11U) * 0x1p-53;
}

void gs_partition_plan_route(const gs_partition_plan *plan, const int64_t *places, size_t count,
                             uint64_t serial, uint8_t *ranges)
{
    int64_t starts[GS_MAX_PARTITIONS] = {0};
    size_t range_count = plan->count;
    for (size_t i = 0; i < range_count; i++)
        starts[i] = plan->ranges[i].from;
    for (size_t row = 0; row < count; row++) {
        int64_t place = places[row];
        size_t found = 0;
        for (size_t left = range_count; left > 1; left -= left / 2)
            found += starts[found + left / 2] <= place ? left / 2 : 0;
        while (starts[found] == place && found > 0 &&
               plan->ranges[found].from_share > turn_of(serial + row))
            found--;
        ranges[row] = (uint8_t)found;
    }
}

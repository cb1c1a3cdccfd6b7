#include "enrich/partition/balancer.h"

#include "core/clock.h"
#include "core/json.h"
#include "core/timestamp.h"
#include "enrich/partition/plan.h"

#include <math.h>

enum {
    FORMAT_VERSION = 1,
    EARLY_GROWTH = 4,    /* a plan cut from too few events lasts until this many times more pass */
    WINDOWS_TRUSTED = 3, /* a load holds for this many times as long as it took to measure */
};

struct gs_balancer {
    const gs_balancer_options *options;
    int geoid_level;
    gs_partition_plan plan;
    json_int_t number; /* of cuts so far */
    json_int_t basis;  /* the events that were measured for the plan */

    gs_load_meter meter;
    int64_t measuring_since_ms;
    json_t *loads; /* the other workers' reports, as strings, by name */
    uint64_t routed;
};

gs_balancer *gs_balancer_new(const gs_balancer_options *options, int geoid_level)
{
    gs_balancer *balancer = gs_alloc(1, sizeof *balancer);
    balancer->options = options;
    balancer->geoid_level = geoid_level;
    gs_partition_plan_start(&balancer->plan, options->partitions);
    balancer->meter.size = GS_SAMPLES_PER_PARTITION * options->partitions;
    balancer->measuring_since_ms = gs_monotonic_ms();
    balancer->loads = json_object();
    return balancer;
}

void gs_plan_revision_free(gs_plan_revision *revision)
{
    json_decref(revision->plan);
    gs_buffer_free(&revision->load);
    *revision = (gs_plan_revision){0};
}

void gs_balancer_free(gs_balancer *balancer)
{
    if (!balancer)
        return;
    json_decref(balancer->loads);
    free(balancer->meter.sample.items);
    free(balancer);
}

static json_t *describe_plan(const gs_balancer *balancer, double events_per_second, double moved)
{
    const gs_partition_plan *plan = &balancer->plan;
    json_t *ranges = json_array();
    for (const gs_range *range = plan->ranges; range < plan->ranges + plan->count; range++) {
        gs_box box = range->extent;
        json_t *bbox = isnan(box.west_deg) ? NULL
                                           : json_pack("[ffff]", box.west_deg, box.south_deg,
                                                       box.east_deg, box.north_deg);
        json_array_append_new(ranges,
                              json_pack("{si sf sI sf so*}", "partition", range->partition, "load",
                                        range->load, "from", (json_int_t)range->from, "from_share",
                                        range->from_share, "bbox", bbox));
    }
    return json_pack("{si sI sI ss sf sf sf so}", "version", FORMAT_VERSION, "number",
                     balancer->number, "basis", balancer->basis, "time",
                     gs_timestamp_format(gs_now_us() / GS_SECOND_US * GS_SECOND_US).text,
                     "events_per_second", events_per_second, "busiest",
                     gs_partition_plan_busiest(plan), "moved", moved, "ranges", ranges);
}

void gs_balancer_adopt_plan(gs_balancer *balancer, json_t *plan_json)
{
    int version;
    json_int_t number, basis;
    json_t *ranges;
    if (json_unpack(plan_json, "{si sI sI so}", "version", &version, "number", &number, "basis",
                    &basis, "ranges", &ranges) != 0 ||
        version != FORMAT_VERSION || number < balancer->number ||
        json_array_size(ranges) != balancer->plan.count)
        return;
    gs_partition_plan plan = balancer->plan;
    bool has_range[GS_MAX_PARTITIONS] = {0};
    for (size_t i = 0; i < plan.count; i++) {
        json_int_t partition, from;
        if (json_unpack(json_array_get(ranges, i), "{sI sI sF}", "partition", &partition, "from",
                        &from, "from_share", &plan.ranges[i].from_share) != 0 ||
            (size_t)partition >= plan.count || has_range[partition])
            return;
        has_range[partition] = true;
        plan.ranges[i].partition = (uint8_t)partition;
        plan.ranges[i].from = from;
    }
    balancer->plan = plan;
    balancer->number = number;
    balancer->basis = basis;
}

static gs_buffer report_load(const gs_balancer *balancer, const gs_load *load, int64_t window_ms)
{
    gs_load thinned = gs_load_thinned(load, GS_POINTS_PER_PARTITION * balancer->plan.count);
    gs_buffer report =
        gs_load_report_write(&thinned, gs_now_us() / 1000 + WINDOWS_TRUSTED * window_ms);
    free(thinned.items);
    return report;
}

void gs_balancer_set_peer_load(gs_balancer *balancer, const char *worker, json_t *load)
{
    if (load)
        json_object_set(balancer->loads, worker, load);
    else
        json_object_del(balancer->loads, worker);
}

static void revise(gs_balancer *balancer, gs_plan_revision *out)
{
    int64_t window_ms = GS_MAX(gs_monotonic_ms() - balancer->measuring_since_ms, 1);
    balancer->measuring_since_ms += window_ms;
    balancer->basis = (json_int_t)balancer->meter.seen;
    gs_load load =
        gs_load_meter_take(&balancer->meter, (double)balancer->basis * 1000 / (double)window_ms);
    gs_plan_revision_free(out);
    out->load = report_load(balancer, &load, window_ms);

    size_t own_points = load.count;
    for (void *at = json_object_iter(balancer->loads); at;
         at = json_object_iter_next(balancer->loads, at))
        gs_load_report_read(gs_json_bytes(json_object_iter_value(at)), gs_now_us() / 1000, &load);
    if (load.count > own_points)
        gs_load_order(&load);

    double moved = gs_partition_plan_revise(&balancer->plan, &load, balancer->geoid_level);
    balancer->number += moved > 0;
    out->plan = describe_plan(balancer, gs_load_total(&load), moved);
    free(load.items);
}

static bool is_due(const gs_balancer *balancer)
{
    const gs_load_meter *meter = &balancer->meter;
    if ((size_t)balancer->basis < meter->size)
        return meter->seen >= GS_MIN(EARLY_GROWTH * (size_t)balancer->basis, meter->size);
    return meter->seen >= meter->size &&
           gs_monotonic_ms() - balancer->measuring_since_ms >= balancer->options->interval_ms;
}

void gs_balancer_route(gs_balancer *balancer, const int64_t *places, size_t count,
                       uint8_t *partition_ids, gs_plan_revision *revision)
{
    gs_load_meter_see(&balancer->meter, places, count);
    if (is_due(balancer))
        revise(balancer, revision);
    gs_partition_plan_route(&balancer->plan, places, count, balancer->routed, partition_ids);
    balancer->routed += count;
}

uint8_t gs_balancer_exchange_partition(const gs_balancer *balancer, size_t partition_id)
{
    return balancer->plan.ranges[partition_id].partition;
}

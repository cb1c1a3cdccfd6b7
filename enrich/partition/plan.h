/* Which partition gets which cells: the curve, cut into ranges of equal load. */
#pragma once
#include "enrich/partition/load.h"
#include "index/grid/geosot.h"

enum {
    GS_MAX_PARTITIONS = 256,
    GS_SAMPLES_PER_PARTITION = 4096, /* tell a range's load to within a few percent */
    GS_POINTS_PER_PARTITION = 128,   /* of a thinned load, which then adds under one percent */
};

/* Runs up to the start of the next. */
typedef struct {
    int64_t from;
    double from_share; /* of the events of that place, this part belongs to earlier ranges */
    uint8_t partition;

    /* As last measured. */
    double load;   /* its part of the whole */
    gs_box extent; /* NaN if it had no place */
} gs_range;

/* Each partition has one range. Any plan is a valid one: a poor one only spreads load unevenly. */
typedef struct {
    size_t count;
    gs_range ranges[GS_MAX_PARTITIONS]; /* along the curve */
} gs_partition_plan;

/* A plan that gives everything to one partition. */
void gs_partition_plan_start(gs_partition_plan *plan, size_t partitions);

/* Measures the ranges under `load`, which is not empty, and cuts them again if they are too uneven.
 * Returns the part of the load that this moved to another partition. */
double gs_partition_plan_revise(gs_partition_plan *plan, const gs_load *load, int geoid_level);

/* The load of the busiest partition, over the mean. */
double gs_partition_plan_busiest(const gs_partition_plan *plan);

/* Gives each event the number of its range. The events of a split cell are dealt out in turn, so
 * `serial` is the number of events that came before. */
void gs_partition_plan_route(const gs_partition_plan *plan, const int64_t *places, size_t count,
                             uint64_t serial, uint8_t *ranges);

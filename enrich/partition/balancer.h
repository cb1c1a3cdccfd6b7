/* Routes a worker's events by the partition plan, measures their load, and revises the plan.
 *
 * Workers that share a plan send each other their loads and revisions. None leads: whoever has
 * measured enough revises the latest plan, by its own load and the others' latest. */
#pragma once
#include "enrich/partition/load.h"

#include <jansson.h>

/* The table's property that holds the last plan that was committed. */
#define GS_PLAN_PROPERTY "geosluice.plan"

typedef struct {
    size_t partitions;
    bool by_site;        /* place an event at its cell's site, and not at its own position */
    int64_t interval_ms; /* between revisions of the plan */
} gs_balancer_options;

/* Belongs to one thread at a time. */
typedef struct gs_balancer gs_balancer;

gs_balancer *gs_balancer_new(const gs_balancer_options *options, int geoid_level);
void gs_balancer_free(gs_balancer *balancer);

/* A revised plan, as serve/operations/status_report.h shows it, and the load that this worker
 * measured for it, as in load_report.h. Empty when zeroed. */
typedef struct {
    json_t *plan;
    gs_buffer load;
} gs_plan_revision;

void gs_plan_revision_free(gs_plan_revision *revision);

/* Gives each place its partition id: the number of the plan's range that holds it. If the plan is
 * revised on the way, that replaces `revision`. */
void gs_balancer_route(gs_balancer *balancer, const int64_t *places, size_t count,
                       uint8_t *partition_ids, gs_plan_revision *revision);

/* Ids run along the curve. The exchange's partitions do not, so that a revision moves few rows. */
uint8_t gs_balancer_exchange_partition(const gs_balancer *balancer, size_t partition_id);

/* These ignore what is outdated, or does not fit. A load is a JSON string of a report's bytes; NULL
 * forgets that worker. */
void gs_balancer_adopt_plan(gs_balancer *balancer, json_t *plan_json);
void gs_balancer_set_peer_load(gs_balancer *balancer, const char *worker, json_t *load);

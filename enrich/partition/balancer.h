/* One worker's plan: it routes events by the plan, measures them, and revises the plan in time.
 *
 * Workers that share a plan pass each other notes. None leads: whoever has measured enough revises
 * the latest plan, by its own load and the others' latest. */
#pragma once
#include "enrich/partition/load.h"

#include <jansson.h>

typedef struct {
    size_t partitions;
    bool by_site;        /* place an event at its cell's site, and not at its own position */
    int64_t interval_ms; /* between revisions of the plan */
} gs_balancer_options;

typedef struct gs_balancer gs_balancer;

gs_balancer *gs_balancer_new(const gs_balancer_options *options, int geoid_level);
void gs_balancer_free(gs_balancer *balancer);

/* Appends to `partition_ids` a byte for each event: the number of its range. `cells` and `versions`
 * are as for gs_place_events. */
void gs_balancer_route(gs_balancer *balancer, const gs_batch *events, const gs_cells *cells,
                       const uint32_t *versions, gs_buffer *partition_ids);

uint8_t gs_balancer_exchange_partition(const gs_balancer *balancer, size_t partition_id);

/* The plan, as in serve/operations/status_report.h, and this worker's load, as in
 * enrich/partition/load_note.h. The caller owns both. */
typedef struct {
    json_t *plan;
    gs_buffer load;
} gs_balance_notes;

/* Both are empty unless the plan has been revised since the last call. */
gs_balance_notes gs_balancer_take_notes(gs_balancer *balancer);

/* These pass over a note that is outdated, or does not fit. A load is a string of its bytes; NULL
 * forgets that worker. */
void gs_balancer_hear_plan(gs_balancer *balancer, json_t *note);
void gs_balancer_hear_load(gs_balancer *balancer, const char *worker, json_t *load);

/* Readies a stream of events for the table: drops those of erased subscribers, conforms the others'
 * columns to it (sink/conform.h), and publishes the result to the feed. */
#pragma once
#include "ingest/decoded_batch.h"
#include "ingest/privacy/erasure_list.h"
#include "sink/feed/feed.h"
#include "table/table.h"

/* Borrows what it points to. */
typedef struct {
    gs_feed *feed;               /* may be NULL */
    gs_strings declared_columns; /* they become columns even as rare JSON keys (rare_keys.h) */
} gs_conformer_options;

/* Belongs to one thread at a time. */
typedef struct gs_conformer gs_conformer;

/* Opens a handle of its own on `table`. */
gs_status gs_conformer_open(const gs_table *table, gs_conformer_options options, gs_conformer **out,
                            gs_error *err);
void gs_conformer_close(gs_conformer *conformer);

/* The ids that it drops, which change only when it is refreshed. */
const gs_erasure_list *gs_conformer_erased(const gs_conformer *conformer);
gs_status gs_conformer_refresh(gs_conformer *conformer, gs_error *err);

/* `partition_ids` has one for each event, and loses those of the dropped ones. It may be NULL. */
gs_status gs_conformer_apply(gs_conformer *conformer, gs_decoded_batch *decoded,
                             uint8_t *partition_ids, gs_error *err);

/* The same on a copy, for events that only the feed takes here. No commit tells such a conformer of
 * an erasure, so it refreshes itself every few seconds. */
gs_status gs_conformer_publish(gs_conformer *conformer, const gs_batches *events, gs_error *err);

/* As gs_feed_flush, if there is a feed. Any thread. */
gs_status gs_conformer_flush_feed(const gs_conformer *conformer, gs_error *err);

/* Publishes enriched events to a Kafka topic as they pass. Each has its origin,
 * "<source>:<partition>:<offset>", in a header. */
#pragma once
#include "sink/feed/options.h"

typedef struct gs_feed gs_feed;

/* Borrows `options`. */
gs_status gs_feed_open(const gs_feed_options *options, gs_feed **out, gs_error *err);
void gs_feed_close(gs_feed *feed);

/* One thread at a time. Those of `events` that have rows have the same columns, which are some of
 * `table_schema`. A row that is too large for the topic goes without its largest values. */
gs_status gs_feed_publish(gs_feed *feed, const gs_schema *table_schema, const gs_batches *events,
                          gs_error *err);

/* Returns once the brokers hold all that was published. Doing this before each commit is what makes
 * delivery at-least-once. GS_CONFLICT if the topic refused messages because its limit has shrunk:
 * commit nothing that was published, and publish it again. Any thread. */
gs_status gs_feed_flush(gs_feed *feed, gs_error *err);

/* The messages that have gone without some of their values. Any thread. */
uint64_t gs_feed_shortened_count(const gs_feed *feed);

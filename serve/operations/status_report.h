/* A pipeline's status, read from its table and from Kafka. docs/guides/operations.md describes the
 * members:
 *
 *     {"table": {"location", "name", "rows", "files", "bytes"},
 *      "last_commit": {"time", "age_seconds", "rows"},
 *      "mode": "direct", "exchange" or "draining",
 *      "stale": [{"from", "to"}], the periods that need a replay,
 *      "plan": {"number", "time", "events_per_second", "busiest", "moved",
 *               "ranges": [{"partition", "load", "from", "from_share", "bbox": [w, s, e, n]}]},
 *      "lag": [{"topic", "partition", "offset", "lag"} or {"topic", "partition", "gap"}],
 *      "exchange_lag": the same, in messages,
 *      "exchange_records": in those messages, and "exchange_records_estimated",
 *      "removed_topics": [{"topic", "unread"} or {"topic", "error"}], which left the config,
 *      "rejects": {"<kind>": how many the table has had},
 *      "outage": {"cause", "message"}, if the table's folder cannot be written just now,
 *      "kafka_error": why the lags are missing}
 *
 * What does not apply, or is not known yet, is left out. */
#pragma once
#include "pipeline/table_context.h"

#include <jansson.h>

/* Refreshes the context's table, and asks Kafka, for a few seconds at most. The caller owns `out`.
 */
gs_status gs_status_report(gs_table_context *table_context, json_t **out, gs_error *err);

/* As in the report's "outage". The caller owns it. */
json_t *gs_status_describe_outage(const gs_error *cause);

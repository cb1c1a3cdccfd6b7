/* What a topic holds, and where in it a table goes on reading. */
#pragma once
#include "ingest/source/options.h"
#include "io/kafka/source_offset.h"

typedef struct {
    const char *name;
    gs_kafka_topic topic;
    int64_t *first, *end; /* for each partition */
    int64_t *start;       /* where a table that has read nothing begins */
} gs_topic_extent;

/* Borrows `name`. Free `out` whatever the result. */
gs_status gs_topic_extent_ask(rd_kafka_t *client, const char *name, gs_kafka_start_point start,
                              gs_topic_extent *out, gs_error *err);
void gs_topic_extent_free(gs_topic_extent *extent);

/* Turns the GS_NOT_FOUND of a missing topic into an outage, since a service may well start before
 * its topic is made, or into GS_BAD_CONFIG if the topic `must_exist`. */
gs_status gs_topic_missing_status(gs_status status, bool must_exist);

/* Where to read a partition, given the table's position in it. If the topic no longer holds that
 * position, fails with the size of the gap, unless told to skip it. */
gs_status gs_topic_extent_resume(const gs_topic_extent *extent, int32_t partition,
                                 gs_source_offset stored, bool skip_gap, gs_source_offset *out,
                                 gs_error *err);

/* Takes the description of a gap in `err`, and either fails with the way on or logs the skip. */
gs_status gs_topic_report_gap(const char *topic, int32_t partition, int64_t resume_offset,
                              bool skip_gap, gs_error *err);

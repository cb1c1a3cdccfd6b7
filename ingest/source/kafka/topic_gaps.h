/* Gaps inside a partition: records that were truncated away or damaged. Unlike the gaps at its
 * ends, these show only in a consumer's errors. So they are kept until all before them has been
 * committed, and the seek that follows reports them. */
#pragma once
#include "io/kafka/kafka.h"
#include "io/kafka/source_offset.h"

typedef struct gs_topic_gap gs_topic_gap;

/* Empty when zeroed. Free its items. */
typedef GS_LIST(gs_topic_gap) gs_topic_gaps;

/* A partition that is being read. */
typedef struct {
    const char *topic; /* outlives the list */
    int32_t partition;
    gs_source_offset position;
    int64_t end;
} gs_partition_reading;

/* Notes the gap, if any, that `error` shows. GS_OK if a seek is then the way on. */
gs_status gs_topic_gaps_note(gs_topic_gaps *gaps, const gs_kafka_options *options,
                             gs_partition_reading reading, const rd_kafka_message_t *error,
                             gs_error *err);

/* If a gap follows `position`, fails with its size, or with `skip` moves `position` past it. */
gs_status gs_topic_gaps_cross(const gs_topic_gaps *gaps, const char *topic, int32_t partition,
                              bool skip, gs_source_offset *position, gs_error *err);

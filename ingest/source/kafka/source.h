/* A source that shares out Kafka topics among the members of a consumer group. */
#pragma once
#include "ingest/source/kafka/table_group.h"
#include "ingest/source/source.h"
#include "io/kafka/group.h"

/* Borrows what it points to; of `kafka`, only the strings. */
typedef struct {
    const gs_kafka_options *kafka;
    gs_table_group group;
    const gs_strings *topics;
    gs_source_flags flags;

    size_t messages_per_read; /* at most GS_BATCH_ROWS */
    bool wants_schema_ids;
} gs_kafka_source_options;

gs_status gs_kafka_source_open(const gs_kafka_source_options *options, gs_source **out,
                               gs_error *err);

gs_kafka_group *gs_kafka_source_group(const gs_source *source);

/* After a seek, changes the offset at which a partition of the first topic has caught up. */
void gs_kafka_source_set_end(gs_source *source, int32_t partition, int64_t offset);

/* Where `progress` ends, as the group's offsets. The caller destroys the list. */
rd_kafka_topic_partition_list_t *gs_kafka_source_offsets(const gs_source *source,
                                                         const gs_source_progress *progress);

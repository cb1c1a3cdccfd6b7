/* Making, listing, trimming and removing topics, and looking at groups. Each call asks once; an
 * outage is GS_UNAVAILABLE. */
#pragma once
#include "io/kafka/kafka.h"

/* With the brokers' default replication. `settings` ends with a NULL name. A topic that exists is
 * left as it is. */
gs_status gs_kafka_create_topic(rd_kafka_t *client, const char *topic, int32_t partitions,
                                const gs_kafka_property *settings, gs_error *err);

gs_status gs_kafka_delete_topic(rd_kafka_t *client, const char *topic, gs_error *err);

/* Deletes the records before each offset. */
gs_status gs_kafka_trim(rd_kafka_t *client, const rd_kafka_topic_partition_list_t *offsets,
                        gs_error *err);

/* Fills the empty `out` with the topics that this client may see, in order of name. */
gs_status gs_kafka_list_topics(rd_kafka_t *client, gs_strings *out, gs_error *err);

/* Whether a consumer group has a member that reads `topic`, or may be about to. */
gs_status gs_kafka_group_reads(rd_kafka_t *client, const char *group, const char *topic, bool *out,
                               gs_error *err);

/* Sets the items of `offsets` for the partitions in which the group has committed one. */
gs_status gs_kafka_group_offsets(rd_kafka_t *client, const char *group, const char *topic,
                                 int32_t partitions, int64_t *offsets, gs_error *err);

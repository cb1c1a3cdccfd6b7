/* A member of a consumer group that keeps its own offsets.
 *
 * Whenever its partitions change, or it has been paused or has lost its place, the member
 * needs a seek: it gives no messages until it is told where to read. So its owner can first flush
 * what it holds. */
#pragma once
#include "io/kafka/kafka.h"

/* How soon a member learns of a partition or a topic that is added, unless the user says. */
#define GS_METADATA_REFRESH_PROPERTY "topic.metadata.refresh.interval.ms"
#define GS_METADATA_REFRESH_MS "10000"

typedef struct gs_kafka_group gs_kafka_group;

/* A member that reads `until_end` is seldom idle for long, so it waits less for more messages, and
 * its seeks and other requests wait less behind an idle fetch. */
gs_status gs_kafka_group_join(const gs_kafka_options *options, const char *name,
                              const gs_strings *topics, bool until_end, gs_kafka_group **out,
                              gs_error *err);
void gs_kafka_group_leave(gs_kafka_group *group);

rd_kafka_t *gs_kafka_group_client(const gs_kafka_group *group);

bool gs_kafka_group_needs_seek(const gs_kafka_group *group);
void gs_kafka_group_require_seek(gs_kafka_group *group);

/* Whether the group has given this member its share, be it no partition, since it last subscribed.
 */
bool gs_kafka_group_has_joined(const gs_kafka_group *group);

/* Waits briefly for messages, errors and ends of partitions, and takes about 4 MB at most. The
 * caller destroys them. */
size_t gs_kafka_group_poll(gs_kafka_group *group, rd_kafka_message_t **messages, size_t capacity);

/* Pauses, and does what membership requires. To be called often while the owner cannot poll. */
void gs_kafka_group_pause(gs_kafka_group *group);

/* Gives up partitions that the group has asked for, and lists the rest. The caller destroys the
 * list. */
rd_kafka_topic_partition_list_t *gs_kafka_group_partitions(gs_kafka_group *group);

/* Reads on from the offsets that the caller has put in that list. */
gs_status gs_kafka_group_seek(gs_kafka_group *group, rd_kafka_topic_partition_list_t *partitions,
                              gs_error *err);

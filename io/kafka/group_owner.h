/* Keeps a consumer group to one owner for each topic. Two would each get a part of the topic.
 *
 * The owner's name is the metadata of the group's committed offsets. Its first word identifies the
 * owner, and the rest is for messages. Brokers take a commit from
 * outside the group only while it has no members. So whoever sets the owner, joins, and then
 * still finds its own name there, shares it with no other owner. */
#pragma once
#include "io/kafka/kafka.h"

/* Both take a client with the group's id, and ask once. GS_CONFLICT, with the other owner's name as
 * the message, if the group has one. */

/* For a client that has not joined. An owner whose members have all left loses the group.
 * GS_NOT_FOUND if a topic is missing. */
gs_status gs_kafka_group_set_owner(rd_kafka_t *client, const gs_strings *topics, const char *owner,
                                   gs_error *err);
gs_status gs_kafka_group_check_owner(rd_kafka_t *client, const gs_strings *topics,
                                     const char *owner, gs_error *err);

/* Makes `offsets` keep the owner's name when they are committed. */
void gs_kafka_group_sign_offsets(rd_kafka_topic_partition_list_t *offsets, const char *owner);

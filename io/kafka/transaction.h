/* Sends messages in transactions on behalf of a consumer group's member. The brokers refuse a
 * transaction if the group has changed since the member took up its partitions. */
#pragma once
#include "core/buffer.h"
#include "io/kafka/group.h"

#define GS_LARGEST_KAFKA_MESSAGE "67108864"

typedef struct gs_kafka_transactor gs_kafka_transactor;

/* Borrows `options`, and contacts no broker. */
gs_kafka_transactor *gs_kafka_transactor_new(const gs_kafka_options *options, const char *id);

/* Aborts the open transaction. */
void gs_kafka_transactor_free(gs_kafka_transactor *transactor);

/* Call first, after a failure, and whenever the member's partitions change. Once this succeeds,
 * every earlier transaction that took offsets of those partitions, whoever's it was, has ended, and
 * only this transactor can commit another. */
gs_status gs_kafka_transactor_take_over(gs_kafka_transactor *transactor, gs_kafka_group *group,
                                        gs_error *err);

/* After GS_CONFLICT from these two, the transaction may or may not have been committed. */

/* Takes `value`. `key` may be NULL. */
gs_status gs_kafka_transactor_send(gs_kafka_transactor *transactor, const char *topic,
                                   int32_t partition, const char *key, gs_buffer *value,
                                   gs_error *err);

/* Commits what was sent, with the group's `offsets`. */
gs_status gs_kafka_transactor_commit(gs_kafka_transactor *transactor,
                                     const rd_kafka_topic_partition_list_t *offsets, gs_error *err);

/* The consumer group in which a table's workers share out its topics. */
#pragma once
#include "ingest/source/options.h"
#include "table/table.h"

#include <stdatomic.h>

/* Empty when zeroed. */
typedef struct {
    char *name;
    char *owner; /* as in io/kafka/group_owner.h; NULL for the default group, never shared */
} gs_table_group;

gs_table_group gs_table_group_of(const gs_source_options *source, const gs_table *table);
void gs_table_group_free(gs_table_group *group);

/* Both are GS_BAD_CONFIG if another table's workers read these topics in the group. The first comes
 * before a worker joins, and waits as gs_topic_starts_commit does. The second takes the member's
 * client, after each rebalance. */
gs_status gs_table_group_claim(const gs_table_group *group, const gs_kafka_options *kafka,
                               const gs_strings *topics, bool must_exist, const atomic_bool *stop,
                               gs_error *err);
gs_status gs_table_group_check(const gs_table_group *group, rd_kafka_t *client,
                               const gs_strings *topics, gs_error *err);

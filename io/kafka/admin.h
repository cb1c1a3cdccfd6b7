/* Making, trimming and removing topics. Each call asks once; an outage is GS_UNAVAILABLE. */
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

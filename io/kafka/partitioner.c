#include "io/kafka/partitioner.h"

#include <stdatomic.h>

struct gs_partitioner {
    _Atomic int32_t partitions; /* as librdkafka last gave them; 0 before that */
};

static int32_t choose_partition(const rd_kafka_topic_t *topic, const void *key, size_t key_size,
                                int32_t partitions, void *context, void *message_context)
{
    gs_partitioner *partitioner = context;
    if (partitioner->partitions != partitions)
        partitioner->partitions = partitions;
    return rd_kafka_msg_partitioner_murmur2_random(topic, key, key_size, partitions, NULL,
                                                   message_context);
}

gs_partitioner *gs_partitioner_attach(rd_kafka_conf_t *conf)
{
    rd_kafka_topic_conf_t *topic_conf = rd_kafka_conf_get_default_topic_conf(conf);
    char name[32] = "";
    rd_kafka_topic_conf_get(topic_conf, "partitioner", name, &(size_t){sizeof name});
    if (strcmp(name, "murmur2_random") != 0)
        return NULL;
    gs_partitioner *partitioner = gs_kafka_alloc_with(conf, "partitioner", sizeof *partitioner);
    rd_kafka_topic_conf_set_opaque(topic_conf, partitioner);
    rd_kafka_topic_conf_set_partitioner_cb(topic_conf, choose_partition);
    return partitioner;
}

/* A record without a key may go to any partition, and is listed with the first. */
static int32_t partition_of(gs_bytes key, int32_t partitions)
{
    return key.data && partitions > 1
               ? rd_kafka_msg_partitioner_murmur2(NULL, key.data, key.size, partitions, NULL, NULL)
               : 0;
}

gs_radix_entry *gs_partitioner_group(const gs_partitioner *partitioner,
                                     const gs_kafka_record *records, size_t count)
{
    int32_t partitions = partitioner ? partitioner->partitions : 0;
    gs_radix_entry *order = gs_radix_entries(count), *spare = gs_radix_entries(count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = (gs_radix_entry){(uint64_t)partition_of(records[i].key, partitions), i};
    gs_radix_sort(order, spare, count);
    free(spare);
    return order;
}

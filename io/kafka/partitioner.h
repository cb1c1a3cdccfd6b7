/* The default partitioner of our producers, with a way to send records a partition at a time.
 *
 * librdkafka allocates each message by itself, links those of a partition, and walks each list five
 * times before it frees them. When partitions alternate, the allocator's free memory is soon
 * shuffled and every step misses the cache, which adds half to the producer's CPU time. */
#pragma once
#include "core/radix.h"
#include "io/kafka/kafka.h"

typedef struct gs_partitioner gs_partitioner;

/* Lasts as long as `conf`, or the client that is made from it. NULL if the user has chosen another
 * than murmur2_random. */
gs_partitioner *gs_partitioner_attach(rd_kafka_conf_t *conf);

/* Lists the records by the partition that each will go to, and in their own order within it. Leaves
 * them in order if `partitioner` is NULL or has not seen the topic yet. The caller frees the list.
 */
gs_radix_entry *gs_partitioner_group(const gs_partitioner *partitioner,
                                     const gs_kafka_record *records, size_t count);

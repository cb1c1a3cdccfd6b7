/* Records that a broker has lost or damaged, which only reading a partition shows. */
#pragma once
#include "io/kafka/kafka.h"

/* Whether `error`, from a consumer that was given leader epochs, says that the partition's log was
 * truncated, as by an unclean election. `diverges_at` is then the first offset that no longer holds
 * what it did, or -1 if the broker knows nothing of our epoch. */
bool gs_kafka_is_truncation(const rd_kafka_message_t *error, int64_t *diverges_at);

/* Whether `error` says that the batch at its offset has a wrong CRC or cannot be decompressed. */
bool gs_kafka_is_damage(const rd_kafka_message_t *error);

/* Finds the offset after the damaged batch that begins at `first`, in a partition that ends at
 * `end`. That is `first` itself if the batch reads well now, having been damaged on its way. */
gs_status gs_kafka_damage_end(const gs_kafka_options *options, const char *topic, int32_t partition,
                              int64_t first, int64_t end, int64_t *out, gs_error *err);

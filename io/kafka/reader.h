/* Reads every partition of a topic, outside any consumer group. */
#pragma once
#include "io/kafka/kafka.h"

/* In the order of arrival. The end of a partition is among them, as the error
 * RD_KAFKA_RESP_ERR__PARTITION_EOF with the offset of the message to come. */
typedef GS_LIST(rd_kafka_message_t *) gs_kafka_messages;

void gs_kafka_messages_free(gs_kafka_messages *messages);

typedef struct gs_kafka_reader gs_kafka_reader;

gs_status gs_kafka_reader_open(const gs_kafka_options *options, const char *topic,
                               gs_kafka_reader **out, gs_error *err);
void gs_kafka_reader_close(gs_kafka_reader *reader);

/* For questions about the topic. */
rd_kafka_t *gs_kafka_reader_client(const gs_kafka_reader *reader);

/* Reads each partition from its offset on, dropping what was fetched before. A reader that will
 * be started again takes no logical offset, whose look-up could outlive this start. */
gs_status gs_kafka_reader_start(gs_kafka_reader *reader, const int64_t *offsets, int32_t partitions,
                                gs_error *err);

/* Has the broker confirm, before a started partition is read, that its log still holds the record
 * before `offset`, which was read in `leader_epoch`. io/kafka/loss.h tells the error if not. */
gs_status gs_kafka_reader_verify(gs_kafka_reader *reader, int32_t partition, int64_t offset,
                                 int32_t leader_epoch, gs_error *err);

/* Waits a moment for a message, and then takes the whole burst, up to a bound. After a failure,
 * which is GS_UNAVAILABLE if an offset is out of range, the reader must be started again. The
 * error is then the last of `out`. */
gs_status gs_kafka_reader_take(gs_kafka_reader *reader, gs_kafka_messages *out, gs_error *err);

/* The run's Kafka source while there is an exchange. It reads on from where the exchange stands,
 * and pauses while this worker's share of the exchange is piling up. */
#pragma once
#include "ingest/source/kafka/source.h"
#include "pipeline/exchange/sender.h"

/* Borrows `exchange`, `balancer` and `saved`. The output for the source's batches lasts as long as
 * the source does. */
gs_status gs_exchange_source_open(const gs_exchange *exchange, gs_kafka_source_options options,
                                  gs_balancer *balancer, gs_saved_offsets *saved, gs_source **out,
                                  gs_output **output, gs_error *err);

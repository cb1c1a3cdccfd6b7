/* The output to the exchange. It commits batches in Kafka transactions, each with the source
 * positions that it covers, and shares the plan with the other workers. */
#pragma once
#include "enrich/partition/balancer.h"
#include "ingest/source/kafka/source.h"
#include "pipeline/exchange/saved_offsets.h"
#include "sink/conformer.h"
#include "sink/output.h"

typedef struct gs_sender gs_sender;

/* Borrows all five. `source` is a Kafka source in the exchange's group. `feed`, which may be NULL,
 * publishes each row before its transaction is committed. */
gs_sender *gs_sender_new(const gs_exchange *exchange, gs_source *source, gs_balancer *balancer,
                         gs_saved_offsets *saved, gs_conformer *feed);
void gs_sender_free(gs_sender *sender);

gs_output *gs_sender_output(gs_sender *sender);

/* These two are for when the output has been flushed. */

/* Moves the source's positions in `checkpoint` on to how far the exchange has read. No other worker
 * can move those of the source's present partitions further. */
gs_status gs_sender_take_over(gs_sender *sender, gs_checkpoint *checkpoint, gs_error *err);

/* A copy of the exchange's state, as far as it is known without waiting. The caller frees it. */
gs_exchange_state *gs_sender_state(gs_sender *sender);

/* The run's Kafka source while there is an exchange. It reads on from where the exchange stands,
 * and pauses while this worker's share of the exchange is piling up. Borrows `exchange`, `balancer`
 * and `saved`. The output for the source's batches lasts as long as the source does. */
gs_status gs_exchange_source_open(const gs_exchange *exchange, gs_kafka_source_options options,
                                  gs_balancer *balancer, gs_saved_offsets *saved,
                                  gs_conformer *feed, gs_source **out, gs_output **output,
                                  gs_error *err);

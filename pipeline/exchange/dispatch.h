/* Deals enriched rows out to the exchange's partitions, in messages of a worthwhile size. */
#pragma once
#include "enrich/partition/balancer.h"
#include "io/kafka/transaction.h"
#include "pipeline/exchange/exchange.h"
#include "sink/output.h"

typedef struct gs_dispatch gs_dispatch;

/* Borrows all three. */
gs_dispatch *gs_dispatch_new(const gs_exchange *exchange, const gs_balancer *balancer,
                             gs_kafka_transactor *transactor);
void gs_dispatch_free(gs_dispatch *dispatch);

/* Sends the batch's events and rejects, or holds them back for a fuller message. */
gs_status gs_dispatch_add(gs_dispatch *dispatch, const gs_stream_batch *batch, gs_error *err);

/* These send, and drop, what is held back. */
gs_status gs_dispatch_flush(gs_dispatch *dispatch, gs_error *err);
void gs_dispatch_clear(gs_dispatch *dispatch);

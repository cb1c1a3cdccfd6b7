/* The exchange's compacted topic: the latest source offsets, partition plan and loads. */
#pragma once
#include "io/kafka/transaction.h"
#include "pipeline/exchange/exchange.h"
#include "table/checkpoint.h"

#define GS_LOAD_KEYS "load/"

typedef struct gs_exchange_state gs_exchange_state;

/* Borrows `exchange`. */
gs_exchange_state *gs_exchange_state_new(const gs_exchange *exchange);
void gs_exchange_state_free(gs_exchange_state *state);

/* With the records that `state` has taken in so far. */
gs_exchange_state *gs_exchange_state_copy(const gs_exchange_state *state);

/* Takes in the records that have arrived. */
void gs_exchange_state_follow(gs_exchange_state *state);

/* Takes in every record that was sent before the call and is, or comes to be, committed.
 * GS_UNAVAILABLE if that takes more than a few seconds. */
gs_status gs_exchange_state_catch_up(gs_exchange_state *state, gs_error *err);

/* Moves the source's positions in `checkpoint` on to how far the exchange has read. */
gs_status gs_exchange_state_apply(const gs_exchange_state *state, gs_checkpoint *checkpoint,
                                  gs_error *err);

/* These take out what has arrived since they were last called, and the caller owns it. The plan
 * may be NULL. The loads are an object, with each record's bytes as a string. */
json_t *gs_exchange_state_take_plan(gs_exchange_state *state);
json_t *gs_exchange_state_take_loads(gs_exchange_state *state);

/* These add to the transactor's transaction. The first takes `load`. */
gs_status gs_exchange_send_load(const gs_exchange *exchange, gs_kafka_transactor *transactor,
                                const char *key, gs_buffer *load, gs_error *err);
gs_status gs_exchange_send_plan(const gs_exchange *exchange, gs_kafka_transactor *transactor,
                                const json_t *plan, gs_error *err);
gs_status gs_exchange_send_position(const gs_exchange *exchange, gs_kafka_transactor *transactor,
                                    const gs_offset_range *range, gs_error *err);

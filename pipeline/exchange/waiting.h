/* How many records wait in the exchange for their commit. */
#pragma once
#include "pipeline/exchange/exchange.h"

typedef struct {
    int64_t records;
    bool is_estimate; /* from the first 32 MB of a larger backlog */
} gs_exchange_waiting;

/* Reads each partition from `next`, the table's offset, to `end`. */
gs_status gs_exchange_count_waiting(const gs_exchange *exchange, const int64_t *next,
                                    const int64_t *end, gs_exchange_waiting *out, gs_error *err);

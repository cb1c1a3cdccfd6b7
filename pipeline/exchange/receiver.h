/* The exchange as a source: enriched rows, from this worker's share of its partitions. It has
 * caught up when it has all that the exchange held once `has_sent_all` was set. */
#pragma once
#include "pipeline/exchange/exchange.h"
#include "sink/output.h"

/* Borrows `exchange`. */
gs_status gs_receiver_open(gs_exchange *exchange, bool skip_gaps, gs_source **out, gs_error *err);

/* Turns the messages that a receiver has read back into enriched, routed rows. */
gs_status gs_receiver_unpack(gs_stream_batch *batch, gs_error *err);

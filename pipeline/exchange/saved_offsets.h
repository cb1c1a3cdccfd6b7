/* Keeps source offsets in the table, below which it has every record, so that a run can go on from
 * the source if the exchange's topics are lost.
 *
 * A sample reads the source positions in the exchange's state, and then the ends of its rows. The
 * rows of those positions lie before those ends. So once the table has passed the ends, the
 * positions can be saved. */
#pragma once
#include "pipeline/exchange/state.h"

typedef struct gs_saved_offsets gs_saved_offsets;

/* Borrows what it is given, and belongs to one thread at a time. A save fails once the table has
 * left `config_revision`, which stops an outdated worker that only sends. */
gs_saved_offsets *gs_saved_offsets_new(const gs_table *table, const gs_exchange *exchange,
                                       int64_t config_revision);
void gs_saved_offsets_free(gs_saved_offsets *saved);

/* How long until gs_saved_offsets_update is due. */
int64_t gs_saved_offsets_due_in_ms(const gs_saved_offsets *saved);

/* Saves the last sample if it can, and then takes another. An outage is no failure. This and the
 * next take `state`, a copy of the exchange's. */
gs_status gs_saved_offsets_update(gs_saved_offsets *saved, gs_exchange_state *state, gs_error *err);

/* The two halves, for the end of a run. */
gs_status gs_saved_offsets_sample(gs_saved_offsets *saved, gs_exchange_state *state, gs_error *err);
gs_status gs_saved_offsets_save(gs_saved_offsets *saved, gs_error *err);

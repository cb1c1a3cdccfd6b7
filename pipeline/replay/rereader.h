/* Decodes again the very messages that some of the table's rows came from. Going by the rows, and
 * not by a range of offsets, is what keeps deleted rows deleted and rejects rejected. */
#pragma once
#include "pipeline/table_context.h"
#include "table/scan.h"

#include <stdatomic.h>

typedef struct gs_rereader gs_rereader;

/* Borrows both arguments. */
gs_status gs_rereader_open(gs_table_context *table_context, const atomic_bool *stop,
                           gs_rereader **out, gs_error *err);
void gs_rereader_close(gs_rereader *rereader);

/* Forgets the rows that were wanted, and asks what the topics hold now. */
gs_status gs_rereader_begin(gs_rereader *rereader, gs_error *err);

/* Fails if a row's offset is no longer in its topic. */
gs_status gs_rereader_want(gs_rereader *rereader, const gs_batch *rows, gs_error *err);

/* Fails in the end unless each wanted row's message gave an event, or was counted in `skipped`. */
gs_status gs_rereader_fetch(gs_rereader *rereader, gs_batch_visitor *visit, void *context,
                            gs_skip_counts *skipped, gs_error *err);

/* If any was skipped, this must be given the wanted rows again before they can be verified. */
void gs_rereader_excuse_skipped(gs_rereader *rereader, const gs_batch *rows);

/* Fails unless the events had their rows' times. */
gs_status gs_rereader_verify(const gs_rereader *rereader, gs_error *err);

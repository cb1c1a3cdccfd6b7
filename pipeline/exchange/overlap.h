/* Going on from the source after an exchange was lost.
 *
 * The run goes back to the table's saved offsets (saved_offsets.h). Between those and the ends that
 * the source had at the loss lies the overlap, of which the table has some records and lacks
 * others. Its rows and rejects name their origins, so those that it has can be left out. */
#pragma once
#include "ingest/source/source.h"

/* Notes in `checkpoint` that its exchange is lost, and asks where the source's topics end. */
gs_status gs_overlap_record(gs_checkpoint *checkpoint, rd_kafka_t *client, const gs_strings *topics,
                            gs_error *err);

/* How many exchanges the table has lost. */
int64_t gs_overlap_losses(const gs_checkpoint *checkpoint);

typedef struct gs_overlap gs_overlap;

/* NULL if the table has read past its overlap, or never had one. Borrows its first two arguments,
 * and uses the table on the calling thread. */
gs_overlap *gs_overlap_new(gs_table *table, const gs_strings *topics,
                           const gs_checkpoint *checkpoint);
void gs_overlap_free(gs_overlap *overlap);

/* Drops the batch's events and rejects that the table has. `overlap` may be NULL. */
gs_status gs_overlap_filter(gs_overlap *overlap, gs_source_batch *batch, gs_error *err);

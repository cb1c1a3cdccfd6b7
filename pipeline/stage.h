/* The thread between a source and an outlet: it enriches parcels and passes them on. */
#pragma once
#include "pipeline/enrichment.h"
#include "pipeline/output.h"
#include "pipeline/table_context.h"

/* Borrowed, and used on the stage's thread until it stops. */
typedef struct {
    const gs_table_context *table_context;
    gs_enrichment *enrichment; /* NULL if the parcels come enriched */
    gs_output *output;
} gs_stage_parts;

typedef struct gs_stage gs_stage;

gs_status gs_stage_start(gs_stage_parts parts, gs_stage **out, gs_error *err);
void gs_stage_stop(gs_stage *stage);

/* Hands over a parcel from gs_alloc, unless the queue stays full for `timeout_ms`. */
bool gs_stage_offer(gs_stage *stage, gs_source_batch *batch, int64_t timeout_ms);

/* Whether parcels are being dropped, after a fence or a failure. Settling says which. */
bool gs_stage_is_dropping(const gs_stage *stage);

typedef struct {
    gs_status status;
    gs_error err;
    bool was_fenced;           /* some parcels were dropped, and must be read again */
    gs_checkpoint *checkpoint; /* the table's, afterwards; the caller frees it */
} gs_settlement;

/* Has all parcels committed. False if that is not done within `timeout_ms`: call again, before
 * offering another parcel. */
bool gs_stage_settle(gs_stage *stage, gs_settlement *out, int64_t timeout_ms);

void gs_source_batch_free(gs_source_batch *batch);

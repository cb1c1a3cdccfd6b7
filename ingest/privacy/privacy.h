/* Takes subscribers' ids out of what a source yields, before anything stores, sends or logs it. */
#pragma once
#include "ingest/decoded_batch.h"
#include "pipeline/table_context.h"

/* Belongs to one thread at a time. */
typedef struct gs_privacy gs_privacy;

/* Call whether or not the config hashes anything: this fails if it would mix hashes with ids, or
 * with hashes under another key, in the site's table. Redacts the rejects that the table has from
 * earlier. `out` is NULL if nothing is hashed. */
gs_status gs_privacy_open(gs_table_context *table_context, gs_privacy **out, gs_error *err);
void gs_privacy_close(gs_privacy *privacy);

/* Whether the config or the table hashes ids. Rejects are then redacted before they are shown,
 * since no run may have rewritten their files yet. Needs no key. */
bool gs_privacy_applies(const gs_table_context *table_context);

/* Hashes the events' ids, and drops the rejects' bytes and what their reasons quote. `privacy` may
 * be NULL. After a failure, the harvest must be thrown away. */
gs_status gs_privacy_apply(gs_privacy *privacy, gs_decoded_batch *decoded, gs_error *err);

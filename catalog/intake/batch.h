/* An intake batch: records, rejects and state that are committed to the catalog together. */
#pragma once
#include "catalog/intake/intake.h"

typedef struct {
    size_t outcomes[GS_OUTCOMES]; /* of records that were committed */
    size_t rejected;
} gs_intake_counts;

/* Set `intake` and zero the rest. */
typedef struct {
    const gs_catalog_intake *intake;
    gs_intake_counts counts;

    /* Until the next commit. */
    json_t *rejects; /* as gs_intake_rejects gives them; NULL if there are none */
    GS_LIST(gs_catalog_edit) edits;
    json_t *kept; /* what the edits point to */
    size_t bytes;
} gs_intake_batch;

/* Where records come from. `address` is shown to their provider, less any query. */
typedef struct {
    const json_t *provider; /* NULL if the sender is unknown */
    const char *address;
} gs_submitter;

/* Adds the records that pass the provider's checks, and the others as rejects. */
void gs_intake_batch_add(gs_intake_batch *batch, gs_submitter sender,
                         const gs_converted_list *records);

void gs_intake_batch_reject(gs_intake_batch *batch, gs_submitter sender, gs_bytes original,
                            const char *reason);

/* A document that was pushed. `name` and `checksum` (catalog/intake/checksum.h) may be NULL. */
void gs_intake_batch_push(gs_intake_batch *batch, gs_submitter sender, gs_bytes document,
                          const char *name, const char *checksum);

/* Adds the deletion of a record, if the provider may make it. */
gs_status gs_intake_batch_delete(gs_intake_batch *batch, const json_t *provider, gs_catalog_key key,
                                 gs_error *err);

/* Takes `state`; NULL deletes. */
void gs_intake_batch_set(gs_intake_batch *batch, const char *kind, const char *id, json_t *state);

/* Adds the deletion of all the state of one kind. */
gs_status gs_intake_batch_clear(gs_intake_batch *batch, const char *kind, gs_error *err);

bool gs_intake_batch_is_full(const gs_intake_batch *batch);

/* Empties it, whatever the result, but for its counts. */
gs_status gs_intake_batch_commit(gs_intake_batch *batch, gs_error *err);
void gs_intake_batch_free(gs_intake_batch *batch);

/* {"added", "replaced", "unchanged", "outdated", "deleted", "rejected"} */
json_t *gs_intake_counts_json(gs_intake_counts counts);

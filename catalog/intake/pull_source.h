/* A pull in progress, and the interface of each kind of source that it may read. */
#pragma once
#include "catalog/intake/batch.h"
#include "catalog/intake/fetch.h"

typedef struct {
    const gs_catalog_intake *intake;
    const json_t *provider;
    const char *name, *address;
    bool is_afresh;
    json_t *state; /* its "cursor" is the source's own, and lasts until a pass is over */
    gs_intake_batch batch;
    int64_t saved_ms;
    bool is_lost; /* a commit failed, so the state is ahead of the records and must not be stored */
    json_t *tried;         /* the addresses that this run has queued or retried, as keys */
    int failures_in_a_row; /* of documents */

    /* The first failure to read a document's state. */
    gs_status lookup_status;
    gs_error lookup_fault;
} gs_pull;

typedef struct {
    const char *name;
    gs_status (*pass)(gs_pull *pull, gs_error *err);
    gs_status (*retry)(gs_pull *pull, const char *address,
                       gs_error *err); /* NULL if it queues none */
} gs_pull_source;

extern const gs_pull_source gs_folder_source, gs_static_source, gs_stac_api_source, gs_cmr_source;

/* Commits the records gathered so far, together with the state. */
gs_status gs_pull_commit(gs_pull *pull, gs_error *err);
/* The same, but fails afterwards if the program is stopping. */
gs_status gs_pull_save(gs_pull *pull, gs_error *err);

/* The same, if it is worth a commit by now. */
gs_status gs_pull_save_if_due(gs_pull *pull, gs_error *err);

/* gs_fetch on the provider's origin, noting any Retry-After. */
gs_status gs_pull_fetch(gs_pull *pull, const char *url, const json_t *headers, const json_t *body,
                        gs_fetched *out, gs_error *err);

/* Adds the records in a reply, with their relative addresses made absolute. Returns how many there
 * were, and raises `*newest_us`, which may be NULL, to the latest revision among them. */
size_t gs_pull_add_reply(gs_pull *pull, const gs_fetched *fetched, int64_t *newest_us);

/* For a source that is made of documents: which have been read, and which wait in the retry queue.
 * A stamp, such as an ETag or a file's size and time, shows whether a document has changed. */

/* What was given to gs_pull_document_done when the document was last read, or NULL if it has to be
 * read anyway. The caller owns it. */
json_t *gs_pull_document_stamp(gs_pull *pull, const char *address);

/* Whether the document is in the retry queue, so that a pass leaves it out. */
bool gs_pull_document_is_queued(gs_pull *pull, const char *address);

/* Call before adding a document's records or its reject. Withdraws the rejects of its earlier
 * contents, and returns the `first_reject` for gs_pull_document_done. */
size_t gs_pull_document_begin(gs_pull *pull, const char *address);

/* Takes `stamp`, which may be NULL. */
void gs_pull_document_done(gs_pull *pull, const char *address, size_t first_reject, json_t *stamp);

/* Queues the document if `fault` is GS_UNAVAILABLE and attempts remain; else rejects it, and takes
 * `stamp` as gs_pull_document_done does. */
void gs_pull_document_failed(gs_pull *pull, const char *address, gs_status fault,
                             const gs_error *why, gs_bytes contents, json_t *stamp);

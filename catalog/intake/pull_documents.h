/* For a source that is made of documents: which have been read, and which wait in the retry queue.
 * A stamp, such as an ETag or a file's size and time, shows whether a document has changed. */
#pragma once
#include "catalog/intake/pull_source.h"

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

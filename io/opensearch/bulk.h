/* Writing documents to OpenSearch in bulk. Each has a version, and never replaces a later one, so
 * a request may be repeated, arrive late, or race with that of another writer. */
#pragma once
#include "io/opensearch/client.h"

/* Set the first two, which it borrows. The index is named by an alias, so that writing to one that
 * has been deleted is GS_NOT_FOUND, and does not make it again. */
typedef struct {
    gs_opensearch *client;
    const char *alias;
    gs_buffer lines; /* two for each document that is not stored yet */
} gs_bulk;

/* Takes `document`, and flushes once a request's worth has gathered. `id` needs no escaping. */
gs_status gs_bulk_add(gs_bulk *bulk, const char *id, int64_t version, json_t *document,
                      gs_error *err);

/* On success every document, or a later version of it, is durable, and searches see what was
 * written. Items that meet an outage or a full queue are sent again. */
gs_status gs_bulk_flush(gs_bulk *bulk, gs_error *err);

void gs_bulk_free(gs_bulk *bulk);

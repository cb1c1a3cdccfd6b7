/* The documents that intake has refused. They are stored under their sender's name, which is a
 * provider's, a server token's, or "" if the sender is not known. A NULL `sender` means all. */
#pragma once
#include "catalog/catalog.h"

/* A new {"id", "time", "from", "reason", "bytes", "provider"} for a reject as it is stored. */
json_t *gs_intake_reject_describe(json_t *stored, const char *sender);

/* An array of such descriptions, oldest first. */
gs_status gs_intake_rejects(gs_catalog *catalog, const char *sender, json_t **out, gs_error *err);

/* Appends the bytes that were refused. GS_NOT_FOUND if there are none. */
gs_status gs_intake_reject_bytes(gs_catalog *catalog, const char *sender, const char *id,
                                 gs_buffer *out, gs_error *err);

/* Deletes them, in one commit. */
gs_status gs_intake_rejects_clear(gs_catalog *catalog, const char *sender, gs_error *err);

/* An Iceberg REST catalog. */
#pragma once
#include "io/s3/vendor.h"
#include "table/versions.h"

extern const gs_metadata_driver gs_rest_driver;

/* The table's location in the answer to a load or a creation; "" if it has none. */
const char *gs_rest_location(const json_t *answer);

/* One attempt to load the table with keys to its folder. The caller releases `*out`. */
gs_status gs_rest_load_with_keys(gs_table_name name, json_t **out, gs_error *err);

/* ---- Calls: rest_client.c ---- */

typedef struct gs_rest gs_rest;

gs_status gs_rest_open(const gs_metastore_options *options, gs_rest **out, gs_error *err);
void gs_rest_close(gs_rest *rest);

/* One attempt: a POST of `request`, or a GET if that is NULL, to `path` below /v1/{prefix}/. The
 * answer replaces what is in `out`. 404 is GS_NOT_FOUND, and 409 GS_CONFLICT. 500 may prove to be
 * a refusal (server_errors.h). */
gs_status gs_rest_call(gs_rest *rest, const char *path, const json_t *request, gs_buffer *out,
                       gs_error *err);

/* The same, asking for vended keys. It is repeated without that if the catalog refuses, as Polaris
 * does when it has none, or may not give them to this caller. */
gs_status gs_rest_call_for_keys(gs_rest *rest, const char *path, const json_t *request,
                                gs_buffer *out, gs_error *err);

/* ---- Vended keys: rest_grants.c ---- */

typedef struct gs_rest_grants gs_rest_grants;

gs_rest_grants *gs_rest_grants_new(void);
void gs_rest_grants_free(gs_rest_grants *grants);

/* These take in an answer about a table: to any call, and to one that asked for keys. */
void gs_rest_note_location(gs_table_name name, const json_t *answer);
void gs_rest_note_grant(gs_table_name name, const json_t *answer);

/* The callback of gs_metastore_vendor. */
gs_status gs_rest_grant(void *events_name, const char *key, bool renews, gs_s3_grant *out,
                        gs_error *err);

/* ---- A version as a request: rest_request.c. The caller owns what these return. ---- */

/* A NULL location is left to the catalog. A staging says what a creation would, and makes nothing.
 */
json_t *gs_rest_creation(const char *table, const char *location, const json_t *metadata);
json_t *gs_rest_staging(const char *table, const char *location);

/* All that a catalog can check of a table's still being as `metadata` has it. */
json_t *gs_rest_requirements(const json_t *metadata);

/* What turns `base` into `next`. */
json_t *gs_rest_updates(const json_t *base, const json_t *next);

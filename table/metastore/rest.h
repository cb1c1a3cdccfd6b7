/* An Iceberg REST catalog. */
#pragma once
#include "table/versions.h"

extern const gs_metadata_driver gs_rest_driver;

/* ---- Calls: rest_client.c ---- */

typedef struct gs_rest gs_rest;

gs_status gs_rest_open(const gs_metastore_options *options, gs_rest **out, gs_error *err);
void gs_rest_close(gs_rest *rest);

/* One attempt: a POST of `request`, or a GET if that is NULL, to `path` below /v1/{prefix}/. The
 * answer replaces what is in `out`. 404 is GS_NOT_FOUND, and 409 GS_CONFLICT. 500 may prove to be
 * a refusal (server_errors.h). */
gs_status gs_rest_call(gs_rest *rest, const char *path, const json_t *request, gs_buffer *out,
                       gs_error *err);

/* ---- A version as a request: rest_request.c. The caller owns what these return. ---- */

json_t *gs_rest_creation(const char *table, const json_t *metadata);

/* All that a catalog can check of a table's still being as `metadata` has it. */
json_t *gs_rest_requirements(const json_t *metadata);

/* What turns `base` into `next`. */
json_t *gs_rest_updates(const json_t *base, const json_t *next);

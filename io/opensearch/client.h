/* A client of the REST API of OpenSearch. It uses only what Elasticsearch has too. */
#pragma once
#include "core/json.h"

/* Borrows what it points to. All but `urls` may be NULL. */
typedef struct {
    gs_strings urls; /* of nodes, which are tried in turn */
    const char *user, *password, *api_key;
    const char *certificate_path, *key_path; /* PEM files, for a cluster that asks who calls */
} gs_opensearch_options;

/* Threads may share one. */
typedef struct gs_opensearch gs_opensearch;

gs_opensearch *gs_opensearch_new(const gs_opensearch_options *options);
void gs_opensearch_free(gs_opensearch *client);

typedef struct {
    const char *method, *index;
    const char *endpoint; /* what follows the index in the URL, as in "/_search" */
    const json_t *body;   /* may be NULL */
    gs_bytes lines;       /* JSON Lines, in place of `body` */
    int silence_limit_s;  /* as in gs_http_request */
} gs_opensearch_request;

/* Sends a request that is safe to repeat, and waits out an outage. The caller releases `*out`, and
 * `out` may be NULL.
 *
 * GS_UNAVAILABLE also stands for 429, and for a search that some shard did not answer.
 * GS_NOT_FOUND: there is no such index. GS_CONFLICT: what was to be made exists.
 * GS_BAD_CONFIG: the credentials are refused. GS_BAD_INPUT: a search is too large or too slow. */
gs_status gs_opensearch_call(gs_opensearch *client, gs_opensearch_request request, json_t **out,
                             gs_error *err);

/* The same, for a caller that does its own waiting. */
gs_status gs_opensearch_try(gs_opensearch *client, gs_opensearch_request request, json_t **out,
                            gs_error *err);

/* What an HTTP status and the "error" that came with it mean, in a reply or in one of its items. */
gs_status gs_opensearch_explain(int64_t code, const json_t *error, gs_error *err);

/* Requests to a provider's server, which never leave its origin. */
#pragma once
#include "catalog/intake/intake.h"

typedef struct {
    const char *home;     /* any URL on the origin */
    const char *auth_env; /* the variable that holds the Authorization header; may be "" */
    const char *url;
    const json_t *headers; /* by name; may be NULL */
    const json_t *body;    /* to POST; NULL to GET */
    size_t max_bytes;
    bool is_interactive; /* a user wants it soon: no retries, and a 15 s time limit */
} gs_fetch_request;

typedef struct {
    gs_http_reply reply;
    char *url;             /* where the redirects led */
    int64_t not_before_us; /* if the server has asked us to stay away, until when */
} gs_fetched;

bool gs_same_origin(const char *url, const char *other);

/* Follows redirects and waits out a short Retry-After. GS_OK for 2xx and 304; GS_UNAVAILABLE if a
 * later try may work; GS_BAD_INPUT if none will. Free `out` whatever the result. */
gs_status gs_fetch(const gs_catalog_intake *intake, const gs_fetch_request *request,
                   gs_fetched *out, gs_error *err);
void gs_fetched_free(gs_fetched *fetched);

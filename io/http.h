/* One HTTP exchange at a time, on connections that are kept open. */
#pragma once
#include "core/buffer.h"

#include <stdatomic.h>

typedef struct gs_http gs_http;

typedef struct {
    const char *method; /* NULL for GET */
    const char *url;    /* http or https; "user:password@" is sent as Basic authentication */
    const char *const *headers; /* ends with NULL; may be NULL */
    gs_bytes body;
    size_t max_reply_bytes;  /* 0 for no limit; a longer reply is GS_BAD_INPUT */
    int silence_limit_s;     /* how long to wait while nothing moves; 0 for 30 */
    int time_limit_s;        /* for the whole exchange; 0 for none */
    const atomic_bool *stop; /* gives up within a second of its being set; may be NULL */
    const char *certificate_path, *key_path; /* PEM files that say who calls; may be NULL */
} gs_http_request;

typedef struct {
    long code;
    gs_buffer body;
    char *redirect;        /* where a 3xx points; it is never followed */
    gs_strings headers;    /* a name, then its value, and so on */
    int64_t retry_after_s; /* 0 if the server does not say */
} gs_http_reply;

/* A client may be shared by threads. */
gs_http *gs_http_new(void);
void gs_http_free(gs_http *http);

/* GS_OK for a reply of any code; GS_UNAVAILABLE if none came, or it was cut short. Tries once.
 * GS_BAD_CONFIG for a malformed URL, or a certificate that is not trusted (SSL_CERT_FILE names the
 * authorities to trust). Messages name the host, never the credentials or the query. */
gs_status gs_http_send(gs_http *http, const gs_http_request *request, gs_http_reply *out,
                       gs_error *err);
void gs_http_reply_free(gs_http_reply *reply);

/* The first of that name, in any letter case, or NULL. */
const char *gs_http_header(const gs_http_reply *reply, const char *name);

/* What a link to `reference` means on the page at `base`, or NULL. The caller frees it. */
char *gs_http_resolve(const char *base, const char *reference);

/* Appends `text` with all but letters, digits and "-._~" percent-encoded. */
void gs_http_append_escaped(gs_buffer *out, gs_bytes text);

/* Appends a slash and `path`, escaped likewise but for its slashes. */
void gs_http_append_path(gs_buffer *out, const char *path);

/* The scheme, host and port of `url`, which are safe to show. The caller frees `*out`. */
gs_status gs_http_origin(const char *url, char **out, gs_error *err);

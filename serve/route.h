/* A service, one part of the HTTP API: a table of routes, and handlers that turn a request into
 * a reply. Host, Origin, token, rights, rate and body size are checked before a handler runs. */
#pragma once
#include "core/buffer.h"
#include "pipeline/config/server.h"
#include "pipeline/config/settings.h"

#include <jansson.h>

typedef struct gs_request gs_request;

/* Runs on the connection's own thread, so it may block, and several run at once. It replies and
 * returns GS_OK, or fails: the client then gets {"code", "description"} with the message, as 400
 * (GS_BAD_INPUT, GS_BAD_USAGE), 404, 409, 503 (GS_UNAVAILABLE) or 500. */
typedef gs_status gs_route_handler(void *context, gs_request *request, gs_error *err);

typedef struct {
    const char *method; /* GET serves HEAD too */
    const char *path;   /* "/collections/{collection}"; the first route that matches wins */
    gs_right needs;
    gs_route_handler *handle;
} gs_route;

/* serve/server.c lists the services. Only `routes` is required. */
typedef struct gs_service {
    const gs_route *routes; /* ends with a NULL method */

    /* A service that this one builds on, and exists only with. Its context is passed to `open` or,
     * if there is no `open`, to the handlers. */
    const struct gs_service *base;

    /* Makes the handlers' context. Left NULL, it means that this config has no use for the service,
     * and its routes do not exist. If set, it is closed even when opening fails. */
    gs_status (*open)(const gs_settings *settings, void *base, void **context, gs_error *err);
    void (*close)(void *context);

    /* For tokens that the service issued itself: `*name` is the holder's, to be freed, or NULL.
     * Such a caller has the push right alone. Fails if the service cannot tell. */
    gs_status (*identify)(void *context, const char *token, char **name, gs_error *err);

    /* Fails while the service cannot answer, for /readyz. */
    gs_status (*check)(void *context, gs_error *err);

    /* Appends lines in Prometheus's text format, for /metrics. */
    void (*append_metrics)(void *context, gs_buffer *out);
} gs_service;

/* ---- The request, which owns all that these return. Text is decoded, and is valid UTF-8. ---- */

typedef struct {
    const char *name; /* its token's; "local" where none is needed; NULL if anonymous */
    unsigned rights;
    bool is_provider;        /* known through a service's `identify` */
    const gs_strings *grant; /* the only tables that it reaches; NULL for all */
} gs_caller;

typedef struct {
    char *name, *value;
} gs_http_parameter;

typedef GS_LIST(gs_http_parameter) gs_http_parameters;

const gs_caller *gs_request_caller(const gs_request *request);
bool gs_request_method_is(const gs_request *request, const char *method);

/* "https://host:port", for links. */
const char *gs_request_origin(const gs_request *request);

/* What stood for {name} in the route's path. */
const char *gs_request_segment(const gs_request *request, const char *name);

/* Of the query string. Like a header, one that is absent is NULL. */
const char *gs_request_parameter(const gs_request *request, const char *name);
const gs_http_parameters *gs_request_parameters(const gs_request *request);

/* As sent, so not always UTF-8. */
const char *gs_request_header(const gs_request *request, const char *name);
gs_bytes gs_request_body(const gs_request *request);

/* GS_BAD_INPUT unless the body is a JSON object. */
gs_status gs_request_json(gs_request *request, json_t **out, gs_error *err);

/* Whether the client has hung up or the server is stopping, so that long work may be dropped. */
bool gs_request_is_abandoned(const gs_request *request);

/* ---- The reply. Those that return a status return GS_OK. ---- */

/* Takes `body`. A NULL `type` is application/json. */
gs_status gs_reply_json(gs_request *request, unsigned code, const char *type, json_t *body);

/* Takes the contents of `body`. With no content, both `type` and `body` are NULL. */
gs_status gs_reply_bytes(gs_request *request, unsigned code, const char *type, gs_buffer *body);

/* A JSON string of any bytes. If they are not UTF-8, or are cut at `max_size`, they are escaped as
 * by gs_text_append_printable. */
json_t *gs_reply_string(gs_bytes bytes, size_t max_size);

/* Before or after the reply itself. Copies both; a value with a line break is dropped. */
void gs_reply_header(gs_request *request, const char *name, const char *value);

/* An error that no status stands for, such as 403 or 415. */
gs_status gs_reply_error(gs_request *request, unsigned code, const char *format, ...) GS_PRINTF(3);

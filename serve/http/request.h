/* The members of a request, which only the listener and the authentication see. */
#pragma once
#include "serve/route.h"

#include <microhttpd.h>
#include <stdatomic.h>

struct gs_request {
    struct MHD_Connection *connection;
    const atomic_bool *stopping;
    const char *method;
    char *origin;
    gs_caller caller;
    char *provider_name;

    const gs_route *route;
    void *context;
    gs_http_parameters segments, parameters;
    gs_buffer body;
    json_t *json;

    unsigned code; /* 0 until there is a reply */
    gs_http_parameters reply_headers;
    gs_buffer reply;
};

void gs_request_free(gs_request *request);

/* False if a name or a value is not text. */
bool gs_request_read_parameters(gs_request *request);

/* Whether `path`, still percent-encoded, fits a route's. If so, keeps its segments. */
bool gs_request_match(gs_request *request, const char *pattern, const char *path);

/* Replaces any reply by the error that a handler's failure stands for. */
void gs_reply_failure(gs_request *request, gs_status status, const gs_error *err);

/* Hands the reply to the connection. */
enum MHD_Result gs_reply_send(gs_request *request);

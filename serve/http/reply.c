#include "core/json.h"
#include "core/log.h"
#include "core/text.h"
#include "serve/http/request.h"

#include <stdarg.h>
#include <stdio.h>

/* Sent unless the handler set its own. The policy keeps stored bytes from running as a page. */
static const char *const default_headers[][2] = {
    {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "strict-origin"},
    {"Cache-Control", "no-store"},
};

void gs_reply_header(gs_request *request, const char *name, const char *value)
{
    *gs_list_add(&request->reply_headers) = (gs_http_parameter){gs_strdup(name), gs_strdup(value)};
}

gs_status gs_reply_bytes(gs_request *request, unsigned code, const char *type, gs_buffer *body)
{
    request->code = code;
    gs_buffer_free(&request->reply);
    if (body) {
        request->reply = *body;
        *body = (gs_buffer){0};
        gs_reply_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    }
    return GS_OK;
}

gs_status gs_reply_json(gs_request *request, unsigned code, const char *type, json_t *body)
{
    gs_buffer text = {0};
    gs_json_append(&text, body);
    json_decref(body);
    return gs_reply_bytes(request, code, type ? type : "application/json", &text);
}

json_t *gs_reply_string(gs_bytes bytes, size_t max_size)
{
    if (gs_text_is_utf8(bytes) && bytes.size <= max_size)
        return json_stringn(bytes.size ? bytes.data : "", bytes.size);
    gs_buffer text = {0};
    gs_text_append_printable(&text, (gs_bytes){bytes.data, GS_MIN(bytes.size, max_size)});
    json_t *string = json_string(gs_buffer_text(&text));
    gs_buffer_free(&text);
    return string;
}

gs_status gs_reply_error(gs_request *request, unsigned code, const char *format, ...)
{
    gs_error err;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err.message, sizeof err.message, format, arguments);
    va_end(arguments);
    if (code == MHD_HTTP_UNAUTHORIZED)
        gs_reply_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (code == MHD_HTTP_TOO_MANY_REQUESTS || code == MHD_HTTP_SERVICE_UNAVAILABLE)
        gs_reply_header(request, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    /* The message may have been cut in the middle of a character. */
    json_t *description = gs_reply_string(gs_bytes_of(err.message), SIZE_MAX);
    return gs_reply_json(
        request, code, NULL,
        json_pack("{ss so}", "code", MHD_get_reason_phrase_for(code), "description", description));
}

void gs_reply_failure(gs_request *request, gs_status status, const gs_error *err)
{
    static const unsigned codes[] = {
        [GS_BAD_INPUT] = MHD_HTTP_BAD_REQUEST,
        [GS_BAD_CONFIG] = MHD_HTTP_INTERNAL_SERVER_ERROR,
        [GS_BAD_USAGE] = MHD_HTTP_BAD_REQUEST,
        [GS_NOT_FOUND] = MHD_HTTP_NOT_FOUND,
        [GS_CONFLICT] = MHD_HTTP_CONFLICT,
        [GS_UNAVAILABLE] = MHD_HTTP_SERVICE_UNAVAILABLE,
        [GS_FAILED] = MHD_HTTP_INTERNAL_SERVER_ERROR,
    };
    /* The route's pattern is logged and not the URL, which holds whatever the client put there. */
    if (codes[status] == MHD_HTTP_INTERNAL_SERVER_ERROR)
        gs_log(GS_LOG_WARNING, "%s %s: %s", request->route->method, request->route->path,
               err->message);
    gs_reply_error(request, codes[status], "%s", err->message);
}

static void add_header_once(struct MHD_Response *response, const char *name, const char *value)
{
    if (!MHD_get_response_header(response, name))
        MHD_add_response_header(response, name, value);
}

enum MHD_Result gs_reply_send(gs_request *request)
{
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(
        request->reply.size, request->reply.data, free);
    if (!response)
        return MHD_NO;
    request->reply = (gs_buffer){0};
    const gs_http_parameters *headers = &request->reply_headers;
    for (size_t i = headers->count; i-- > 0;)
        add_header_once(response, headers->items[i].name, headers->items[i].value);
    for (size_t i = 0; i < GS_COUNT(default_headers); i++)
        add_header_once(response, default_headers[i][0], default_headers[i][1]);
    enum MHD_Result result = MHD_queue_response(request->connection, request->code, response);
    MHD_destroy_response(response);
    return result;
}

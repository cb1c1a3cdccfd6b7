#include "serve/http/request.h"

#include "core/text.h"

#include <poll.h>

static void clear(gs_http_parameters *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].value);
    }
    free(list->items);
    *list = (gs_http_parameters){0};
}

void gs_request_free(gs_request *request)
{
    if (!request)
        return;
    free(request->origin);
    free(request->provider_name);
    clear(&request->segments);
    clear(&request->parameters);
    clear(&request->reply_headers);
    gs_buffer_free(&request->body);
    gs_buffer_free(&request->reply);
    json_decref(request->json);
    free(request);
}

static bool decode(char *text)
{
    size_t size = MHD_http_unescape(text);
    return size == strlen(text) && gs_text_is_utf8((gs_bytes){text, size});
}

static enum MHD_Result add_parameter(void *list, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    *gs_list_add((gs_http_parameters *)list) =
        (gs_http_parameter){gs_strdup(name), gs_strdup(value ? value : "")};
    return MHD_YES;
}

bool gs_request_read_parameters(gs_request *request)
{
    gs_http_parameters *list = &request->parameters;
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_parameter, list);
    for (size_t i = 0; i < list->count; i++)
        if (!decode(list->items[i].name) || !decode(list->items[i].value))
            return false;
    return true;
}

bool gs_request_match(gs_request *request, const char *pattern, const char *path)
{
    clear(&request->segments);
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }
        size_t name_size = strcspn(++pattern, "}"), size = strcspn(path, "/");
        gs_http_parameter segment = {gs_strndup(pattern, name_size), gs_strndup(path, size)};
        *gs_list_add(&request->segments) = segment;
        if (size == 0 || !decode(segment.value))
            return false;
        pattern += name_size + 1;
        path += size;
    }
    return !*path || strcmp(path, "/") == 0;
}

static const char *find(const gs_http_parameters *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            return list->items[i].value;
    return NULL;
}

const gs_caller *gs_request_caller(const gs_request *request)
{
    return &request->caller;
}

bool gs_request_method_is(const gs_request *request, const char *method)
{
    return strcmp(request->method, method) == 0;
}

const char *gs_request_origin(const gs_request *request)
{
    return request->origin;
}

const char *gs_request_segment(const gs_request *request, const char *name)
{
    return find(&request->segments, name);
}

const char *gs_request_parameter(const gs_request *request, const char *name)
{
    return find(&request->parameters, name);
}

const gs_http_parameters *gs_request_parameters(const gs_request *request)
{
    return &request->parameters;
}

const char *gs_request_header(const gs_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

gs_bytes gs_request_body(const gs_request *request)
{
    return request->body.data ? gs_buffer_bytes(&request->body) : gs_bytes_of("");
}

gs_status gs_request_json(gs_request *request, json_t **out, gs_error *err)
{
    json_error_t fault;
    gs_bytes body = gs_request_body(request);
    if (!request->json)
        request->json = json_loadb(body.data, body.size, JSON_DECODE_ANY, &fault);
    *out = request->json;
    if (!*out)
        return gs_fail(err, GS_BAD_INPUT, "the body is not JSON: %s", fault.text);
    return json_is_object(*out) ? GS_OK
                                : gs_fail(err, GS_BAD_INPUT, "the body is not a JSON object");
}

bool gs_request_is_abandoned(const gs_request *request)
{
    struct pollfd peer = {
        .fd = MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                  ->connect_fd,
        .events = POLLRDHUP};
    return *request->stopping || poll(&peer, 1, 0) > 0;
}

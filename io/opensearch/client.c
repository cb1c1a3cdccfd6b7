#include "io/opensearch/client.h"

#include "core/backoff.h"
#include "core/text.h"
#include "io/base64.h"
#include "io/http.h"

#include <inttypes.h>

struct gs_opensearch {
    gs_opensearch_options options;
    gs_http *http;
    char *authorization; /* a header, or NULL */
    atomic_size_t node;  /* the last that answered */
};

static char *authorization_of(const gs_opensearch_options *options)
{
    if (options->api_key)
        return gs_format("Authorization: ApiKey %s", options->api_key);
    if (!options->user)
        return NULL;
    gs_buffer header = {0};
    char *login = gs_format("%s:%s", options->user, options->password);
    gs_buffer_printf(&header, "Authorization: Basic ");
    gs_base64_encode(&header, gs_bytes_of(login));
    free(login);
    return gs_buffer_text(&header);
}

gs_opensearch *gs_opensearch_new(const gs_opensearch_options *options)
{
    return gs_new(gs_opensearch, .options = *options, .http = gs_http_new(),
                  .authorization = authorization_of(options));
}

void gs_opensearch_free(gs_opensearch *client)
{
    if (!client)
        return;
    gs_http_free(client->http);
    free(client->authorization);
    free(client);
}

/* A failed search names its cause under "root_cause". */
static const json_t *cause_of(const json_t *error)
{
    const json_t *root = json_array_get(json_object_get(error, "root_cause"), 0);
    return root ? root : error;
}

static gs_status status_of(int64_t code, const char *type)
{
    if (code == 404 || strcmp(type, "index_not_found_exception") == 0)
        return GS_NOT_FOUND;
    if (code == 409 || strcmp(type, "resource_already_exists_exception") == 0)
        return GS_CONFLICT;
    return code == 408 || code == 429 || code >= 500 ? GS_UNAVAILABLE : GS_FAILED;
}

gs_status gs_opensearch_explain(int64_t code, const json_t *error, gs_error *err)
{
    const char *type = gs_json_text(cause_of(error), "type"),
               *reason = gs_json_text(cause_of(error), "reason");
    /* The reason is left out, since a refusal may quote the credentials. */
    if (code == 401)
        return gs_fail(err, GS_BAD_CONFIG,
                       "OpenSearch refuses the credentials (HTTP 401); check the user and the "
                       "password, the API key or the certificate");
    if (gs_text_starts_with(type, "too_many_") && gs_text_ends_in(type, "_clauses"))
        return gs_fail(err, GS_BAD_INPUT, "the search has more words than OpenSearch allows");
    gs_status status = code == 403 ? GS_BAD_CONFIG : status_of(code, type);
    return *type ? gs_fail(err, status, "OpenSearch: %s: %s", type, reason)
                 : gs_fail(err, status, "OpenSearch answers HTTP %" PRId64, code);
}

/* A look-up of several documents succeeds even if the shard or the index of each is missing. */
static gs_status check_documents(const json_t *documents, gs_error *err)
{
    for (size_t i = 0; i < json_array_size(documents); i++) {
        const json_t *error = json_object_get(json_array_get(documents, i), "error");
        if (error)
            return gs_opensearch_explain(503, error, err);
    }
    return GS_OK;
}

/* A search succeeds with what the other shards found, unless it is checked. */
static gs_status check_whole(const json_t *reply, gs_error *err)
{
    const json_t *shards = json_object_get(reply, "_shards");
    int64_t missing = gs_json_int(shards, "total") - gs_json_int(shards, "successful");
    if (json_is_true(json_object_get(reply, "timed_out")))
        return gs_fail(err, GS_BAD_INPUT, "the search takes too long");
    if (!json_object_get(reply, "hits") || missing == 0)
        return check_documents(json_object_get(reply, "docs"), err);
    const json_t *failure = json_array_get(json_object_get(shards, "failures"), 0);
    if (failure &&
        gs_opensearch_explain(503, json_object_get(failure, "reason"), err) == GS_BAD_INPUT)
        return GS_BAD_INPUT;
    return gs_fail(err, GS_UNAVAILABLE,
                   "%" PRId64 " of the %" PRId64 " shards in OpenSearch did not answer", missing,
                   gs_json_int(shards, "total"));
}

static gs_status read_reply(const gs_http_reply *reply, json_t **out, gs_error *err)
{
    json_t *body = gs_json_parse(gs_buffer_bytes(&reply->body));
    gs_status status =
        reply->code / 100 != 2
            ? gs_opensearch_explain(reply->code, json_object_get(body, "error"), err)
        : body ? check_whole(body, err)
               : gs_fail(err, GS_FAILED, "the server's reply is not JSON; is it OpenSearch?");
    return gs_hand_over(status, body, json_decref, out);
}

static gs_status ask_node(gs_opensearch *client, const char *node, gs_opensearch_request request,
                          gs_bytes body, json_t **out, gs_error *err)
{
    char *url = gs_format("%s%s%s%s", node, gs_text_ends_in(node, "/") ? "" : "/", request.index,
                          request.endpoint);
    const char *headers[] = {request.lines.data ? "Content-Type: application/x-ndjson"
                                                : "Content-Type: application/json",
                             "Expect:", client->authorization, NULL};
    gs_http_request message = {.method = request.method,
                               .url = url,
                               .headers = headers,
                               .body = body,
                               .silence_limit_s = request.silence_limit_s,
                               .certificate_path = client->options.certificate_path,
                               .key_path = client->options.key_path};
    gs_http_reply reply;
    gs_status status = gs_http_send(client->http, &message, &reply, err);
    status = status == GS_OK ? read_reply(&reply, out, err) : gs_fail_in(err, status, "OpenSearch");
    gs_http_reply_free(&reply);
    free(url);
    return status;
}

gs_status gs_opensearch_try(gs_opensearch *client, gs_opensearch_request request, json_t **out,
                            gs_error *err)
{
    const gs_strings *urls = &client->options.urls;
    gs_buffer text = {0};
    if (request.body)
        gs_json_append(&text, request.body);
    gs_bytes body = request.body ? gs_buffer_bytes(&text) : request.lines;
    json_t *reply = NULL;
    gs_status status = GS_UNAVAILABLE;
    for (size_t i = 0, first = client->node; status == GS_UNAVAILABLE && i < urls->count; i++) {
        size_t node = (first + i) % urls->count;
        status = ask_node(client, urls->items[node], request, body, &reply, err);
        if (status != GS_UNAVAILABLE)
            client->node = node;
    }
    gs_buffer_free(&text);
    if (out)
        *out = reply;
    else
        json_decref(reply);
    return status;
}

gs_status gs_opensearch_call(gs_opensearch *client, gs_opensearch_request request, json_t **out,
                             gs_error *err)
{
    return gs_retry(gs_opensearch_try(client, request, out, err), err);
}

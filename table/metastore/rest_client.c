#include "core/json.h"
#include "io/http.h"
#include "table/metastore/rest.h"
#include "table/metastore/server_errors.h"

#include <pthread.h>

enum {
    MAX_REPLY_BYTES = 1 << 30
};

struct gs_rest {
    gs_metastore_options options;
    gs_http *http;
    char *url, *origin;
    gs_server_errors *errors;

    pthread_mutex_t lock; /* of the two that are fetched */
    char *root;           /* <url>/v1/<prefix> */
    char *token;
};

/* As RFC 6750 has it, near enough: nothing that could end a header. */
static bool is_token(const char *text)
{
    for (const char *at = text; *at; at++)
        if (*at <= ' ' || *at > '~')
            return false;
    return *text != '\0';
}

gs_status gs_rest_open(const gs_metastore_options *options, gs_rest **out, gs_error *err)
{
    gs_rest *rest = *out = gs_alloc(1, sizeof *rest);
    pthread_mutex_init(&rest->lock, NULL);
    rest->options = *options;
    rest->http = gs_http_new();
    rest->errors = gs_server_errors_new();
    rest->token = gs_strdup(options->token);
    const char *url = options->uris.count == 1 ? options->uris.items[0] : "";
    if (!strstr(url, "://") || gs_http_origin(url, &rest->origin, err) != GS_OK)
        return gs_fail(err, GS_BAD_CONFIG,
                       "expected thrift://HOST:PORT for a Hive Metastore, or one http:// or "
                       "https:// URL for a REST catalog");
    if (options->token && !is_token(options->token))
        return gs_fail(err, GS_BAD_CONFIG, "the token is empty, or has a space or a line break");
    size_t size = strlen(url);
    while (url[size - 1] == '/')
        size--;
    rest->url = gs_strndup(url, size);
    return GS_OK;
}

void gs_rest_close(gs_rest *rest)
{
    if (!rest)
        return;
    pthread_mutex_destroy(&rest->lock);
    gs_server_errors_free(rest->errors);
    gs_http_free(rest->http);
    free(rest->url);
    free(rest->origin);
    free(rest->root);
    free(rest->token);
    free(rest);
}

static char *copy_shared(gs_rest *rest, char *const *member)
{
    pthread_mutex_lock(&rest->lock);
    char *copy = gs_strdup(*member);
    pthread_mutex_unlock(&rest->lock);
    return copy;
}

/* Takes `text`. */
static void set_shared(gs_rest *rest, char **member, char *text)
{
    pthread_mutex_lock(&rest->lock);
    free(*member);
    *member = text;
    pthread_mutex_unlock(&rest->lock);
}

static bool may_pass(long code)
{
    return code == 408 || code == 429 || (code >= 500 && code != 501);
}

static bool is_unauthorised(long code)
{
    return code == 401 || code == 419;
}

/* ---- OAuth2's client credentials ---- */

static void append_parameter(gs_buffer *form, const char *name, gs_bytes value)
{
    gs_buffer_printf(form, "&%s=", name);
    gs_http_append_escaped(form, value);
}

static gs_buffer token_request(const gs_metastore_options *options, const char *scope)
{
    gs_buffer form = {0};
    const char *credential = options->credential, *colon = strchr(credential, ':');
    gs_buffer_printf(&form, "grant_type=client_credentials");
    if (colon)
        append_parameter(&form, "client_id", (gs_bytes){credential, (size_t)(colon - credential)});
    append_parameter(&form, "client_secret", gs_bytes_of(colon ? colon + 1 : credential));
    append_parameter(&form, "scope", gs_bytes_of(scope));
    return form;
}

/* What such a server says is not quoted, since it may repeat the secret. */
static gs_status fetch_token_for(gs_rest *rest, const char *scope, bool *is_scope_refused,
                                 gs_error *err)
{
    static const char *const headers[] = {"Content-Type: application/x-www-form-urlencoded", NULL};
    char *url = rest->options.token_url ? gs_strdup(rest->options.token_url)
                                        : gs_format("%s/v1/oauth/tokens", rest->url);
    gs_buffer form = token_request(&rest->options, scope);
    gs_http_request request = {"POST", url, headers, gs_buffer_bytes(&form),
                               .max_reply_bytes = MAX_REPLY_BYTES};
    gs_http_reply reply = {0};
    gs_status status = gs_http_send(rest->http, &request, &reply, err);
    json_t *answer = json_loads(gs_buffer_text(&reply.body), 0, NULL);
    const char *token = gs_json_text(answer, "access_token");
    *is_scope_refused = strcmp(gs_json_text(answer, "error"), "invalid_scope") == 0;
    if (status == GS_OK && reply.code == 200 && is_token(token))
        set_shared(rest, &rest->token, gs_strdup(token));
    else if (status == GS_OK)
        status = gs_fail(err, may_pass(reply.code) ? GS_UNAVAILABLE : GS_BAD_CONFIG,
                         "no token was granted (HTTP %ld); check credential, scope and token_url",
                         reply.code);
    json_decref(answer);
    gs_http_reply_free(&reply);
    gs_buffer_free(&form);
    free(url);
    return status;
}

/* The default scope is Iceberg's, or else that of Polaris, which refuses Iceberg's. */
static gs_status fetch_token(gs_rest *rest, gs_error *err)
{
    const char *scope = rest->options.scope;
    bool is_refused;
    gs_status status = fetch_token_for(rest, scope ? scope : "catalog", &is_refused, err);
    if (status != GS_OK && is_refused && !scope)
        status = fetch_token_for(rest, "PRINCIPAL_ROLE:ALL", &is_refused, err);
    return status;
}

/* ---- Requests ---- */

typedef struct {
    const char *url, *body; /* a GET has no body */
    bool asks_for_keys;
} message;

static gs_status send_once(gs_rest *rest, message sent, gs_http_reply *out, gs_error *err)
{
    char *token = copy_shared(rest, &rest->token);
    char *bearer = token ? gs_format("Authorization: Bearer %s", token) : NULL;
    const char *headers[4] = {"Content-Type: application/json", bearer};
    if (sent.asks_for_keys)
        headers[bearer ? 2 : 1] = "X-Iceberg-Access-Delegation: vended-credentials";
    gs_http_request request = {sent.body ? "POST" : NULL, sent.url, headers,
                               gs_bytes_of(sent.body ? sent.body : ""),
                               .max_reply_bytes = MAX_REPLY_BYTES};
    gs_http_reply_free(out);
    gs_status status = gs_http_send(rest->http, &request, out, err);
    free(bearer);
    free(token);
    return status;
}

/* The message of Iceberg's error model, and the lines of its stack trace. The caller frees it. */
static char *report_of(gs_http_reply *reply)
{
    json_t *answer = json_loads(gs_buffer_text(&reply->body), 0, NULL);
    const json_t *error = json_object_get(answer, "error"),
                 *stack = json_object_get(error, "stack");
    gs_buffer report = {0};
    gs_buffer_printf(&report, "HTTP %ld %s\n%s", reply->code, gs_json_text(error, "message"),
                     gs_json_text(error, "type"));
    for (size_t i = 0; i < json_array_size(stack); i++)
        if (json_is_string(json_array_get(stack, i)))
            gs_buffer_printf(&report, "\n%s", json_string_value(json_array_get(stack, i)));
    json_decref(answer);
    return gs_buffer_text(&report);
}

/* `*is_unexplained` says that the server has failed, and has not said that it is for an outage. */
static gs_status status_of(gs_http_reply *reply, bool *is_unexplained, gs_error *err)
{
    long code = reply->code;
    if (code / 100 == 2)
        return GS_OK;
    if (is_unauthorised(code))
        return gs_fail(err, GS_BAD_CONFIG, "it does not accept the token or credential (HTTP %ld)",
                       code);
    char *report = report_of(reply);
    gs_server_error_summarise(report, err);
    *is_unexplained = code == 500 && !gs_server_error_is_outage(report);
    free(report);
    if (code == 404 || code == 409)
        return code == 404 ? GS_NOT_FOUND : GS_CONFLICT;
    return may_pass(code) ? GS_UNAVAILABLE : GS_FAILED;
}

/* A token is fetched when the last is refused, which needs no trust in its stated lifetime. */
static gs_status exchange(gs_rest *rest, message sent, gs_buffer *out, bool *is_unexplained,
                          gs_error *err)
{
    gs_http_reply reply = {0};
    gs_status status = send_once(rest, sent, &reply, err);
    if (status == GS_OK && is_unauthorised(reply.code) && rest->options.credential) {
        status = fetch_token(rest, err);
        if (status == GS_OK)
            status = send_once(rest, sent, &reply, err);
    }
    if (status == GS_OK)
        status = status_of(&reply, is_unexplained, err);
    gs_buffer_free(out);
    *out = reply.body;
    reply.body = (gs_buffer){0};
    gs_http_reply_free(&reply);
    return status;
}

static gs_status find_root(gs_rest *rest, gs_error *err)
{
    gs_status status = rest->options.credential ? fetch_token(rest, err) : GS_OK;
    gs_buffer url = {0}, text = {0};
    gs_buffer_printf(&url, "%s/v1/config", rest->url);
    if (rest->options.warehouse) {
        gs_buffer_printf(&url, "?warehouse=");
        gs_http_append_escaped(&url, gs_bytes_of(rest->options.warehouse));
    }
    if (status == GS_OK)
        status = exchange(rest, (message){.url = gs_buffer_text(&url)}, &text, &(bool){0}, err);
    json_t *config = json_loads(gs_buffer_text(&text), 0, NULL);
    const char *prefix = gs_json_text(json_object_get(config, "overrides"), "prefix");
    if (!*prefix)
        prefix = gs_json_text(json_object_get(config, "defaults"), "prefix");

    if (status == GS_NOT_FOUND || status == GS_CONFLICT || (status == GS_OK && !config))
        status =
            gs_fail(err, GS_BAD_CONFIG,
                    "it has no /v1/config; check warehouse, and the URL, which ends before /v1");
    if (status == GS_OK)
        set_shared(rest, &rest->root,
                   gs_format("%s/v1%s%s", rest->url, *prefix ? "/" : "", prefix));
    json_decref(config);
    gs_buffer_free(&text);
    gs_buffer_free(&url);
    return status;
}

/* Every path begins with namespaces/<database>. */
static bool reads_its_database(gs_rest *rest, const char *root, const char *path)
{
    const char *database = strchr(path, '/') + 1;
    char *url = gs_format("%s/namespaces/%.*s", root, (int)strcspn(database, "/"), database);
    gs_buffer answer = {0};
    gs_status status = exchange(rest, (message){.url = url}, &answer, &(bool){0}, &(gs_error){0});
    gs_buffer_free(&answer);
    free(url);
    return status != GS_UNAVAILABLE;
}

static gs_status attempt(gs_rest *rest, const char *root, const char *path, const json_t *request,
                         bool asks_for_keys, gs_buffer *out, gs_error *err)
{
    char *url = gs_format("%s/%s", root, path),
         *name = gs_format("%s %s", request ? "POST" : "GET", path),
         *body = request ? json_dumps(request, JSON_COMPACT) : NULL;
    bool is_unexplained = false;
    gs_status status =
        exchange(rest, (message){url, body, asks_for_keys}, out, &is_unexplained, err);
    if (is_unexplained && reads_its_database(rest, root, path))
        status = gs_server_errors_add(rest->errors, name, err);
    else if (status == GS_OK || status == GS_UNAVAILABLE)
        gs_server_errors_clear(rest->errors, name);
    free(body);
    free(name);
    free(url);
    return status;
}

static gs_status call(gs_rest *rest, const char *path, const json_t *request, bool asks_for_keys,
                      gs_buffer *out, gs_error *err)
{
    gs_status status = GS_OK;
    char *root;
    while (!(root = copy_shared(rest, &rest->root)) && status == GS_OK)
        status = find_root(rest, err);
    if (status == GS_OK)
        status = attempt(rest, root, path, request, asks_for_keys, out, err);
    free(root);
    if (status != GS_OK)
        gs_error_prefix(err, "the REST catalog at %s", rest->origin);
    return gs_name_outage(err, status, GS_OUTAGE_METASTORE);
}

gs_status gs_rest_call(gs_rest *rest, const char *path, const json_t *request, gs_buffer *out,
                       gs_error *err)
{
    return call(rest, path, request, false, out, err);
}

gs_status gs_rest_call_for_keys(gs_rest *rest, const char *path, const json_t *request,
                                gs_buffer *out, gs_error *err)
{
    gs_status status = call(rest, path, request, true, out, err);
    return status == GS_FAILED ? call(rest, path, request, false, out, err) : status;
}

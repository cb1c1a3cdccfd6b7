#include "io/hdfs/client.h"

#include "core/text.h"
#include "io/auth/kerberos.h"
#include "io/fs/driver.h"
#include "io/hdfs/hadoop_conf.h"
#include "io/hdfs/login.h"

#include <stdatomic.h>
#include <strings.h>

#define API_PATH "/webhdfs/v1"

typedef struct {
    char *origin;      /* safe to show */
    char *credentials; /* "user:password@", or empty */
    char *base;        /* the URL up to and including API_PATH */
    gs_webhdfs_login *login;
} server;

struct gs_webhdfs {
    gs_http *http;
    GS_LIST(server) servers;
    atomic_size_t active; /* the server that answered last */
    gs_strings secrets;
    gs_webhdfs_permissions permissions;
};

static void keep_secret(gs_webhdfs *client, const char *text, const char *ends)
{
    size_t size = strcspn(text, ends);
    if (size > 0)
        *gs_list_add(&client->secrets) = gs_strndup(text, size);
}

/* What follows "://", which a well-formed URL has. */
static const char *after_scheme(const char *url)
{
    const char *rest = url + strcspn(url, ":") + 1;
    return rest + strspn(rest, "/");
}

static char *credentials_of(const char *url)
{
    const char *authority = after_scheme(url);
    const char *at = memrchr(authority, '@', strcspn(authority, "/?"));
    return gs_strndup(authority, at ? (size_t)(at + 1 - authority) : 0);
}

static char *base_of(const char *url)
{
    size_t size = strcspn(url, "?"), suffix = strlen(API_PATH);
    while (url[size - 1] == '/')
        size--;
    if (size > suffix && strncmp(url + size - suffix, API_PATH, suffix) == 0)
        size -= suffix;
    return gs_format("%.*s" API_PATH, (int)size, url);
}

/* A container's token goes only to the cluster, or the very server, that it was issued for. */
static gs_status find_token(const char *origin, const gs_strings *cluster_names, char **out,
                            gs_error *err)
{
    gs_strings services = {0};
    gs_strings_add(&services, after_scheme(origin));
    for (size_t i = 0; i < cluster_names->count; i++)
        gs_strings_add(&services, cluster_names->items[i]);
    *out = NULL;
    gs_status status = gs_kerberos_has_keytab() ? GS_OK : gs_hadoop_find_token(&services, out, err);
    gs_strings_free(&services);
    return status;
}

static gs_status add_server(gs_webhdfs *client, const char *url, const char *user,
                            const gs_strings *cluster_names, gs_error *err)
{
    server added;
    gs_status status = gs_http_origin(url, &added.origin, err);
    if (status != GS_OK)
        return gs_fail_in(err, status, "`webhdfs` URL %zu", client->servers.count + 1);
    char *found;
    status = find_token(added.origin, cluster_names, &found, err);
    const char *query = strchr(url, '?') ? strchr(url, '?') + 1 : "";
    added.credentials = credentials_of(url);
    added.base = base_of(url);
    added.login = gs_webhdfs_login_new(added.origin, query, user, found);
    *gs_list_add(&client->servers) = added;

    const char *password = strchr(added.credentials, ':'), *token = strstr(query, "delegation=");
    if (password)
        keep_secret(client, password + 1, "@");
    if (token || found)
        keep_secret(client, token ? token + strlen("delegation=") : found, "&");
    free(found);
    return status;
}

static gs_status find_servers(gs_bytes scheme, gs_bytes cluster, const gs_fs_options *options,
                              gs_strings *urls, gs_strings *names, gs_error *err)
{
    gs_hadoop_protocol protocol = gs_text_is_word(scheme, "swebhdfs")  ? GS_HADOOP_HTTPS
                                  : gs_text_is_word(scheme, "webhdfs") ? GS_HADOOP_HTTP
                                                                       : GS_HADOOP_BY_POLICY;
    int size = (int)cluster.size;
    bool has_port = memchr(cluster.data, ':', cluster.size);
    if (protocol != GS_HADOOP_BY_POLICY && has_port) {
        *gs_list_add(urls) =
            gs_format("http%s://%.*s", protocol == GS_HADOOP_HTTPS ? "s" : "", size, cluster.data);
        return GS_OK;
    }
    if (options->webhdfs.count == 0)
        return gs_hadoop_find_namenodes(cluster, protocol, urls, names, err);
    *gs_list_add(names) = gs_strndup(cluster.data, cluster.size);
    if (!has_port)
        *gs_list_add(names) = gs_format("%.*s:8020", size, cluster.data);
    for (size_t i = 0; i < options->webhdfs.count; i++) {
        const char *url = options->webhdfs.items[i];
        if (protocol == GS_HADOOP_HTTPS && !gs_text_starts_with_any_case(url, "https:"))
            return gs_fail(err, GS_BAD_CONFIG, "swebhdfs needs `webhdfs` URLs with https");
        gs_strings_add(urls, url);
    }
    return GS_OK;
}

gs_status gs_webhdfs_new(gs_bytes scheme, gs_bytes cluster, const gs_fs_options *options,
                         gs_webhdfs **out, gs_error *err)
{
    gs_strings urls = {0}, names = {0};
    gs_status status = find_servers(scheme, cluster, options, &urls, &names, err);
    gs_webhdfs *client = gs_alloc(1, sizeof *client);
    client->http = gs_http_new();
    /* This covers the tokens that servers put into redirects. */
    gs_strings_add(&client->secrets, "delegation=");
    for (size_t i = 0; i < urls.count && status == GS_OK; i++)
        status = add_server(client, urls.items[i], options->user, &names, err);
    gs_strings_free(&names);
    gs_strings_free(&urls);
    return gs_hand_over(status, client, gs_webhdfs_free, out);
}

void gs_webhdfs_free(gs_webhdfs *client)
{
    if (!client)
        return;
    for (size_t i = 0; i < client->servers.count; i++) {
        server *each = &client->servers.items[i];
        free(each->origin);
        free(each->credentials);
        free(each->base);
        gs_webhdfs_login_free(each->login);
    }
    free(client->servers.items);
    gs_strings_free(&client->secrets);
    gs_http_free(client->http);
    free(client);
}

gs_webhdfs_permissions *gs_webhdfs_permissions_of(gs_webhdfs *client)
{
    return &client->permissions;
}

void gs_webhdfs_append_path(gs_buffer *out, const char *path)
{
    size_t size_before = out->size;
    for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
        gs_bytes name = {path, strcspn(path, "/")};
        gs_buffer_printf(out, "/");
        gs_http_append_escaped(out, name);
        path += name.size;
    }
    if (out->size == size_before)
        gs_buffer_printf(out, "/");
}

/* A gateway redirects to itself and wants the login again; no other host may see it. */
static gs_status redirect_url(const server *from, const char *redirect, char **out, bool *is_own,
                              gs_error *err)
{
    char *origin;
    gs_status status = gs_http_origin(redirect, &origin, err);
    if (status != GS_OK)
        return gs_fail(err, GS_FAILED, "redirected to a malformed URL");
    *is_own = strcmp(origin, from->origin) == 0;
    if (gs_text_starts_with(from->origin, "https:") && !gs_text_starts_with(origin, "https:")) {
        status = gs_fail(err, GS_FAILED,
                         "redirected to %s, without encryption; give the DataNodes HTTPS", origin);
    } else {
        const char *authority = after_scheme(redirect);
        char *present = credentials_of(redirect);
        *out = gs_format("%.*s%s%s", (int)(authority - redirect), redirect,
                         *is_own ? from->credentials : "", authority + strlen(present));
        free(present);
    }
    free(origin);
    return status;
}

/* Replaces the redirect in `reply` by the answer from where it points. */
static gs_status follow(gs_webhdfs *client, const server *from, const gs_webhdfs_request *request,
                        gs_http_reply *reply, gs_error *err)
{
    /* HttpFS refuses an upload of any other type. */
    static const char *const upload_headers[] = {"Content-Type: application/octet-stream", NULL};
    char *url;
    bool is_own;
    gs_status status = redirect_url(from, reply->redirect, &url, &is_own, err);
    if (status != GS_OK)
        return gs_fail_in(err, status, "%s", from->origin);
    gs_http_request next = {.method = request->method, .url = url};
    if (request->upload) {
        next.headers = upload_headers;
        next.body = *request->upload;
    }
    gs_http_reply_free(reply);
    status = is_own ? gs_webhdfs_login_follow(from->login, client->http, &next, reply, err)
                    : gs_http_send(client->http, &next, reply, err);
    free(url);
    return status;
}

static gs_status ask(gs_webhdfs *client, const server *to, const gs_webhdfs_request *request,
                     gs_http_reply *reply, gs_error *err)
{
    gs_buffer url = {0};
    gs_buffer_printf(&url, "%s", to->base);
    gs_webhdfs_append_path(&url, request->path);
    gs_buffer_printf(&url, "?%s", request->query);
    gs_status status = gs_webhdfs_login_ask(to->login, client->http, request->method,
                                            gs_buffer_text(&url), reply, err);
    gs_buffer_free(&url);

    /* Any other kind of redirect leads to a login page or the like, not to a DataNode. */
    bool redirected = status == GS_OK && reply->code == 307 && reply->redirect;
    if (redirected)
        status = follow(client, to, request, reply, err);
    if (status != GS_OK)
        return status;
    if (reply->code / 100 != 2)
        status = gs_webhdfs_explain(reply, &client->secrets, err);
    else if (request->upload && (!redirected || reply->code != 201))
        status = gs_fail(err, GS_FAILED, "HTTP %ld, but the file was not taken", reply->code);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "%s", to->origin);
}

gs_status gs_webhdfs_call(gs_webhdfs *client, const gs_webhdfs_request *request, gs_buffer *reply,
                          gs_error *err)
{
    gs_status status = GS_UNAVAILABLE;
    size_t first = client->active, count = client->servers.count;
    for (size_t i = 0; i < count && status == GS_UNAVAILABLE; i++) {
        size_t index = (first + i) % count;
        gs_http_reply answer;
        gs_error cause;
        status = ask(client, &client->servers.items[index], request, &answer, &cause);
        if (status != GS_UNAVAILABLE)
            client->active = index;
        if (status == GS_OK) {
            if (reply)
                gs_fs_move_buffer(&answer.body, reply);
        } else if (i > 0 && (status == GS_UNAVAILABLE || request->upload)) {
            /* The last server may be a mere standby, and the first the one in trouble. */
            bool is_telling = err->outage != GS_OUTAGE_OTHER && err->outage != GS_OUTAGE_STORAGE;
            gs_outage outage = is_telling ? err->outage : cause.outage;
            gs_error_set(err, "%s; %s", err->message, cause.message);
            err->outage = outage;
        } else {
            *err = cause;
        }
        gs_http_reply_free(&answer);
    }
    return status;
}

gs_status gs_webhdfs_property(gs_webhdfs *client, const char *name, char **out, gs_error *err)
{
    const server *to = &client->servers.items[client->active];
    char *url =
        gs_format("%.*s/conf?name=%s", (int)(strlen(to->base) - strlen(API_PATH)), to->base, name);
    gs_http_reply reply = {0};
    gs_status status = gs_webhdfs_login_ask(to->login, client->http, NULL, url, &reply, err);
    if (reply.code >= 502 && reply.code <= 504)
        status = gs_fail(err, GS_UNAVAILABLE, "%s/conf: HTTP %ld", to->origin, reply.code);
    else if (reply.code >= 300) /* it has no such page, or shows it to administrators only */
        status = GS_OK;
    *out = gs_hadoop_served_property(gs_buffer_bytes(&reply.body), name);
    gs_http_reply_free(&reply);
    free(url);
    return status;
}

#include "io/hdfs/login.h"

#include "io/auth/gss.h"
#include "io/auth/kerberos.h"
#include "io/base64.h"
#include "io/hdfs/hadoop_conf.h"

#include <pthread.h>
#include <strings.h>
#include <time.h>

#define TOKEN_PARAMETER "delegation="

enum {
    LONGEST_LOAN_S = 3600
};

struct gs_webhdfs_login {
    char *host;
    char *given; /* the parameters that go with every request */
    char *name;  /* one more, which Kerberos replaces */
    bool has_token;
    atomic_bool wants_kerberos;

    /* For each file that is opened or made with Kerberos, a NameNode issues a token for the
     * DataNode, and remembers it for a day. So we borrow one, and use it for a while. */
    pthread_mutex_t lock;
    char *borrowed;
    int64_t borrowed_until_s;
};

static char *name_parameter(const char *configured)
{
    char *user = gs_hadoop_user(configured);
    gs_buffer text = {0};
    gs_buffer_printf(&text, "&user.name=");
    gs_http_append_escaped(&text, gs_bytes_of(user));
    free(user);
    return gs_buffer_text(&text);
}

gs_webhdfs_login *gs_webhdfs_login_new(const char *origin, const char *query, const char *user,
                                       const char *token)
{
    gs_webhdfs_login *login = gs_alloc(1, sizeof *login);
    const char *host = strrchr(origin, '/') + 1;
    login->host = gs_strndup(host, strcspn(host, ":"));
    gs_buffer given = {0};
    if (*query)
        gs_buffer_printf(&given, "&%s", query);
    if (token && !strstr(query, TOKEN_PARAMETER))
        gs_buffer_printf(&given, "&" TOKEN_PARAMETER "%s", token);
    login->given = gs_buffer_text(&given);
    login->has_token = strstr(login->given, TOKEN_PARAMETER);
    /* A token names its own user, and HDFS refuses a second name beside it. */
    login->name =
        login->has_token || strstr(query, "user.name=") ? gs_strdup("") : name_parameter(user);
    pthread_mutex_init(&login->lock, NULL);
    return login;
}

void gs_webhdfs_login_free(gs_webhdfs_login *login)
{
    if (!login)
        return;
    pthread_mutex_destroy(&login->lock);
    free(login->host);
    free(login->given);
    free(login->name);
    free(login->borrowed);
    free(login);
}

/* ---- Kerberos ---- */

static bool asks_for_kerberos(const gs_http_reply *reply)
{
    for (size_t i = 0; reply->code == 401 && i < reply->headers.count; i += 2)
        if (strcasecmp(reply->headers.items[i], "WWW-Authenticate") == 0 &&
            strcasestr(reply->headers.items[i + 1], "Negotiate"))
            return true;
    return false;
}

static bool mentions(const gs_http_reply *reply, const char *word)
{
    return reply->body.data && memmem(reply->body.data, reply->body.size, word, strlen(word));
}

/* Whether authentication failed, as opposed to authorisation. */
static bool refuses_login(const gs_http_reply *reply)
{
    return reply->code == 401 || (reply->code == 403 && (!mentions(reply, "RemoteException") ||
                                                         mentions(reply, "InvalidToken")));
}

static gs_status make_proof(const char *host, gs_buffer *header, gs_error *err)
{
    gs_gss *session = NULL;
    gs_buffer token = {0};
    gs_status status = gs_kerberos_log_in(err);
    if (status == GS_OK)
        status = gs_gss_new("HTTP/_HOST", host, GS_GSS_SPNEGO, &session, err);
    if (status == GS_OK)
        status = gs_gss_step(session, (gs_bytes){0}, &token, &(bool){0}, err);
    gs_buffer_printf(header, "Authorization: Negotiate ");
    gs_base64_encode(header, gs_buffer_bytes(&token));
    gs_buffer_free(&token);
    gs_gss_free(session);
    return status;
}

/* `request` has at most one header. */
static gs_status negotiate(const gs_webhdfs_login *login, gs_http *http, gs_http_request request,
                           gs_http_reply *reply, gs_error *err)
{
    *reply = (gs_http_reply){0};
    gs_buffer proof = {0};
    gs_status status = make_proof(login->host, &proof, err);
    const char *headers[] = {gs_buffer_text(&proof), request.headers ? *request.headers : NULL,
                             NULL};
    request.headers = headers;
    if (status == GS_OK)
        status = gs_http_send(http, &request, reply, err);
    gs_buffer_free(&proof);
    /* A ticket can run out on its way. */
    if (status == GS_OK && refuses_login(reply))
        return gs_fail(err, GS_UNAVAILABLE,
                       "HTTP %ld: %s refuses our Kerberos ticket; check both clocks, and that its "
                       "keytab has the present keys of HTTP/%s",
                       reply->code, login->host, login->host);
    return status;
}

/* ---- The borrowed token ---- */

static void borrow(gs_webhdfs_login *login, const char *redirect)
{
    const char *found = redirect ? strstr(redirect, TOKEN_PARAMETER) : NULL;
    if (!found)
        return;
    int64_t until_s = gs_kerberos_good_until_s();
    pthread_mutex_lock(&login->lock);
    free(login->borrowed);
    login->borrowed = gs_format("&%.*s", (int)strcspn(found, "&"), found);
    login->borrowed_until_s = GS_MIN(until_s, time(NULL) + LONGEST_LOAN_S);
    pthread_mutex_unlock(&login->lock);
}

static char *copy_borrowed(gs_webhdfs_login *login)
{
    pthread_mutex_lock(&login->lock);
    char *copy = time(NULL) < login->borrowed_until_s ? gs_strdup(login->borrowed) : NULL;
    pthread_mutex_unlock(&login->lock);
    return copy;
}

/* ---- Requests ---- */

static gs_status send_with(gs_http *http, gs_http_request request, const char *parameter,
                           gs_http_reply *reply, gs_error *err)
{
    char *url = gs_format("%s%s", request.url, parameter);
    request.url = url;
    gs_status status = gs_http_send(http, &request, reply, err);
    free(url);
    return status;
}

static gs_status ask_with_kerberos(gs_webhdfs_login *login, gs_http *http, gs_http_request request,
                                   gs_http_reply *reply, gs_error *err)
{
    char *token = copy_borrowed(login);
    if (token) {
        gs_status status = send_with(http, request, token, reply, err);
        free(token);
        if (status != GS_OK || !refuses_login(reply))
            return status;
        gs_http_reply_free(reply);
    }
    gs_status status = negotiate(login, http, request, reply, err);
    borrow(login, reply->redirect);
    return status;
}

gs_status gs_webhdfs_login_ask(gs_webhdfs_login *login, gs_http *http, const char *method,
                               const char *url, gs_http_reply *reply, gs_error *err)
{
    char *whole = gs_format("%s%s", url, login->given);
    gs_http_request request = {.method = method, .url = whole};
    gs_status status = GS_OK;
    bool uses_kerberos = login->wants_kerberos;
    if (!uses_kerberos) {
        status = send_with(http, request, login->name, reply, err);
        uses_kerberos = status == GS_OK && !login->has_token && asks_for_kerberos(reply);
        if (uses_kerberos)
            gs_http_reply_free(reply);
    }
    if (uses_kerberos) {
        login->wants_kerberos = true;
        status = ask_with_kerberos(login, http, request, reply, err);
    }
    free(whole);
    return status;
}

gs_status gs_webhdfs_login_follow(gs_webhdfs_login *login, gs_http *http,
                                  const gs_http_request *request, gs_http_reply *reply,
                                  gs_error *err)
{
    return login->wants_kerberos && !strstr(request->url, TOKEN_PARAMETER)
               ? negotiate(login, http, *request, reply, err)
               : gs_http_send(http, request, reply, err);
}

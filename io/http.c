#include "io/http.h"

#include "core/text.h"

#include <curl/curl.h>
#include <pthread.h>
#include <strings.h>

enum {
    CONNECT_LIMIT_S = 10,
    DEFAULT_SILENCE_LIMIT_S = 30,
    TRANSFER_BUFFER_BYTES = 256 << 10,
};

/* A handle keeps its connections open and serves one thread at a time. */
struct gs_http {
    pthread_mutex_t lock;
    GS_LIST(CURL *) idle;
};

typedef struct {
    gs_buffer *body;
    size_t limit_bytes;
    bool overflowed;
} receiver;

static void *allocated(void *object)
{
    if (!object)
        abort();
    return object;
}

gs_http *gs_http_new(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    gs_http *http = gs_alloc(1, sizeof *http);
    pthread_mutex_init(&http->lock, NULL);
    return http;
}

void gs_http_free(gs_http *http)
{
    if (!http)
        return;
    gs_list_free_pointers(&http->idle, curl_easy_cleanup);
    pthread_mutex_destroy(&http->lock);
    free(http);
    curl_global_cleanup();
}

static CURL *borrow_handle(gs_http *http)
{
    pthread_mutex_lock(&http->lock);
    CURL *curl = http->idle.count > 0 ? http->idle.items[--http->idle.count] : NULL;
    pthread_mutex_unlock(&http->lock);
    return curl ? curl : allocated(curl_easy_init());
}

static void return_handle(gs_http *http, CURL *curl)
{
    curl_easy_reset(curl);
    pthread_mutex_lock(&http->lock);
    *gs_list_add(&http->idle) = curl;
    pthread_mutex_unlock(&http->lock);
}

static size_t receive(char *data, size_t item_size, size_t count, void *context)
{
    receiver *to = context;
    size_t size = item_size * count;
    to->overflowed = to->limit_bytes > 0 && size > to->limit_bytes - to->body->size;
    if (to->overflowed)
        return CURL_WRITEFUNC_ERROR;
    gs_buffer_append(to->body, data, size);
    return size;
}

static int should_stop(void *stop, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                       curl_off_t sent)
{
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    return *(const atomic_bool *)stop;
}

static void set_limits(CURL *curl, const gs_http_request *request)
{
    long silence_s = request->silence_limit_s ? request->silence_limit_s : DEFAULT_SILENCE_LIMIT_S;
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, GS_MIN(silence_s, (long)CONNECT_LIMIT_S));
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, silence_s);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)request->time_limit_s);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!request->stop);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_stop);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, request->stop);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)TRANSFER_BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)TRANSFER_BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
}

static void set_tls(CURL *curl, const gs_http_request *request)
{
    const char *authorities = getenv("SSL_CERT_FILE");
    if (authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, request->certificate_path);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, request->key_path);
}

/* The body is sent from where it lies. The caller frees the headers after the transfer. */
static struct curl_slist *set_message(CURL *curl, const gs_http_request *request)
{
    if (request->method && strcmp(request->method, "HEAD") == 0) {
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    } else if (request->method && strcmp(request->method, "GET") != 0) {
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body.data ? request->body.data : "");
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
    }
    /* Without this, libcurl calls every body a form. */
    struct curl_slist *headers = allocated(curl_slist_append(NULL, "Content-Type:"));
    for (const char *const *header = request->headers; header && *header; header++)
        headers = allocated(curl_slist_append(headers, *header));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "geosluice");
    return headers;
}

static gs_status explain(CURLcode result, const gs_http_request *request, gs_error *err)
{
    if (request->certificate_path &&
        (result == CURLE_SSL_CERTPROBLEM || result == CURLE_BAD_FUNCTION_ARGUMENT))
        return gs_fail(err, GS_BAD_CONFIG, "the client's certificate or its key cannot be used");
    if (result != CURLE_PEER_FAILED_VERIFICATION && result != CURLE_SSL_CACERT_BADFILE)
        return gs_fail(err, GS_UNAVAILABLE, "%s", curl_easy_strerror(result));
    return gs_fail(err, GS_BAD_CONFIG,
                   "%s; name the authorities to trust in security.ca_file or SSL_CERT_FILE",
                   curl_easy_strerror(result));
}

static gs_status perform(CURL *curl, const gs_http_request *request, gs_http_reply *out,
                         gs_error *err)
{
    receiver to = {.body = &out->body, .limit_bytes = request->max_reply_bytes};
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &to);
    set_limits(curl, request);
    set_tls(curl, request);
    struct curl_slist *headers = set_message(curl, request);
    CURLcode result = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    if (to.overflowed)
        return gs_fail(err, GS_BAD_INPUT, "the reply is longer than %zu bytes", to.limit_bytes);
    if (result != CURLE_OK)
        return explain(result, request, err);

    char *redirect = NULL;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &out->code);
    curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
    out->redirect = gs_strdup(redirect);
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after_s);
    out->retry_after_s = retry_after_s;
    for (struct curl_header *header = NULL;
         (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header));) {
        gs_strings_add(&out->headers, header->name);
        gs_strings_add(&out->headers, header->value);
    }
    return GS_OK;
}

gs_status gs_http_origin(const char *url, char **out, gs_error *err)
{
    static const CURLUPart private_parts[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_PATH,
                                              CURLUPART_QUERY, CURLUPART_FRAGMENT};
    CURLU *parsed = allocated(curl_url());
    char *text = NULL;
    *out = NULL;
    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK) {
        for (size_t i = 0; i < GS_COUNT(private_parts); i++)
            curl_url_set(parsed, private_parts[i], NULL, 0);
        curl_url_get(parsed, CURLUPART_URL, &text, CURLU_NO_DEFAULT_PORT);
    }
    if (text && (gs_text_starts_with(text, "http://") || gs_text_starts_with(text, "https://")))
        *out = gs_strndup(text, strlen(text) - 1);
    curl_free(text);
    curl_url_cleanup(parsed);
    if (!*out)
        return gs_fail(err, GS_BAD_CONFIG,
                       "the URL is malformed; write http[s]://[USER:PASSWORD@]HOST[:PORT], with "
                       "any punctuation in the password percent-encoded");
    return GS_OK;
}

gs_status gs_http_send(gs_http *http, const gs_http_request *request, gs_http_reply *out,
                       gs_error *err)
{
    *out = (gs_http_reply){0};
    char *origin;
    gs_status status = gs_http_origin(request->url, &origin, err);
    if (status != GS_OK)
        return status;
    CURL *curl = borrow_handle(http);
    status = perform(curl, request, out, err);
    return_handle(http, curl);
    if (status != GS_OK) {
        gs_error_prefix(err, "%s", origin);
        gs_http_reply_free(out);
    }
    free(origin);
    return status;
}

void gs_http_reply_free(gs_http_reply *reply)
{
    gs_buffer_free(&reply->body);
    free(reply->redirect);
    gs_strings_free(&reply->headers);
    *reply = (gs_http_reply){0};
}

const char *gs_http_header(const gs_http_reply *reply, const char *name)
{
    for (size_t i = 0; i < reply->headers.count; i += 2)
        if (strcasecmp(reply->headers.items[i], name) == 0)
            return reply->headers.items[i + 1];
    return NULL;
}

char *gs_http_resolve(const char *base, const char *reference)
{
    CURLU *url = allocated(curl_url());
    char *text = NULL;
    if (curl_url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK &&
        curl_url_set(url, CURLUPART_URL, reference,
                     CURLU_NON_SUPPORT_SCHEME | CURLU_ALLOW_SPACE | CURLU_URLENCODE) == CURLUE_OK)
        curl_url_get(url, CURLUPART_URL, &text, 0);
    char *resolved = gs_strdup(text);
    curl_free(text);
    curl_url_cleanup(url);
    return resolved;
}

void gs_http_append_escaped(gs_buffer *out, gs_bytes text)
{
    if (text.size == 0)
        return;
    char *escaped = allocated(curl_easy_escape(NULL, text.data, (int)text.size));
    gs_buffer_append(out, escaped, strlen(escaped));
    curl_free(escaped);
}

void gs_http_append_path(gs_buffer *out, const char *path)
{
    do {
        gs_bytes name = {path, strcspn(path, "/")};
        gs_buffer_printf(out, "/");
        gs_http_append_escaped(out, name);
        path += name.size;
    } while (*path++);
}

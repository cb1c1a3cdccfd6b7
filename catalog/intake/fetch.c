#include "catalog/intake/fetch.h"

#include "catalog/intake/checksum.h"
#include "catalog/json.h"
#include "core/clock.h"
#include "core/text.h"
#include "core/timestamp.h"

#include <strings.h>

enum {
    MAX_REDIRECTS = 5,
    MAX_PAUSES = 4,
    LONGEST_PAUSE_S = 30, /* a longer one is left to the schedule */
    TIME_LIMIT_S = 600,
    INTERACTIVE_TIME_LIMIT_S = 15,
};

bool gs_same_origin(const char *url, const char *other)
{
    char *first = NULL, *second = NULL;
    gs_error err;
    bool is_same = gs_http_origin(url, &first, &err) == GS_OK &&
                   gs_http_origin(other, &second, &err) == GS_OK && strcasecmp(first, second) == 0;
    free(first);
    free(second);
    return is_same;
}

/* Links may name headers, so those that could break a line or change the host are left out. */
static void add_header(gs_strings *lines, const char *name, const char *value)
{
    if (value && !strpbrk(name, ":; \t\r\n") && !strpbrk(value, "\r\n") &&
        strcasecmp(name, "Host") != 0)
        *gs_list_add(lines) = gs_format("%s: %s", name, value);
}

static gs_status send_once(const gs_catalog_intake *intake, const gs_fetch_request *request,
                           const json_t *body, gs_fetched *out, gs_error *err)
{
    const char *secret = *request->auth_env ? getenv(request->auth_env) : NULL, *name;
    if (*request->auth_env && !secret)
        return gs_fail(err, GS_BAD_CONFIG, "the environment has no %s", request->auth_env);
    gs_strings headers = {0};
    gs_buffer text = {0};
    json_t *value;
    add_header(&headers, "Authorization", secret);
    json_object_foreach((json_t *)request->headers, name, value)
        add_header(&headers, name, json_string_value(value));
    if (body) {
        add_header(&headers, "Content-Type", "application/json");
        gs_json_append(&text, body);
    }
    *gs_list_add(&headers) = NULL;

    gs_http_reply_free(&out->reply);
    gs_status status = gs_http_send(
        intake->http,
        &(gs_http_request){
            .method = body ? "POST" : NULL,
            .url = out->url,
            .headers = (const char *const *)headers.items,
            .body = gs_buffer_bytes(&text),
            .max_reply_bytes = request->max_bytes,
            .time_limit_s = request->is_interactive ? INTERACTIVE_TIME_LIMIT_S : TIME_LIMIT_S,
            .stop = intake->stop,
        },
        &out->reply, err);
    gs_strings_free(&headers);
    gs_buffer_free(&text);
    return status;
}

static gs_status status_of_reply(const gs_http_reply *reply, gs_error *err)
{
    long code = reply->code;
    const char *digest = gs_http_header(reply, "Content-Digest");
    if (code == 200 && digest && gs_text_starts_with_any_case(digest, "sha-") &&
        gs_checksum_verify(digest, gs_buffer_bytes(&reply->body), err) != GS_OK)
        return GS_UNAVAILABLE;
    if (code / 100 == 2 || code == 304)
        return GS_OK;
    /* A file is often listed a little before it is there, and credentials get renewed. */
    bool may_pass =
        code >= 500 || code == 401 || code == 403 || code == 404 || code == 408 || code == 429;
    return gs_fail(err, may_pass ? GS_UNAVAILABLE : GS_BAD_INPUT, "the server answered %ld", code);
}

static gs_status refuse_origin(const char *url, gs_error *err)
{
    char *origin;
    gs_http_origin(url, &origin, err);
    gs_error_set(err, "it leads to %s, outside the provider's registered origin",
                 origin ? origin : "something that is not http or https");
    free(origin);
    return GS_BAD_INPUT;
}

gs_status gs_fetch(const gs_catalog_intake *intake, const gs_fetch_request *request,
                   gs_fetched *out, gs_error *err)
{
    *out = (gs_fetched){.url = gs_strdup(request->url)};
    const gs_http_reply *reply = &out->reply;
    const json_t *body = request->body;
    for (int redirects = 0, pauses = 0;;) {
        if (!gs_same_origin(out->url, request->home))
            return refuse_origin(out->url, err);
        gs_status status = send_once(intake, request, body, out, err);
        out->not_before_us = 0;
        if (status != GS_OK)
            return status;
        if (reply->redirect) {
            if (++redirects > MAX_REDIRECTS)
                return gs_fail(err, GS_BAD_INPUT, "it is redirected more than %d times",
                               MAX_REDIRECTS);
            free(out->url);
            out->url = gs_strdup(reply->redirect);
            body = reply->code == 303 ? NULL : body;
            continue;
        }
        if (reply->code != 429 && (reply->code != 503 || reply->retry_after_s <= 0))
            return status_of_reply(reply, err);

        int64_t pause_s = reply->retry_after_s > 0 ? reply->retry_after_s : 1 << pauses;
        out->not_before_us = gs_now_us() + pause_s * GS_SECOND_US;
        bool waits =
            !request->is_interactive && pause_s <= LONGEST_PAUSE_S && pauses++ < MAX_PAUSES;
        while (waits && !*intake->stop && gs_now_us() < out->not_before_us)
            gs_sleep_ms(50);
        if (!waits || *intake->stop)
            return status_of_reply(reply, err);
    }
}

void gs_fetched_free(gs_fetched *fetched)
{
    gs_http_reply_free(&fetched->reply);
    free(fetched->url);
    *fetched = (gs_fetched){0};
}

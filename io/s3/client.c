#include "io/s3/client.h"

#include "core/text.h"
#include "io/xml.h"

#include <libxml/parser.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum {
    QUOTED_BYTES = 300
};

struct gs_s3 {
    gs_http *http;
    char *origin; /* safe to show */
    char *base;   /* the bucket's URL */
    char *region, *access_key, *secret_key;
    char *token_header; /* NULL without a session token */
};

/* ---- Where the bucket is, and who asks ---- */

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

static gs_s3_options complete(gs_s3_options options)
{
    options.endpoint = either(
        options.endpoint, either(variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL")));
    options.region = either(either(options.region, variable("AWS_REGION")),
                            either(variable("AWS_DEFAULT_REGION"), "us-east-1"));
    /* The three belong together, so they come from one place. */
    if (!options.access_key && !options.secret_key && !options.session_token) {
        options.access_key = variable("AWS_ACCESS_KEY_ID");
        options.secret_key = variable("AWS_SECRET_ACCESS_KEY");
        options.session_token = variable("AWS_SESSION_TOKEN");
    }
    return options;
}

static bool is_name(const char *text)
{
    return *text && strspn(text, NAME_CHARACTERS) == strlen(text);
}

static gs_status check(const char *bucket, const gs_s3_options *options, gs_error *err)
{
    const char *keys[] = {options->access_key, options->secret_key, options->session_token};
    if (!is_name(bucket) || !is_name(options->region))
        return gs_fail(err, GS_BAD_CONFIG,
                       "the names of a bucket and a region have letters, digits, \".\", \"_\" and "
                       "\"-\"; a server's address goes in s3.endpoint");
    if (!options->access_key != !options->secret_key ||
        (options->session_token && !options->access_key))
        return gs_fail(err, GS_BAD_CONFIG, "S3 needs both an access key and its secret key");
    for (size_t i = 0; i < GS_COUNT(keys); i++)
        if (keys[i] && strpbrk(keys[i], "\r\n"))
            return gs_fail(err, GS_BAD_CONFIG, "a key or token for S3 holds a line break");
    if (options->endpoint && strpbrk(options->endpoint, "@?#"))
        return gs_fail(err, GS_BAD_CONFIG, "the endpoint of S3 is written http[s]://HOST[:PORT]");
    return GS_OK;
}

static char *bucket_url(const char *bucket, const gs_s3_options *options)
{
    const char *endpoint = options->endpoint;
    if (endpoint)
        return gs_format("%s%s%s", endpoint, gs_text_ends_in(endpoint, "/") ? "" : "/", bucket);
    /* Amazon's certificate covers no bucket with a dot in its name. */
    return strchr(bucket, '.')
               ? gs_format("https://s3.%s.amazonaws.com/%s", options->region, bucket)
               : gs_format("https://%s.s3.%s.amazonaws.com", bucket, options->region);
}

gs_status gs_s3_new(gs_bytes bucket, const gs_s3_options *options, gs_s3 **out, gs_error *err)
{
    gs_s3_options chosen = complete(*options);
    char *name = gs_strndup(bucket.data, bucket.size);
    gs_s3 *client =
        gs_new(gs_s3, .http = gs_http_new(), .base = bucket_url(name, &chosen),
               .region = gs_strdup(chosen.region), .access_key = gs_strdup(chosen.access_key),
               .secret_key = gs_strdup(chosen.secret_key));
    if (chosen.session_token)
        client->token_header = gs_format("x-amz-security-token: %s", chosen.session_token);
    gs_status status = check(name, &chosen, err);
    if (status == GS_OK && gs_http_origin(client->base, &client->origin, err) != GS_OK)
        status = gs_fail(err, GS_BAD_CONFIG, "the endpoint of S3 is written http[s]://HOST[:PORT]");
    free(name);
    return gs_hand_over(status, client, gs_s3_free, out);
}

void gs_s3_free(gs_s3 *client)
{
    if (!client)
        return;
    gs_http_free(client->http);
    free(client->origin);
    free(client->base);
    free(client->region);
    free(client->access_key);
    free(client->secret_key);
    free(client->token_header);
    free(client);
}

/* ---- Refusals ---- */

typedef struct {
    long http_code;   /* 0 for any */
    const char *code; /* S3's own; NULL for any */
    gs_status status;
    const char *advice;
} meaning;

static const char REGION_ADVICE[] = "; set s3.region or AWS_REGION to the bucket's region";
static const char KEY_ADVICE[] = "; check the keys in s3, or in AWS_ACCESS_KEY_ID and "
                                 "AWS_SECRET_ACCESS_KEY, and what they may do";

/* The first match counts. */
static const meaning MEANINGS[] = {
    {0, "NoSuchKey", GS_NOT_FOUND, ""},
    {0, "NoSuchBucket", GS_FAILED, "; make the bucket first"},
    {0, "AuthorizationHeaderMalformed", GS_FAILED, REGION_ADVICE},
    {0, "RequestTimeTooSkewed", GS_UNAVAILABLE, "; set this machine's clock"},
    {0, "RequestTimeout", GS_UNAVAILABLE, ""},
    {0, "IncompleteBody", GS_UNAVAILABLE, ""},
    {0, "XAmzContentSHA256Mismatch", GS_UNAVAILABLE, ""},
    {0, "XMinioAdminBucketQuotaExceeded", GS_UNAVAILABLE, ""},
    {0, "QuotaExceeded", GS_UNAVAILABLE, ""},
    {301, NULL, GS_FAILED, REGION_ADVICE},
    {307, NULL, GS_FAILED, REGION_ADVICE},
    {403, NULL, GS_FAILED, KEY_ADVICE},
    {404, NULL, GS_FAILED, "; check that the endpoint is S3's"},
    {408, NULL, GS_UNAVAILABLE, ""},
    {409, NULL, GS_UNAVAILABLE, ""}, /* two conditional writes met, and neither has won yet */
    {412, NULL, GS_CONFLICT, ""},
    {416, NULL, GS_BAD_INPUT, ""},
    {429, NULL, GS_UNAVAILABLE, ""},
    {501, NULL, GS_FAILED, ""},
};

static meaning look_up(long http_code, const char *code)
{
    for (const meaning *known = MEANINGS; known < MEANINGS + GS_COUNT(MEANINGS); known++)
        if (known->code ? strcmp(known->code, code) == 0 : known->http_code == http_code)
            return *known;
    return (meaning){.status = http_code >= 500 ? GS_UNAVAILABLE : GS_FAILED, .advice = ""};
}

xmlDoc *gs_s3_parse(const gs_http_reply *reply, const char *root)
{
    xmlDoc *document = xmlReadMemory(reply->body.data, (int)reply->body.size, NULL, NULL,
                                     XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    if (document && gs_xml_is_named(xmlDocGetRootElement(document), root))
        return document;
    xmlFreeDoc(document);
    return NULL;
}

/* The rest of the reply may repeat the request, with its token. */
static gs_status explain(const gs_s3 *client, const gs_http_reply *reply, gs_error *err)
{
    xmlDoc *document = gs_s3_parse(reply, "Error");
    char *code = gs_xml_child_text(xmlDocGetRootElement(document), "Code");
    char *message = gs_xml_child_text(xmlDocGetRootElement(document), "Message");
    char *words = *code ? gs_format(", %s: %s", code, message) : gs_strdup("");
    gs_buffer shown = {0};
    gs_text_append_printable(&shown, (gs_bytes){words, strnlen(words, QUOTED_BYTES)});
    meaning found = look_up(reply->code, code);
    gs_error_set(err, "%s: HTTP %ld%s%s", client->origin, reply->code, gs_buffer_text(&shown),
                 found.advice);
    gs_buffer_free(&shown);
    free(words);
    free(message);
    free(code);
    xmlFreeDoc(document);
    return found.status;
}

/* ---- Requests ---- */

gs_status gs_s3_call(gs_s3 *client, const gs_s3_request *request, gs_http_reply *reply,
                     gs_error *err)
{
    gs_buffer url = {0};
    gs_buffer_printf(&url, "%s", client->base);
    gs_http_append_path(&url, request->key);
    if (request->query)
        gs_buffer_printf(&url, "?%s", request->query);

    const char *wanted[] = {request->headers[0], request->headers[1], client->token_header};
    const char *headers[GS_COUNT(wanted) + 1] = {0};
    for (size_t i = 0, count = 0; i < GS_COUNT(wanted); i++)
        if (wanted[i])
            headers[count++] = wanted[i];

    gs_http_request exchange = {
        .method = request->method,
        .url = gs_buffer_text(&url),
        .headers = headers,
        .body = request->body,
        .s3_signer = {client->region, client->access_key, client->secret_key},
    };
    gs_status status = gs_http_send(client->http, &exchange, reply, err);
    gs_buffer_free(&url);
    return status == GS_OK && reply->code / 100 != 2 ? explain(client, reply, err) : status;
}

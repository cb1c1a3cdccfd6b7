#include "io/s3/client.h"

#include "core/text.h"
#include "io/s3/identity.h"
#include "io/s3/vendor.h"
#include "io/xml.h"

#include <libxml/parser.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum {
    QUOTED_BYTES = 300
};

struct gs_s3 {
    char *bucket;
    gs_s3_options given;
    const gs_s3_vendor *vendor; /* NULL if there is none to ask */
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

/* Keys come from one place, since the three belong together. A catalog knows its bucket's region,
 * but may reach the store by an address that is of no use here. */
static gs_s3_options choose(gs_s3_options given, gs_s3_options vended)
{
    gs_s3_options chosen = vended.access_key ? vended : given;
    chosen.endpoint = either(either(given.endpoint, variable("AWS_ENDPOINT_URL_S3")),
                             either(variable("AWS_ENDPOINT_URL"), vended.endpoint));
    chosen.region = either(either(given.region, vended.region),
                           either(variable("AWS_REGION"), variable("AWS_DEFAULT_REGION")));
    if (!chosen.region)
        chosen.region = either(gs_aws_profile_region(), "us-east-1");
    return chosen;
}

static bool has_keys(const gs_s3_options *options)
{
    return options->access_key || options->secret_key || options->session_token;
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
    if (!options->endpoint)
        return GS_OK;
    char *origin;
    bool is_url = gs_http_origin(options->endpoint, &origin, err) == GS_OK;
    free(origin);
    if (!is_url || strpbrk(options->endpoint, "@?#"))
        return gs_fail(err, GS_BAD_CONFIG, "the endpoint of S3 is written http[s]://HOST[:PORT]");
    return GS_OK;
}

/* The caller frees it. */
static char *url_of(const char *bucket, const gs_s3_options *options, const gs_s3_request *request)
{
    gs_buffer url = {0};
    const char *endpoint = options->endpoint;
    if (endpoint)
        gs_buffer_printf(&url, "%s%s%s%s", strstr(endpoint, "://") ? "" : "http://", endpoint,
                         gs_text_ends_in(endpoint, "/") ? "" : "/", bucket);
    else if (strchr(bucket, '.')) /* Amazon's certificate covers no such name */
        gs_buffer_printf(&url, "https://s3.%s.amazonaws.com/%s", options->region, bucket);
    else
        gs_buffer_printf(&url, "https://%s.s3.%s.amazonaws.com", bucket, options->region);
    if (request->query)
        gs_buffer_printf(&url, "/?%s", request->query);
    else
        gs_http_append_path(&url, request->key);
    return gs_buffer_text(&url);
}

gs_status gs_s3_new(gs_bytes bucket, const gs_fs_options *options, gs_s3 **out, gs_error *err)
{
    gs_s3 *client = gs_alloc(1, sizeof *client);
    *client = (gs_s3){gs_strndup(bucket.data, bucket.size), options->s3,
                      has_keys(&options->s3) ? NULL : options->s3_vendor};
    /* The credential chain would pass over faulty variables in silence. */
    gs_s3_options chosen = choose(options->s3, (gs_s3_options){0});
    if (!has_keys(&chosen)) {
        chosen.access_key = variable("AWS_ACCESS_KEY_ID");
        chosen.secret_key = variable("AWS_SECRET_ACCESS_KEY");
        chosen.session_token = variable("AWS_SESSION_TOKEN");
    }
    gs_status status = check(client->bucket, &chosen, err);
    if (status != GS_OK)
        gs_s3_free(client);
    *out = status == GS_OK ? client : NULL;
    return status;
}

void gs_s3_free(gs_s3 *client)
{
    if (!client)
        return;
    free(client->bucket);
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
static const char KEY_ADVICE[] =
    "; check the keys, and what they may do. They come from s3, or else a REST catalog, or else "
    "AWS_ACCESS_KEY_ID and the rest of AWS's credential chain";

/* The first match counts. */
static const meaning MEANINGS[] = {
    {0, "NoSuchKey", GS_NOT_FOUND, ""},
    {0, "NoSuchBucket", GS_FAILED, "; make the bucket first"},
    {0, "AuthorizationHeaderMalformed", GS_FAILED, REGION_ADVICE},
    {0, "RequestTimeTooSkewed", GS_UNAVAILABLE, "; set this machine's clock"},
    {0, "RequestTimeout", GS_UNAVAILABLE, ""},
    {0, "IncompleteBody", GS_UNAVAILABLE, ""},
    {0, "BadDigest", GS_UNAVAILABLE, ""},
    {0, "NoSuchUpload", GS_UNAVAILABLE, ""}, /* the reply to its completion was lost */
    {0, "ExpiredToken", GS_FAILED, KEY_ADVICE},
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
static gs_status explain(const gs_http_reply *reply, gs_error *err)
{
    xmlDoc *document = gs_s3_parse(reply, "Error");
    char *code = gs_xml_child_text(xmlDocGetRootElement(document), "Code");
    char *message = gs_xml_child_text(xmlDocGetRootElement(document), "Message");
    char *words = *code ? gs_format(", %s: %s", code, message) : gs_strdup("");
    gs_buffer shown = {0};
    gs_text_append_printable(&shown, (gs_bytes){words, strnlen(words, QUOTED_BYTES)});
    meaning found = look_up(reply->code, code);
    gs_error_set(err, "HTTP %ld%s%s", reply->code, gs_buffer_text(&shown), found.advice);
    gs_buffer_free(&shown);
    free(words);
    free(message);
    free(code);
    xmlFreeDoc(document);
    return found.status;
}

/* ---- Requests ---- */

static gs_status send_with(const gs_s3 *client, const gs_s3_options *options,
                           const gs_s3_request *request, gs_http_reply *reply, gs_error *err)
{
    char *url = url_of(client->bucket, options, request), *origin = NULL;
    struct aws_credentials *credentials = NULL;
    gs_status status = gs_http_origin(url, &origin, err);
    if (status == GS_OK)
        status = gs_aws_credentials(options, &credentials, err);
    if (status == GS_OK)
        status = gs_s3_transfer(&(gs_s3_target){url, origin, options->region, credentials}, request,
                                reply, err);
    if (status == GS_OK && reply->code / 100 != 2)
        status = explain(reply, err);
    if (reply->code == 403)
        gs_aws_credentials_refused(credentials);
    if (status != GS_OK && origin)
        gs_error_prefix(err, "%s", origin);
    aws_credentials_release(credentials);
    free(origin);
    free(url);
    return status;
}

static gs_status send_once(const gs_s3 *client, const gs_s3_request *request, bool renews,
                           gs_http_reply *reply, gs_error *err)
{
    const gs_s3_vendor *vendor = client->vendor;
    gs_s3_grant grant = {0};
    gs_status status =
        vendor ? vendor->grant(vendor->context, request->key, renews, &grant, err) : GS_OK;
    gs_s3_options chosen = choose(client->given, grant.options);
    if (status == GS_OK)
        status = check(client->bucket, &chosen, err);
    if (status == GS_OK)
        status = send_with(client, &chosen, request, reply, err);
    json_decref(grant.owner);
    return status;
}

gs_status gs_s3_call(gs_s3 *client, const gs_s3_request *request, gs_http_reply *reply,
                     gs_error *err)
{
    *reply = (gs_http_reply){0};
    gs_status status = send_once(client, request, false, reply, err);
    /* Vended keys may be revoked, or expire early by our clock. Amazon says the latter with 400. */
    if (status != GS_FAILED || !client->vendor || (reply->code != 400 && reply->code != 403))
        return status;
    gs_http_reply_free(reply);
    return send_once(client, request, true, reply, err);
}

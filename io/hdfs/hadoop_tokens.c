#include "io/hdfs/hadoop_conf.h"

#include "core/text.h"
#include "io/base64.h"
#include "io/fs/driver.h"
#include "io/http.h"

#include <netdb.h>
#include <strings.h>

#define VARIABLE "HADOOP_TOKEN_FILE_LOCATION"

/* ---- The file: "HDTS", a version, a count, and then an alias and a token for each ---- */

typedef struct {
    gs_bytes rest;
    bool is_broken;
} cursor;

static gs_bytes take(cursor *in, size_t size)
{
    in->is_broken |= size > in->rest.size;
    if (in->is_broken)
        return (gs_bytes){"", 0};
    gs_bytes taken = {in->rest.data, size};
    in->rest = (gs_bytes){taken.data + size, in->rest.size - size};
    return taken;
}

/* Hadoop's own kind of varint: one byte up to 127, or else 144 less the count of those to come. */
static size_t take_count(cursor *in)
{
    size_t first = (uint8_t)take(in, 1).data[0], count = 0;
    if (first < 128)
        return first;
    in->is_broken |= first < 140 || first > 143;
    gs_bytes digits = take(in, 144 - first);
    for (size_t i = 0; i < digits.size; i++)
        count = count << 8U | (uint8_t)digits.data[i];
    return count;
}

static gs_bytes take_field(cursor *in)
{
    return take(in, take_count(in));
}

/* ---- Whom a token is for ---- */

static struct addrinfo *resolve(const char *service)
{
    struct addrinfo *found = NULL;
    const char *colon = strrchr(service, ':');
    char *host = colon ? gs_strndup(service, (size_t)(colon - service)) : NULL;
    if (host && getaddrinfo(host, colon + 1, NULL, &found) != 0)
        found = NULL;
    free(host);
    return found;
}

/* By default a token names its server by number. */
static bool share_an_address(const char *one, const char *other)
{
    struct addrinfo *ones = resolve(one), *others = ones ? resolve(other) : NULL;
    bool shares = false;
    for (const struct addrinfo *a = ones; a; a = a->ai_next)
        for (const struct addrinfo *b = others; b; b = b->ai_next)
            shares |= a->ai_addrlen == b->ai_addrlen &&
                      memcmp(a->ai_addr, b->ai_addr, a->ai_addrlen) == 0;
    freeaddrinfo(ones);
    freeaddrinfo(others);
    return shares;
}

/* The nameservice in "ha-hdfs:NAME" and its like, or NULL. */
static const char *nameservice_in(const char *service)
{
    static const char *const prefixes[] = {"ha-hdfs:", "ha-webhdfs:", "ha-swebhdfs:"};
    for (size_t i = 0; i < GS_COUNT(prefixes); i++)
        if (gs_text_starts_with(service, prefixes[i]))
            return service + strlen(prefixes[i]);
    return NULL;
}

static bool is_among(gs_bytes issued_for, const gs_strings *services)
{
    char *service = gs_strndup(issued_for.data, issued_for.size);
    const char *nameservice = nameservice_in(service);
    bool found = false;
    for (size_t i = 0; i < services->count && !found; i++)
        found = nameservice ? strcasecmp(nameservice, services->items[i]) == 0
                            : share_an_address(service, services->items[i]);
    free(service);
    return found;
}

static bool is_for_hdfs(gs_bytes kind)
{
    return gs_text_is_word(kind, "HDFS_DELEGATION_TOKEN") ||
           gs_text_is_word(kind, "WEBHDFS delegation") ||
           gs_text_is_word(kind, "SWEBHDFS delegation");
}

static char *encode_for_url(gs_bytes token)
{
    gs_buffer text = {0};
    gs_base64_encode(&text, token);
    char *encoded = gs_buffer_text(&text);
    encoded[strcspn(encoded, "=")] = '\0';
    for (char *sign = encoded; (sign = strpbrk(sign, "+/"));)
        *sign = *sign == '+' ? '-' : '_';
    return encoded;
}

static gs_status search(gs_bytes file, const gs_strings *services, char **out, gs_error *err)
{
    cursor in = {.rest = file};
    if (!gs_bytes_equal(take(&in, 5), (gs_bytes){"HDTS\0", 5}))
        return gs_fail(err, GS_BAD_CONFIG,
                       "it is not in the format that YARN, `hdfs fetchdt` and `hadoop dtutil get "
                       "-format java` write");
    for (size_t left = take_count(&in); left > 0 && !in.is_broken && !*out; left--) {
        take_field(&in); /* the alias */
        const char *token = in.rest.data;
        take_field(&in); /* the identifier */
        take_field(&in); /* the password */
        gs_bytes kind = take_field(&in), service = take_field(&in);
        if (!in.is_broken && is_for_hdfs(kind) && is_among(service, services))
            *out = encode_for_url((gs_bytes){token, (size_t)(in.rest.data - token)});
    }
    return in.is_broken ? gs_fail(err, GS_BAD_CONFIG, "it is damaged or cut short") : GS_OK;
}

gs_status gs_hadoop_find_token(const gs_strings *services, char **out, gs_error *err)
{
    *out = NULL;
    const char *path = getenv(VARIABLE);
    if (!path || !*path)
        return GS_OK;
    gs_buffer file = {0};
    gs_status status = gs_fs_local_driver.read(NULL, path, &file, err);
    if (status == GS_OK)
        status = search(gs_buffer_bytes(&file), services, out, err);
    gs_buffer_free(&file);
    return status == GS_OK ? GS_OK
                           : gs_fail_in(err, GS_BAD_CONFIG, "cannot read %s (" VARIABLE ")", path);
}

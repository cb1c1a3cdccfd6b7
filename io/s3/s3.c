/* S3 as a file-system driver. A folder is what the names of some objects begin with. */
#include "core/random.h"
#include "core/text.h"
#include "core/timestamp.h"
#include "io/fs/driver.h"
#include "io/s3/client.h"
#include "io/xml.h"

#include <curl/curl.h>
#include <inttypes.h>

#define IDEMPOTENCY_HEADER "x-amz-meta-geosluice-claim"

static const gs_s3_header IF_ABSENT = {"If-None-Match", "*"};

typedef struct {
    gs_s3 *client;
    atomic_bool heeds_conditions; /* once that has been seen */
} bucket;

static gs_status fail_not_s3(gs_error *err)
{
    return gs_fail(err, GS_FAILED, "the reply is not S3's; check the endpoint");
}

static gs_status call(bucket *self, const gs_s3_request *request, gs_error *err)
{
    gs_http_reply reply;
    gs_status status = gs_s3_call(self->client, request, &reply, err);
    gs_http_reply_free(&reply);
    return status;
}

/* ---- Listings ---- */

/* As a form encodes it, with a plus for a space. */
static char *decode_key(char *encoded)
{
    for (char *plus = encoded; (plus = strchr(plus, '+'));)
        *plus = ' ';
    char *decoded = curl_easy_unescape(NULL, encoded, 0, NULL), *key = gs_format("%s", decoded);
    curl_free(decoded);
    return key;
}

/* The object that some tools make to stand for the folder itself gets an empty name. */
static gs_status add_entry(xmlNode *entry, const char *prefix, gs_listing *out, gs_error *err)
{
    gs_file_info file = {.is_folder = gs_xml_is_named(entry, "CommonPrefixes")};
    char *encoded = gs_xml_child_text(entry, file.is_folder ? "Prefix" : "Key");
    char *size = gs_xml_child_text(entry, "Size"), *time = gs_xml_child_text(entry, "LastModified");
    char *key = decode_key(encoded);
    bool is_sound = gs_text_starts_with(key, prefix) &&
                    (file.is_folder || gs_timestamp_parse(gs_bytes_of(time), &file.modified_us));
    if (is_sound) {
        const char *name = key + strlen(prefix);
        file.name = gs_strndup(name, strcspn(name, "/"));
        file.size = strtoll(size, NULL, 10);
        /* A file must have one time however it is found, and a HEAD gives whole seconds. */
        file.modified_us -= file.modified_us % GS_SECOND_US;
        *gs_list_add(out) = file;
    }
    free(key);
    free(time);
    free(size);
    free(encoded);
    return is_sound ? GS_OK : fail_not_s3(err);
}

/* Replaces `*cursor` by that of the next page, which is empty after the last. */
static gs_status read_page(xmlNode *page, const char *prefix, char **cursor, gs_listing *out,
                           gs_error *err)
{
    gs_status status = GS_OK;
    for (xmlNode *entry = xmlFirstElementChild(page); entry && status == GS_OK;
         entry = xmlNextElementSibling(entry))
        if (gs_xml_is_named(entry, "Contents") || gs_xml_is_named(entry, "CommonPrefixes"))
            status = add_entry(entry, prefix, out, err);
    char *truncated = gs_xml_child_text(page, "IsTruncated");
    free(*cursor);
    *cursor = gs_xml_child_text(page, "NextContinuationToken");
    if (strcmp(truncated, "true") != 0)
        **cursor = '\0';
    else if (!**cursor)
        status = gs_fail(err, GS_FAILED, "the store cannot continue a listing (ListObjectsV2)");
    free(truncated);
    return status;
}

static gs_status list_page(bucket *self, const char *prefix, int limit, char **cursor,
                           gs_listing *out, gs_error *err)
{
    gs_buffer query = {0};
    if (**cursor) {
        gs_buffer_printf(&query, "continuation-token=");
        gs_http_append_escaped(&query, gs_bytes_of(*cursor));
        gs_buffer_printf(&query, "&");
    }
    gs_buffer_printf(&query,
                     "delimiter=%%2F&encoding-type=url&list-type=2&max-keys=%d&prefix=", limit);
    gs_http_append_escaped(&query, gs_bytes_of(prefix));
    gs_http_reply reply;
    gs_s3_request request = {.key = prefix, .query = gs_buffer_text(&query)};
    gs_status status = gs_s3_call(self->client, &request, &reply, err);
    if (status == GS_OK) {
        xmlDoc *page = gs_s3_parse(&reply, "ListBucketResult");
        status = page ? read_page(xmlDocGetRootElement(page), prefix, cursor, out, err)
                      : fail_not_s3(err);
        xmlFreeDoc(page);
    }
    gs_http_reply_free(&reply);
    gs_buffer_free(&query);
    return status;
}

/* Stops at the first entry unless `wants_all`. */
static gs_status list_folder(bucket *self, const char *folder, bool wants_all, gs_listing *out,
                             gs_error *err)
{
    char *prefix = gs_format("%s%s", folder + 1, gs_text_ends_in(folder, "/") ? "" : "/");
    char *cursor = gs_strdup("");
    gs_status status;
    do
        status = list_page(self, prefix, wants_all ? 1000 : 1, &cursor, out, err);
    while (status == GS_OK && *cursor && (wants_all || out->count == 0));
    free(cursor);
    free(prefix);
    return status;
}

static gs_status s3_list(void *self, const char *folder, gs_listing *out, gs_error *err)
{
    gs_status status = list_folder(self, folder, true, out, err);
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++) {
        if (*out->items[i].name)
            out->items[kept++] = out->items[i];
        else
            free(out->items[i].name);
    }
    out->count = kept;
    return status;
}

/* ---- Reading ---- */

static gs_status describe(const gs_http_reply *reply, gs_file_info *out, gs_error *err)
{
    const char *size = gs_http_header(reply, "Content-Length");
    const char *time = gs_http_header(reply, "Last-Modified");
    if (!size || !time)
        return fail_not_s3(err);
    *out = (gs_file_info){.size = strtoll(size, NULL, 10),
                          .modified_us = curl_getdate(time, NULL) * GS_SECOND_US};
    return GS_OK;
}

static gs_status stat_folder(bucket *self, const char *path, gs_file_info *out, gs_error *err)
{
    gs_listing first = {0};
    gs_status status = list_folder(self, path, false, &first, err);
    if (status == GS_OK && first.count == 0 && path[1])
        status = gs_fail(err, GS_NOT_FOUND, "there is no such object or folder");
    out->is_folder = status == GS_OK;
    gs_listing_free(&first);
    return status;
}

static gs_status s3_stat(void *self, const char *path, gs_file_info *out, gs_error *err)
{
    if (gs_text_ends_in(path, "/"))
        return stat_folder(self, path, out, err);
    gs_http_reply reply;
    gs_s3_request request = {.method = "HEAD", .key = path + 1};
    gs_status status = gs_s3_call(((bucket *)self)->client, &request, &reply, err);
    if (status == GS_OK) {
        status = describe(&reply, out, err);
    } else if (status != GS_UNAVAILABLE) {
        /* The refusal of a HEAD gives no reason, and that of a listing does. */
        gs_error refusal = *err;
        status = stat_folder(self, path, out, err);
        if (status == GS_NOT_FOUND && reply.code != 404)
            status = gs_fail(err, GS_FAILED, "%s", refusal.message);
    }
    gs_http_reply_free(&reply);
    return status;
}

static gs_status s3_read(void *self, const char *path, gs_buffer *out, gs_error *err)
{
    gs_http_reply reply;
    gs_s3_request request = {.key = path + 1};
    gs_status status = gs_s3_call(((bucket *)self)->client, &request, &reply, err);
    if (status == GS_OK)
        gs_fs_move_buffer(&reply.body, out);
    gs_http_reply_free(&reply);
    return status;
}

static gs_status s3_read_range(void *self, const char *path, int64_t offset, size_t size, void *out,
                               gs_error *err)
{
    gs_http_reply reply;
    char *range = gs_format("bytes=%" PRId64 "-%" PRId64, offset, offset + (int64_t)size - 1);
    gs_s3_request request = {.key = path + 1, .headers = {{"Range", range}}};
    gs_status status = gs_s3_call(((bucket *)self)->client, &request, &reply, err);
    if (status == GS_BAD_INPUT || (status == GS_OK && reply.body.size < size))
        status = gs_fs_fail_short(offset, size, err);
    else if (status == GS_OK && (reply.body.size > size || (offset > 0 && reply.code != 206)))
        status = fail_not_s3(err);
    else if (status == GS_OK)
        memcpy(out, reply.body.data, size);
    gs_http_reply_free(&reply);
    free(range);
    return status;
}

/* ---- Writing ---- */

static gs_status s3_remove(void *self, const char *path, gs_error *err)
{
    /* Without a key, the request would be about the bucket. */
    if (!path[1])
        return gs_fail(err, GS_CONFLICT, "it is a bucket");
    return call(self, &(gs_s3_request){.method = "DELETE", .key = path + 1}, err);
}

/* Some stores overwrite in spite of the condition, and would let every racing writer win. */
static gs_status check_conditions(bucket *self, const char *beside, gs_error *err)
{
    if (self->heeds_conditions)
        return GS_OK;
    char *path =
        gs_format("%.*s/.%s.tmp", (int)(strrchr(beside, '/') - beside), beside, gs_uuid_new().text);
    gs_s3_request request = {.method = "PUT", .key = path + 1};
    gs_status status = call(self, &request, err);
    if (status == GS_OK) {
        request.headers[0] = IF_ABSENT;
        status = call(self, &request, err);
        if (status == GS_OK)
            status = gs_fail(err, GS_FAILED,
                             "this store ignores If-None-Match, so writers could overwrite each "
                             "other; use one that has conditional writes");
        s3_remove(self, path, &(gs_error){0});
    }
    free(path);
    if (status != GS_CONFLICT)
        return status;
    self->heeds_conditions = true;
    return GS_OK;
}

/* Whether the object that stood in the way is the work of an earlier try. */
static gs_status check_idempotency_key(bucket *self, const char *path, const char *idempotency_key,
                                       gs_error *err)
{
    gs_http_reply reply;
    gs_s3_request request = {.method = "HEAD", .key = path + 1};
    gs_status status = gs_s3_call(self->client, &request, &reply, err);
    const char *found = gs_http_header(&reply, IDEMPOTENCY_HEADER);
    if (reply.code == 404)
        status = gs_fail(err, GS_UNAVAILABLE, "another writer made it and removed it");
    else if (status == GS_OK && (!found || strcmp(found, idempotency_key) != 0))
        status = gs_fail(err, GS_CONFLICT, "it exists");
    gs_http_reply_free(&reply);
    return status;
}

static gs_status s3_put(void *self, const char *path, gs_bytes contents,
                        const char *idempotency_key, gs_error *err)
{
    gs_s3_request request = {.method = "PUT", .key = path + 1, .body = contents};
    if (!idempotency_key)
        return call(self, &request, err);
    request.headers[0] = IF_ABSENT;
    request.headers[1] = (gs_s3_header){IDEMPOTENCY_HEADER, idempotency_key};
    gs_status status = check_conditions(self, path, err);
    if (status == GS_OK)
        status = call(self, &request, err);
    return status == GS_CONFLICT ? check_idempotency_key(self, path, idempotency_key, err) : status;
}

gs_status gs_s3_open(gs_bytes name, const gs_fs_options *options, void **out, gs_error *err)
{
    gs_s3 *client;
    gs_status status = gs_s3_new(name, options, &client, err);
    *out = status == GS_OK ? gs_new(bucket, .client = client) : NULL;
    return status;
}

static void s3_close(void *self)
{
    gs_s3_free(((bucket *)self)->client);
    free(self);
}

const gs_fs_driver gs_s3_driver = {
    .stat = s3_stat,
    .list = s3_list,
    .read = s3_read,
    .read_range = s3_read_range,
    .put = s3_put,
    .remove = s3_remove,
    .close = s3_close,
};

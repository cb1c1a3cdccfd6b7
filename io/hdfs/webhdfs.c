/* HDFS as a file-system driver. It serves NameNodes and gateways alike; HttpFS differs in that it
 * ignores `renameoptions` and overwrites unless told not to. */
#include "core/json.h"
#include "io/fs/driver.h"
#include "io/hdfs/client.h"
#include "io/http.h"

#include <inttypes.h>

enum {
    RENAME_ROUNDS = 3 /* another writer may put back what blocked a rename */
};

static gs_status fail_not_webhdfs(gs_error *err)
{
    return gs_fail(err, GS_FAILED,
                   "the reply is not WebHDFS's; check that the `webhdfs` URL is a NameNode's HTTP "
                   "address (port 9870 by default) or a gateway's");
}

/* `*out` is NULL after an empty reply or a failure. */
static gs_status call_for_json(gs_webhdfs *client, const char *method, const char *path,
                               const char *query, json_t **out, gs_error *err)
{
    gs_buffer reply = {0};
    gs_status status =
        gs_webhdfs_call(client, &(gs_webhdfs_request){method, path, query, NULL}, &reply, err);
    *out = reply.size > 0 ? gs_json_parse(gs_buffer_bytes(&reply)) : NULL;
    if (reply.size > 0 && !*out)
        status = fail_not_webhdfs(err);
    gs_buffer_free(&reply);
    return status;
}

/* For the operations that refuse by answering `false` with HTTP 200. */
static gs_status call_for_boolean(gs_webhdfs *client, const char *method, const char *path,
                                  const char *query, bool *done, gs_error *err)
{
    json_t *json;
    gs_status status = call_for_json(client, method, path, query, &json, err);
    const json_t *answer = json_object_get(json, "boolean");
    if (json && !json_is_boolean(answer))
        status = fail_not_webhdfs(err);
    *done = status == GS_OK && !json_is_false(answer);
    json_decref(json);
    return status;
}

static gs_status describe(json_t *json, gs_file_info *out, const char **name, gs_error *err)
{
    const char *type;
    json_int_t size, modified_ms;
    if (json_unpack(json, "{s:s, s:s, s:I, s:I}", "pathSuffix", name, "type", &type, "length",
                    &size, "modificationTime", &modified_ms) != 0)
        return fail_not_webhdfs(err);
    *out = (gs_file_info){.is_folder = strcmp(type, "DIRECTORY") == 0, .size = size};
    if (__builtin_mul_overflow(modified_ms, 1000, &out->modified_us))
        return fail_not_webhdfs(err);
    return GS_OK;
}

static gs_status webhdfs_stat(void *self, const char *path, gs_file_info *out, gs_error *err)
{
    json_t *json;
    const char *name;
    gs_status status = call_for_json(self, NULL, path, "op=GETFILESTATUS", &json, err);
    if (status == GS_OK)
        status = describe(json_object_get(json, "FileStatus"), out, &name, err);
    json_decref(json);
    return status;
}

/* Some gateways refuse this operation, each in its own way. */
static gs_status webhdfs_writer_state(void *self, const char *path, gs_writer_state *out,
                                      gs_error *err)
{
    json_t *json;
    gs_status status =
        call_for_json(self, NULL, path, "op=GET_BLOCK_LOCATIONS&length=1", &json, err);
    const json_t *is_open =
        json_object_get(json_object_get(json, "LocatedBlocks"), "isUnderConstruction");
    *out = json_is_true(is_open)    ? GS_WRITER_OPEN
           : json_is_false(is_open) ? GS_WRITER_CLOSED
                                    : GS_WRITER_UNKNOWN;
    json_decref(json);
    bool is_outage = status == GS_UNAVAILABLE && !strstr(err->message, "GET_BLOCK_LOCATIONS");
    return is_outage ? status : GS_OK;
}

static gs_status add_entries(const json_t *holder, gs_listing *out, gs_error *err)
{
    const json_t *entries = json_object_get(json_object_get(holder, "FileStatuses"), "FileStatus");
    if (!json_is_array(entries))
        return fail_not_webhdfs(err);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        gs_file_info file;
        const char *name;
        gs_status status = describe(json_array_get(entries, i), &file, &name, err);
        if (status != GS_OK)
            return status;
        if (!*name)
            return gs_fail(err, GS_FAILED, "it is not a folder");
        file.name = gs_strdup(name);
        *gs_list_add(out) = file;
    }
    return GS_OK;
}

/* Adds the entries that follow the last one in `out`. */
static gs_status list_page(gs_webhdfs *client, const char *folder, gs_listing *out, bool *more,
                           gs_error *err)
{
    size_t count_before = out->count;
    gs_buffer query = {0};
    gs_buffer_printf(&query, "op=LISTSTATUS_BATCH");
    if (out->count > 0) {
        gs_buffer_printf(&query, "&startAfter=");
        gs_http_append_escaped(&query, gs_bytes_of(out->items[out->count - 1].name));
    }
    json_t *json;
    gs_status status = call_for_json(client, NULL, folder, gs_buffer_text(&query), &json, err);
    const json_t *page = json_object_get(json, "DirectoryListing");
    if (status == GS_OK)
        status = add_entries(json_object_get(page, "partialListing"), out, err);
    *more = out->count > count_before && gs_json_int(page, "remainingEntries") > 0;
    json_decref(json);
    gs_buffer_free(&query);
    return status;
}

static gs_status list_at_once(gs_webhdfs *client, const char *folder, gs_listing *out,
                              gs_error *err)
{
    json_t *json;
    gs_status status = call_for_json(client, NULL, folder, "op=LISTSTATUS", &json, err);
    if (status == GS_OK)
        status = add_entries(json, out, err);
    json_decref(json);
    return status;
}

static gs_status webhdfs_list(void *self, const char *folder, gs_listing *out, gs_error *err)
{
    gs_status status = GS_OK;
    for (bool more = true; more && status == GS_OK;)
        status = list_page(self, folder, out, &more, err);
    if (status != GS_BAD_USAGE)
        return status;
    gs_listing_free(out);
    return list_at_once(self, folder, out, err);
}

static gs_status webhdfs_read(void *self, const char *path, gs_buffer *out, gs_error *err)
{
    return gs_webhdfs_call(self, &(gs_webhdfs_request){.path = path, .query = "op=OPEN"}, out, err);
}

/* Servers report a read past the end as they report an outage. */
static bool ends_before(gs_webhdfs *client, const char *path, int64_t end)
{
    gs_file_info info;
    gs_error ignored;
    return webhdfs_stat(client, path, &info, &ignored) == GS_OK && info.size < end;
}

static gs_status webhdfs_read_range(void *self, const char *path, int64_t offset, size_t size,
                                    void *out, gs_error *err)
{
    gs_buffer reply = {0};
    char *query = gs_format("op=OPEN&offset=%" PRId64 "&length=%zu", offset, size);
    gs_webhdfs_request request = {.path = path, .query = query};
    gs_status status = gs_webhdfs_call(self, &request, &reply, err);
    if (status == GS_OK && reply.size < size)
        status = gs_fail(err, GS_UNAVAILABLE, "the reply was cut short");
    if (status == GS_UNAVAILABLE && ends_before(self, path, offset + (int64_t)size))
        status = gs_fs_fail_short(offset, size, err);
    else if (status == GS_OK && reply.size > size)
        status = fail_not_webhdfs(err);
    else if (status == GS_OK)
        memcpy(out, reply.data, size);
    gs_buffer_free(&reply);
    free(query);
    return status;
}

/* `more` is appended to the query. */
static gs_status create_with(gs_webhdfs *client, const char *path, const char *more,
                             gs_bytes contents, gs_error *err)
{
    gs_buffer query = {0};
    /* Without sync_block, a closed file may still be only in the DataNodes' memory. */
    gs_buffer_printf(&query, "op=CREATE&overwrite=false&createflag=create,sync_block%s", more);
    gs_status status = gs_webhdfs_prepare_file(client, path, &query, err);
    gs_webhdfs_request request = {"PUT", path, gs_buffer_text(&query), &contents};
    if (status == GS_OK)
        status = gs_webhdfs_call(client, &request, NULL, err);
    gs_buffer_free(&query);
    return status;
}

static gs_status webhdfs_create(void *self, const char *path, gs_bytes contents, gs_error *err)
{
    return create_with(self, path, "", contents, err);
}

static gs_status webhdfs_create_in_small_block(void *self, const char *path, gs_bytes contents,
                                               gs_error *err)
{
    /* By default a NameNode refuses a block of under a megabyte. */
    char *block = gs_format("&blocksize=%zu", ((contents.size >> 20) + 1) << 20);
    gs_status status = create_with(self, path, block, contents, err);
    free(block);
    return status;
}

static gs_status webhdfs_remove(void *self, const char *path, gs_error *err)
{
    bool existed;
    return call_for_boolean(self, "DELETE", path, "op=DELETE&recursive=false", &existed, err);
}

static gs_status make_parents(gs_webhdfs *client, const char *path, gs_error *err)
{
    char *parent = gs_fs_parent(path);
    gs_status status = gs_webhdfs_make_folder(client, parent, err);
    free(parent);
    return status;
}

/* Leaves `*done` false if either name, or a missing folder, stood in the way. */
static gs_status try_rename(gs_webhdfs *client, const char *from, const char *to, bool replace,
                            bool *done, gs_error *err)
{
    gs_buffer query = {0};
    gs_buffer_printf(&query,
                     "op=RENAME&renameoptions=%s&destination=", replace ? "OVERWRITE" : "NONE");
    gs_webhdfs_append_path(&query, to);
    gs_status status = call_for_boolean(client, "PUT", from, gs_buffer_text(&query), done, err);
    gs_buffer_free(&query);
    return status == GS_NOT_FOUND || status == GS_CONFLICT ? GS_OK : status;
}

/* Finds out why a rename was refused, and removes the cause if that is allowed. The target is
 * looked at first: if the source is still there afterwards, the target is not our own doing. */
static gs_status clear_way(gs_webhdfs *client, const char *from, const char *to, bool replace,
                           gs_error *err)
{
    gs_file_info source, target;
    gs_status status = webhdfs_stat(client, to, &target, err);
    bool taken = status == GS_OK;
    if (taken || status == GS_NOT_FOUND)
        status = webhdfs_stat(client, from, &source, err);
    if (status != GS_OK)
        return status;
    if (!taken)
        return make_parents(client, to, err);
    if (!replace)
        return gs_fail(err, GS_CONFLICT, "%s exists", to);
    return webhdfs_remove(client, to, err);
}

static gs_status webhdfs_rename(void *self, const char *from, const char *to, bool replace,
                                gs_error *err)
{
    for (int round = 0; round < RENAME_ROUNDS; round++) {
        bool done;
        gs_status status = try_rename(self, from, to, replace, &done, err);
        if (status == GS_OK && !done)
            status = clear_way(self, from, to, replace, err);
        if (status != GS_OK || done)
            return status;
    }
    return gs_fail(err, GS_UNAVAILABLE, "HDFS refuses the rename to %s and gives no reason", to);
}

static void webhdfs_close(void *self)
{
    gs_webhdfs_free(self);
}

const gs_fs_driver gs_webhdfs_driver = {
    .stat = webhdfs_stat,
    .writer_state = webhdfs_writer_state,
    .list = webhdfs_list,
    .read = webhdfs_read,
    .read_range = webhdfs_read_range,
    .create = webhdfs_create,
    .create_in_small_block = webhdfs_create_in_small_block,
    .rename = webhdfs_rename,
    .remove = webhdfs_remove,
    .close = webhdfs_close,
};

#include "catalog/intake/quicklook.h"

#include "catalog/formats/stac.h"
#include "catalog/intake/checksum.h"
#include "catalog/intake/fetch.h"
#include "catalog/intake/rules.h"
#include "core/log.h"

enum {
    MAX_CANDIDATES = 4,
    EDITION_DIGITS = 16,
};

const char *gs_quicklook_type(gs_bytes image)
{
    static const struct {
        size_t at;
        const char *magic, *type;
    } kinds[] = {
        {0, "\xff\xd8\xff", "image/jpeg"},
        {0, "\x89PNG\r\n\x1a\n", "image/png"},
        {0, "GIF8", "image/gif"},
        {8, "WEBP", "image/webp"},
    };
    for (size_t i = 0; i < GS_COUNT(kinds) && image.size <= GS_MAX_QUICKLOOK_BYTES; i++) {
        size_t size = strlen(kinds[i].magic);
        if (image.size >= kinds[i].at + size &&
            memcmp(image.data + kinds[i].at, kinds[i].magic, size) == 0)
            return kinds[i].type;
    }
    return NULL;
}

gs_status gs_quicklook_keep(const gs_catalog_intake *intake, const json_t *item, gs_bytes image,
                            gs_error *err)
{
    char *path = gs_quicklook_kept_path(intake->location, item);
    gs_status status = gs_fs_replace(intake->fs, path, image, err);
    free(path);
    return status;
}

void gs_quicklook_discard(const gs_catalog_intake *intake, const json_t *item)
{
    json_t *stored = NULL;
    gs_status status =
        gs_catalog_get(intake->catalog, gs_record_key(item), &stored, NULL, &(gs_error){0});
    const json_t *asset = gs_quicklook_asset(item, 0);
    bool is_shared = json_equal(json_object_get(asset, "href"),
                                json_object_get(gs_quicklook_asset(stored, 0), "href"));
    gs_strings unused = {0};
    if (asset && !is_shared && (status == GS_OK || status == GS_NOT_FOUND))
        *gs_list_add(&unused) = gs_quicklook_kept_path(intake->location, item);
    gs_quicklook_files_remove(intake->fs, &unused);
    gs_strings_free(&unused);
    json_decref(stored);
}

static int newest_first(const void *a, const void *b)
{
    return GS_COMPARE(((const gs_file_info *)b)->modified_us,
                      ((const gs_file_info *)a)->modified_us);
}

/* Each folder has an equal share of the cache, so only the one that grows has to be listed. */
static gs_status cache(const gs_catalog_intake *intake, const char *path, gs_bytes image,
                       gs_error *err)
{
    int64_t room = intake->quicklook_cache_bytes / GS_QUICKLOOK_FOLDERS - (int64_t)image.size;
    if (room < 0)
        return GS_OK;
    char *folder = gs_strndup(path, (size_t)(strrchr(path, '/') - path));
    gs_listing files = {0};
    gs_status status = gs_fs_list(intake->fs, folder, &files, err);
    gs_list_sort(&files, newest_first);
    for (size_t i = 0; status == GS_OK && i < files.count; i++) {
        room -= files.items[i].size;
        if (room >= 0)
            continue;
        char *old = gs_format("%s/%s", folder, files.items[i].name);
        status = gs_fs_remove(intake->fs, old, err);
        free(old);
    }
    gs_listing_free(&files);
    free(folder);
    return status == GS_OK ? gs_fs_replace(intake->fs, path, image, err) : status;
}

static bool is_registered(json_t *providers, const char *collection, const char *url)
{
    const char *name;
    json_t *provider, *origin;
    size_t i;
    bool is_found = false;
    json_object_foreach(providers, name, provider)
    {
        const json_t *pull = json_object_get(provider, "pull");
        if (!gs_provider_allows(provider, "collections", collection))
            continue;
        is_found |= strcmp(gs_json_text(pull, "from"), "folder") != 0 &&
                    gs_same_origin(url, gs_json_text(pull, "address"));
        json_array_foreach(json_object_get(provider, "quicklooks"), i, origin)
        {
            is_found |= gs_same_origin(url, json_string_value(origin));
        }
    }
    return is_found;
}

/* Credentials stay out of it: whoever can push an Item chooses this address, and the picture is
 * shown to all. */
static gs_status download(const gs_catalog_intake *intake, const char *url, gs_buffer *image,
                          gs_error *err)
{
    gs_fetch_request request = {.home = url,
                                .auth_env = "",
                                .url = url,
                                .max_bytes = GS_MAX_QUICKLOOK_BYTES,
                                .is_interactive = true};
    gs_fetched fetched;
    gs_status status = gs_fetch(intake, &request, &fetched, err);
    gs_bytes body = gs_buffer_bytes(&fetched.reply.body);
    if (status == GS_OK && !gs_quicklook_type(body))
        status = gs_fail(err, GS_NOT_FOUND, "it is not a JPEG, PNG, GIF or WebP");
    if (status == GS_OK)
        gs_buffer_append(image, body.data, body.size);
    else
        status = gs_fail_in(
            err, status == GS_UNAVAILABLE && fetched.reply.code != 404 ? status : GS_NOT_FOUND,
            "the quick-look");
    gs_fetched_free(&fetched);
    return status;
}

gs_status gs_quicklook_urls(const gs_catalog_intake *intake, const json_t *item, gs_strings *out,
                            gs_error *err)
{
    json_t *providers = NULL;
    gs_status status = gs_catalog_list(intake->catalog, GS_PROVIDER, &providers, err);
    for (size_t i = 0; i < MAX_CANDIDATES; i++) {
        const char *url = gs_json_text(gs_quicklook_asset(item, i), "href");
        if (is_registered(providers, gs_json_text(item, "collection"), url))
            gs_strings_add(out, url);
    }
    json_decref(providers);
    if (status == GS_OK && out->count == 0)
        return gs_fail(err, GS_NOT_FOUND, "the Item has no quick-look on a provider's origin");
    return status;
}

/* A cached file starts with this digest, so that a revised Item's picture is fetched again. */
static gs_hex_digest edition_of(const json_t *item)
{
    char *identity = gs_format("%s\n%s", gs_json_text(gs_stac_fields(item), "updated"),
                               gs_json_text(gs_quicklook_asset(item, 0), "href"));
    gs_hex_digest edition = gs_sha256(gs_bytes_of(identity));
    free(identity);
    return edition;
}

gs_status gs_quicklook_read(const gs_catalog_intake *intake, const json_t *item, gs_buffer *image,
                            gs_error *err)
{
    char *cached = gs_quicklook_cached_path(intake->location, item),
         *kept = gs_quicklook_kept_path(intake->location, item);
    gs_buffer file = {0};
    gs_status status = gs_fs_read(intake->fs, cached, &file, err);
    if (status == GS_OK && file.size > EDITION_DIGITS &&
        memcmp(file.data, edition_of(item).hex, EDITION_DIGITS) == 0)
        gs_buffer_append(image, file.data + EDITION_DIGITS, file.size - EDITION_DIGITS);
    else if (status == GS_OK || status == GS_NOT_FOUND)
        status = gs_fs_read(intake->fs, kept, image, err);
    gs_buffer_free(&file);
    free(kept);
    free(cached);
    return status;
}

static gs_status store(const gs_catalog_intake *intake, const json_t *item, gs_bytes image,
                       gs_error *err)
{
    char *path = gs_quicklook_cached_path(intake->location, item);
    gs_buffer file = {0};
    gs_buffer_append(&file, edition_of(item).hex, EDITION_DIGITS);
    gs_buffer_append(&file, image.data, image.size);
    gs_status status = cache(intake, path, gs_buffer_bytes(&file), err);
    gs_buffer_free(&file);
    free(path);
    return status;
}

gs_status gs_quicklook_fetch(const gs_catalog_intake *intake, const json_t *item,
                             const gs_strings *urls, gs_buffer *image, gs_error *err)
{
    gs_status status = GS_NOT_FOUND;
    for (size_t i = 0; i < urls->count && status == GS_NOT_FOUND; i++)
        status = download(intake, urls->items[i], image, err);

    /* An Item that was deleted during the download must leave no file. */
    json_t *stored = NULL;
    gs_error fault;
    if (status == GS_OK &&
        gs_catalog_get(intake->catalog, gs_record_key(item), &stored, NULL, &fault) == GS_OK &&
        store(intake, item, gs_buffer_bytes(image), &fault) != GS_OK)
        gs_log(GS_LOG_WARNING, "a quick-look was not cached: %s", fault.message);
    json_decref(stored);
    return status;
}

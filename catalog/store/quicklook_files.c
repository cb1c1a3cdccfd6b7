#include "catalog/store/quicklook_files.h"

#include "catalog/formats/stac.h"
#include "catalog/intake/checksum.h"
#include "core/log.h"

const json_t *gs_quicklook_asset(const json_t *item, size_t index)
{
    static const char *const roles[] = {"thumbnail", "overview"};
    for (size_t i = 0; i < GS_COUNT(roles); i++) {
        const char *key;
        json_t *asset;
        json_object_foreach(json_object_get(item, "assets"), key, asset)
        {
            if ((gs_asset_has_role(asset, roles[i]) || strcmp(key, roles[i]) == 0) && index-- == 0)
                return asset;
        }
    }
    return NULL;
}

static char *path_of(const char *location, const char *kind, const json_t *item, const char *href)
{
    char *identity =
        gs_format("%s\n%s\n\n%s", gs_json_text(item, "collection"), gs_json_text(item, "id"), href);
    gs_hex_digest name = gs_sha256(gs_bytes_of(identity));
    free(identity);
    return gs_format("%s/_geosluice/quicklooks/%s/%.1s/%s", location, kind, name.hex, name.hex + 1);
}

char *gs_quicklook_cached_path(const char *location, const json_t *item)
{
    return path_of(location, "cached", item, "");
}

char *gs_quicklook_kept_path(const char *location, const json_t *item)
{
    return path_of(location, "kept", item, gs_json_text(gs_quicklook_asset(item, 0), "href"));
}

static void keep_file(gs_strings *unused, const char *path)
{
    for (size_t i = unused->count; i-- > 0;)
        if (strcmp(unused->items[i], path) == 0) {
            free(unused->items[i]);
            unused->items[i] = unused->items[--unused->count];
        }
}

void gs_quicklook_files_note_change(const char *location, gs_bytes before, const json_t *after,
                                    gs_strings *unused)
{
    json_t *stored = before.size > 0 ? gs_json_parse(before) : NULL;
    if (gs_quicklook_asset(stored, 0)) {
        *gs_list_add(unused) = gs_quicklook_kept_path(location, stored);
        if (!gs_quicklook_asset(after, 0))
            *gs_list_add(unused) = gs_quicklook_cached_path(location, stored);
    }
    json_decref(stored);

    /* This edit, or an earlier one of the same commit, may have listed the file that `after` uses.
     */
    if (unused->count > 0 && gs_quicklook_asset(after, 0)) {
        char *path = gs_quicklook_kept_path(location, after);
        keep_file(unused, path);
        free(path);
    }
}

void gs_quicklook_files_remove(gs_fs *fs, const gs_strings *paths)
{
    gs_error err;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < paths->count; i++)
        status = gs_fs_remove(fs, paths->items[i], &err);
    if (status != GS_OK)
        gs_log(GS_LOG_WARNING, "quick-looks that no Item uses remain: %s", err.message);
}

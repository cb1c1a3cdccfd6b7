/* A local folder that a provider drops files into. A document's address is its path from there. */
#include "catalog/formats/stac.h"
#include "catalog/intake/checksum.h"
#include "catalog/intake/pull_source.h"
#include "catalog/intake/quicklook.h"
#include "catalog/intake/rules.h"
#include "core/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <strings.h>
#include <sys/stat.h>

static const char *const usual_names[] = {"*.json", "*.geojson", "*.jsonl",      "*.ndjson",
                                          "*.xml",  "*_MTL.txt", "manifest.safe"};
static const char *const checksum_endings[] = {"sha512", "sha256", "sha1", "md5"};

/* NULL unless it is a plain file inside the folder, wherever links and ".." may lead. */
static FILE *open_inside(const gs_pull *pull, const char *address, struct stat *info)
{
    char *path = gs_format("%s/%s", pull->address, address), *real = realpath(path, NULL);
    size_t size = strlen(pull->address);
    errno = real ? EPERM : errno;
    bool is_inside = real && strncmp(real, pull->address, size) == 0 && real[size] == '/' &&
                     stat(real, info) == 0 && S_ISREG(info->st_mode);
    FILE *file = is_inside ? fopen(real, "rb") : NULL;
    free(real);
    free(path);
    return file;
}

/* Stops a byte past `limit`. */
static bool read_inside(const gs_pull *pull, const char *address, size_t limit, gs_buffer *out)
{
    struct stat info;
    FILE *file = open_inside(pull, address, &info);
    if (!file)
        return false;
    size_t size = GS_MIN((size_t)info.st_size, limit + 1);
    out->size = fread(gs_buffer_extend(out, size), 1, size, file);
    bool was_read = !ferror(file);
    fclose(file);
    return was_read;
}

/* The last change of status is part of it, since copying can keep a file's size and date. */
static json_t *stamp_of(const struct stat *info)
{
    return json_sprintf("%lld %lld.%09ld", (long long)info->st_size,
                        (long long)info->st_ctim.tv_sec, info->st_ctim.tv_nsec);
}

/* A mismatch, here and below, may mean that a file is still being copied, so it is tried again. */
static gs_status check_sidecars(const gs_pull *pull, const char *address, gs_bytes contents,
                                gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; i < GS_COUNT(checksum_endings) && status == GS_OK; i++) {
        char *sidecar = gs_format("%s.%s", address, checksum_endings[i]);
        gs_buffer line = {0};
        if (read_inside(pull, sidecar, sizeof(gs_hex_digest), &line)) {
            const char *text = gs_buffer_text(&line);
            char *checksum =
                gs_format("%s:%.*s", checksum_endings[i], (int)strcspn(text, " \t\r\n"), text);
            status = gs_checksum_verify(checksum, contents, err) == GS_OK ? GS_OK : GS_UNAVAILABLE;
            free(checksum);
        }
        gs_buffer_free(&line);
        free(sidecar);
    }
    return status;
}

static char *beside(const char *address, const json_t *asset)
{
    const char *slash = strrchr(address, '/');
    return gs_format("%.*s%s", slash ? (int)(slash - address + 1) : 0, address,
                     gs_json_text(asset, "href"));
}

/* A listed file need not be in the folder. */
static gs_status check_asset(const gs_pull *pull, const char *address, const json_t *asset,
                             gs_error *err)
{
    const json_t *size = json_object_get(asset, "file:size");
    const char *stated,
        *algorithm = gs_multihash_split(gs_json_text(asset, "file:checksum"), &stated);
    char *path = beside(address, asset);
    struct stat info;
    gs_hex_digest actual;
    FILE *file = size || algorithm ? open_inside(pull, path, &info) : NULL;
    gs_status status = GS_OK;
    if (file && json_is_integer(size) && json_integer_value(size) != info.st_size)
        status = gs_fail(err, GS_UNAVAILABLE, "%s has %lld bytes, not %lld", path,
                         (long long)info.st_size, json_integer_value(size));
    else if (file && algorithm &&
             (!gs_digest_file(algorithm, file, &actual) || strcasecmp(actual.hex, stated) != 0))
        status = gs_fail(err, GS_UNAVAILABLE, "%s does not have the checksum stated", path);
    if (file)
        fclose(file);
    free(path);
    return status;
}

static gs_status check_assets(const gs_pull *pull, const char *address,
                              const gs_converted_list *records, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; i < records->count; i++) {
        const char *key;
        json_t *asset;
        json_object_foreach(json_object_get(records->items[i].stac, "assets"), key, asset)
        {
            if (status == GS_OK)
                status = check_asset(pull, address, asset, err);
        }
    }
    return status;
}

/* Servers on other machines cannot see the folder, so its quick-looks are copied at once. */
static gs_status keep_quicklook(const gs_pull *pull, const char *address,
                                const gs_converted *record, gs_error *err)
{
    const json_t *asset = gs_quicklook_asset(record->stac, 0);
    if (!asset ||
        gs_provider_check_record(pull->provider, record->stac, record->format, err) != GS_OK)
        return GS_OK;
    char *path = beside(address, asset);
    gs_buffer image = {0};
    gs_status status = GS_OK;
    if (read_inside(pull, path, GS_MAX_QUICKLOOK_BYTES, &image) &&
        gs_quicklook_type(gs_buffer_bytes(&image)))
        status = gs_quicklook_keep(pull->intake, record->stac, gs_buffer_bytes(&image), err);
    gs_buffer_free(&image);
    free(path);
    return status;
}

/* Takes `stamp`. */
static gs_status read_file(gs_pull *pull, const char *address, json_t *stamp, gs_error *err)
{
    gs_buffer contents = {0};
    gs_converted_list records = {0};
    gs_status status = GS_OK,
              fault = read_inside(pull, address, GS_MAX_DOCUMENT_BYTES, &contents)
                          ? check_sidecars(pull, address, gs_buffer_bytes(&contents), err)
                          : gs_fail(err, GS_UNAVAILABLE, "cannot read it: %s", strerror(errno));
    if (fault == GS_OK) {
        gs_convert(pull->intake->conversion, gs_buffer_bytes(&contents), &records);
        fault = check_assets(pull, address, &records, err);
    }
    if (fault != GS_OK) {
        gs_pull_document_failed(pull, address, fault, err, gs_buffer_bytes(&contents),
                                json_incref(stamp));
    } else {
        for (size_t i = 0; i < records.count && status == GS_OK; i++)
            status = keep_quicklook(pull, address, &records.items[i], err);
    }
    if (fault == GS_OK && status == GS_OK) {
        size_t first_reject = gs_pull_document_begin(pull, address);
        gs_intake_batch_add(&pull->batch, (gs_submitter){pull->provider, address}, &records);
        gs_pull_document_done(pull, address, first_reject, json_incref(stamp));
    }
    gs_converted_list_free(&records);
    gs_buffer_free(&contents);
    json_decref(stamp);
    return status;
}

static bool is_metadata(const gs_pull *pull, const char *name)
{
    if (json_object_get(pull->provider, "files"))
        return gs_provider_allows(pull->provider, "files", name);
    for (size_t i = 0; i < GS_COUNT(usual_names); i++)
        if (fnmatch(usual_names[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static gs_status consider(gs_pull *pull, const FTSENT *entry, gs_error *err)
{
    const char *address = entry->fts_path + strlen(pull->address) + 1;
    if (!gs_text_is_utf8(gs_bytes_of(address))) {
        gs_intake_batch_reject(&pull->batch, (gs_submitter){pull->provider, address}, (gs_bytes){0},
                               "its name is not UTF-8");
        return GS_OK;
    }
    json_t *stamp = stamp_of(entry->fts_statp), *known = gs_pull_document_stamp(pull, address);
    bool is_wanted = !json_equal(stamp, known) && !gs_pull_document_is_queued(pull, address);
    gs_status status = is_wanted ? read_file(pull, address, json_incref(stamp), err) : GS_OK;
    json_decref(stamp);
    json_decref(known);
    return status == GS_OK ? gs_pull_save_if_due(pull, err) : status;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static gs_status pass(gs_pull *pull, gs_error *err)
{
    char *roots[] = {(char *)pull->address, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    gs_status status = GS_OK;
    gs_error unreadable = {0};
    char *own = realpath(gs_fs_plain_path(pull->intake->location), NULL);
    for (FTSENT *entry = fts_read(tree); entry && status == GS_OK; entry = fts_read(tree)) {
        if ((entry->fts_level > 0 && entry->fts_name[0] == '.') ||
            (own && strcmp(entry->fts_path, own) == 0))
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_errno && (entry->fts_level == 0 || entry->fts_errno != ENOENT))
            gs_error_set(&unreadable, "cannot read %s: %s", entry->fts_path,
                         strerror(entry->fts_errno));
        else if (entry->fts_level > 0 && entry->fts_info == FTS_F &&
                 is_metadata(pull, entry->fts_name))
            status = consider(pull, entry, err);
    }
    fts_close(tree);
    free(own);
    return status == GS_OK && *unreadable.message
               ? gs_fail(err, GS_UNAVAILABLE, "%s", unreadable.message)
               : status;
}

static gs_status retry(gs_pull *pull, const char *address, gs_error *err)
{
    struct stat info;
    FILE *file = open_inside(pull, address, &info);
    if (file)
        fclose(file);
    return read_file(pull, address, file ? stamp_of(&info) : NULL, err);
}

const gs_pull_source gs_folder_source = {"folder", pass, retry};

#include "table/folder.h"

#include "core/log.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define HINT "version-hint.text"

enum {
    MAX_READ_ATTEMPTS = 10
};

static char *path_of(const gs_metadata_versions *versions, const char *name)
{
    return gs_format("%s/metadata/%s", versions->location, name);
}

/* ---- The folder. Manifests lie in one of their own, so that this one is quick to list. ---- */

/* 0 if `name` is not a version's. */
static int64_t number_in(const char *name)
{
    if (name[0] != 'v' || !isdigit((unsigned char)name[1]))
        return 0;
    char *suffix;
    int64_t number = strtoll(name + 1, &suffix, 10);
    bool known = strcmp(suffix, ".metadata.json") == 0 ||
                 strcmp(suffix, ".gz.metadata.json") == 0 ||
                 strcmp(suffix, ".metadata.json.gz") == 0;
    return known && number < INT64_MAX ? number : 0;
}

bool gs_folder_owns(const char *name)
{
    return number_in(name) > 0 || strcmp(name, HINT) == 0;
}

static int compare_numbers(const void *a, const void *b)
{
    const gs_file_info *left = a, *right = b;
    int64_t first = number_in(left->name), second = number_in(right->name);
    return first != second ? GS_COMPARE(first, second) : strcmp(left->name, right->name);
}

typedef struct {
    gs_listing files; /* the versions come last, oldest first */
    int64_t newest;
} folder;

static gs_status list_folder(const gs_metadata_versions *versions, folder *out, gs_error *err)
{
    gs_listing_free(&out->files);
    char *path = gs_format("%s/metadata", versions->location);
    gs_status status = gs_fs_list(versions->fs, path, &out->files, err);
    free(path);
    out->newest = 0;
    if (status == GS_OK && out->files.count > 0) {
        gs_list_sort(&out->files, compare_numbers);
        out->newest = number_in(out->files.items[out->files.count - 1].name);
    }
    return status;
}

static gs_status refuse_metastores_table(const gs_metadata_versions *versions, const folder *seen,
                                         gs_error *err)
{
    for (size_t i = 0; i < seen->files.count; i++)
        if (gs_is_metastore_version_name(seen->files.items[i].name))
            return gs_fail(err, GS_BAD_CONFIG,
                           "%s holds a table that belongs to a metastore; give its name there as "
                           "table.name, with table.metastore, or choose another location",
                           versions->location);
    return GS_OK;
}

static void stamp_as_newest(const folder *seen, gs_metadata_version *version)
{
    version->size = seen->files.items[seen->files.count - 1].size;
    version->modified_us = seen->files.items[seen->files.count - 1].modified_us;
}

static gs_status read_newest(const gs_metadata_versions *versions, const folder *seen,
                             const gs_metadata_version *known, gs_metadata_version *out,
                             gs_error *err)
{
    gs_metadata_version newest = {.number = seen->newest};
    stamp_as_newest(seen, &newest);
    if (newest.number == known->number && newest.size == known->size &&
        newest.modified_us == known->modified_us)
        return GS_OK;
    *out = newest;
    out->path = path_of(versions, seen->files.items[seen->files.count - 1].name);
    return gs_metadata_version_read(versions->fs, out, err);
}

static gs_status read_current(const gs_metadata_versions *versions,
                              const gs_metadata_version *known, gs_metadata_version *out,
                              gs_error *err)
{
    *out = (gs_metadata_version){0};
    folder seen = {0};
    gs_status status = GS_NOT_FOUND;
    /* On a busy table, the version that was listed may be deleted before it is read. */
    for (int attempt = 0; attempt < MAX_READ_ATTEMPTS && status == GS_NOT_FOUND; attempt++) {
        gs_metadata_version_free(out);
        status = list_folder(versions, &seen, err);
        /* If we stalled while listing, every version that we saw may have gone meanwhile. */
        if (status == GS_OK && seen.newest == 0)
            status = list_folder(versions, &seen, err);
        if (status == GS_OK && seen.newest > 0)
            status = read_newest(versions, &seen, known, out, err);
    }
    if (status == GS_OK && !json_object_get(out->metadata, GS_MIGRATION_MARKER_KEY))
        status = refuse_metastores_table(versions, &seen, err);
    gs_listing_free(&seen.files);
    if (status == GS_OK && seen.newest == 0)
        return gs_fail(err, GS_NOT_FOUND, "there is no table at %s", versions->location);
    return status == GS_NOT_FOUND ? GS_FAILED : status;
}

/* Sets `*found` to the path of any file below `path`, for the caller to free. */
static gs_status find_file(gs_fs *fs, const char *path, char **found, gs_error *err)
{
    gs_listing listing;
    gs_status status = gs_fs_list(fs, path, &listing, err);
    for (size_t i = 0; status == GS_OK && !*found && i < listing.count; i++) {
        char *entry = gs_format("%s/%s", path, listing.items[i].name);
        if (listing.items[i].is_folder)
            status = find_file(fs, entry, found, err);
        else
            *found = gs_strdup(entry);
        free(entry);
    }
    gs_listing_free(&listing);
    return status;
}

gs_status gs_folder_check_vacant(const gs_metadata_versions *versions, gs_error *err)
{
    /* Rollups outlive their events, and would be emptied to match a new table. */
    static const char *const holders[] = {"data", "metadata/manifests", "_geosluice/rollups"};
    char *found = NULL;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && !found && i < GS_COUNT(holders); i++) {
        char *path = gs_format("%s/%s", versions->location, holders[i]);
        status = find_file(versions->fs, path, &found, err);
        free(path);
    }
    if (found)
        status = gs_fail(err, GS_BAD_CONFIG,
                         "%s holds data, such as %s, but the table's metadata is missing. A new "
                         "table there would delete the data; restore metadata/, or move the folder "
                         "away to start afresh",
                         versions->location, found + strlen(versions->location) + 1);
    free(found);
    return status;
}

/* ---- The hint ---- */

typedef struct {
    char text[24];
} hint_text;

static hint_text hint_for(int64_t number)
{
    hint_text hint;
    snprintf(hint.text, sizeof hint.text, "%" PRId64, number);
    return hint;
}

/* A slow writer may overwrite a newer hint, so each looks again after it has written. */
static void write_hint(const gs_metadata_versions *versions, folder *seen)
{
    char *path = path_of(versions, HINT);
    gs_error err;
    gs_status status = GS_OK;
    for (int64_t written = 0; status == GS_OK && seen->newest > written;) {
        written = seen->newest;
        hint_text hint = hint_for(written);
        status = gs_fs_replace(versions->fs, path, gs_bytes_of(hint.text), &err);
        if (status == GS_OK)
            status = list_folder(versions, seen, &err);
    }
    if (status != GS_OK)
        gs_log(GS_LOG_WARNING, "other readers may miss the last commit for now: %s", err.message);
    free(path);
}

void gs_folder_mend_hint(const gs_metadata_versions *versions, int64_t known)
{
    char *path = path_of(versions, HINT);
    gs_buffer found = {0};
    folder seen = {0};
    gs_error err;
    bool right = gs_fs_read(versions->fs, path, &found, &err) == GS_OK &&
                 strcmp(gs_buffer_text(&found), hint_for(known).text) == 0;
    if (!right && list_folder(versions, &seen, &err) == GS_OK)
        write_hint(versions, &seen);
    gs_listing_free(&seen.files);
    gs_buffer_free(&found);
    free(path);
}

/* ---- The swap ---- */

/* Oldest first, so that while a version is there, the next one's number cannot be won again. */
static void remove_old_versions(const gs_metadata_versions *versions, const folder *seen,
                                int64_t below)
{
    gs_error err;
    gs_status status = GS_OK;
    for (size_t i = 0; i < seen->files.count && status == GS_OK; i++) {
        const char *name = seen->files.items[i].name;
        if (number_in(name) == 0 || number_in(name) >= below)
            continue;
        char *path = path_of(versions, name);
        status = gs_fs_remove(versions->fs, path, &err);
        free(path);
    }
    if (status != GS_OK)
        gs_log(GS_LOG_WARNING, "cannot delete an old version of the table: %s", err.message);
}

void gs_folder_remove_old_versions(const gs_metadata_versions *versions, int64_t known)
{
    folder seen = {0};
    if (list_folder(versions, &seen, &(gs_error){0}) == GS_OK)
        remove_old_versions(versions, &seen, known - 1);
    gs_listing_free(&seen.files);
    gs_folder_mend_hint(versions, known);
}

/* Publishing proves only that the name was free. It was ours to take if `base` is still there, and
 * too few versions have followed for an earlier holder of the name to have been deleted. Contents
 * are compared, since a table that was made anew uses the same names. */
static gs_status confirm(const gs_metadata_versions *versions, const gs_metadata_version *base,
                         gs_metadata_version *next, folder *seen, gs_swap_outcome *outcome,
                         gs_error *err)
{
    bool has_base, is_stray = false;
    gs_status status = gs_metadata_version_is_intact(versions->fs, base, &has_base, err);
    if (status == GS_OK)
        status = list_folder(versions, seen, err);
    /* No commit deletes the version before the newest, so the table was deleted or replaced. */
    if (status == GS_OK && !has_base && seen->newest == next->number)
        status = gs_metadata_version_is_intact(versions->fs, next, &is_stray, err);
    if (status != GS_OK)
        return status;
    if (is_stray) {
        *outcome = GS_SWAP_LOST;
        return gs_fs_remove(versions->fs, next->path, err);
    }
    int64_t kept = gs_metadata_kept(next->metadata, GS_KEPT_VERSIONS);
    int64_t later = seen->newest - next->number;
    *outcome = has_base && later >= 0 && later <= kept ? GS_SWAP_WON : GS_SWAP_UNCERTAIN;
    if (*outcome == GS_SWAP_WON) {
        if (later == 0)
            stamp_as_newest(seen, next);
        write_hint(versions, seen);
        remove_old_versions(versions, seen, next->number - kept);
    }
    return GS_OK;
}

/* It is uncertain if the writer stalled for so long that `base` has been deleted. Either its
 * version was current in its time, or it took a number that had been used and freed, and nobody
 * reads it. */
static gs_status swap(const gs_metadata_versions *versions, const gs_metadata_version *base,
                      gs_metadata_version *next, gs_swap_outcome *outcome, gs_error *err)
{
    /* Two writers exclude each other only if they choose the same ending. */
    next->number = base->number + 1;
    next->path = gs_format("%s/metadata/v%" PRId64 "%s", versions->location, next->number,
                           gs_metadata_version_suffix(next));
    *outcome = GS_SWAP_LOST;

    /* Looking first spares a doomed upload, and leaves only a stall in the upload uncertain. */
    folder seen = {0};
    gs_status status = list_folder(versions, &seen, err);
    if (status == GS_OK && seen.newest == base->number) {
        status = refuse_metastores_table(versions, &seen, err);
        if (status == GS_OK)
            status = gs_metadata_version_write(versions->fs, next, gs_fs_publish, err);
        if (status == GS_OK)
            status = confirm(versions, base, next, &seen, outcome, err);
        else if (status == GS_CONFLICT)
            status = GS_OK;
    }
    gs_listing_free(&seen.files);
    return status;
}

const gs_metadata_driver gs_folder_driver = {.read = read_current, .swap = swap};

/* The stored form, in which "format-version" is what other engines quote when they refuse it:
 *
 *     {"format-version": "<advice>", "geosluice-seal": 1, "name": "db.events",
 *      "last-version": "<path>", "properties": {...}}
 */

#include "core/text.h"
#include "table/folder.h"
#include "table/handle.h"
#include "table/location.h"

enum {
    FORMAT_VERSION = 1
};

static gs_status read_folder(const gs_metadata_versions *named, gs_metadata_version *out,
                             gs_error *err)
{
    gs_metadata_version_free(out);
    return gs_folder_driver.read(named, &(gs_metadata_version){0}, out, err);
}

static gs_metadata_version marker_after(const gs_metadata_versions *named,
                                        const gs_metadata_version *last)
{
    /* The swap reads these two. */
    json_t *properties = json_pack(
        "{s:s*, s:s*}", GS_VERSION_CODEC, gs_metadata_property(last->metadata, GS_VERSION_CODEC),
        GS_KEPT_VERSIONS, gs_metadata_property(last->metadata, GS_KEPT_VERSIONS));
    json_t *document =
        json_pack("{s:s+, s:i, s:s, s:s*, s:o}", "format-version",
                  "this table is in a metastore; read it there as ", named->name.text,
                  GS_MIGRATION_MARKER_KEY, FORMAT_VERSION, "name", named->name.text, "last-version",
                  last->path, "properties", properties);
    gs_metadata_version marker = gs_metadata_version_of(document);
    json_decref(document);
    return marker;
}

/* The caller reads the folder again to see whether the marker won the swap. */
static gs_status try_to_mark(const gs_metadata_versions *named, const gs_metadata_version *last,
                             gs_error *err)
{
    gs_metadata_version marker = marker_after(named, last);
    gs_status status = gs_folder_driver.swap(named, last, &marker, &(gs_swap_outcome){0}, err);
    gs_metadata_version_free(&marker);
    return status;
}

/* Whether the name may be given to what `marker` closed. It may not if a table has lived on there,
 * under this name or another: two tables in one folder would delete each other's files. */
static gs_status check_marker(const gs_metadata_versions *named, const gs_metadata_version *marker,
                              gs_error *err)
{
    if (gs_json_int(marker->metadata, GS_MIGRATION_MARKER_KEY) > FORMAT_VERSION)
        return gs_fail(err, GS_FAILED, "%s was written by a newer geosluice; upgrade this one",
                       marker->path);
    char *folder = gs_format("%s/metadata", named->location);
    gs_listing files = {0};
    gs_status status = gs_fs_list(named->fs, folder, &files, err);
    /* A new table that was never registered may have left a first version, but no manifests. */
    bool was_moved = json_object_get(marker->metadata, "last-version"), has_lived = false;
    for (size_t i = 0; i < files.count; i++)
        has_lived |= was_moved ? gs_is_metastore_version_name(files.items[i].name)
                               : files.items[i].is_folder;
    gs_listing_free(&files);
    free(folder);

    const char *owner = gs_json_text(marker->metadata, "name");
    if (status == GS_OK && has_lived)
        return gs_fail(err, GS_BAD_CONFIG,
                       "this metastore has no table \"%s\", and %s holds the files of one that was "
                       "named %s; correct the name or the metastore, or choose an empty folder",
                       named->name.text, named->location, owner);
    if (status == GS_OK && strcmp(owner, named->name.text) != 0)
        return gs_fail(err, GS_BAD_CONFIG,
                       "%s was set aside for %s, not \"%s\"; if no metastore has that table, "
                       "delete %s",
                       named->location, owner, named->name.text, marker->path);
    return status;
}

static gs_status open_named(const gs_metadata_versions *named, gs_error *err)
{
    gs_table *table;
    gs_status status = gs_table_open_named(named->fs, named->location, named->name, &table, err);
    gs_table_close(table);
    return status;
}

/* A refusal may be caused by another process that has just registered the same table. */
static gs_status unless_registered(const gs_metadata_versions *named, gs_status status,
                                   gs_error *err)
{
    if (status != GS_BAD_CONFIG || open_named(named, &(gs_error){0}) != GS_OK)
        return status;
    return gs_fail(err, GS_CONFLICT, "the metastore has %s already", named->name.text);
}

static bool is_anothers_first_version(gs_fs *fs, const char *folder, const char *name)
{
    gs_metadata_version version = {.path = gs_format("%s/%s", folder, name)};
    bool is_anothers = gs_metadata_version_read(fs, &version, &(gs_error){0}) == GS_OK &&
                       !strstr(gs_buffer_text(&version.json), "\"geosluice.");
    gs_metadata_version_free(&version);
    return is_anothers;
}

/* A catalog writes a table's first version before it enters the table, so a creation of ours that
 * is under way, or that failed, leaves one in a folder that has no marker yet. */
static bool holds_only_attempts(const gs_metadata_versions *named)
{
    char *folder = gs_format("%s/metadata", named->location);
    gs_listing files;
    bool are_attempts = gs_fs_list(named->fs, folder, &files, &(gs_error){0}) == GS_OK;
    for (size_t i = 0; are_attempts && i < files.count; i++) {
        const char *name = files.items[i].name;
        are_attempts = *name == '.' || (gs_text_starts_with(name, "00000-") &&
                                        !is_anothers_first_version(named->fs, folder, name));
    }
    gs_listing_free(&files);
    free(folder);
    return are_attempts;
}

gs_status gs_migration_marker_check(const gs_metadata_versions *named, gs_error *err)
{
    gs_metadata_version last = {0};
    gs_status status = read_folder(named, &last, err);
    if (status == GS_BAD_CONFIG && named->driver->creates_tables && holds_only_attempts(named))
        status = GS_NOT_FOUND;
    if (status == GS_OK && gs_is_migration_marker(&last))
        status = check_marker(named, &last, err);
    if (status == GS_OK &&
        (!gs_is_migration_marker(&last) || json_object_get(last.metadata, "last-version")))
        status = gs_fail(err, GS_BAD_CONFIG,
                         "%s holds a table that is not in the metastore; \"geosluice register\" "
                         "moves it there",
                         named->location);
    if (status == GS_OK || status == GS_NOT_FOUND)
        status = gs_folder_check_vacant(named, err);
    gs_metadata_version_free(&last);
    return unless_registered(named, status, err);
}

/* The second check sees whose marker won. */
gs_status gs_migration_marker_reserve(const gs_metadata_versions *named, gs_error *err)
{
    gs_status status = gs_migration_marker_check(named, err);
    if (status == GS_OK)
        status = unless_registered(named, try_to_mark(named, &(gs_metadata_version){0}, err), err);
    return status == GS_OK ? gs_migration_marker_check(named, err) : status;
}

/* The folder's own swap refuses a folder that holds a metastore's versions. */
gs_status gs_migration_marker_add(const gs_metadata_versions *named, gs_error *err)
{
    gs_metadata_version marker = marker_after(named, &(gs_metadata_version){0});
    marker.path = gs_format("%s/metadata/v1.metadata.json", named->location);
    gs_status status = gs_metadata_version_write(named->fs, &marker, gs_fs_publish, err);
    if (status == GS_OK)
        gs_folder_mend_hint(named, 1);
    gs_metadata_version_free(&marker);
    return status == GS_CONFLICT ? GS_OK : status;
}

/* ---- Moving a table ---- */

static gs_status mark_folder(const gs_metadata_versions *named, gs_metadata_version *marker,
                             gs_error *err)
{
    gs_status status = GS_OK;
    while (status == GS_OK && (status = read_folder(named, marker, err)) == GS_OK &&
           !gs_is_migration_marker(marker)) {
        gs_table *table;
        status = gs_table_open(named->fs, named->location, &table, err);
        if (status == GS_OK)
            status = gs_table_check_database(named, err);
        if (status == GS_OK)
            status = gs_table_reload(table, err);
        if (status == GS_OK)
            status = try_to_mark(named, &table->version, err);
        gs_table_close(table);
    }
    return status;
}

static gs_status register_marked(const gs_metadata_versions *named,
                                 const gs_metadata_version *marker, gs_error *err)
{
    gs_metadata_version last = {.path = gs_strdup(gs_json_text(marker->metadata, "last-version"))};
    gs_status status = *last.path
                           ? gs_metadata_version_read(named->fs, &last, err)
                           : gs_fail(err, GS_NOT_FOUND, "there is no table at %s", named->location);
    if (status == GS_OK)
        status = named->driver->register_table(named, &last, err);
    if (status == GS_CONFLICT)
        status = open_named(named, err);
    if (status != GS_OK && *last.path)
        status = gs_fail_in(err, GS_FAILED,
                            "the table is closed to writers until this command is run again (or, "
                            "if it is not in the metastore and is to stay so, %s is deleted)",
                            marker->path);
    gs_metadata_version_free(&last);
    return status;
}

static gs_status fail_registered(const gs_metadata_versions *named, gs_error *err)
{
    gs_metadata_version last = {0};
    bool is_open = read_folder(named, &last, err) == GS_OK && !gs_is_migration_marker(&last);
    gs_metadata_version_free(&last);
    if (!is_open)
        return gs_fail(err, GS_CONFLICT, "the metastore has %s already", named->name.text);
    return gs_fail(err, GS_BAD_CONFIG,
                   "another tool has entered %s in the metastore and left its folder open to "
                   "writers; drop it there, keeping its files, and run this again",
                   named->name.text);
}

gs_status gs_table_register(gs_fs *fs, const char *location, gs_table_name name, gs_error *err)
{
    gs_metadata_versions named = {name.metastore->driver, fs, gs_location_uri(location), name};
    gs_metadata_version marker = {0};
    gs_status status = open_named(&named, err);
    if (status == GS_OK) {
        status = fail_registered(&named, err);
    } else if (status == GS_NOT_FOUND) {
        status = mark_folder(&named, &marker, err);
        if (status == GS_OK)
            status = check_marker(&named, &marker, err);
        if (status == GS_OK)
            status = register_marked(&named, &marker, err);
        status = unless_registered(&named, status, err);
    }
    gs_metadata_version_free(&marker);
    free(named.location);
    return status;
}

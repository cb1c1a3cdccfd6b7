#include "table/address.h"

#include "core/text.h"
#include "table/handle.h"

static bool is_version(const char *name)
{
    return gs_text_ends_in(name, ".metadata.json") || gs_text_ends_in(name, ".metadata.json.gz");
}

/* Of v7.metadata.json or 00007-UUID.metadata.json, and otherwise -1. The second kind ranks higher,
 * because a table that has both has moved into a metastore. */
static int64_t rank_of(const char *name)
{
    const int64_t most_versions = INT64_C(1) << 40;
    const char *number = name + (*name == 'v');
    if (!is_version(name) || !gs_is_digit(*number))
        return -1;
    return GS_MIN(strtoll(number, NULL, 10), most_versions) +
           (gs_is_metastore_version_name(name) ? most_versions : 0);
}

static gs_status choose_newest(const char *location, const gs_listing *files, char **out,
                               gs_error *err)
{
    const char *newest = NULL, *rival = NULL;
    int64_t highest = -1;
    for (size_t i = 0; i < files->count; i++) {
        int64_t rank = rank_of(files->items[i].name);
        if (rank < highest || rank < 0)
            continue;
        rival = rank == highest ? newest : NULL;
        newest = files->items[i].name;
        highest = rank;
    }
    if (!newest)
        return gs_fail(err, GS_NOT_FOUND, "there is no Iceberg table at %s", location);
    if (rival)
        return gs_fail(err, GS_BAD_CONFIG,
                       "only the metastore of the table at %s knows whether %s or %s is current; "
                       "give the table's name there, or the path of one of these files",
                       location, rival, newest);
    *out = gs_format("%s/metadata/%s", location, newest);
    return GS_OK;
}

static gs_status find_in_folder(const char *location, const gs_fs_options *options, char **out,
                                gs_error *err)
{
    char *folder = gs_format("%s/metadata", location);
    gs_fs *fs = NULL;
    gs_listing files = {0};
    gs_status status = gs_fs_open(location, options, &fs, err);
    gs_file_info info = {0};
    if (status == GS_OK)
        status = gs_fs_stat(fs, folder, &info, err);
    if (status == GS_OK && info.is_folder)
        status = gs_fs_list(fs, folder, &files, err);
    if (status == GS_OK || status == GS_NOT_FOUND)
        status = choose_newest(location, &files, out, err);
    gs_listing_free(&files);
    gs_fs_close(fs);
    free(folder);
    return status;
}

static gs_status find_version(gs_table_address address, const gs_fs_options *options, char **out,
                              gs_error *err)
{
    if (address.name.text)
        return address.name.metastore->driver->find_current(
            &(gs_metadata_versions){.name = address.name}, out, err);
    if (!is_version(address.location))
        return find_in_folder(address.location, options, out, err);
    *out = gs_strdup(address.location);
    return GS_OK;
}

gs_status gs_table_open_at(gs_table_address address, const gs_fs_options *options, gs_fs **fs,
                           gs_table **out, gs_error *err)
{
    *fs = NULL;
    *out = NULL;
    gs_metadata_version version = {0};
    gs_status status = find_version(address, options, &version.path, err);
    if (status == GS_OK)
        status = gs_fs_open(version.path, options, fs, err);
    if (status == GS_OK)
        status = gs_metadata_version_read(*fs, &version, err);
    if (status == GS_OK)
        status = gs_table_open_version(*fs, &version, out, err);
    gs_metadata_version_free(&version);
    return status;
}

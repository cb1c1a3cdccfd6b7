/* Checking a config against the files that it names. */
#include "core/text.h"
#include "ingest/source/files/files.h"
#include "ingest/source/files/ledger_entry.h"
#include "ingest/source/files/partition.h"
#include "ingest/source/iceberg/source.h"
#include "io/fs/find.h"
#include "pipeline/config/sections.h"

#include <sys/stat.h>

/* Through its real folder, a file has one name however a pattern reaches it. */
static char *canonical_name(const char *path)
{
    const char *name = basename(path);
    char *folder = gs_strndup(path, (size_t)(name - path)), *real = gs_fs_resolve(folder);
    char *canonical = gs_format("%s%s%s", real, gs_text_ends_in(real, "/") ? "" : "/", name);
    free(real);
    free(folder);
    return canonical;
}

typedef struct {
    char *folder;
    const char *pattern; /* from there */
} search;

/* A local path that exists is taken as it stands, whatever characters it has. */
static search search_for(gs_node *item, const char *config_folder)
{
    const char *text = gs_node_text(item, ""), *pattern = gs_fs_plain_path(text);
    if (gs_fs_is_remote(text)) {
        char *cluster = gs_fs_cluster_of(text), *root = gs_format("%s/", cluster);
        free(cluster);
        return (search){root, pattern};
    }
    if (stat(gs_node_path(item), &(struct stat){0}) == 0)
        return (search){gs_strdup(gs_node_path(item)), ""};
    return (search){gs_strdup(*pattern == '/' ? "/" : config_folder), pattern};
}

static gs_status match_local(search wanted, gs_listing *out, gs_error *err)
{
    gs_fs *disk;
    gs_status status = gs_fs_open("/", NULL, &disk, err);
    if (status == GS_OK)
        status = gs_fs_glob(disk, wanted.folder, wanted.pattern, out, err);
    gs_fs_close(disk);
    return status;
}

static gs_status match_remote(search wanted, const char *first, gs_fs *cluster, gs_listing *out,
                              gs_error *err)
{
    char *own = gs_fs_cluster_of(wanted.folder);
    gs_status status =
        strcmp(own, first) == 0
            ? gs_fs_glob(cluster, wanted.folder, wanted.pattern, out, err)
            : gs_fail(err, GS_BAD_CONFIG, "the files must lie on one cluster, here %s", first);
    free(own);
    return status;
}

/* The rows, the ledger and the log all hold a file's path, so the message must not. */
static gs_status check_no_id_in_path(const gs_privacy_options *privacy, const char *path,
                                     gs_error *err)
{
    gs_columns folders;
    gs_status status = gs_folder_columns(path, &folders, err);
    for (size_t i = 0; status == GS_OK && i < folders.count; i++)
        if (gs_privacy_hashes(privacy, folders.items[i].name))
            status = gs_fail(err, GS_BAD_CONFIG,
                             "an input lies in a folder named \"%s=...\", which is a hashed field, "
                             "and the table would store its path with the id in the clear; put "
                             "the id in the records, and take it out of the folders' names",
                             folders.items[i].name);
    gs_columns_free(&folders);
    return status;
}

static gs_status add_files(const gs_listing *matches, gs_settings *settings, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < matches->count; i++) {
        char *path = canonical_name(matches->items[i].name);
        if (settings->privacy)
            status = check_no_id_in_path(settings->privacy, path, err);
        if (status == GS_OK)
            gs_strings_add(&settings->source.files, path);
        free(path);
    }
    return status;
}

static void add_matches(gs_node *item, gs_fs *cluster, gs_settings *settings)
{
    const char *pattern = gs_node_text(item, ""), *table = settings->table.location;
    bool is_remote = gs_fs_is_remote(pattern);
    search wanted = search_for(item, gs_config_folder(settings->config));
    gs_listing matches = {0};
    gs_error err;
    gs_status status;
    if (table && *table && gs_fs_glob_reaches(wanted.folder, wanted.pattern, table))
        status = gs_fail(&err, GS_BAD_CONFIG,
                         "the table %s lies inside this input, and would be fed its own rows; "
                         "narrow the pattern, or put the table elsewhere",
                         table);
    else if (is_remote)
        status = match_remote(wanted, settings->source.cluster, cluster, &matches, &err);
    else
        status = match_local(wanted, &matches, &err);
    if (status == GS_OK)
        status = add_files(&matches, settings, &err);
    if (status != GS_OK)
        gs_node_complain(item, "%s", err.message);
    else if (matches.count == 0)
        gs_node_complain(item, "no file matches %s", is_remote ? pattern : gs_node_path(item));
    gs_listing_free(&matches);
    free(wanted.folder);
}

static void find_files(gs_node *patterns, gs_fs *cluster, gs_settings *settings)
{
    gs_strings *files = &settings->source.files;
    size_t count = gs_node_item_count(patterns);
    for (size_t i = 0; i < count; i++) {
        gs_node *item = gs_node_item(patterns, i);
        const char *text = gs_node_text(item, "");
        if (strcmp(text, "-") == 0 && count > 1)
            gs_node_complain(item, "standard input must be the only file");
        else if (strcmp(text, "-") == 0)
            gs_strings_add(files, text);
        else
            add_matches(item, cluster, settings);
    }
    gs_strings_sort_unique(files);
    if (files->count == 0 && count == 0)
        gs_node_complain(patterns, "name at least one file");
}

/* A file that is open for writing may be incomplete. Nothing here waits to see if one grows. */
static gs_status check_files(const gs_source_options *source, gs_fs *cluster, gs_mapping *mapping,
                             gs_check_depth depth, gs_error *err)
{
    gs_file_length *lengths = gs_alloc(source->files.count, sizeof *lengths);
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < source->files.count; i++) {
        const char *path = source->files.items[i];
        gs_input_file file = {gs_fs_is_remote(path) ? cluster : NULL, .path = path};
        status = gs_input_file_stamp(&file, err);
        lengths[i].bytes = file.length.bytes;
    }
    if (status == GS_OK)
        status = gs_files_check(cluster, &source->files, lengths, &source->file, mapping,
                                depth == GS_CHECK_STARTS, err);
    free(lengths);
    return status;
}

static gs_status check_columns(const gs_settings *settings, gs_fs *cluster, gs_check_depth depth,
                               gs_error *err)
{
    const gs_source_options *source = &settings->source;
    gs_mapping *mapping = NULL;
    gs_decoder *decoder = NULL;
    gs_status status = gs_mapping_new(&settings->mapping, &mapping, err);
    if (status == GS_OK && source->topics.count > 0)
        status = gs_decoder_new(&source->decoder, mapping, &decoder, err);
    if (status == GS_OK && depth != GS_CHECK_NAMES && source->files.count > 0 &&
        strcmp(source->files.items[0], "-") != 0)
        status = check_files(source, cluster, mapping, depth, err);
    if (status == GS_OK && depth != GS_CHECK_NAMES && source->iceberg.location)
        status = gs_iceberg_source_check(source, mapping, err);
    gs_decoder_free(decoder);
    gs_mapping_free(mapping);
    return status;
}

gs_status gs_settings_check_inputs(gs_settings *settings, gs_check_depth depth, gs_error *err)
{
    gs_node *root = gs_config_root(settings->config);
    gs_node *source = settings->is_for_catalog_alone ? NULL : gs_node_require(root, "source");
    gs_node *fields = gs_node_get(root, "fields"), *cells = gs_node_get(root, "cells"),
            *transform = gs_node_get(root, "transform");
    gs_node *patterns = gs_node_is_sound(source) ? gs_node_get(source, "files") : NULL;
    gs_fs *cluster = NULL;
    if (patterns && gs_source_open_cluster(&settings->source, &cluster, err) != GS_OK)
        gs_node_complain(patterns, "%s", err->message);
    else if (patterns)
        find_files(patterns, cluster, settings);
    if (source && gs_node_is_sound(source) && gs_node_is_sound(fields) &&
        gs_node_is_sound(transform) && check_columns(settings, cluster, depth, err) != GS_OK)
        gs_node_blame(strstr(err->message, "transform.") && transform ? transform
                      : fields                                        ? fields
                                                                      : source,
                      err);
    gs_fs_close(cluster);

    const gs_enrich_options *enrich = &settings->enrich;
    for (size_t i = 0; depth != GS_CHECK_NAMES && i < enrich->layer_count; i++) {
        gs_node *layer = gs_node_entry(gs_node_get(root, "layers"), i);
        if (gs_node_is_sound(layer) && gs_layer_file_check(&enrich->layers[i], NULL, err) != GS_OK)
            gs_node_blame(layer, err);
    }
    if (depth != GS_CHECK_NAMES && enrich->cells && gs_node_is_sound(cells) &&
        gs_cell_file_check(enrich->cells, err) != GS_OK)
        gs_node_blame(cells, err);
    return gs_config_check(settings->config, err);
}

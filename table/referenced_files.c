#include "table/referenced_files.h"

#include "table/folder.h"
#include "table/handle.h"
#include "table/manifest.h"

static const char *name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(name_of(*(char *const *)a), name_of(*(char *const *)b));
}

/* `found` is an object used as a set. False if the path was in it already. */
static bool note(json_t *found, const char *path)
{
    return !json_object_get(found, path) && json_object_set_nocheck(found, path, json_null()) == 0;
}

static gs_status note_snapshot(const gs_table *table, const json_t *snapshot, json_t *found,
                               gs_error *err)
{
    note(found, gs_json_text(snapshot, "manifest-list"));
    gs_manifests manifests;
    gs_status status = gs_manifest_list_read(table->versions.fs, snapshot, &manifests, err);
    for (size_t i = 0; i < manifests.count && status == GS_OK; i++) {
        if (!note(found, manifests.items[i].path))
            continue;
        gs_data_files files = {0};
        status =
            gs_manifest_read(table->versions.fs, table->metadata, &manifests.items[i], &files, err);
        for (size_t j = 0; j < files.count; j++)
            note(found, files.items[j]->path);
        gs_data_files_free(&files);
    }
    gs_manifests_free(&manifests);
    return status;
}

static void note_statistics(const json_t *files, json_t *found)
{
    for (size_t i = 0; i < json_array_size(files); i++)
        note(found, gs_json_text(json_array_get(files, i), "statistics-path"));
}

static void note_versions(const gs_table *table, json_t *found)
{
    note(found, table->version.path);
    const json_t *log = json_object_get(table->metadata, "metadata-log");
    for (size_t i = 0; i < json_array_size(log); i++)
        note(found, gs_json_text(json_array_get(log, i), "metadata-file"));
}

gs_status gs_referenced_files_find(const gs_table *table, gs_referenced_files *out, gs_error *err)
{
    json_t *found = json_object();
    if (table->versions.name.text)
        note_versions(table, found);
    note_statistics(json_object_get(table->metadata, "statistics"), found);
    note_statistics(json_object_get(table->metadata, "partition-statistics"), found);
    const json_t *snapshots = json_object_get(table->metadata, "snapshots");
    gs_status status = GS_OK;
    for (size_t i = 0; i < json_array_size(snapshots) && status == GS_OK; i++)
        status = note_snapshot(table, json_array_get(snapshots, i), found, err);

    *out = (gs_referenced_files){0};
    for (void *at = json_object_iter(found); at && status == GS_OK;
         at = json_object_iter_next(found, at))
        gs_strings_add(out, json_object_iter_key(at));
    gs_list_sort(out, compare_names);
    json_decref(found);
    return status;
}

bool gs_referenced_files_include(const gs_referenced_files *files, const char *path)
{
    const char *name = name_of(path);
    size_t size = strlen(name);
    if (name[0] == '.' && size > 5 && strcmp(name + size - 4, ".crc") == 0) {
        char *owner = gs_strndup(name + 1, size - 5);
        bool included = gs_referenced_files_include(files, owner);
        free(owner);
        return included;
    }
    return gs_folder_owns(name) ||
           (files->count > 0 &&
            bsearch(&name, files->items, files->count, sizeof *files->items, compare_names));
}

#include "table/delete_index.h"

#include "table/manifest.h"

static int compare_partition(const gs_data_file *deletes, gs_bytes partition)
{
    return gs_bytes_compare(gs_buffer_bytes(&deletes->partition), partition);
}

static int compare_files(const void *a, const void *b)
{
    const gs_data_file *left = *(gs_data_file *const *)a, *right = *(gs_data_file *const *)b;
    int order = compare_partition(left, gs_buffer_bytes(&right->partition));
    return order != 0 ? order : strcmp(left->path, right->path);
}

gs_status gs_delete_index_load(gs_fs *fs, const json_t *metadata, const gs_manifests *manifests,
                               gs_period period, gs_delete_index *out, gs_error *err)
{
    *out = (gs_delete_index){0};
    gs_status status = GS_OK;
    for (size_t i = 0; i < manifests->count && status == GS_OK; i++) {
        const gs_manifest *manifest = &manifests->items[i];
        if (manifest->of_deletes &&
            gs_periods_overlap(gs_manifest_period(manifest, metadata), period))
            status = gs_manifest_read(fs, metadata, manifest, out, err);
    }
    gs_list_sort(out, compare_files);
    return status;
}

static bool may_name(const gs_data_file *deletes, const char *path)
{
    if (deletes->referenced_path)
        return strcmp(deletes->referenced_path, path) == 0;
    gs_bytes bounds[2];
    return !gs_data_file_bytes_bounds(deletes, GS_DELETED_PATH_ID, bounds) ||
           (gs_bytes_compare(bounds[0], gs_bytes_of(path)) <= 0 &&
            gs_bytes_compare(bounds[1], gs_bytes_of(path)) >= 0);
}

/* The two files have the same partition values, or `deletes` has none. */
static bool applies(const gs_data_file *deletes, const gs_data_file *file)
{
    bool same_partition =
        deletes->spec_id == file->spec_id && deletes->partition.size == file->partition.size;
    if (deletes->content == GS_CONTENT_EQUALITY_DELETES)
        return deletes->sequence_number > file->sequence_number &&
               (same_partition || deletes->unpartitioned);
    return deletes->sequence_number >= file->sequence_number && same_partition &&
           may_name(deletes, file->path);
}

static void find_in_partition(const gs_data_files *all, gs_bytes partition,
                              const gs_data_file *file, gs_data_files *out)
{
    size_t first = 0;
    for (size_t end = all->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (compare_partition(all->items[middle], partition) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    for (size_t i = first; i < all->count && compare_partition(all->items[i], partition) == 0; i++)
        if (applies(all->items[i], file))
            *gs_list_add(out) = all->items[i];
}

gs_data_files gs_delete_index_find(const gs_delete_index *index, const gs_data_file *file)
{
    gs_data_files found = {0};
    find_in_partition(index, (gs_bytes){"", 0}, file, &found);
    if (file->partition.size > 0)
        find_in_partition(index, gs_buffer_bytes(&file->partition), file, &found);
    return found;
}

/* ---- Delete files that no longer apply ---- */

/* `used` is an object used as a set of paths. */
static gs_status note_used(gs_fs *fs, const json_t *metadata, const gs_manifest *manifest,
                           const gs_delete_index *index, json_t *used, gs_error *err)
{
    gs_data_files files = {0};
    gs_status status = gs_manifest_read(fs, metadata, manifest, &files, err);
    for (size_t i = 0; i < files.count; i++) {
        gs_data_files deletes = gs_delete_index_find(index, files.items[i]);
        for (size_t j = 0; j < deletes.count; j++)
            json_object_set_new_nocheck(used, deletes.items[j]->path, json_null());
        free(deletes.items);
    }
    gs_data_files_free(&files);
    return status;
}

static gs_status drop_if_unused(gs_fs *fs, const json_t *metadata, gs_manifest *manifest,
                                const json_t *used, gs_data_files *dropped, gs_error *err)
{
    size_t first = dropped->count;
    gs_status status = gs_manifest_read(fs, metadata, manifest, dropped, err);
    bool is_used = status != GS_OK;
    for (size_t i = first; i < dropped->count; i++)
        is_used |= json_object_get(used, dropped->items[i]->path) != NULL;
    while (is_used && dropped->count > first)
        gs_data_file_free(dropped->items[--dropped->count]);
    if (!is_used)
        gs_manifest_free(manifest);
    return status;
}

gs_status gs_drop_unused_deletes(gs_fs *fs, const json_t *metadata, gs_manifests *manifests,
                                 gs_data_files *dropped, gs_error *err)
{
    gs_delete_index index;
    gs_status status = gs_delete_index_load(fs, metadata, manifests, GS_ALL_TIME, &index, err);
    gs_period reach = GS_NO_TIME;
    for (size_t i = 0; i < index.count; i++)
        reach = gs_periods_span(reach, index.items[i]->period);
    json_t *used = json_object();
    for (size_t i = 0; status == GS_OK && i < manifests->count; i++) {
        const gs_manifest *manifest = &manifests->items[i];
        if (manifest->path && !manifest->of_deletes &&
            gs_periods_overlap(gs_manifest_period(manifest, metadata), reach))
            status = note_used(fs, metadata, manifest, &index, used, err);
    }
    for (size_t i = 0; status == GS_OK && i < manifests->count; i++)
        if (manifests->items[i].of_deletes)
            status = drop_if_unused(fs, metadata, &manifests->items[i], used, dropped, err);
    json_decref(used);
    gs_data_files_free(&index);
    return status;
}

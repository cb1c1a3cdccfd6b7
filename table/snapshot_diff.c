#include "table/snapshot_diff.h"

#include "table/handle.h"
#include "table/manifest.h"

static bool lists(const gs_manifests *manifests, const gs_manifest *wanted)
{
    for (size_t i = 0; i < manifests->count; i++)
        if (strcmp(manifests->items[i].path, wanted->path) == 0)
            return true;
    return false;
}

/* In order of path. */
static gs_status read_unshared(const gs_table *table, const gs_manifests *own,
                               const gs_manifests *other, gs_data_files *out, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; i < own->count && status == GS_OK; i++)
        if (!lists(other, &own->items[i]))
            status =
                gs_manifest_read(table->versions.fs, table->metadata, &own->items[i], out, err);
    gs_list_sort(out, gs_data_file_compare_paths);
    return status;
}

/* A file that only moved to another manifest is on both sides. */
static void drop_common(gs_data_files *a, gs_data_files *b)
{
    size_t i = 0, j = 0, kept_a = 0, kept_b = 0;
    while (i < a->count || j < b->count) {
        int order = i == a->count   ? 1
                    : j == b->count ? -1
                                    : gs_data_file_compare_paths(&a->items[i], &b->items[j]);
        if (order < 0) {
            a->items[kept_a++] = a->items[i++];
        } else if (order > 0) {
            b->items[kept_b++] = b->items[j++];
        } else {
            gs_data_file_free(a->items[i++]);
            gs_data_file_free(b->items[j++]);
        }
    }
    a->count = kept_a;
    b->count = kept_b;
}

gs_status gs_snapshot_diff_find(const gs_table *table, const gs_snapshot *before,
                                const gs_snapshot *after, gs_snapshot_diff *out, gs_error *err)
{
    *out = (gs_snapshot_diff){0};
    gs_manifests old = {0}, new = {0};
    gs_status status = gs_manifest_list_read(table->versions.fs, (const json_t *)before, &old, err);
    if (status == GS_OK)
        status = gs_manifest_list_read(table->versions.fs, (const json_t *)after, &new, err);
    if (status == GS_OK)
        status = read_unshared(table, &old, &new, &out->removed, err);
    if (status == GS_OK)
        status = read_unshared(table, &new, &old, &out->added, err);
    drop_common(&out->added, &out->removed);
    gs_manifests_free(&old);
    gs_manifests_free(&new);
    return status;
}

void gs_snapshot_diff_free(gs_snapshot_diff *diff)
{
    gs_data_files_free(&diff->added);
    gs_data_files_free(&diff->removed);
}

#include "table/staged_files.h"

#include "table/handle.h"
#include "table/manifest.h"

gs_status gs_staged_files_write(const gs_table *table, const gs_data_files *files, json_t **out,
                                gs_error *err)
{
    gs_manifest manifest = {.path = gs_manifest_new_path(table->metadata, "files"),
                            .spec_id = gs_partition_spec_default(table->metadata).id};
    gs_manifest_entries entries = {0};
    for (size_t i = 0; i < files->count; i++)
        *gs_list_add(&entries) = (gs_manifest_entry){GS_ENTRY_ADDED, files->items[i]};
    gs_status status = files->count > 0 ? gs_manifest_write(table->versions.fs, table->metadata,
                                                            &entries, &manifest, err)
                                        : GS_OK;
    *out = json_pack("{ss si sI}", "manifest", manifest.path, "spec-id", manifest.spec_id, "count",
                     (json_int_t)files->count);
    free(entries.items);
    gs_manifest_free(&manifest);
    return status;
}

gs_status gs_staged_files_read(const gs_table *table, const json_t *staged, int64_t since_us,
                               gs_data_files *out, gs_error *err)
{
    gs_manifest manifest = {.path = gs_strdup(gs_json_text(staged, "manifest")),
                            .spec_id = (int32_t)gs_json_int(staged, "spec-id"),
                            .files[GS_ENTRY_ADDED] = gs_json_int(staged, "count")};
    size_t first = out->count;
    gs_status status =
        gs_manifest_live_files(&manifest) > 0
            ? gs_manifest_read(table->versions.fs, table->metadata, &manifest, out, err)
            : GS_OK;
    for (size_t i = first; i < out->count; i++)
        out->items[i]->written_us = since_us;
    gs_manifest_free(&manifest);
    return status;
}

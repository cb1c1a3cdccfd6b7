
#include "core/random.h"
#include "table/delete_index.h"
#include "table/handle.h"
#include "table/manifest.h"

#include <inttypes.h>

/* Manifests are merged eight of a size at a time, until they list 512 files. So an entry is copied
 * three times in its life, and no commit copies more than a few thousand. */
enum {
    MERGED_AT_ONCE = 8,
    FULL_MANIFEST_FILES = 512,
};

typedef struct {
    int64_t files, rows, bytes;
} tally;

typedef struct {
    gs_fs *fs;
    const json_t *metadata;
    gs_file_changes *changes;
    int64_t id, sequence_number;
    gs_manifests manifests; /* one that is dropped is freed in its place */
    tally dropped;          /* what the damaged manifests listed; its bytes are not known */
    gs_data_files unused_deletes;
    gs_strings *written;
} builder;

static char *new_path(builder *snapshot, const char *kind)
{
    char *path = gs_manifest_new_path(snapshot->metadata, kind);
    gs_strings_add(snapshot->written, path);
    return path;
}

/* Puts the new manifest in `slot`, in the place of what was there. */
static gs_status write_manifest(builder *snapshot, int32_t spec_id,
                                const gs_manifest_entries *entries, gs_manifest *slot,
                                gs_error *err)
{
    gs_manifest_free(slot);
    *slot = (gs_manifest){.path = new_path(snapshot, "files"),
                          .spec_id = spec_id,
                          .snapshot_id = snapshot->id,
                          .sequence_number = snapshot->sequence_number};
    return gs_manifest_write(snapshot->fs, snapshot->metadata, entries, slot, err);
}

static gs_manifest_entries entries_for(const gs_data_files *files)
{
    gs_manifest_entries entries = {0};
    for (size_t i = 0; i < files->count; i++)
        *gs_list_add(&entries) = (gs_manifest_entry){GS_ENTRY_EXISTING, files->items[i]};
    return entries;
}

/* ---- Adding ---- */

static gs_status add_files(builder *snapshot, gs_error *err)
{
    const gs_borrowed_files *added = &snapshot->changes->added;
    gs_partition_spec spec = gs_partition_spec_default(snapshot->metadata);
    gs_manifest_entries entries = {0};
    gs_status status = GS_OK;
    for (size_t i = 0; i < added->count && status == GS_OK; i++) {
        *gs_list_add(&entries) = (gs_manifest_entry){GS_ENTRY_ADDED, added->items[i]};
        if (entries.count == MERGED_AT_ONCE * FULL_MANIFEST_FILES || i + 1 == added->count) {
            gs_manifest *slot = gs_list_add(&snapshot->manifests);
            *slot = (gs_manifest){0};
            status = write_manifest(snapshot, spec.id, &entries, slot, err);
            entries.count = 0;
        }
    }
    free(entries.items);
    return status;
}

/* ---- Removing ---- */

static bool is_removed(const builder *snapshot, const gs_data_file *file)
{
    const gs_borrowed_files *removed = &snapshot->changes->removed;
    return removed->count > 0 && bsearch(&file, removed->items, removed->count, sizeof(void *),
                                         gs_data_file_compare_paths) != NULL;
}

static bool needs_scrubbing(const builder *snapshot, const gs_manifest *manifest)
{
    return snapshot->changes->scrubs_manifests && !manifest->of_deletes &&
           manifest->files[GS_ENTRY_DELETED] > 0;
}

static gs_status remove_from(builder *snapshot, gs_manifest *manifest, size_t *found, gs_error *err)
{
    gs_data_files files = {0};
    gs_status status = gs_manifest_read(snapshot->fs, snapshot->metadata, manifest, &files, err);
    gs_manifest_entries entries = entries_for(&files);
    size_t before = *found;
    for (size_t i = 0; i < entries.count; i++) {
        if (is_removed(snapshot, entries.items[i].file)) {
            entries.items[i].state = GS_ENTRY_DELETED;
            ++*found;
        }
    }
    if (status == GS_OK && (*found > before || needs_scrubbing(snapshot, manifest))) {
        gs_partition_spec spec = gs_partition_spec_find(snapshot->metadata, manifest->spec_id);
        if (gs_partition_spec_is_writable(&spec))
            status = write_manifest(snapshot, spec.id, &entries, manifest, err);
        else
            status = gs_fail(err, GS_BAD_CONFIG,
                             "%s lists files that another engine partitioned in its own way; "
                             "rewrite them with that engine first",
                             manifest->path);
    }
    free(entries.items);
    gs_data_files_free(&files);
    return status;
}

static bool may_list_removed(const builder *snapshot, const gs_manifest *manifest)
{
    const gs_borrowed_files *removed = &snapshot->changes->removed;
    gs_period period = gs_manifest_period(manifest, snapshot->metadata);
    for (size_t i = 0; i < removed->count && manifest->path && !manifest->of_deletes; i++)
        if (gs_periods_overlap(period, removed->items[i]->period))
            return true;
    return false;
}

static gs_status check_deletes(const builder *snapshot, gs_error *err)
{
    const gs_borrowed_files *removed = &snapshot->changes->removed;
    gs_period period = GS_NO_TIME;
    for (size_t i = 0; i < removed->count; i++)
        period = gs_periods_span(period, removed->items[i]->period);
    gs_delete_index index;
    gs_status status = gs_delete_index_load(snapshot->fs, snapshot->metadata, &snapshot->manifests,
                                            period, &index, err);
    for (size_t i = 0; i < removed->count && status == GS_OK; i++) {
        const gs_data_file *file = removed->items[i];
        gs_data_files now = gs_delete_index_find(&index, file);
        bool same = now.count == file->deletes.count;
        for (size_t j = 0; j < now.count && same; j++)
            same = strcmp(now.items[j]->path, file->deletes.items[j]->path) == 0;
        if (!same)
            status =
                gs_fail(err, GS_CONFLICT, "rows of %s were deleted since it was read", file->path);
        free(now.items);
    }
    gs_data_files_free(&index);
    return status;
}

static gs_status remove_files(builder *snapshot, gs_error *err)
{
    gs_borrowed_files *removed = &snapshot->changes->removed;
    gs_list_sort(removed, gs_data_file_compare_paths);
    gs_status status = removed->count > 0 ? check_deletes(snapshot, err) : GS_OK;
    size_t found = 0;
    for (size_t i = 0; i < snapshot->manifests.count && status == GS_OK; i++) {
        gs_manifest *manifest = &snapshot->manifests.items[i];
        if (may_list_removed(snapshot, manifest) || needs_scrubbing(snapshot, manifest))
            status = remove_from(snapshot, manifest, &found, err);
    }
    if (status == GS_OK && found != removed->count)
        return gs_fail(err, GS_CONFLICT, "only %zu of the %zu files to remove are still live",
                       found, removed->count);
    return status;
}

static bool may_free_deletes(const gs_file_changes *changes)
{
    for (size_t i = 0; i < changes->removed.count; i++)
        if (changes->removed.items[i]->deletes.count > 0)
            return true;
    return changes->scrubs_manifests;
}

/* ---- Starting from the parent's manifests ---- */

static gs_status inherit_manifests(builder *snapshot, const json_t *parent, gs_error *err)
{
    if (gs_strings_contain(&snapshot->changes->dropped_manifests,
                           gs_json_text(parent, "manifest-list"))) {
        const json_t *summary = json_object_get(parent, "summary");
        snapshot->dropped.files = strtoll(gs_json_text(summary, "total-data-files"), NULL, 10);
        snapshot->dropped.rows = strtoll(gs_json_text(summary, "total-records"), NULL, 10);
        return GS_OK;
    }
    gs_status status = gs_manifest_list_read(snapshot->fs, parent, &snapshot->manifests, err);
    size_t found = 0;
    for (size_t i = 0; i < snapshot->manifests.count; i++) {
        gs_manifest *manifest = &snapshot->manifests.items[i];
        bool drops = gs_strings_contain(&snapshot->changes->dropped_manifests, manifest->path);
        if (drops) {
            found++;
            snapshot->dropped.files += gs_manifest_live_files(manifest);
            snapshot->dropped.rows += gs_manifest_live_rows(manifest);
        }
        if (drops || gs_manifest_live_files(manifest) == 0)
            gs_manifest_free(manifest);
    }
    if (status == GS_OK && found != snapshot->changes->dropped_manifests.count)
        return gs_fail(err, GS_CONFLICT, "another writer has replaced the damaged manifests");
    return status;
}

/* ---- Merging ---- */

/* A damaged manifest stays as it is, so that commits go on. `geosluice check` reports it. */
static gs_status merge(builder *snapshot, gs_manifest **group, size_t count, gs_error *err)
{
    gs_data_files files = {0};
    gs_status status = GS_OK;
    size_t readable = 0;
    for (size_t i = 0; i < count && readable < MERGED_AT_ONCE && status == GS_OK; i++) {
        status = gs_manifest_read(snapshot->fs, snapshot->metadata, group[i], &files, err);
        if (status == GS_OK)
            group[readable++] = group[i];
        else if (gs_is_damage(status))
            status = GS_OK;
    }
    if (status == GS_OK && readable == MERGED_AT_ONCE) {
        for (size_t i = 1; i < readable; i++)
            gs_manifest_free(group[i]);
        gs_manifest_entries entries = entries_for(&files);
        status = write_manifest(snapshot, group[0]->spec_id, &entries, group[0], err);
        free(entries.items);
    }
    gs_data_files_free(&files);
    return status;
}

/* This snapshot's own manifests are left alone: they are the record of what it changed. */
static gs_status merge_small_manifests(builder *snapshot, gs_error *err)
{
    gs_partition_spec spec = gs_partition_spec_default(snapshot->metadata);
    gs_status status = GS_OK;
    for (int64_t least = 1; least < FULL_MANIFEST_FILES && status == GS_OK;
         least *= MERGED_AT_ONCE) {
        GS_LIST(gs_manifest *) group = {0};
        for (size_t i = 0; i < snapshot->manifests.count; i++) {
            gs_manifest *manifest = &snapshot->manifests.items[i];
            int64_t files = gs_manifest_live_files(manifest);
            if (files >= least && files < least * MERGED_AT_ONCE && !manifest->of_deletes &&
                manifest->spec_id == spec.id && manifest->snapshot_id != snapshot->id)
                *gs_list_add(&group) = manifest;
        }
        if (group.count >= MERGED_AT_ONCE && gs_partition_spec_is_writable(&spec))
            status = merge(snapshot, group.items, group.count, err);
        free(group.items);
    }
    return status;
}

/* ---- The summary ---- */

static tally tally_of(const gs_borrowed_files *files)
{
    tally sum = {.files = (int64_t)files->count};
    for (size_t i = 0; i < files->count; i++) {
        sum.rows += files->items[i]->rows;
        sum.bytes += files->items[i]->size;
    }
    return sum;
}

static tally tally_of_deletes(const gs_data_files *files, gs_file_content content)
{
    tally sum = {0};
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i]->content == content)
            sum = (tally){sum.files + 1, sum.rows + files->items[i]->rows,
                          sum.bytes + files->items[i]->size};
    return sum;
}

static const char *operation_of(const gs_file_changes *changes)
{
    if (changes->removed.count == 0 && changes->dropped_manifests.count == 0)
        return changes->scrubs_manifests ? "replace" : "append";
    if (changes->is_rewrite)
        return "replace";
    return changes->added.count > 0 ? "overwrite" : "delete";
}

static void set_count(json_t *summary, const char *key, int64_t count)
{
    json_object_set_new(summary, key, json_sprintf("%" PRId64, count));
}

static json_t *summarise(const builder *snapshot, const json_t *parent)
{
    const gs_file_changes *changes = snapshot->changes;
    tally in = tally_of(&changes->added), out = tally_of(&changes->removed);
    /* The files that damaged manifests listed come back as the added ones. */
    if (changes->dropped_manifests.count > 0)
        out = (tally){snapshot->dropped.files, snapshot->dropped.rows, in.bytes};
    tally positions = tally_of_deletes(&snapshot->unused_deletes, GS_CONTENT_POSITION_DELETES),
          equalities = tally_of_deletes(&snapshot->unused_deletes, GS_CONTENT_EQUALITY_DELETES);
    out.bytes += positions.bytes + equalities.bytes;
    const struct {
        const char *total, *added, *removed;
        int64_t in, out;
    } counts[] = {
        {"total-data-files", "added-data-files", "deleted-data-files", in.files, out.files},
        {"total-records", "added-records", "deleted-records", in.rows, out.rows},
        {"total-files-size", "added-files-size", "removed-files-size", in.bytes, out.bytes},
        {"total-delete-files", NULL, "removed-delete-files", 0, positions.files + equalities.files},
        {"total-position-deletes", NULL, "removed-position-deletes", 0, positions.rows},
        {"total-equality-deletes", NULL, "removed-equality-deletes", 0, equalities.rows},
    };
    json_t *summary = json_pack("{s:s}", "operation", operation_of(changes));
    for (size_t i = 0; i < GS_COUNT(counts); i++) {
        if (counts[i].in > 0)
            set_count(summary, counts[i].added, counts[i].in);
        if (counts[i].out > 0)
            set_count(summary, counts[i].removed, counts[i].out);
        const char *before = gs_json_text(json_object_get(parent, "summary"), counts[i].total);
        if (*before || !parent)
            set_count(summary, counts[i].total,
                      strtoll(before, NULL, 10) + counts[i].in - counts[i].out);
    }
    json_object_update_missing(summary, changes->summary);
    return summary;
}

static json_t *describe(builder *snapshot, const json_t *parent)
{
    char *list = new_path(snapshot, "snap");
    json_t *json =
        json_pack("{s:I, s:O*, s:I, s:O, s:O, s:s, s:o}", "snapshot-id", (json_int_t)snapshot->id,
                  "parent-snapshot-id", json_object_get(parent, "snapshot-id"), "sequence-number",
                  (json_int_t)snapshot->sequence_number, "timestamp-ms",
                  json_object_get(snapshot->metadata, "last-updated-ms"), "schema-id",
                  json_object_get(snapshot->metadata, "current-schema-id"), "manifest-list", list,
                  "summary", summarise(snapshot, parent));
    free(list);
    return json;
}

gs_status gs_snapshot_write(gs_fs *fs, const json_t *metadata, gs_file_changes *changes,
                            gs_strings *written, json_t **out, gs_error *err)
{
    gs_random random = gs_random_fresh();
    builder snapshot = {.fs = fs,
                        .metadata = metadata,
                        .changes = changes,
                        .id = (int64_t)gs_random_below(&random, INT64_MAX) + 1,
                        .sequence_number = gs_json_int(metadata, "last-sequence-number") + 1,
                        .written = written};
    const json_t *parent = gs_metadata_current_snapshot(metadata);
    gs_status status = inherit_manifests(&snapshot, parent, err);
    if (status == GS_OK)
        status = remove_files(&snapshot, err);
    if (status == GS_OK && may_free_deletes(changes))
        status = gs_drop_unused_deletes(fs, metadata, &snapshot.manifests, &snapshot.unused_deletes,
                                        err);
    if (status == GS_OK)
        status = merge_small_manifests(&snapshot, err);
    if (status == GS_OK)
        status = add_files(&snapshot, err);
    *out = status == GS_OK ? describe(&snapshot, parent) : NULL;
    if (status == GS_OK)
        status = gs_manifest_list_write(fs, *out, &snapshot.manifests, err);
    gs_manifests_free(&snapshot.manifests);
    gs_data_files_free(&snapshot.unused_deletes);
    return status;
}

#include "table/verify.h"

#include "io/parquet/footer.h"
#include "table/handle.h"
#include "table/manifest.h"

#include <inttypes.h>
#include <strings.h>

gs_status gs_damaged_files_note(gs_damaged_files *damaged, const char *path, gs_status status,
                                const gs_error *err)
{
    if (!gs_is_damage(status))
        return status;
    const char *advice = strstr(err->message, GS_CHECK_ADVICE);
    size_t size = advice ? (size_t)(advice - err->message) : strlen(err->message);
    *gs_list_add(damaged) =
        (gs_damaged_file){gs_strdup(path), status == GS_NOT_FOUND ? gs_format("%s is missing", path)
                                                                  : gs_strndup(err->message, size)};
    return GS_OK;
}

gs_damaged_file *gs_damaged_files_find(const gs_damaged_files *damaged, const char *path)
{
    for (size_t i = 0; i < damaged->count; i++)
        if (strcmp(damaged->items[i].path, path) == 0)
            return &damaged->items[i];
    return NULL;
}

void gs_damaged_files_free(gs_damaged_files *damaged)
{
    for (size_t i = 0; i < damaged->count; i++) {
        free(damaged->items[i].path);
        free(damaged->items[i].fault);
    }
    free(damaged->items);
    *damaged = (gs_damaged_files){0};
}

/* ---- Manifests ---- */

static int64_t total_of(const gs_snapshot *snapshot, const char *key)
{
    const char *text = gs_snapshot_summary(snapshot, key);
    return text ? strtoll(text, NULL, 10) : -1;
}

static void count_unlisted(gs_verified_snapshot *out, const gs_manifest *manifest,
                           const json_t *metadata)
{
    out->unlisted.files += gs_manifest_live_files(manifest);
    out->unlisted.rows += gs_manifest_live_rows(manifest);
    out->unlisted.has_deletes |= manifest->of_deletes;
    if (gs_manifest_live_files(manifest) > 0)
        out->unlisted.period =
            gs_periods_span(out->unlisted.period, gs_manifest_period(manifest, metadata));
}

gs_status gs_verify_snapshot(const gs_table *table, gs_verified_snapshot *out, gs_error *err)
{
    *out = (gs_verified_snapshot){.unlisted.period = GS_NO_TIME};
    const json_t *snapshot = gs_metadata_current_snapshot(table->metadata);
    gs_manifests manifests;
    gs_status status = gs_manifest_list_read(table->versions.fs, snapshot, &manifests, err);
    if (status != GS_OK) {
        const gs_snapshot *current = gs_table_current_snapshot(table);
        out->unlisted.files = total_of(current, "total-data-files");
        out->unlisted.rows = total_of(current, "total-records");
        out->unlisted.has_deletes = total_of(current, "total-delete-files") != 0;
        out->unlisted.period = GS_ALL_TIME;
        gs_manifests_free(&manifests);
        return gs_damaged_files_note(&out->damaged, gs_json_text(snapshot, "manifest-list"), status,
                                     err);
    }
    out->manifests = manifests.count;
    for (size_t i = 0; status == GS_OK && i < manifests.count; i++) {
        const gs_manifest *manifest = &manifests.items[i];
        status = gs_manifest_read(table->versions.fs, table->metadata, manifest, &out->files, err);
        if (status != GS_OK)
            count_unlisted(out, manifest, table->metadata);
        status = gs_damaged_files_note(&out->damaged, manifest->path, status, err);
    }
    gs_manifests_free(&manifests);
    return status;
}

void gs_verified_snapshot_free(gs_verified_snapshot *snapshot)
{
    gs_data_files_free(&snapshot->files);
    gs_damaged_files_free(&snapshot->damaged);
}

/* Adds the snapshot's manifests to `seen`, and reads those that are new, unless `out` is NULL. */
static gs_status verify_unseen(const gs_table *table, const json_t *snapshot, json_t *seen,
                               gs_damaged_files *out, gs_error *err)
{
    gs_manifests manifests;
    gs_status status = gs_manifest_list_read(table->versions.fs, snapshot, &manifests, err);
    for (size_t i = 0; status == GS_OK && i < manifests.count; i++) {
        const gs_manifest *manifest = &manifests.items[i];
        gs_data_files files = {0};
        if (out && !json_object_get(seen, manifest->path))
            status = gs_damaged_files_note(
                out, manifest->path,
                gs_manifest_read(table->versions.fs, table->metadata, manifest, &files, err), err);
        json_object_set_new_nocheck(seen, manifest->path, json_true());
        gs_data_files_free(&files);
    }
    gs_manifests_free(&manifests);
    if (!out)
        return gs_is_damage(status) ? GS_OK : status;
    return gs_damaged_files_note(out, gs_json_text(snapshot, "manifest-list"), status, err);
}

gs_status gs_verify_history(const gs_table *table, gs_damaged_files *out, gs_error *err)
{
    const json_t *snapshots = json_object_get(table->metadata, "snapshots"),
                 *current = gs_metadata_current_snapshot(table->metadata);
    json_t *seen = json_object();
    gs_status status = verify_unseen(table, current, seen, NULL, err);
    for (size_t i = 0; status == GS_OK && i < json_array_size(snapshots); i++)
        if (json_array_get(snapshots, i) != current)
            status = verify_unseen(table, json_array_get(snapshots, i), seen, out, err);
    json_decref(seen);
    return status;
}

/* ---- Parquet files ---- */

static gs_status verify_size(gs_fs *fs, const char *path, int64_t size, gs_error *err)
{
    gs_file_info info;
    gs_status status = gs_fs_stat(fs, path, &info, err);
    if (status == GS_OK && info.size != size)
        return gs_fail(err, GS_BAD_INPUT, "%s has %" PRId64 " bytes, and should have %" PRId64,
                       path, info.size, size);
    return status;
}

static gs_status decode(gs_fs *fs, const char *path, int64_t size, gs_error *err)
{
    gs_parquet_reader *reader;
    gs_status status = gs_parquet_open(fs, path, size, &reader, err);
    for (gs_batch rows = {0}; gs_parquet_next(reader, &rows, &status, err);)
        continue;
    gs_parquet_close(reader);
    return status;
}

gs_status gs_verify_parquet(gs_fs *fs, const char *path, int64_t size, bool *has_checksums,
                            gs_error *err)
{
    gs_status status = gs_parquet_verify(fs, path, size, has_checksums, err);
    return status == GS_OK && !*has_checksums ? decode(fs, path, size, err) : status;
}

gs_status gs_verify_data_file(gs_fs *fs, const gs_data_file *file, bool *has_checksums,
                              gs_error *err)
{
    *has_checksums = false;
    gs_status status = verify_size(fs, file->path, file->size, err);
    /* Another engine's ORC or Avro cannot be verified, and is not damage. */
    if (status != GS_OK || strcasecmp(file->format, "parquet") != 0)
        return status;
    return gs_verify_parquet(fs, file->path, file->size, has_checksums, err);
}

#include "table/folder.h"
#include "table/handle.h"
#include "table/layout.h"
#include "table/location.h"
#include "table/schema.h"

#include <inttypes.h>

/* ---- Loading ---- */

static gs_status check_readable(const json_t *metadata, int oldest_version, gs_error *err)
{
    int64_t version = gs_json_int(metadata, "format-version");
    if (version < oldest_version || version > GS_ICEBERG_FORMAT_VERSION)
        return gs_fail(err, GS_BAD_INPUT,
                       "the table has Iceberg's format version %" PRId64
                       ", and geosluice knows only version %d",
                       version, GS_ICEBERG_FORMAT_VERSION);
    const json_t *current = json_object_get(metadata, "current-snapshot-id");
    if (json_is_integer(current) && json_integer_value(current) != -1 &&
        !gs_metadata_snapshot(metadata, current))
        return gs_fail(err, GS_BAD_INPUT, "the current snapshot is missing");
    return GS_OK;
}

static gs_status check_metadata(const gs_table *table, const json_t *metadata, gs_error *err)
{
    gs_status status = check_readable(metadata, GS_ICEBERG_FORMAT_VERSION, err);
    if (status != GS_OK)
        return status;
    /* A copy's manifests name the original's files, so upkeep would delete the wrong ones. */
    const char *location = gs_json_text(metadata, "location");
    if (gs_location_same(location, table->versions.location))
        return GS_OK;
    if (table->versions.name.text)
        return gs_fail(
            err, GS_BAD_CONFIG,
            "the metastore's %s lies at %s; make that table.location or leave it out, or "
            "choose another table.name",
            table->versions.name.text, location);
    return gs_fail(err, GS_BAD_CONFIG,
                   "the table was made at %s and Iceberg's paths are absolute; put it back there, "
                   "or link that path to it",
                   location);
}

/* Takes `version` on success. */
static gs_status adopt(gs_table *table, gs_metadata_version *version, gs_error *err)
{
    json_t *metadata = version->metadata;
    gs_schema schema;
    gs_status status = gs_schema_load(metadata, &schema, err);
    if (status != GS_OK)
        return status;
    gs_batch_free(&table->schema);
    table->schema = schema;
    table->metadata = metadata;
    gs_metadata_version_free(&table->version);
    table->version = *version;
    *version = (gs_metadata_version){0};

    gs_strings_free(&table->sorted_by);
    gs_field_ids ids = gs_sort_order_columns(metadata);
    for (size_t i = 0; i < ids.count && table->sorted_by.count == i; i++) {
        const gs_column *column = gs_columns_find_id(&schema.columns, ids.items[i]);
        if (column)
            gs_strings_add(&table->sorted_by, column->name);
    }
    free(ids.items);
    return GS_OK;
}

static bool same_table(const json_t *a, const json_t *b)
{
    return strcmp(gs_json_text(a, "table-uuid"), gs_json_text(b, "table-uuid")) == 0;
}

static gs_status fail_gone(const gs_table *table, gs_error *err)
{
    return gs_fail(err, GS_FAILED,
                   "the table at %s was deleted or replaced while it was in use; start again",
                   table->versions.location);
}

static gs_status move_to(gs_table *table, gs_metadata_version *version, gs_error *err)
{
    if (gs_is_migration_marker(version))
        return gs_fail(err, GS_BAD_CONFIG,
                       "the table at %s is in a metastore; give the config table.metastore, and %s "
                       "as table.name",
                       table->versions.location, gs_json_text(version->metadata, "name"));
    const char *location = gs_json_text(version->metadata, "location");
    if (!table->metadata && table->versions.name.placement != GS_PLACED_EXACTLY && *location) {
        free(table->versions.location);
        table->versions.location = gs_location_uri(location);
    }
    gs_status status = check_metadata(table, version->metadata, err);
    if (status != GS_OK)
        return gs_fail_in(err, status, "%s", version->path);
    if (table->metadata && !same_table(version->metadata, table->metadata))
        return fail_gone(table, err);
    return adopt(table, version, err);
}

gs_status gs_table_reload(gs_table *table, gs_error *err)
{
    gs_metadata_version version;
    gs_status status =
        table->versions.driver->read(&table->versions, &table->version, &version, err);
    if (status == GS_OK && version.metadata)
        status = move_to(table, &version, err);
    gs_metadata_version_free(&version);
    return status == GS_NOT_FOUND && table->metadata ? fail_gone(table, err) : status;
}

gs_status gs_table_refresh(gs_table *table, gs_error *err)
{
    gs_status status = gs_table_reload(table, err);
    if (status == GS_OK && !table->versions.name.text)
        gs_folder_mend_hint(&table->versions, table->version.number);
    return status;
}

void gs_table_remove_old_versions(const gs_table *table)
{
    if (!table->versions.name.text) {
        gs_folder_remove_old_versions(&table->versions, table->version.number);
        return;
    }
    if (!gs_metadata_says(table->metadata, GS_DELETES_VERSIONS, "true"))
        return;
    const json_t *log = json_object_get(table->metadata, "metadata-log");
    for (size_t i = 0; i + 1 < json_array_size(log); i++)
        gs_fs_remove(table->versions.fs, gs_json_text(json_array_get(log, i), "metadata-file"),
                     &(gs_error){0});
}

/* ---- Swapping ---- */

/* Whether an uncertain swap won shows in which snapshot now has the sequence number it took. */
static gs_status resolve_uncertain_swap(const gs_table *table, const json_t *ours, bool *won,
                                        gs_error *err)
{
    gs_table *now;
    gs_status status = gs_table_open_again(table, &now, err);
    if (status != GS_OK)
        return status == GS_NOT_FOUND ? fail_gone(table, err) : status;

    int64_t sequence_number = gs_json_int(ours, "last-sequence-number");
    const json_t *holder = gs_json_find(json_object_get(now->metadata, "snapshots"),
                                        "sequence-number", sequence_number);
    if (!table->metadata || !same_table(now->metadata, ours))
        *won = same_table(now->metadata, ours);
    else if (holder && sequence_number > gs_json_int(table->metadata, "last-sequence-number"))
        *won = gs_json_int(holder, "snapshot-id") == gs_json_int(ours, "current-snapshot-id");
    else
        status = gs_fail(err, GS_FAILED,
                         "a commit to %s stalled for so long that the table no longer shows "
                         "whether it took effect; start again, which loses and doubles nothing",
                         table->versions.location);
    gs_table_close(now);
    return status;
}

/* If this fails, the file is deleted later along with the other old versions. */
static void withdraw(gs_fs *fs, const gs_metadata_version *version)
{
    gs_error err;
    bool ours;
    if (gs_metadata_version_is_intact(fs, version, &ours, &err) == GS_OK && ours)
        gs_fs_remove(fs, version->path, &err);
}

gs_status gs_table_swap(gs_table *table, json_t *metadata, bool *won, gs_error *err)
{
    gs_metadata_version next = gs_metadata_version_of(metadata);
    gs_swap_outcome outcome;
    gs_status status =
        table->versions.driver->swap(&table->versions, &table->version, &next, &outcome, err);
    *won = status == GS_OK && outcome == GS_SWAP_WON;
    if (status == GS_OK && outcome == GS_SWAP_UNCERTAIN) {
        status = resolve_uncertain_swap(table, metadata, won, err);
        if (status == GS_OK && !*won)
            withdraw(table->versions.fs, &next);
    }
    if (status == GS_OK && *won)
        status = table->metadata ? adopt(table, &next, err) : move_to(table, &next, err);
    gs_metadata_version_free(&next);
    return status;
}

/* ---- Opening and closing ---- */

gs_table *gs_table_new_handle(gs_fs *fs, const char *location, gs_table_name name)
{
    gs_table *table = gs_alloc(1, sizeof *table);
    table->versions = (gs_metadata_versions){name.text ? name.metastore->driver : &gs_folder_driver,
                                             fs, gs_location_uri(location), name};
    return table;
}

gs_status gs_table_open_named(gs_fs *fs, const char *location, gs_table_name name, gs_table **out,
                              gs_error *err)
{
    gs_table *table = gs_table_new_handle(fs, location, name);
    gs_status status = name.text ? GS_OK : gs_location_check_unnamed(location, err);
    if (status == GS_OK)
        status = gs_table_reload(table, err);
    return gs_hand_over(status, table, gs_table_close, out);
}

gs_status gs_table_open_version(gs_fs *fs, gs_metadata_version *version, gs_table **out,
                                gs_error *err)
{
    const char *location = gs_json_text(version->metadata, "location");
    gs_table *table = gs_table_new_handle(fs, location, (gs_table_name){0});
    gs_status status = check_readable(version->metadata, 1, err);
    if (status == GS_OK)
        status = adopt(table, version, err);
    if (status != GS_OK)
        gs_table_close(table);
    *out = status == GS_OK ? table : NULL;
    return status;
}

gs_status gs_table_locate(gs_table_name name, char **out, gs_error *err)
{
    const gs_metadata_driver *driver = name.metastore->driver;
    char *found = NULL;
    gs_status status = driver->locate(&(gs_metadata_versions){driver, .name = name}, &found, err);
    *out = found ? gs_location_uri(found) : NULL;
    free(found);
    return status;
}

gs_status gs_table_open_again(const gs_table *table, gs_table **out, gs_error *err)
{
    const gs_metadata_versions *versions = &table->versions;
    return gs_table_open_named(versions->fs, versions->location, versions->name, out, err);
}

gs_status gs_table_open(gs_fs *fs, const char *location, gs_table **out, gs_error *err)
{
    return gs_table_open_named(fs, location, (gs_table_name){0}, out, err);
}

void gs_table_close(gs_table *table)
{
    if (!table)
        return;
    free(table->versions.location);
    gs_metadata_version_free(&table->version);
    gs_batch_free(&table->schema);
    gs_strings_free(&table->sorted_by);
    free(table);
}

/* ---- Getters. A snapshot is its object in the tree. ---- */

const char *gs_table_uuid(const gs_table *table)
{
    return gs_json_text(table->metadata, "table-uuid");
}

const char *gs_table_location(const gs_table *table)
{
    return table->versions.location;
}

gs_table_name gs_table_name_of(const gs_table *table)
{
    return table->versions.name;
}

gs_fs *gs_table_fs(const gs_table *table)
{
    return table->versions.fs;
}

const gs_schema *gs_table_schema(const gs_table *table)
{
    return &table->schema;
}

gs_status gs_table_stored_layout(const gs_table *table, gs_table_layout *out, gs_error *err)
{
    gs_partition_spec spec = gs_partition_spec_default(table->metadata);
    const gs_column *time = gs_columns_find_id(&table->schema.columns, spec.time_column_id);
    if (!gs_partition_spec_is_writable(&spec) || !time)
        return gs_fail(err, GS_BAD_CONFIG,
                       "the table at %s is not partitioned by the hour or the day alone; change "
                       "its partitioning back with the engine that changed it",
                       table->versions.location);
    *out = (gs_table_layout){.time_column = time->name,
                             .partitioning = spec.partitioning,
                             .parquet = {.sorted_by = &table->sorted_by}};
    return GS_OK;
}

const char *gs_table_property(const gs_table *table, const char *key)
{
    return gs_metadata_property(table->metadata, key);
}

bool gs_table_mentions(const gs_table *table, gs_bytes text)
{
    return memmem(table->version.json.data, table->version.json.size, text.data, text.size);
}

const gs_snapshot *gs_table_current_snapshot(const gs_table *table)
{
    return (const gs_snapshot *)gs_metadata_current_snapshot(table->metadata);
}

const gs_snapshot *gs_table_parent_snapshot(const gs_table *table, const gs_snapshot *snapshot)
{
    const json_t *id = json_object_get((const json_t *)snapshot, "parent-snapshot-id");
    return (const gs_snapshot *)gs_metadata_snapshot(table->metadata, id);
}

const gs_snapshot *gs_table_find_snapshot(const gs_table *table, int64_t id)
{
    return (const gs_snapshot *)gs_json_find(json_object_get(table->metadata, "snapshots"),
                                             "snapshot-id", id);
}

int64_t gs_snapshot_id(const gs_snapshot *snapshot)
{
    return gs_json_int((const json_t *)snapshot, "snapshot-id");
}

int64_t gs_snapshot_sequence_number(const gs_snapshot *snapshot)
{
    return gs_json_int((const json_t *)snapshot, "sequence-number");
}

int64_t gs_snapshot_time_us(const gs_snapshot *snapshot)
{
    return gs_json_int((const json_t *)snapshot, "timestamp-ms") * 1000;
}

const char *gs_snapshot_summary(const gs_snapshot *snapshot, const char *key)
{
    const json_t *summary = json_object_get((const json_t *)snapshot, "summary");
    return gs_json_text_or_null(summary, key);
}

long long gs_snapshot_count(const gs_snapshot *snapshot, const char *key)
{
    const char *text = snapshot ? gs_snapshot_summary(snapshot, key) : NULL;
    return text ? strtoll(text, NULL, 10) : 0;
}

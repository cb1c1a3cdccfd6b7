/* Creating a table: its first metadata, and the checks on the folder that it is to have. */
#include "core/random.h"
#include "table/clock.h"
#include "table/folder.h"
#include "table/handle.h"
#include "table/layout.h"
#include "table/location.h"
#include "table/schema.h"

static gs_status first_metadata(const char *location, const gs_schema *schema,
                                const gs_table_layout *layout, json_t **out, gs_error *err)
{
    json_t *properties =
        json_pack("{s:s, s:s, s:s}", GS_KEPT_SNAPSHOTS, GS_DEFAULT_KEPT_SNAPSHOTS, GS_KEPT_VERSIONS,
                  GS_DEFAULT_KEPT_VERSIONS, GS_DELETES_VERSIONS, "true");
    for (size_t i = 0; i < layout->properties.count; i += 2)
        gs_json_set_text(properties, layout->properties.items[i], layout->properties.items[i + 1]);
    *out =
        json_pack("{s:i, s:s, s:s, s:i, s:o, s:i, s:{}, s:[], s:[], s:[]}", "format-version",
                  GS_ICEBERG_FORMAT_VERSION, "table-uuid", gs_uuid_new().text, "location", location,
                  "last-sequence-number", 0, "properties", properties, "current-snapshot-id", -1,
                  "refs", "snapshots", "snapshot-log", "metadata-log");
    if (!*out)
        return gs_fail(err, GS_BAD_CONFIG, "a table's location must be UTF-8");
    gs_schema numbered = {0};
    gs_status status = gs_schema_store(*out, NULL, schema, err);
    if (status == GS_OK)
        status = gs_schema_load(*out, &numbered, err);
    if (status == GS_OK)
        status = gs_layout_store(*out, &numbered, layout, err);
    gs_batch_free(&numbered);
    return status;
}

static gs_status fail_taken(const char *location, gs_error *err)
{
    return gs_fail(err, GS_CONFLICT, "there is a table at %s already", location);
}

static gs_status check_folder_for_new_table(const gs_metadata_versions *versions, gs_error *err)
{
    gs_status status = gs_location_check_unnamed(versions->location, err);
    if (status != GS_OK)
        return status;
    status = gs_folder_check_vacant(versions, err);
    if (status != GS_BAD_CONFIG)
        return status;
    /* The data may be that of a worker which has just made the table. It wrote the metadata first,
     * so look again. */
    gs_metadata_version current;
    gs_error cause;
    gs_status reading =
        gs_folder_driver.read(versions, &(gs_metadata_version){0}, &current, &cause);
    gs_metadata_version_free(&current);
    if (reading == GS_OK)
        return fail_taken(versions->location, err);
    if (reading != GS_NOT_FOUND)
        *err = cause;
    return reading == GS_NOT_FOUND ? status : reading;
}

/* ---- In a metastore ---- */

gs_status gs_table_check_database(const gs_metadata_versions *named, gs_error *err)
{
    gs_status status = named->driver->find_database(named, err);
    if (status != GS_NOT_FOUND)
        return status;
    const char *name = named->name.text;
    return gs_fail(err, GS_BAD_CONFIG, "the metastore has no database %.*s for \"%s\"; create it",
                   (int)(strrchr(name, '.') - name), name, name);
}

/* `*out` is NULL on failure. */
static gs_status locate_new(const gs_metadata_versions *named, char **out, gs_error *err)
{
    char *found = NULL;
    gs_status status = gs_table_check_database(named, err);
    if (status == GS_OK)
        status = named->driver->locate_new(named, &found, err);
    *out = found ? gs_location_uri(found) : NULL;
    free(found);
    return status;
}

gs_status gs_table_locate_new(gs_table_name name, char **out, gs_error *err)
{
    return locate_new(&(gs_metadata_versions){name.metastore->driver, .name = name}, out, err);
}

bool gs_table_is_made_by_metastore(gs_table_name name)
{
    return name.text && name.metastore->driver->creates_tables;
}

static gs_status reserve_folder(const gs_metadata_versions *named, gs_error *err)
{
    gs_status status = gs_table_check_database(named, err);
    return status == GS_OK ? gs_migration_marker_reserve(named, err) : status;
}

/* Checks the folder that the metastore says it would use. */
static gs_status check_proposal(const gs_metadata_versions *named, gs_error *err)
{
    gs_metadata_versions proposed = *named;
    gs_status status = locate_new(named, &proposed.location, err);
    if (status == GS_OK && named->name.placement == GS_PLACED_EXACTLY &&
        !gs_location_same(proposed.location, named->location))
        status = gs_fail(err, GS_BAD_CONFIG,
                         "the metastore chooses where %s lies; leave table.location out",
                         named->name.text);
    if (status == GS_OK)
        status = gs_migration_marker_check(&proposed, err);
    free(proposed.location);
    return status;
}

/* ---- The first version ---- */

static gs_status swap_in(gs_table *table, json_t *metadata, gs_error *err)
{
    bool won;
    gs_json_set_int(metadata, "last-updated-ms", gs_fs_now_us(table->versions.fs) / 1000);
    gs_status status = gs_table_swap(table, metadata, &won, err);
    return status == GS_OK && !won ? fail_taken(table->versions.location, err) : status;
}

static gs_status write_first_version(gs_table *table, json_t *metadata, gs_error *err)
{
    gs_status status = table->versions.name.text
                           ? reserve_folder(&table->versions, err)
                           : check_folder_for_new_table(&table->versions, err);
    if (status == GS_OK)
        status = gs_table_measure_clock(table, err);
    return status == GS_OK ? swap_in(table, metadata, err) : status;
}

/* Nothing is written to the folder until the metastore has taken it. */
static gs_status request_first_version(gs_table *table, json_t *metadata, gs_error *err)
{
    gs_status status = check_proposal(&table->versions, err);
    if (status == GS_OK)
        status = swap_in(table, metadata, err);
    return status == GS_OK ? gs_migration_marker_add(&table->versions, err) : status;
}

gs_status gs_table_create_named(gs_fs *fs, const char *location, gs_table_name name,
                                const gs_schema *schema, const gs_table_layout *layout,
                                gs_table **out, gs_error *err)
{
    gs_table *table = gs_table_new_handle(fs, location, name);
    json_t *metadata;
    gs_status status = first_metadata(table->versions.location, schema, layout, &metadata, err);
    if (status == GS_OK)
        status = gs_table_is_made_by_metastore(name) ? request_first_version(table, metadata, err)
                                                     : write_first_version(table, metadata, err);
    json_decref(metadata);
    return gs_hand_over(status, table, gs_table_close, out);
}

gs_status gs_table_create(gs_fs *fs, const char *location, const gs_schema *schema,
                          const gs_table_layout *layout, gs_table **out, gs_error *err)
{
    return gs_table_create_named(fs, location, (gs_table_name){0}, schema, layout, out, err);
}

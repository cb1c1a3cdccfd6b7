/* Iceberg's readers take only the pointer from this record. The rest is for SHOW and DESCRIBE. */
#include "core/clock.h"
#include "core/json.h"
#include "core/text.h"
#include "table/metastore/hive.h"
#include "table/schema.h"

#include <ctype.h>
#include <strings.h>

enum {
    TABLE_NAME = 1,
    TABLE_DATABASE = 2,
    TABLE_OWNER = 3,
    TABLE_CREATED = 4,
    TABLE_STORAGE = 7,
    TABLE_PARTITION_KEYS = 8,
    TABLE_PARAMETERS = 9,
    TABLE_TYPE = 12,

    STORAGE_COLUMNS = 1,
    STORAGE_LOCATION = 2,
    STORAGE_INPUT_FORMAT = 3,
    STORAGE_OUTPUT_FORMAT = 4,
    STORAGE_SERDE = 7,
    SERDE_CLASS = 2,
    SERDE_PARAMETERS = 3,

    COLUMN_NAME = 1,
    COLUMN_TYPE = 2,
    COLUMN_COMMENT = 3,
};

static const gs_hive_method GET = {"get_table_req", {GS_UNAVAILABLE, GS_NOT_FOUND}};
static const gs_hive_method ALTER = {"alter_table_with_environment_context",
                                     {GS_FAILED, GS_UNAVAILABLE}};

/* ---- Columns ---- */

static void append_primitive(gs_buffer *out, const char *type)
{
    static const char *const renamed[][2] = {
        {"long", "bigint"}, {"timestamp", "timestamp"}, {"time", "string"},
        {"uuid", "string"}, {"fixed", "binary"},
    };
    for (size_t i = 0; i < GS_COUNT(renamed); i++) {
        if (gs_text_starts_with(type, renamed[i][0])) {
            type = renamed[i][1];
            break;
        }
    }
    for (; *type; type++)
        gs_buffer_append(out, type, *type != ' ');
}

/* The Metastore parses a type, and knows no way to quote a name in it. */
static void append_field_name(gs_buffer *out, const char *name)
{
    for (; *name; name++)
        gs_buffer_append(out, isalnum((unsigned char)*name) ? name : "_", 1);
}

static void append_type(gs_buffer *out, const json_t *type)
{
    const char *kind = gs_json_text(type, "type");
    if (json_is_string(type)) {
        append_primitive(out, json_string_value(type));
        return;
    }
    if (strcmp(kind, "list") == 0) {
        gs_buffer_printf(out, "array<");
        append_type(out, json_object_get(type, "element"));
    } else if (strcmp(kind, "map") == 0) {
        gs_buffer_printf(out, "map<");
        append_type(out, json_object_get(type, "key"));
        gs_buffer_printf(out, ",");
        append_type(out, json_object_get(type, "value"));
    } else {
        gs_buffer_printf(out, "struct<");
        const json_t *fields = json_object_get(type, "fields");
        for (size_t i = 0; i < json_array_size(fields); i++) {
            const json_t *field = json_array_get(fields, i);
            gs_buffer_append(out, ",", i > 0);
            append_field_name(out, gs_json_text(field, "name"));
            gs_buffer_printf(out, ":");
            append_type(out, json_object_get(field, "type"));
        }
    }
    gs_buffer_printf(out, ">");
}

/* By default the Metastore refuses another type at a position that it knows, but lets the list
 * shrink and grow. So the list ends before such a column, and the next commit completes it. */
static void update_columns(gs_thrift *storage, const json_t *metadata)
{
    const json_t *fields = json_object_get(gs_schema_current(metadata), "fields");
    const gs_thrift *old = gs_thrift_field(storage, STORAGE_COLUMNS);
    gs_thrift *columns = gs_thrift_new_list(GS_THRIFT_STRUCT);
    gs_buffer type = {0};
    for (size_t i = 0; i < json_array_size(fields); i++, type.size = 0) {
        const json_t *field = json_array_get(fields, i);
        append_type(&type, json_object_get(field, "type"));
        if (old && i < old->items.count &&
            strcasecmp(gs_thrift_text(old->items.items[i], COLUMN_TYPE), gs_buffer_text(&type)) !=
                0)
            break;
        gs_thrift *column = gs_thrift_append(columns);
        gs_thrift_put_text(column, COLUMN_NAME, gs_json_text(field, "name"));
        gs_thrift_put_text(column, COLUMN_TYPE, gs_buffer_text(&type));
        if (*gs_json_text(field, "doc"))
            gs_thrift_put_text(column, COLUMN_COMMENT, gs_json_text(field, "doc"));
    }
    gs_buffer_free(&type);
    gs_thrift_put(storage, STORAGE_COLUMNS, columns);
}

/* ---- Parameters ---- */

/* Spark copies the table's properties and more to here. What we would leave stale is removed. */
static void update_parameters(gs_thrift *parameters, const json_t *metadata)
{
    static const char *const totals[][2] = {{"numFiles", "total-data-files"},
                                            {"numRows", "total-records"},
                                            {"totalSize", "total-files-size"}};
    static const char *const passing[] = {
        "current-schema",           "current-snapshot-id", "current-snapshot-timestamp-ms",
        "current-snapshot-summary", "default-sort-order",  "snapshot-count",
    };
    const json_t *summary = json_object_get(gs_metadata_current_snapshot(metadata), "summary");
    for (size_t i = 0; i < GS_COUNT(totals); i++)
        gs_thrift_assign(parameters, totals[i][0], gs_json_text_or_null(summary, totals[i][1]));
    for (size_t i = 0; i < GS_COUNT(passing); i++)
        gs_thrift_assign(parameters, passing[i], NULL);
    json_t *properties = json_object_get(metadata, "properties");
    for (void *at = json_object_iter(properties); at; at = json_object_iter_next(properties, at))
        if (gs_text_starts_with(json_object_iter_key(at), "geosluice."))
            gs_thrift_assign(parameters, json_object_iter_key(at), NULL);
}

const char *gs_hive_record_pointer(const gs_thrift *record)
{
    const gs_thrift *parameters = gs_thrift_field(record, TABLE_PARAMETERS);
    bool is_iceberg = strcasecmp(gs_thrift_lookup(parameters, "table_type"), "iceberg") == 0;
    return is_iceberg ? gs_thrift_lookup(parameters, GS_HIVE_POINTER) : "";
}

const char *gs_hive_record_location(const gs_thrift *record)
{
    return gs_thrift_text(gs_thrift_field(record, TABLE_STORAGE), STORAGE_LOCATION);
}

void gs_hive_record_update(gs_thrift *record, const gs_metadata_version *version)
{
    gs_thrift *parameters = gs_thrift_field(record, TABLE_PARAMETERS);
    const char *previous = gs_hive_record_pointer(record);
    if (*previous)
        gs_thrift_assign(parameters, "previous_" GS_HIVE_POINTER, previous);
    gs_thrift_assign(parameters, GS_HIVE_POINTER, version->path);
    update_parameters(parameters, version->metadata);
    gs_thrift *storage = gs_thrift_field(record, TABLE_STORAGE);
    if (storage)
        update_columns(storage, version->metadata);
}

gs_thrift *gs_hive_record_new(const char *name, const char *owner,
                              const gs_metadata_version *version)
{
    gs_thrift *record = gs_thrift_new(GS_THRIFT_STRUCT);
    gs_hive_put_name(record, name, TABLE_DATABASE, TABLE_NAME);
    gs_thrift_put_text(record, TABLE_OWNER, owner);
    gs_thrift_put_number(record, TABLE_CREATED, GS_THRIFT_I32, gs_now_us() / 1000000);
    gs_thrift_put(record, TABLE_PARTITION_KEYS, gs_thrift_new_list(GS_THRIFT_STRUCT));
    gs_thrift_put_text(record, TABLE_TYPE, "EXTERNAL_TABLE");

    gs_thrift *parameters = gs_thrift_put(record, TABLE_PARAMETERS, gs_thrift_new_text_map());
    gs_thrift_assign(parameters, "EXTERNAL", "TRUE");
    gs_thrift_assign(parameters, "table_type", "ICEBERG");
    gs_thrift_assign(parameters, "uuid", gs_json_text(version->metadata, "table-uuid"));

    /* Classes that Hive has, and with which it cannot take the folder for a plain table. */
    gs_thrift *storage = gs_thrift_put(record, TABLE_STORAGE, gs_thrift_new(GS_THRIFT_STRUCT));
    gs_thrift_put_text(storage, STORAGE_LOCATION, gs_json_text(version->metadata, "location"));
    gs_thrift_put_text(storage, STORAGE_INPUT_FORMAT, "org.apache.hadoop.mapred.FileInputFormat");
    gs_thrift_put_text(storage, STORAGE_OUTPUT_FORMAT, "org.apache.hadoop.mapred.FileOutputFormat");
    gs_thrift *serde = gs_thrift_put(storage, STORAGE_SERDE, gs_thrift_new(GS_THRIFT_STRUCT));
    gs_thrift_put_text(serde, SERDE_CLASS, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe");
    gs_thrift_put(serde, SERDE_PARAMETERS, gs_thrift_new_text_map());

    gs_hive_record_update(record, version);
    return record;
}

/* ---- Calls ---- */

gs_status gs_hive_record_get(const gs_metadata_versions *versions, gs_thrift **out, gs_error *err)
{
    gs_thrift *request = gs_thrift_new(GS_THRIFT_STRUCT), *answer;
    gs_hive_put_name(request, versions->name.text, 1, 2);
    gs_status status = gs_hive_call(versions, &GET, gs_hive_request(request), &answer, err);
    *out = gs_thrift_take(answer, 1);
    gs_thrift_free(answer);
    if (status == GS_OK && !*gs_hive_record_pointer(*out))
        return gs_fail(err, GS_BAD_CONFIG,
                       "the Metastore's \"%s\" is not an Iceberg table; choose another name",
                       versions->name.text);
    return status;
}

gs_status gs_hive_record_alter(const gs_metadata_versions *versions, gs_thrift *record,
                               const char *expected, gs_error *err)
{
    gs_thrift *arguments = gs_thrift_new(GS_THRIFT_STRUCT);
    gs_hive_put_name(arguments, versions->name.text, 1, 2);
    gs_thrift_put(arguments, 3, record);
    gs_thrift *context = gs_thrift_put(arguments, 4, gs_thrift_new(GS_THRIFT_STRUCT));
    gs_thrift *wishes = gs_thrift_put(context, 1, gs_thrift_new_text_map());
    /* Or it would list the table's whole folder to count the files. */
    gs_thrift_assign(wishes, "DO_NOT_UPDATE_STATS", "true");
    gs_thrift_assign(wishes, "expected_parameter_key", GS_HIVE_POINTER);
    gs_thrift_assign(wishes, "expected_parameter_value", expected);
    return gs_hive_call(versions, &ALTER, arguments, NULL, err);
}

/* No call says whether the server compares pointers. So we ask for what every Metastore refuses, a
 * new partition key, while expecting a pointer that no table has, and see which of the two it
 * objects to. */
gs_status gs_hive_check_compares(const gs_metadata_versions *versions, gs_error *err)
{
    atomic_bool *compares = gs_hive_compares(versions->name.metastore->hive);
    gs_thrift *record = NULL;
    gs_status status = *compares ? GS_OK : gs_hive_record_get(versions, &record, err);
    if (status != GS_OK || !record) {
        gs_thrift_free(record);
        return status;
    }
    gs_thrift *key = gs_thrift_append(
        gs_thrift_put(record, TABLE_PARTITION_KEYS, gs_thrift_new_list(GS_THRIFT_STRUCT)));
    gs_thrift_put_text(key, COLUMN_NAME, "geosluice_probe");
    gs_thrift_put_text(key, COLUMN_TYPE, "string");
    status = gs_hive_record_alter(versions, record, "nowhere", err);
    *compares = status == GS_CONFLICT;
    if (status == GS_CONFLICT || status == GS_UNAVAILABLE)
        return status == GS_CONFLICT ? GS_OK : status;
    return gs_fail(err, GS_BAD_CONFIG,
                   "this Metastore cannot compare and swap, as Hive 2.3.10 and 4.0 can");
}

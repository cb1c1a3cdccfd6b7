#include "core/random.h"
#include "io/avro/container.h"
#include "table/avro_fields.h"
#include "table/manifest.h"
#include "table/schema.h"

#include <ctype.h>

enum {
    BLOCK_BYTES = 1 << 20
};

/* clang-format off */
#define COLUMN_MAP(key_id, value_id, value_type) \
    "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":" \
    GS_AVSC_RECORD("k" #key_id "_v" #value_id, \
        GS_AVSC_FIELD(key_id, "key", GS_AVSC_INT) "," \
        GS_AVSC_FIELD(value_id, "value", value_type)) "}"

/* A format, which takes the name, the type and the id of the partition field. */
#define ENTRY_SCHEMA GS_AVSC_RECORD("manifest_entry", \
    GS_AVSC_FIELD(0, "status", GS_AVSC_INT) "," \
    GS_AVSC_OPTIONAL(1, "snapshot_id", GS_AVSC_LONG) "," \
    GS_AVSC_OPTIONAL(3, "sequence_number", GS_AVSC_LONG) "," \
    GS_AVSC_OPTIONAL(4, "file_sequence_number", GS_AVSC_LONG) "," \
    GS_AVSC_FIELD(2, "data_file", GS_AVSC_RECORD("r2", \
        GS_AVSC_FIELD(134, "content", GS_AVSC_INT) "," \
        GS_AVSC_FIELD(100, "file_path", GS_AVSC_STRING) "," \
        GS_AVSC_FIELD(101, "file_format", GS_AVSC_STRING) "," \
        GS_AVSC_FIELD(102, "partition", GS_AVSC_RECORD("r102", \
            GS_AVSC_OPTIONAL(%d, "%s", "%s"))) "," \
        GS_AVSC_FIELD(103, "record_count", GS_AVSC_LONG) "," \
        GS_AVSC_FIELD(104, "file_size_in_bytes", GS_AVSC_LONG) "," \
        GS_AVSC_OPTIONAL(108, "column_sizes", COLUMN_MAP(117, 118, GS_AVSC_LONG)) "," \
        GS_AVSC_OPTIONAL(109, "value_counts", COLUMN_MAP(119, 120, GS_AVSC_LONG)) "," \
        GS_AVSC_OPTIONAL(110, "null_value_counts", COLUMN_MAP(121, 122, GS_AVSC_LONG)) "," \
        GS_AVSC_OPTIONAL(137, "nan_value_counts", COLUMN_MAP(138, 139, GS_AVSC_LONG)) "," \
        GS_AVSC_OPTIONAL(125, "lower_bounds", COLUMN_MAP(126, 127, GS_AVSC_BYTES)) "," \
        GS_AVSC_OPTIONAL(128, "upper_bounds", COLUMN_MAP(129, 130, GS_AVSC_BYTES)) "," \
        GS_AVSC_OPTIONAL(132, "split_offsets", GS_AVSC_LIST(133, GS_AVSC_LONG)) "," \
        GS_AVSC_OPTIONAL(140, "sort_order_id", GS_AVSC_INT))))
/* clang-format on */

char *gs_manifest_new_path(const json_t *metadata, const char *kind)
{
    return gs_format("%s/metadata/manifests/%s-%s.avro", gs_json_text(metadata, "location"), kind,
                     gs_uuid_new().text);
}

static char *entry_schema(const gs_partition_spec *spec)
{
    char *name = gs_strdup(gs_json_text(spec->time_field, "name"));
    for (char *letter = name; *letter; letter++)
        if (!(letter == name ? isalpha : isalnum)((unsigned char)*letter))
            *letter = '_';
    const char *type = spec->partitioning == GS_BY_DAY
                           ? "{\"type\":\"int\",\"logicalType\":\"date\"}"
                           : GS_AVSC_INT;
    char *schema = gs_format(ENTRY_SCHEMA, name, type, spec->time_field_id);
    free(name);
    return schema;
}

static gs_avro_writer begin_manifest(gs_buffer *out, const json_t *metadata,
                                     const gs_partition_spec *spec)
{
    char *texts[] = {
        entry_schema(spec),
        json_dumps(gs_schema_current(metadata), JSON_COMPACT),
        gs_format("%d", (int)gs_json_int(metadata, "current-schema-id")),
        json_dumps(spec->fields, JSON_COMPACT),
        gs_format("%d", spec->id),
    };
    gs_avro_metadata header[] = {
        {"schema", texts[1]},
        {"schema-id", texts[2]},
        {"partition-spec", texts[3]},
        {"partition-spec-id", texts[4]},
        {"format-version", "2"},
        {"content", "data"},
        {GS_AVRO_CHECKSUM_KEY, GS_AVRO_BLANK_CHECKSUM},
    };
    gs_avro_writer writer = gs_avro_writer_begin(out, texts[0], header, GS_COUNT(header));
    for (size_t i = 0; i < GS_COUNT(texts); i++)
        free(texts[i]);
    return writer;
}

static void write_optional(gs_buffer *out, bool present, int64_t value)
{
    if (gs_avro_write_presence(out, present))
        gs_avro_write_long(out, value);
}

static void write_stats(gs_buffer *out, const gs_data_file *file, gs_stat_kind kind)
{
    const gs_stats *stats = &file->stats[kind];
    write_optional(out, stats->count > 0, (int64_t)stats->count);
    for (size_t i = 0; i < stats->count; i++) {
        gs_avro_write_long(out, stats->items[i].field_id);
        if (kind < GS_STAT_LOWER)
            gs_avro_write_long(out, stats->items[i].value);
        else
            gs_avro_write_bytes(out, gs_stat_bound(file, &stats->items[i]));
    }
    if (stats->count > 0)
        gs_avro_write_long(out, 0);
}

static void write_split_offsets(gs_buffer *out, const gs_data_file *file)
{
    size_t count = file->split_offsets.count;
    write_optional(out, count > 0, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        gs_avro_write_long(out, file->split_offsets.items[i]);
    if (count > 0)
        gs_avro_write_long(out, 0);
}

typedef struct {
    gs_manifest *manifest;
    int64_t unit_us;
    gs_field_ids sort_columns;
    int32_t sort_order_id;

    gs_buffer records;
    bool has_null_partition;
    int32_t partitions[2]; /* the first and the last */
} manifest_writer;

static int32_t sort_order_of(const manifest_writer *writer, const gs_data_file *file)
{
    const gs_field_ids *wanted = &writer->sort_columns;
    bool sorted = wanted->count > 0 && file->sorted_by.count == wanted->count &&
                  !memcmp(file->sorted_by.items, wanted->items, wanted->count * sizeof(int32_t));
    return sorted ? writer->sort_order_id : file->sort_order_id;
}

static void write_partition(manifest_writer *writer, gs_period period)
{
    if (!gs_avro_write_presence(&writer->records, period.from_us != GS_START_OF_TIME)) {
        writer->has_null_partition = true;
        return;
    }
    int32_t partition = (int32_t)(period.from_us / writer->unit_us);
    gs_avro_write_long(&writer->records, partition);
    writer->partitions[0] = GS_MIN(writer->partitions[0], partition);
    writer->partitions[1] = GS_MAX(writer->partitions[1], partition);
}

static void write_entry(manifest_writer *writer, gs_manifest_entry entry)
{
    const gs_data_file *file = entry.file;
    gs_manifest *manifest = writer->manifest;
    gs_buffer *out = &writer->records;
    bool existing = entry.state == GS_ENTRY_EXISTING, added = entry.state == GS_ENTRY_ADDED;

    gs_avro_write_long(out, entry.state);
    write_optional(out, true, existing ? file->snapshot_id : manifest->snapshot_id);
    write_optional(out, !added || file->is_rewritten, file->sequence_number);
    write_optional(out, !added, file->file_sequence_number);
    gs_avro_write_long(out, file->content);
    gs_avro_write_bytes(out, gs_bytes_of(file->path));
    gs_avro_write_bytes(out, gs_bytes_of(file->format));
    write_partition(writer, file->period);
    gs_avro_write_long(out, file->rows);
    gs_avro_write_long(out, file->size);
    for (gs_stat_kind kind = 0; kind < GS_STAT_KINDS; kind++)
        write_stats(out, file, kind);
    write_split_offsets(out, file);
    int32_t sort_order_id = sort_order_of(writer, file);
    write_optional(out, sort_order_id >= 0, sort_order_id);

    manifest->files[entry.state]++;
    manifest->rows[entry.state] += file->rows;
    if ((existing || file->is_rewritten) && file->sequence_number < manifest->least_sequence_number)
        manifest->least_sequence_number = file->sequence_number;
}

static gs_partition_summary summarise(const manifest_writer *writer)
{
    gs_partition_summary summary = {.has_null = writer->has_null_partition};
    for (size_t i = 0; i < 2 && writer->partitions[0] <= writer->partitions[1]; i++)
        gs_buffer_append(&summary.bounds[i], &writer->partitions[i], sizeof(int32_t));
    return summary;
}

gs_status gs_manifest_write(gs_fs *fs, const json_t *metadata, const gs_manifest_entries *entries,
                            gs_manifest *manifest, gs_error *err)
{
    gs_partition_spec spec = gs_partition_spec_find(metadata, manifest->spec_id);
    manifest_writer writer = {
        .manifest = manifest,
        .unit_us = gs_partitioning_unit_us(spec.partitioning),
        .sort_columns = gs_sort_order_columns(metadata),
        .sort_order_id = gs_sort_order_plain_id(metadata),
        .partitions = {INT32_MAX, INT32_MIN},
    };
    manifest->least_sequence_number = manifest->sequence_number;

    gs_buffer contents = {0};
    gs_avro_writer container = begin_manifest(&contents, metadata, &spec);
    for (size_t i = 0, first = 0; i < entries->count; i++) {
        write_entry(&writer, entries->items[i]);
        if (writer.records.size >= BLOCK_BYTES || i + 1 == entries->count) {
            gs_avro_writer_add(&container,
                               (gs_avro_block){i + 1 - first, gs_buffer_bytes(&writer.records)});
            writer.records.size = 0;
            first = i + 1;
        }
    }
    *gs_list_add(&manifest->partitions) = summarise(&writer);
    manifest->size = (int64_t)contents.size;

    gs_status status = gs_avro_store_file(fs, manifest->path, &contents, err);
    gs_buffer_free(&contents);
    gs_buffer_free(&writer.records);
    free(writer.sort_columns.items);
    return status;
}

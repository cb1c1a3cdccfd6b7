#include "table/manifest_list.h"

#include "io/avro/container.h"
#include "table/avro_fields.h"

#include <inttypes.h>
#include <stdio.h>

/* clang-format off */
static const char list_schema[] = GS_AVSC_RECORD("manifest_file",
    GS_AVSC_FIELD(500, "manifest_path", GS_AVSC_STRING) ","
    GS_AVSC_FIELD(501, "manifest_length", GS_AVSC_LONG) ","
    GS_AVSC_FIELD(502, "partition_spec_id", GS_AVSC_INT) ","
    GS_AVSC_FIELD(517, "content", GS_AVSC_INT) ","
    GS_AVSC_FIELD(515, "sequence_number", GS_AVSC_LONG) ","
    GS_AVSC_FIELD(516, "min_sequence_number", GS_AVSC_LONG) ","
    GS_AVSC_FIELD(503, "added_snapshot_id", GS_AVSC_LONG) ","
    GS_AVSC_FIELD(504, "added_files_count", GS_AVSC_INT) ","
    GS_AVSC_FIELD(505, "existing_files_count", GS_AVSC_INT) ","
    GS_AVSC_FIELD(506, "deleted_files_count", GS_AVSC_INT) ","
    GS_AVSC_FIELD(512, "added_rows_count", GS_AVSC_LONG) ","
    GS_AVSC_FIELD(513, "existing_rows_count", GS_AVSC_LONG) ","
    GS_AVSC_FIELD(514, "deleted_rows_count", GS_AVSC_LONG) ","
    GS_AVSC_OPTIONAL(507, "partitions", GS_AVSC_LIST(508, GS_AVSC_RECORD("r508",
        GS_AVSC_FIELD(509, "contains_null", GS_AVSC_BOOLEAN) ","
        GS_AVSC_OPTIONAL(518, "contains_nan", GS_AVSC_BOOLEAN) ","
        GS_AVSC_OPTIONAL(510, "lower_bound", GS_AVSC_BYTES) ","
        GS_AVSC_OPTIONAL(511, "upper_bound", GS_AVSC_BYTES)))));
/* clang-format on */

static const gs_entry_state counted_states[] = {GS_ENTRY_ADDED, GS_ENTRY_EXISTING,
                                                GS_ENTRY_DELETED};

gs_period gs_manifest_period(const gs_manifest *manifest, const json_t *metadata)
{
    gs_partition_spec spec = gs_partition_spec_find(metadata, manifest->spec_id);
    if (!spec.time_field || spec.time_index >= manifest->partitions.count)
        return GS_ALL_TIME;
    const gs_partition_summary *summary = &manifest->partitions.items[spec.time_index];
    int32_t bounds[2];
    for (size_t i = 0; i < 2; i++) {
        if (summary->has_null || summary->bounds[i].size != sizeof *bounds)
            return GS_ALL_TIME;
        memcpy(&bounds[i], summary->bounds[i].data, sizeof *bounds);
    }
    return gs_partition_spec_period(&spec, bounds[0], bounds[1]);
}

void gs_manifest_free(gs_manifest *manifest)
{
    for (size_t i = 0; i < manifest->partitions.count; i++) {
        gs_buffer_free(&manifest->partitions.items[i].bounds[0]);
        gs_buffer_free(&manifest->partitions.items[i].bounds[1]);
    }
    free(manifest->partitions.items);
    free(manifest->path);
    *manifest = (gs_manifest){0};
}

void gs_manifests_free(gs_manifests *manifests)
{
    gs_list_free(manifests, gs_manifest_free);
}

/* ---- Reading ---- */

typedef struct {
    gs_manifest manifest;
    size_t counts_seen;
    gs_manifests *out;
} list_reader;

static void take_summary_field(gs_manifest *manifest, const gs_avro_field *field)
{
    /* Where the list does not say, there may be a NaN. */
    if (field->id == 509)
        *gs_list_add(&manifest->partitions) =
            (gs_partition_summary){.has_null = field->number, .has_nan = true};
    if (manifest->partitions.count == 0)
        return;
    gs_partition_summary *summary = &manifest->partitions.items[manifest->partitions.count - 1];
    if (field->id == 518)
        summary->has_nan = field->number;
    if (field->id == 510 || field->id == 511)
        memcpy(gs_buffer_extend(&summary->bounds[field->id - 510], field->bytes.size),
               field->bytes.data, field->bytes.size);
}

static void take_field(void *context, const gs_avro_field *field)
{
    list_reader *reader = context;
    gs_manifest *manifest = &reader->manifest;
    switch (field->id) {
    case 500:
        free(manifest->path);
        manifest->path = gs_strndup(field->bytes.data, field->bytes.size);
        break;
    case 501:
        manifest->size = field->number;
        break;
    case 502:
        manifest->spec_id = (int32_t)field->number;
        break;
    case 517:
        manifest->of_deletes = field->number != 0;
        break;
    case 515:
        manifest->sequence_number = field->number;
        break;
    case 516:
        manifest->least_sequence_number = field->number;
        break;
    case 503:
        manifest->snapshot_id = field->number;
        break;
    case 504:
    case 505:
    case 506:
        manifest->files[counted_states[field->id - 504]] = (int32_t)field->number;
        reader->counts_seen++;
        break;
    case 512:
    case 513:
    case 514:
        manifest->rows[counted_states[field->id - 512]] = field->number;
        break;
    default:
        take_summary_field(manifest, field);
    }
}

static bool end_record(void *context)
{
    list_reader *reader = context;
    if (!reader->manifest.path || reader->counts_seen != GS_ENTRY_STATES)
        return false;
    *gs_list_add(reader->out) = reader->manifest;
    *reader = (list_reader){.out = reader->out};
    return true;
}

gs_status gs_manifest_list_read(gs_fs *fs, const json_t *snapshot, gs_manifests *out, gs_error *err)
{
    *out = (gs_manifests){0};
    if (!snapshot)
        return GS_OK;
    list_reader reader = {.out = out};
    gs_status status = gs_avro_visit_file(fs, gs_json_text(snapshot, "manifest-list"),
                                          &(gs_avro_visitor){take_field, end_record}, &reader, err);
    gs_manifest_free(&reader.manifest);

    /* An Avro file that is cut after its header looks whole. */
    const char *files = gs_json_text(json_object_get(snapshot, "summary"), "total-data-files");
    if (status == GS_OK && out->count == 0 && strtoll(files, NULL, 10) > 0)
        return gs_fail(err, GS_BAD_INPUT, "%s: it lists no manifest of %s files" GS_CHECK_ADVICE,
                       gs_json_text(snapshot, "manifest-list"), files);
    return status;
}

/* ---- Writing ---- */

static void write_summaries(gs_buffer *out, const gs_manifest *manifest)
{
    if (!gs_avro_write_presence(out, manifest->partitions.count > 0))
        return;
    gs_avro_write_long(out, (int64_t)manifest->partitions.count);
    for (size_t i = 0; i < manifest->partitions.count; i++) {
        const gs_partition_summary *summary = &manifest->partitions.items[i];
        gs_buffer_append(out, &summary->has_null, 1);
        gs_avro_write_presence(out, true);
        gs_buffer_append(out, &summary->has_nan, 1);
        for (size_t side = 0; side < 2; side++)
            if (gs_avro_write_presence(out, summary->bounds[side].data != NULL))
                gs_avro_write_bytes(out, gs_buffer_bytes(&summary->bounds[side]));
    }
    gs_avro_write_long(out, 0);
}

static void write_record(gs_buffer *out, const gs_manifest *manifest)
{
    gs_avro_write_bytes(out, gs_bytes_of(manifest->path));
    gs_avro_write_long(out, manifest->size);
    gs_avro_write_long(out, manifest->spec_id);
    gs_avro_write_long(out, manifest->of_deletes);
    gs_avro_write_long(out, manifest->sequence_number);
    gs_avro_write_long(out, manifest->least_sequence_number);
    gs_avro_write_long(out, manifest->snapshot_id);
    for (size_t i = 0; i < GS_ENTRY_STATES; i++)
        gs_avro_write_long(out, manifest->files[counted_states[i]]);
    for (size_t i = 0; i < GS_ENTRY_STATES; i++)
        gs_avro_write_long(out, manifest->rows[counted_states[i]]);
    write_summaries(out, manifest);
}

static gs_avro_writer begin_list(gs_buffer *out, const json_t *snapshot)
{
    static const char *const keys[] = {"snapshot-id", "parent-snapshot-id", "sequence-number"};
    char numbers[GS_COUNT(keys)][24];
    gs_avro_metadata header[GS_COUNT(keys) + 2] = {{"format-version", "2"}};
    for (size_t i = 0; i < GS_COUNT(keys); i++) {
        snprintf(numbers[i], sizeof numbers[i], "%" PRId64, gs_json_int(snapshot, keys[i]));
        header[i + 1] =
            (gs_avro_metadata){keys[i], json_object_get(snapshot, keys[i]) ? numbers[i] : "null"};
    }
    header[GS_COUNT(keys) + 1] = (gs_avro_metadata){GS_AVRO_CHECKSUM_KEY, GS_AVRO_BLANK_CHECKSUM};
    return gs_avro_writer_begin(out, list_schema, header, GS_COUNT(header));
}

gs_status gs_manifest_list_write(gs_fs *fs, const json_t *snapshot, const gs_manifests *manifests,
                                 gs_error *err)
{
    gs_buffer records = {0}, contents = {0};
    size_t count = 0;
    for (size_t i = 0; i < manifests->count; i++) {
        if (manifests->items[i].path) {
            write_record(&records, &manifests->items[i]);
            count++;
        }
    }
    gs_avro_writer writer = begin_list(&contents, snapshot);
    gs_avro_writer_add(&writer, (gs_avro_block){count, gs_buffer_bytes(&records)});
    gs_status status =
        gs_avro_store_file(fs, gs_json_text(snapshot, "manifest-list"), &contents, err);
    gs_buffer_free(&records);
    gs_buffer_free(&contents);
    return status;
}

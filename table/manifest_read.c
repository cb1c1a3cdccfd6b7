#include "table/avro_fields.h"
#include "table/manifest.h"

#include <inttypes.h>

typedef struct {
    const gs_manifest *manifest;
    gs_partition_spec spec;
    gs_data_files *out;

    gs_data_file *file;
    int64_t state;
    int32_t key; /* of the map entry whose value comes next */
} manifest_reader;

/* What an entry leaves null, it inherits from the manifest. */
static void begin_entry(manifest_reader *reader)
{
    gs_data_file *file = reader->file = gs_data_file_new();
    file->spec_id = reader->manifest->spec_id;
    file->unpartitioned = json_array_size(reader->spec.fields) == 0;
    file->snapshot_id = reader->manifest->snapshot_id;
    file->sequence_number = file->file_sequence_number = reader->manifest->sequence_number;
    reader->state = -1;
}

static void take_text(char **text, gs_bytes bytes)
{
    free(*text);
    *text = gs_strndup(bytes.data, bytes.size);
}

static void take_partition_value(manifest_reader *reader, const gs_avro_field *field)
{
    if (!gs_json_find(reader->spec.fields, "field-id", field->id))
        return;
    gs_data_file *file = reader->file;
    gs_avro_write_long(&file->partition, field->id);
    gs_avro_write_long(&file->partition, field->number);
    gs_avro_write_bytes(&file->partition, field->bytes);
    if (reader->spec.time_field && field->id == reader->spec.time_field_id)
        file->period =
            gs_partition_spec_period(&reader->spec, (int32_t)field->number, (int32_t)field->number);
}

/* False if the field is not part of a map from column ids. */
static bool take_statistic(manifest_reader *reader, const gs_avro_field *field)
{
    /* Each map's value has the id after its key's. */
    static const int32_t key_ids[GS_STAT_KINDS] = {117, 119, 121, 138, 126, 129};
    for (gs_stat_kind kind = 0; kind < GS_STAT_KINDS; kind++) {
        if (field->id == key_ids[kind])
            reader->key = (int32_t)field->number;
        else if (field->id != key_ids[kind] + 1)
            continue;
        else if (kind < GS_STAT_LOWER)
            gs_data_file_add_count(reader->file, kind, reader->key, field->number);
        else
            gs_data_file_add_bound(reader->file, kind, reader->key, field->bytes);
        return true;
    }
    return false;
}

/* The field ids are those of the schema in manifest_write.c, and two that only deletes have. */
static void take_field(void *context, const gs_avro_field *field)
{
    manifest_reader *reader = context;
    gs_data_file *file = reader->file;
    switch (field->id) {
    case 0:
        reader->state = field->number;
        break;
    case 1:
        file->snapshot_id = field->number;
        break;
    case 3:
        file->sequence_number = field->number;
        break;
    case 4:
        file->file_sequence_number = field->number;
        break;
    case 134:
        file->content = (gs_file_content)field->number;
        break;
    case 100:
        take_text(&file->path, field->bytes);
        break;
    case 101:
        take_text(&file->format, field->bytes);
        break;
    case 103:
        file->rows = field->number;
        break;
    case 104:
        file->size = field->number;
        break;
    case 133:
        *gs_list_add(&file->split_offsets) = field->number;
        break;
    case 136:
        *gs_list_add(&file->equality_ids) = (int32_t)field->number;
        break;
    case 140:
        file->sort_order_id = (int32_t)field->number;
        break;
    case 143:
        take_text(&file->referenced_path, field->bytes);
        break;
    default:
        if (!take_statistic(reader, field))
            take_partition_value(reader, field);
    }
}

static bool end_record(void *context)
{
    manifest_reader *reader = context;
    gs_data_file *file = reader->file;
    if (reader->state < 0 || reader->state >= GS_ENTRY_STATES || !file->path || !file->format ||
        file->content > GS_CONTENT_EQUALITY_DELETES ||
        (file->content != GS_CONTENT_ROWS) != reader->manifest->of_deletes)
        return false;
    if (reader->state == GS_ENTRY_DELETED)
        gs_data_file_free(file);
    else
        *gs_list_add(reader->out) = file;
    begin_entry(reader);
    return true;
}

gs_status gs_manifest_read(gs_fs *fs, const json_t *metadata, const gs_manifest *manifest,
                           gs_data_files *out, gs_error *err)
{
    manifest_reader reader = {.manifest = manifest,
                              .spec = gs_partition_spec_find(metadata, manifest->spec_id),
                              .out = out};
    size_t before = out->count;
    begin_entry(&reader);
    gs_status status = gs_avro_visit_file(fs, manifest->path,
                                          &(gs_avro_visitor){take_field, end_record}, &reader, err);
    gs_data_file_free(reader.file);

    /* An Avro file that is cut between blocks looks whole. */
    if (status == GS_OK && (int64_t)(out->count - before) != gs_manifest_live_files(manifest))
        status = gs_fail(err, GS_BAD_INPUT,
                         "%s: it lists %zu files, and should list %" PRId64 GS_CHECK_ADVICE,
                         manifest->path, out->count - before, gs_manifest_live_files(manifest));
    while (status != GS_OK && out->count > before)
        gs_data_file_free(out->items[--out->count]);
    return status;
}

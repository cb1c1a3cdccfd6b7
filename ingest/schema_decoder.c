#include "ingest/schema_decoder.h"

#include "core/text.h"
#include "io/fs/fs.h"

const char *const gs_message_format_names[] = {[GS_MESSAGES_AVRO] = "avro",
                                               [GS_MESSAGES_JSON] = "json",
                                               [GS_MESSAGES_PROTOBUF] = "protobuf",
                                               NULL};

typedef struct {
    gs_fs *disk;
    char *path; /* absolute */
    gs_buffer contents, import;
} schema_file;

gs_message_format gs_schema_file_format(const char *path)
{
    static const char *const endings[] = {".proto", ".desc", ".pb", ".binpb", ".protoset"};
    for (size_t i = 0; i < GS_COUNT(endings); i++)
        if (gs_text_ends_in(path, endings[i]))
            return GS_MESSAGES_PROTOBUF;
    return GS_MESSAGES_AVRO;
}

/* Imports are named from the root of a tree of .proto files, which may be any folder above. */
static bool find_import(void *context, const char *name, gs_proto_file *out)
{
    schema_file *file = context;
    bool found = false;
    for (size_t end = strlen(file->path); !found && end-- > 0;) {
        if (file->path[end] != '/')
            continue;
        char *path = gs_format("%.*s/%s", (int)end, file->path, name);
        gs_buffer_free(&file->import);
        found = gs_fs_read(file->disk, path, &file->import, &(gs_error){0}) == GS_OK;
        free(path);
    }
    *out = (gs_proto_file){GS_PROTO_TEXT, gs_buffer_bytes(&file->import)};
    return found;
}

static gs_status load_protobuf(schema_file *file, const char *path, const char *message,
                               gs_protobuf_decoder **out, gs_error *err)
{
    gs_proto_form form = gs_text_ends_in(path, ".proto") ? GS_PROTO_TEXT : GS_PROTO_DESCRIPTOR_SET;
    gs_proto_schema schema = {
        basename(path), {form, gs_buffer_bytes(&file->contents)}, find_import, file};
    return gs_protobuf_decoder_new(&schema, (gs_message_choice){.name = message}, out, err);
}

gs_status gs_schema_decoder_load(gs_message_format format, const char *path, const char *message,
                                 gs_schema_decoder *out, gs_error *err)
{
    *out = (gs_schema_decoder){0};
    schema_file file = {.path = realpath(path, NULL)};
    if (!file.path)
        return gs_fail(err, GS_BAD_CONFIG, "cannot open the schema file: %m");
    gs_status status = gs_fs_open(file.path, NULL, &file.disk, err);
    if (status == GS_OK)
        status = gs_fs_read(file.disk, file.path, &file.contents, err);
    if (status == GS_OK)
        status = format == GS_MESSAGES_AVRO
                     ? gs_avro_decoder_new(gs_buffer_bytes(&file.contents), NULL, &out->avro, err)
                     : load_protobuf(&file, path, message, &out->protobuf, err);
    gs_buffer_free(&file.import);
    gs_buffer_free(&file.contents);
    gs_fs_close(file.disk);
    free(file.path);
    return status;
}

void gs_schema_decoder_free(gs_schema_decoder *decoder)
{
    gs_avro_decoder_free(decoder->avro);
    gs_protobuf_decoder_free(decoder->protobuf);
    *decoder = (gs_schema_decoder){0};
}

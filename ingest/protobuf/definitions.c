#include "ingest/protobuf/definitions.h"

#include "core/batch.h"
#include "io/avro/binary.h"

typedef GS_LIST(const upb_FileDef *) file_list;

static gs_status add_files(upb_DefPool *pool, gs_bytes compiled, file_list *out, gs_error *err)
{
    upb_Arena *arena = upb_Arena_New();
    const google_protobuf_FileDescriptorSet *set =
        google_protobuf_FileDescriptorSet_parse(compiled.data, compiled.size, arena);
    size_t count = 0;
    const google_protobuf_FileDescriptorProto *const *files =
        set ? google_protobuf_FileDescriptorSet_file(set, &count) : NULL;
    upb_Status outcome;
    upb_Status_Clear(&outcome);
    for (size_t i = 0; i < count && upb_Status_IsOk(&outcome); i++)
        *gs_list_add(out) = upb_DefPool_AddFile(pool, files[i], &outcome);
    upb_Arena_Free(arena);
    if (count == 0)
        return gs_fail(err, GS_BAD_INPUT, "it describes no .proto file");
    return upb_Status_IsOk(&outcome)
               ? GS_OK
               : gs_fail(err, GS_BAD_INPUT, "%s", upb_Status_ErrorMessage(&outcome));
}

/* ---- By message indexes, which are zigzag varints as Avro's longs are ---- */

bool gs_message_indexes_read(gs_bytes *in, gs_bytes *out)
{
    gs_bytes rest = *in;
    int64_t count, index;
    if (!gs_avro_read_small(&rest, &count) || count < 0 || count > GS_MAX_NESTING)
        return false;
    while (count-- > 0)
        if (!gs_avro_read_small(&rest, &index) || index < 0)
            return false;
    *out = (gs_bytes){in->data, in->size - rest.size};
    *in = rest;
    return true;
}

/* Serializers differ on whether the types that are made up for maps' entries count. NULL if the two
 * ways of counting give two messages, or none. */
static const upb_MessageDef *nested_message(const upb_MessageDef *outer, int64_t index)
{
    const upb_MessageDef *found = NULL;
    for (int i = 0, written = 0; i < upb_MessageDef_NestedMessageCount(outer); i++) {
        const upb_MessageDef *nested = upb_MessageDef_NestedMessage(outer, i);
        if (upb_MessageDef_IsMapEntry(nested) || (written++ != index && i != index))
            continue;
        if (found)
            return NULL;
        found = nested;
    }
    return found;
}

static gs_status follow_indexes(const upb_FileDef *file, gs_bytes indexes,
                                const upb_MessageDef **out, gs_error *err)
{
    int64_t count, index;
    gs_avro_read_long(&indexes, &count);
    if (!gs_avro_read_long(&indexes, &index))
        index = 0;
    *out = index < upb_FileDef_TopLevelMessageCount(file)
               ? upb_FileDef_TopLevelMessage(file, (int)index)
               : NULL;
    while (*out && gs_avro_read_long(&indexes, &index))
        *out = nested_message(*out, index);
    return *out ? GS_OK
                : gs_fail(err, GS_BAD_INPUT,
                          "the message indexes lead to no message, or to either of two");
}

/* ---- By name ---- */

static bool is_imported(const file_list *files, const upb_FileDef *file)
{
    for (size_t i = 0; i < files->count; i++)
        for (int j = 0; j < upb_FileDef_DependencyCount(files->items[i]); j++)
            if (upb_FileDef_Dependency(files->items[i], j) == file)
                return true;
    return false;
}

/* Among the messages at the top of the files that the user gave, as opposed to their imports. */
static gs_status find_main_message(const file_list *files, const char *name,
                                   const upb_MessageDef **out, gs_error *err)
{
    gs_buffer names = {0};
    size_t matches = 0;
    for (size_t i = 0; i < files->count; i++) {
        const upb_FileDef *file = files->items[i];
        int count = is_imported(files, file) ? 0 : upb_FileDef_TopLevelMessageCount(file);
        for (int j = 0; j < count; j++) {
            const upb_MessageDef *message = upb_FileDef_TopLevelMessage(file, j);
            gs_buffer_printf(&names, "%s%s", names.size ? ", " : "",
                             upb_MessageDef_FullName(message));
            if (!name || strcmp(name, upb_MessageDef_Name(message)) == 0) {
                *out = message;
                matches++;
            }
        }
    }
    if (names.size == 0)
        gs_error_set(err, "it defines no message");
    else if (matches > 1)
        gs_error_set(err, "it has several messages; set \"message\" to one of %s", names.data);
    else if (matches == 0)
        gs_error_set(err, "it has no message \"%.200s\"; it has %s", name, names.data);
    gs_buffer_free(&names);
    return matches == 1 ? GS_OK : GS_BAD_INPUT;
}

static gs_status choose(const file_list *files, gs_message_choice choice,
                        gs_protobuf_definitions *out, gs_error *err)
{
    if (choice.indexes.size > 0)
        return follow_indexes(files->items[files->count - 1], choice.indexes, &out->message, err);
    out->message = choice.name ? upb_DefPool_FindMessageByName(out->pool, choice.name) : NULL;
    return out->message ? GS_OK : find_main_message(files, choice.name, &out->message, err);
}

gs_status gs_protobuf_definitions_load(const gs_proto_schema *schema, gs_message_choice choice,
                                       gs_protobuf_definitions *out, gs_error *err)
{
    *out = (gs_protobuf_definitions){.pool = upb_DefPool_New()};
    gs_buffer compiled = {0};
    file_list files = {0};
    gs_status status = gs_proto_compile(schema, &compiled, err);
    if (status == GS_OK)
        status = add_files(out->pool, gs_buffer_bytes(&compiled), &files, err);
    if (status == GS_OK)
        status = choose(&files, choice, out, err);
    free(files.items);
    gs_buffer_free(&compiled);
    return status;
}

void gs_protobuf_definitions_free(gs_protobuf_definitions *definitions)
{
    if (definitions->pool)
        upb_DefPool_Free(definitions->pool);
    *definitions = (gs_protobuf_definitions){0};
}

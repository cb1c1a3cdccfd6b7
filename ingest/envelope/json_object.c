#include "ingest/envelope/json_object.h"

gs_status gs_json_object_parse(gs_json_object *object, gs_bytes text, gs_error *err)
{
    if (!object->parser)
        object->parser = gs_json_parser_new(GS_MAX_COLUMNS, GS_MAX_NESTING);
    gs_status status = gs_json_parse_members(object->parser, text.data, text.size, &object->members,
                                             &object->count, err);
    if (status != GS_OK)
        object->count = 0;
    return status;
}

void gs_json_object_free(gs_json_object *object)
{
    gs_json_parser_free(object->parser);
    *object = (gs_json_object){0};
}

const gs_json_member *gs_json_object_find(const gs_json_object *object, const char *key)
{
    gs_bytes wanted = gs_bytes_of(key);
    for (const gs_json_member *at = object->members; at < object->members + object->count; at++)
        if (gs_bytes_equal((gs_bytes){at->key, at->key_size}, wanted))
            return at;
    return NULL;
}

gs_bytes gs_json_object_text(const gs_json_object *object, const char *key)
{
    const gs_json_member *member = gs_json_object_find(object, key);
    return member && member->kind != GS_JSON_NULL ? (gs_bytes){member->text, member->text_size}
                                                  : (gs_bytes){0};
}

int64_t gs_json_object_integer(const gs_json_object *object, const char *key)
{
    const gs_json_member *member = gs_json_object_find(object, key);
    return member && member->kind == GS_JSON_INTEGER ? member->integer : 0;
}

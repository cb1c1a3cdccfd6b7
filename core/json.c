#include "core/json.h"

static int append_piece(const char *piece, size_t size, void *out)
{
    gs_buffer_append(out, piece, size);
    return 0;
}

void gs_json_append(gs_buffer *out, const json_t *value)
{
    json_dump_callback(value, append_piece, out, JSON_COMPACT | JSON_ENCODE_ANY);
}

void gs_json_append_sorted(gs_buffer *out, const json_t *value)
{
    json_dump_callback(value, append_piece, out, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
}

json_t *gs_json_ensure(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

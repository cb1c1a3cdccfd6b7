#include "core/json.h"

#include <errno.h>

/* The size of the string or the number that `text` starts with, or else 1. */
static size_t token_size(const char *text)
{
    if (*text != '"')
        return GS_MAX(strspn(text, "0123456789+-.eE"), 1);
    size_t size = 1;
    while (text[size] && text[size] != '"')
        size += text[size] == '\\' && text[size + 1] ? 2 : 1;
    return size + (text[size] != '\0');
}

static bool is_too_large_integer(const char *token, size_t size)
{
    char *end;
    errno = 0;
    (void)strtoll(token, &end, 10);
    return errno == ERANGE && end == token + size;
}

json_t *gs_json_parse_any_integers(gs_bytes text)
{
    json_error_t error;
    json_t *json = json_loadb(text.data, text.size, 0, &error);
    if (json || json_error_code(&error) != json_error_numeric_overflow)
        return json;
    char *whole = gs_strndup(text.data, text.size);
    gs_buffer quoted = {0};
    for (const char *at = whole; *at;) {
        size_t size = token_size(at);
        size_t quotes = size > 1 && is_too_large_integer(at, size);
        gs_buffer_append(&quoted, "\"", quotes);
        gs_buffer_append(&quoted, at, size);
        gs_buffer_append(&quoted, "\"", quotes);
        at += size;
    }
    json = gs_json_parse(gs_buffer_bytes(&quoted));
    gs_buffer_free(&quoted);
    free(whole);
    return json;
}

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

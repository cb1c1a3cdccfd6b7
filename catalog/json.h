/* Short cuts for jansson's values. */
#pragma once
#include "core/buffer.h"
#include "core/json.h"

/* NULL unless the member is a string. */
static inline const char *gs_json_text_or_null(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* A number, or a string that spells one. NaN for anything else. */
double gs_json_number(const json_t *value);

/* The member, which is made first if it is absent. */
json_t *gs_json_ensure(json_t *object, const char *key, json_t *(*make)(void));

/* Does nothing if `from` lacks the key. */
void gs_json_move(json_t *from, const char *key, json_t *to, const char *new_key);

/* A new list of an object's values. */
json_t *gs_json_values(json_t *object);

void gs_json_append(gs_buffer *out, const json_t *value);

/* With sorted keys, so that values that are equal have the same text. */
void gs_json_append_sorted(gs_buffer *out, const json_t *value);

/* A string, number or boolean as text, which the caller frees. */
char *gs_scalar_text(const json_t *value);

/* An integer if it is whole, and else a real. NULL if `text` is no number, or out of range. */
json_t *gs_json_parse_number(gs_bytes text);

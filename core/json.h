/* Parsing and printing jansson's values, and getters and setters for their members. */
#pragma once
#include "core/buffer.h"

#include <jansson.h>

/* NULL unless the member is a string. */
static inline const char *gs_json_text_or_null(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* "" if the member is absent or not a string. */
static inline const char *gs_json_text(const json_t *object, const char *key)
{
    const char *text = gs_json_text_or_null(object, key);
    return text ? text : "";
}

/* Empty if it is not a string. */
static inline gs_bytes gs_json_bytes(const json_t *string)
{
    return (gs_bytes){json_string_value(string), json_string_length(string)};
}

/* 0 if the member is absent or not an integer. */
static inline int64_t gs_json_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline void gs_json_set_int(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

static inline void gs_json_set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_string(text));
}

/* The last object of `array` whose `key` is `value`, or NULL. */
static inline json_t *gs_json_find(const json_t *array, const char *key, int64_t value)
{
    for (size_t i = json_array_size(array); i-- > 0;)
        if (gs_json_int(json_array_get(array, i), key) == value)
            return json_array_get(array, i);
    return NULL;
}

static inline bool gs_json_starts_object_or_array(gs_bytes text)
{
    return text.size > 0 && (text.data[0] == '{' || text.data[0] == '[');
}

/* NULL unless `text` is a JSON object or array. */
static inline json_t *gs_json_parse(gs_bytes text)
{
    return json_loadb(text.data, text.size, 0, NULL);
}

/* The same for a user's JSON, whose integers may pass 64 bits, as an ICCID does. Jansson refuses
 * those, so they become strings of their digits. */
json_t *gs_json_parse_any_integers(gs_bytes text);

/* Without spaces. */
void gs_json_append(gs_buffer *out, const json_t *value);

/* With sorted keys, so that values that are equal have the same text. */
void gs_json_append_sorted(gs_buffer *out, const json_t *value);

/* The member, which is made first if it is absent. */
json_t *gs_json_ensure(json_t *object, const char *key, json_t *(*make)(void));

/* What jansson lacks. */
#pragma once
#include "core/buffer.h"

#include <jansson.h>

/* "" if the member is absent or not a string. */
static inline const char *gs_json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Empty if it is not a string. */
static inline gs_bytes gs_json_bytes(const json_t *string)
{
    return (gs_bytes){json_string_value(string), json_string_length(string)};
}

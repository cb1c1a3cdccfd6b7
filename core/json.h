/* What jansson lacks. */
#pragma once
#include <jansson.h>

/* "" if the member is absent or not a string. */
static inline const char *gs_json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

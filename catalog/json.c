#include "catalog/json.h"

#include "core/number.h"

#include <math.h>

double gs_json_number(const json_t *value)
{
    gs_number number;
    if (json_is_string(value) && gs_number_scan(gs_bytes_of(json_string_value(value)), &number))
        return gs_number_nearest(&number);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

void gs_json_move(json_t *from, const char *key, json_t *to, const char *new_key)
{
    json_t *value = json_incref(json_object_get(from, key));
    json_object_del(from, key);
    json_object_set_new(to, new_key, value);
}

json_t *gs_json_values(json_t *object)
{
    json_t *values = json_array(), *value;
    const char *key;
    json_object_foreach(object, key, value) json_array_append(values, value);
    return values;
}

char *gs_scalar_text(const json_t *value)
{
    return json_is_string(value) ? gs_strdup(json_string_value(value))
                                 : json_dumps(value, JSON_ENCODE_ANY);
}

json_t *gs_json_parse_number(gs_bytes text)
{
    gs_number number;
    int64_t whole;
    if (!gs_number_scan(text, &number))
        return NULL;
    return gs_number_to_int64(&number, &whole) ? json_integer(whole)
                                               : json_real(gs_number_nearest(&number));
}

/* Short cuts for jansson's values. */
#pragma once
#include "core/json.h"

/* A number, or a string that spells one. NaN for anything else. */
double gs_json_number(const json_t *value);

/* Does nothing if `from` lacks the key. */
void gs_json_move(json_t *from, const char *key, json_t *to, const char *new_key);

/* A new list of an object's values. */
json_t *gs_json_values(json_t *object);

/* A string, number or boolean as text, which the caller frees. */
char *gs_scalar_text(const json_t *value);

/* An integer if it is whole, and else a real. NULL if `text` is no number, or out of range. */
json_t *gs_json_parse_number(gs_bytes text);

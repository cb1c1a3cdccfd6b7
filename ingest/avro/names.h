/* The named types of Avro schemas: a JSON object from each full name to its definition. */
#pragma once
#include "core/buffer.h"
#include "core/json.h"

enum {
    GS_AVRO_MAX_NAME_BYTES = 1024
};

/* Parses a schema and adds the types that it defines to `names`. Afterwards each definition's
 * "name" is its full name. The caller releases `out`. */
gs_status gs_avro_names_parse(json_t *names, gs_bytes text, json_t **out, gs_error *err);

/* The definition that `name` refers to inside the type whose full name is `within`, or NULL. */
const json_t *gs_avro_names_find(const json_t *names, const char *name, const char *within);

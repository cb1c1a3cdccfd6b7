/* Schemas in a table's metadata, and the ways in which they may change. */
#pragma once
#include "core/batch.h"
#include "table/metadata_json.h"

/* The current schema's JSON, or NULL. */
json_t *gs_schema_current(const json_t *metadata);

gs_status gs_schema_load(const json_t *metadata, gs_schema *out, gs_error *err);

/* Makes `wanted` the current schema, unless it is already. `current` is NULL for a new table, whose
 * fields all get new ids. */
gs_status gs_schema_store(json_t *metadata, const gs_schema *current, const gs_schema *wanted,
                          gs_error *err);

/* Whether a column of type `from` may be declared, and read, as `to`. */
bool gs_type_promotes(gs_type from, gs_type to);

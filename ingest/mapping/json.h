/* Mapping fields that lie inside JSON text. A nested JSON object is kept as text, and these extract
 * one of its members as a column of `rows`, where the mapping can find it. */
#pragma once
#include "core/batch.h"

/* Names the column `path`. Does nothing if that is NULL, already a field, or in no row. */
void gs_json_expose_path(gs_batch *rows, const char *path);

/* The same for the usual `names` (see gs_field_find_usual), in objects one level down. */
void gs_json_expose_usual(gs_batch *rows, const char *const *names);

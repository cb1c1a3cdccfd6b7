/* A JSON object inside a record is kept as text. These bring one of its members out as a column of
 * `rows`, where the mapping can find it. */
#pragma once
#include "core/batch.h"

/* Names the column `path`. Does nothing if that is NULL, already a field, or in no row. */
void gs_json_expose_path(gs_batch *rows, const char *path);

/* The same for the usual `names` (see gs_field_find_usual), in objects one level down. */
void gs_json_expose_usual(gs_batch *rows, const char *const *names);

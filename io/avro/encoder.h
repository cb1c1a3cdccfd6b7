/* Columns to Avro records. */
#pragma once
#include "core/batch.h"

/* The JSON of an Avro record called `name` with a field for each column. A column that is not
 * `required` is a union with null, its default. In names, what Avro forbids becomes "_", and a
 * number tells apart those that would then be alike. The caller frees the text. */
char *gs_avro_schema_of(const gs_schema *schema, const char *name);

/* Appends a row as that schema has it. */
void gs_avro_encode(gs_buffer *out, const gs_batch *batch, size_t row);

/* Appends what Confluent's framing puts before a record. */
void gs_avro_frame(gs_buffer *out, int32_t schema_id);

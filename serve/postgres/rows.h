/* Batches as RowDescription and DataRow messages, with values in PostgreSQL's text or binary form.
 */
#pragma once
#include "core/batch.h"
#include "serve/postgres/message.h"

void gs_pg_put_description(gs_buffer *out, const gs_schema *schema, const gs_pg_formats *formats);
void gs_pg_put_rows(gs_buffer *out, const gs_batch *rows, const gs_pg_formats *formats);

typedef struct {
    const char *name;
    uint32_t type;
    bool is_binary;
} gs_pg_field;

/* These read a RowDescription back. The second is false after the last field. */
gs_pg_reader gs_pg_fields_of(gs_bytes description);
bool gs_pg_take_field(gs_pg_reader *fields, gs_pg_field *out);

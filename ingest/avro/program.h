/* A writer's schema, compiled for the decoder. */
#pragma once
#include "ingest/avro/steps.h"

typedef struct {
    gs_avro_step root; /* a record, or a union of records whose fields share the columns */
    json_t *documents;
} gs_avro_program;

/* As gs_avro_decoder_new. The caller owns `program` and `columns`, which are empty on failure. */
gs_status gs_avro_compile(gs_bytes schema, const gs_strings *references, gs_avro_program *program,
                          gs_schema *columns, gs_error *err);
void gs_avro_program_free(gs_avro_program *program);

/* A Protobuf schema as upb's definitions, and the message in it that records are instances of. */
#pragma once
#include "ingest/protobuf/decoder.h"

#include <upb/reflection/def.h>

typedef struct {
    upb_DefPool *pool;
    const upb_MessageDef *message;
} gs_protobuf_definitions;

/* GS_BAD_INPUT if the schema is wrong or lacks the message. Free `out` whatever the result. */
gs_status gs_protobuf_definitions_load(const gs_proto_schema *schema, gs_message_choice choice,
                                       gs_protobuf_definitions *out, gs_error *err);
void gs_protobuf_definitions_free(gs_protobuf_definitions *definitions);

/* A Protobuf message's fields as a tree of steps, in the shape of the columns that they fill. */
#pragma once
#include "core/batch.h"

#include <upb/reflection/def.h>

typedef enum {
    GS_PROTOBUF_BOOL,
    GS_PROTOBUF_32_BITS, /* a signed integer or a float */
    GS_PROTOBUF_64_BITS,
    GS_PROTOBUF_UINT32,
    GS_PROTOBUF_UINT64,
    GS_PROTOBUF_BYTES, /* or a string */
    GS_PROTOBUF_ENUM,
    GS_PROTOBUF_MESSAGE,
    GS_PROTOBUF_EMPTY_MESSAGE, /* stored as true */
    GS_PROTOBUF_JSON,          /* a message that contains itself */
    GS_PROTOBUF_REPEATED,
    GS_PROTOBUF_MAP,

    /* Messages that become one value. Their children are their fields, which have no columns. */
    GS_PROTOBUF_WRAPPER,
    GS_PROTOBUF_TIMESTAMP,
    GS_PROTOBUF_DATE,
    GS_PROTOBUF_DECIMAL,
} gs_protobuf_operation;

typedef struct gs_protobuf_step gs_protobuf_step;

struct gs_protobuf_step {
    gs_protobuf_operation operation;
    const upb_FieldDef *field;
    const upb_MiniTableField *layout;
    upb_MessageValue fallback; /* what the field is when it is not sent */
    bool is_null_if_absent;
    size_t weight; /* the most that a value stores beyond its own bytes and its items */
    GS_LIST(gs_protobuf_step) children;
};

/* GS_BAD_INPUT if no table can store `message`. The caller frees `root` and `columns` whatever the
 * status. */
gs_status gs_protobuf_steps_compile(const upb_MessageDef *message, gs_protobuf_step *root,
                                    gs_schema *columns, gs_error *err);
void gs_protobuf_step_free(gs_protobuf_step *step);

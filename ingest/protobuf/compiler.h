/* Compiles a Protobuf schema and its imports into descriptors, through libprotobuf. */
#pragma once
#include "core/buffer.h"

typedef enum {
    GS_PROTO_TEXT,           /* a .proto file */
    GS_PROTO_DESCRIPTOR,     /* a FileDescriptorProto */
    GS_PROTO_DESCRIPTOR_SET, /* as `protoc --descriptor_set_out` writes it; never an import */
} gs_proto_form;

typedef struct {
    gs_proto_form form;
    gs_bytes contents;
} gs_proto_file;

typedef struct {
    const char *name;
    gs_proto_file file;
    /* Whether there is such an import. Its contents must last until the next call. */
    bool (*find_import)(void *context, const char *name, gs_proto_file *out);
    void *context;
} gs_proto_schema;

/* Appends a FileDescriptorSet in which each file follows those that it imports. The files
 * google/protobuf/... and those of known_files.h need not be found. GS_BAD_INPUT if the schema is
 * wrong or incomplete. */
gs_status gs_proto_compile(const gs_proto_schema *schema, gs_buffer *out, gs_error *err);

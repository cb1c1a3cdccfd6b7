/* The types that a column can have: those of Iceberg v2. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    GS_NULL, /* no value seen yet, so no type */
    GS_BOOL, /* one byte, 0 or 1 */
    GS_INT32,
    GS_INT64,
    GS_FLOAT32,
    GS_FLOAT64,
    GS_DECIMAL,       /* the unscaled value in 16 bytes, little-endian */
    GS_DATE,          /* int32 days since 1970 */
    GS_TIME,          /* int64 microseconds since midnight */
    GS_TIMESTAMP,     /* int64 microseconds since 1970 on a clock of unknown zone */
    GS_TIMESTAMP_UTC, /* int64 microseconds since 1970 */
    GS_UUID,          /* 16 bytes, big-endian */
    GS_FIXED,
    GS_STRING, /* valid UTF-8 */
    GS_BINARY,
    GS_STRUCT,
    GS_ARRAY, /* one child, "element" */
    GS_MAP,   /* two children, "key" and "value" */
} gs_kind;

typedef struct {
    gs_kind kind;
    int32_t length; /* bytes of a fixed, digits of a decimal */
    int32_t scale;  /* of a decimal */
} gs_type;

typedef struct {
    char text[40];
} gs_type_name;

static inline gs_type gs_type_of(gs_kind kind)
{
    return (gs_type){kind, 0, 0};
}

static inline bool gs_type_equal(gs_type a, gs_type b)
{
    return a.kind == b.kind && a.length == b.length && a.scale == b.scale;
}

static inline bool gs_type_is_bytes(gs_type type)
{
    return type.kind == GS_STRING || type.kind == GS_BINARY;
}

static inline bool gs_type_is_nested(gs_type type)
{
    return type.kind == GS_STRUCT || type.kind == GS_ARRAY || type.kind == GS_MAP;
}

static inline bool gs_type_has_offsets(gs_type type)
{
    return gs_type_is_bytes(type) || type.kind == GS_ARRAY || type.kind == GS_MAP;
}

/* Bytes a value takes, or 0 where that varies or the values lie in children. */
size_t gs_type_width(gs_type type);

/* Iceberg's name for the type: "long", "timestamptz", "decimal(9, 2)". */
gs_type_name gs_type_format(gs_type type);

/* Reads Iceberg's name for a type that is not nested, in any letter case. */
bool gs_type_parse(const char *text, gs_type *out);

/* PostgreSQL's types, as far as results and parameters can have them. */
#pragma once
#include "core/column.h"
#include "core/timestamp.h"

/* PostgreSQL counts dates and times from the year 2000. */
#define GS_PG_EPOCH_DAYS 10957
#define GS_PG_EPOCH_US (GS_PG_EPOCH_DAYS * GS_DAY_US)

enum {
    GS_PG_BOOL = 16,
    GS_PG_BYTEA = 17,
    GS_PG_NAME = 19,
    GS_PG_INT8 = 20,
    GS_PG_INT2 = 21,
    GS_PG_INT4 = 23,
    GS_PG_TEXT = 25,
    GS_PG_OID = 26,
    GS_PG_JSON = 114,
    GS_PG_FLOAT4 = 700,
    GS_PG_FLOAT8 = 701,
    GS_PG_BPCHAR = 1042,
    GS_PG_VARCHAR = 1043,
    GS_PG_DATE = 1082,
    GS_PG_TIME = 1083,
    GS_PG_TIMESTAMP = 1114,
    GS_PG_TIMESTAMPTZ = 1184,
    GS_PG_INTERVAL = 1186,
    GS_PG_NUMERIC = 1700,
    GS_PG_UUID = 2950,
};

/* A binary numeric has digits in base 10,000, and one of these signs. */
enum {
    GS_PG_POSITIVE = 0,
    GS_PG_NEGATIVE = 0x4000,
};

typedef struct {
    uint32_t oid, array_oid;
    const char *name, *sql_name; /* such as "int4" and "integer" */
    int size;                    /* of a binary value; -1 if it varies */
    char category;               /* pg_type's: S is for strings, N for numbers */
} gs_pg_type;

/* Ends with a zeroed one. */
extern const gs_pg_type gs_pg_types[];

/* The type that has this OID, or whose arrays have it; NULL if there is none. */
const gs_pg_type *gs_pg_type_find(uint32_t oid);

/* A list of plain values is an array, and any other nested value is JSON. */
uint32_t gs_pg_oid_of(const gs_column *column);

/* The "typmod", which holds a numeric's precision and scale, and is otherwise -1. */
int32_t gs_pg_modifier_of(const gs_column *column);

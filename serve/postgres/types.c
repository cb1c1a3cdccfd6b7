#include "serve/postgres/types.h"

const gs_pg_type gs_pg_types[] = {
    {GS_PG_BOOL, 1000, "bool", "boolean", 1, 'B'},
    {GS_PG_BYTEA, 1001, "bytea", "bytea", -1, 'U'},
    {GS_PG_NAME, 1003, "name", "name", -1, 'S'},
    {GS_PG_INT8, 1016, "int8", "bigint", 8, 'N'},
    {GS_PG_INT2, 1005, "int2", "smallint", 2, 'N'},
    {GS_PG_INT4, 1007, "int4", "integer", 4, 'N'},
    {GS_PG_TEXT, 1009, "text", "text", -1, 'S'},
    {GS_PG_OID, 1028, "oid", "oid", 4, 'N'},
    {GS_PG_JSON, 199, "json", "json", -1, 'U'},
    {GS_PG_FLOAT4, 1021, "float4", "real", 4, 'N'},
    {GS_PG_FLOAT8, 1022, "float8", "double precision", 8, 'N'},
    {GS_PG_BPCHAR, 1014, "bpchar", "character", -1, 'S'},
    {GS_PG_VARCHAR, 1015, "varchar", "character varying", -1, 'S'},
    {GS_PG_DATE, 1182, "date", "date", 4, 'D'},
    {GS_PG_TIME, 1183, "time", "time without time zone", 8, 'D'},
    {GS_PG_TIMESTAMP, 1115, "timestamp", "timestamp without time zone", 8, 'D'},
    {GS_PG_TIMESTAMPTZ, 1185, "timestamptz", "timestamp with time zone", 8, 'D'},
    {GS_PG_INTERVAL, 1187, "interval", "interval", 16, 'T'},
    {GS_PG_NUMERIC, 1231, "numeric", "numeric", -1, 'N'},
    {GS_PG_UUID, 2951, "uuid", "uuid", 16, 'U'},
    {0},
};

const gs_pg_type *gs_pg_type_find(uint32_t oid)
{
    for (const gs_pg_type *type = gs_pg_types; type->oid; type++)
        if (type->oid == oid || type->array_oid == oid)
            return type;
    return NULL;
}

uint32_t gs_pg_oid_of(const gs_column *column)
{
    static const uint32_t oids[] = {
        [GS_NULL] = GS_PG_TEXT,
        [GS_BOOL] = GS_PG_BOOL,
        [GS_INT32] = GS_PG_INT4,
        [GS_INT64] = GS_PG_INT8,
        [GS_FLOAT32] = GS_PG_FLOAT4,
        [GS_FLOAT64] = GS_PG_FLOAT8,
        [GS_DECIMAL] = GS_PG_NUMERIC,
        [GS_DATE] = GS_PG_DATE,
        [GS_TIME] = GS_PG_TIME,
        [GS_TIMESTAMP] = GS_PG_TIMESTAMP,
        [GS_TIMESTAMP_UTC] = GS_PG_TIMESTAMPTZ,
        [GS_UUID] = GS_PG_UUID,
        [GS_FIXED] = GS_PG_BYTEA,
        [GS_STRING] = GS_PG_TEXT,
        [GS_BINARY] = GS_PG_BYTEA,
        [GS_STRUCT] = GS_PG_JSON,
        [GS_ARRAY] = GS_PG_JSON,
        [GS_MAP] = GS_PG_JSON,
    };
    const gs_column *item = column->type.kind == GS_ARRAY ? column->children.items : NULL;
    return item && !gs_type_is_nested(item->type)
               ? gs_pg_type_find(oids[item->type.kind])->array_oid
               : oids[column->type.kind];
}

int32_t gs_pg_modifier_of(const gs_column *column)
{
    gs_type type = column->type;
    return type.kind == GS_DECIMAL ? type.length * 0x10000 + type.scale + 4 : -1;
}

#include "io/avro/encoder.h"

#include "core/value_text.h"
#include "io/avro/binary.h"

#include <assert.h>
#include <ctype.h>

enum {
    UUID_TEXT_BYTES = 36
};

/* ---- The schema ---- */

typedef struct {
    gs_buffer json;
    int named_types;
} schema_writer;

static char *legal_name(const char *name)
{
    char *legal = gs_format("%s%s", *name && !isdigit((uint8_t)*name) ? "" : "_", name);
    for (char *next = legal; *next; next++)
        if ((uint8_t)*next >= 0x80 || !isalnum((uint8_t)*next))
            *next = '_';
    return legal;
}

/* A name that is legal as it stands keeps it; the others give way. */
static char *field_name(const gs_columns *columns, size_t index, gs_columns *invented)
{
    char *base = legal_name(columns->items[index].name);
    if (strcmp(base, columns->items[index].name) == 0)
        return base;
    char *name = gs_strdup(base);
    for (size_t number = index + 1;
         gs_columns_find(columns, name) || gs_columns_find(invented, name); number++) {
        free(name);
        name = gs_format("%s_%zu", base, number);
    }
    free(base);
    gs_columns_add(invented, gs_column_new(name, gs_type_of(GS_NULL)));
    return name;
}

static bool is_union(const gs_column *column)
{
    return !column->required && column->type.kind != GS_NULL;
}

/* Avro's own maps have only strings for keys; any other is an array of pairs. */
static bool has_avro_keys(const gs_column *map)
{
    return map->children.items[0].type.kind == GS_STRING;
}

static void write_type(schema_writer *writer, const gs_column *column);

/* Types inside the outermost record are numbered, in a namespace that keeps them apart from it. */
static void open_named_type(schema_writer *writer, const char *type)
{
    gs_buffer_printf(&writer->json, "{\"type\":\"%s\",\"name\":\"geosluice.nested.%s%d\",", type,
                     type, ++writer->named_types);
}

static void write_fields(schema_writer *writer, const gs_columns *columns)
{
    gs_columns invented = {0};
    gs_buffer_printf(&writer->json, "\"fields\":[");
    for (size_t i = 0; i < columns->count; i++) {
        char *name = field_name(columns, i, &invented);
        gs_buffer_printf(&writer->json, "%s{\"name\":\"%s\",\"type\":", i ? "," : "", name);
        write_type(writer, &columns->items[i]);
        gs_buffer_printf(&writer->json, columns->items[i].required ? "}" : ",\"default\":null}");
        free(name);
    }
    gs_buffer_printf(&writer->json, "]}");
    gs_columns_free(&invented);
}

static void write_nested_type(schema_writer *writer, const gs_column *column)
{
    const gs_columns *children = &column->children;
    if (column->type.kind == GS_STRUCT) {
        open_named_type(writer, "record");
        write_fields(writer, children);
        return;
    }
    if (column->type.kind == GS_ARRAY) {
        gs_buffer_printf(&writer->json, "{\"type\":\"array\",\"items\":");
        write_type(writer, &children->items[0]);
    } else if (has_avro_keys(column)) {
        gs_buffer_printf(&writer->json, "{\"type\":\"map\",\"values\":");
        write_type(writer, &children->items[1]);
    } else {
        gs_buffer_printf(&writer->json, "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":");
        open_named_type(writer, "record");
        write_fields(writer, children);
    }
    gs_buffer_printf(&writer->json, "}");
}

static void write_type(schema_writer *writer, const gs_column *column)
{
    static const char *const simple_types[GS_MAP + 1] = {
        [GS_NULL] = "\"null\"",
        [GS_BOOL] = "\"boolean\"",
        [GS_INT32] = "\"int\"",
        [GS_INT64] = "\"long\"",
        [GS_FLOAT32] = "\"float\"",
        [GS_FLOAT64] = "\"double\"",
        [GS_DATE] = "{\"type\":\"int\",\"logicalType\":\"date\"}",
        [GS_TIME] = "{\"type\":\"long\",\"logicalType\":\"time-micros\"}",
        [GS_TIMESTAMP] = "{\"type\":\"long\",\"logicalType\":\"local-timestamp-micros\"}",
        [GS_TIMESTAMP_UTC] = "{\"type\":\"long\",\"logicalType\":\"timestamp-micros\"}",
        [GS_UUID] = "{\"type\":\"string\",\"logicalType\":\"uuid\"}",
        [GS_STRING] = "\"string\"",
        [GS_BINARY] = "\"bytes\"",
    };
    gs_buffer *json = &writer->json;
    gs_type type = column->type;
    if (is_union(column))
        gs_buffer_printf(json, "[\"null\",");
    if (type.kind == GS_DECIMAL) {
        gs_buffer_printf(
            json, "{\"type\":\"bytes\",\"logicalType\":\"decimal\",\"precision\":%d,\"scale\":%d}",
            type.length, type.scale);
    } else if (type.kind == GS_FIXED) {
        open_named_type(writer, "fixed");
        gs_buffer_printf(json, "\"size\":%d}", type.length);
    } else if (gs_type_is_nested(type)) {
        write_nested_type(writer, column);
    } else {
        gs_buffer_printf(json, "%s", simple_types[type.kind]);
    }
    if (is_union(column))
        gs_buffer_printf(json, "]");
}

char *gs_avro_schema_of(const gs_schema *schema, const char *name)
{
    schema_writer writer = {0};
    char *legal = legal_name(name);
    gs_buffer_printf(&writer.json, "{\"type\":\"record\",\"name\":\"%s\",", legal);
    free(legal);
    write_fields(&writer, &schema->columns);
    return gs_buffer_text(&writer.json);
}

/* ---- The rows ---- */

static void encode_value(gs_buffer *out, const gs_column *column, size_t row);

static void encode_fields(gs_buffer *out, const gs_columns *columns, size_t row)
{
    for (size_t i = 0; i < columns->count; i++) {
        const gs_column *column = &columns->items[i];
        bool is_null = gs_column_is_null(column, row);
        if (is_union(column))
            gs_avro_write_long(out, !is_null);
        if (!is_null || column->required)
            encode_value(out, column, row);
    }
}

static void encode_items(gs_buffer *out, const gs_column *column, size_t row)
{
    size_t first = (size_t)gs_column_offsets(column)[row];
    size_t end = (size_t)gs_column_offsets(column)[row + 1];
    bool keyed = column->type.kind == GS_MAP && has_avro_keys(column);
    gs_columns rest = {column->children.items + keyed, column->children.count - keyed, 0};
    if (end > first)
        gs_avro_write_long(out, (int64_t)(end - first));
    for (size_t item = first; item < end; item++) {
        if (keyed)
            encode_value(out, &column->children.items[0], item);
        encode_fields(out, &rest, item);
    }
    gs_avro_write_long(out, 0);
}

/* Big-endian, without the bytes that only repeat the sign. */
static void encode_decimal(gs_buffer *out, const int8_t *little_endian)
{
    size_t size = 16;
    while (size > 1 && little_endian[size - 1] == (little_endian[size - 2] < 0 ? -1 : 0))
        size--;
    gs_avro_write_long(out, (int64_t)size);
    while (size > 0)
        gs_buffer_append(out, &little_endian[--size], 1);
}

static void encode_value(gs_buffer *out, const gs_column *column, size_t row)
{
    switch (column->type.kind) {
    case GS_NULL:
        break;
    case GS_INT32:
    case GS_DATE:
        gs_avro_write_long(out, gs_column_values(column, int32_t)[row]);
        break;
    case GS_INT64:
    case GS_TIME:
    case GS_TIMESTAMP:
    case GS_TIMESTAMP_UTC:
        gs_avro_write_long(out, gs_column_values(column, int64_t)[row]);
        break;
    case GS_FLOAT64:
        gs_buffer_append(out, gs_column_values(column, double) + row, sizeof(double));
        break;
    case GS_BOOL:
    case GS_FLOAT32:
    case GS_FIXED: {
        size_t width = gs_type_width(column->type);
        gs_buffer_append(out, column->values.data + row * width, width);
        break;
    }
    case GS_DECIMAL:
        encode_decimal(out, gs_column_values(column, int8_t) + 16 * row);
        break;
    case GS_UUID:
        gs_avro_write_long(out, UUID_TEXT_BYTES);
        gs_value_append_text(out, column, row);
        break;
    case GS_STRING:
    case GS_BINARY:
        gs_avro_write_bytes(out, gs_column_bytes(column, row));
        break;
    case GS_STRUCT:
        encode_fields(out, &column->children, row);
        break;
    case GS_ARRAY:
    case GS_MAP:
        encode_items(out, column, row);
        break;
    }
}

void gs_avro_encode(gs_buffer *out, const gs_batch *batch, size_t row)
{
    assert(row < batch->rows);
    encode_fields(out, &batch->columns, row);
}

void gs_avro_frame(gs_buffer *out, int32_t schema_id)
{
    uint32_t big_endian = htobe32((uint32_t)schema_id);
    gs_buffer_append(out, "", 1);
    gs_buffer_append(out, &big_endian, sizeof big_endian);
}

#include "io/duckdb/vectors.h"

#include <endian.h>

/* DuckDB has no type for either, so they are text, and null. */
static bool is_void(const gs_column *column)
{
    return column->type.kind == GS_NULL ||
           (column->type.kind == GS_STRUCT && column->children.count == 0);
}

static duckdb_logical_type nested_type(const gs_column *column)
{
    size_t count = column->children.count;
    duckdb_logical_type *members = gs_alloc(count, sizeof(duckdb_logical_type));
    const char **names = gs_alloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        members[i] = gs_vector_type(&column->children.items[i]);
        names[i] = column->children.items[i].name;
    }
    duckdb_logical_type type = column->type.kind == GS_ARRAY ? duckdb_create_list_type(members[0])
                               : column->type.kind == GS_MAP
                                   ? duckdb_create_map_type(members[0], members[1])
                                   : duckdb_create_struct_type(members, names, count);
    for (size_t i = 0; i < count; i++)
        duckdb_destroy_logical_type(&members[i]);
    free(members);
    free(names);
    return type;
}

duckdb_logical_type gs_vector_type(const gs_column *column)
{
    static const duckdb_type plain[] = {
        [GS_BOOL] = DUCKDB_TYPE_BOOLEAN,
        [GS_INT32] = DUCKDB_TYPE_INTEGER,
        [GS_INT64] = DUCKDB_TYPE_BIGINT,
        [GS_FLOAT32] = DUCKDB_TYPE_FLOAT,
        [GS_FLOAT64] = DUCKDB_TYPE_DOUBLE,
        [GS_DATE] = DUCKDB_TYPE_DATE,
        [GS_TIME] = DUCKDB_TYPE_TIME,
        [GS_TIMESTAMP] = DUCKDB_TYPE_TIMESTAMP,
        [GS_TIMESTAMP_UTC] = DUCKDB_TYPE_TIMESTAMP_TZ,
        [GS_UUID] = DUCKDB_TYPE_UUID,
        [GS_FIXED] = DUCKDB_TYPE_BLOB,
        [GS_STRING] = DUCKDB_TYPE_VARCHAR,
        [GS_BINARY] = DUCKDB_TYPE_BLOB,
    };
    gs_type type = column->type;
    if (is_void(column))
        return duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    if (type.kind == GS_DECIMAL)
        return duckdb_create_decimal_type((uint8_t)type.length, (uint8_t)type.scale);
    return gs_type_is_nested(type) ? nested_type(column)
                                   : duckdb_create_logical_type(plain[type.kind]);
}

void gs_vector_set_null(duckdb_vector vector, size_t row)
{
    duckdb_vector_ensure_validity_writable(vector);
    duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), row);
}

/* The members of a null struct must be null too. */
static void mark_nulls(duckdb_vector vector, const gs_column *of_vector, const gs_column *nulls,
                       size_t first, size_t count)
{
    duckdb_vector_ensure_validity_writable(vector);
    uint64_t *valid = duckdb_vector_get_validity(vector);
    for (size_t row = 0; row < count; row++)
        valid[row / 64] &=
            ~((uint64_t)(is_void(nulls) || gs_column_is_null(nulls, first + row)) << row % 64);
    for (size_t i = 0; of_vector->type.kind == GS_STRUCT && i < of_vector->children.count; i++)
        mark_nulls(duckdb_struct_vector_get_child(vector, i), &of_vector->children.items[i], nulls,
                   first, count);
}

static void fill_bytes(duckdb_vector vector, const gs_column *column, size_t first, size_t count)
{
    duckdb_string_t *out = duckdb_vector_get_data(vector);
    size_t width = gs_type_width(column->type);
    gs_bytes last = {0};
    for (size_t row = 0; row < count; row++) {
        gs_bytes value = width ? (gs_bytes){column->values.data + (first + row) * width, width}
                               : gs_column_bytes(column, first + row);
        if (row > 0 && gs_bytes_equal(value, last))
            out[row] = out[row - 1];
        else
            duckdb_vector_assign_string_element_len(vector, row, value.size ? value.data : "",
                                                    value.size);
        last = value;
    }
}

static void fill_list(duckdb_vector vector, const gs_column *column, size_t first, size_t count)
{
    const int32_t *offsets = gs_column_offsets(column) + first;
    duckdb_list_entry *entries = duckdb_vector_get_data(vector);
    for (size_t row = 0; row < count; row++)
        entries[row] = (duckdb_list_entry){(uint64_t)(offsets[row] - offsets[0]),
                                           (uint64_t)(offsets[row + 1] - offsets[row])};
    size_t items = (size_t)(offsets[count] - offsets[0]);
    duckdb_list_vector_reserve(vector, items);
    duckdb_list_vector_set_size(vector, items);
    duckdb_vector child = duckdb_list_vector_get_child(vector);
    for (size_t i = 0; i < column->children.count; i++)
        gs_vector_fill(column->type.kind == GS_MAP ? duckdb_struct_vector_get_child(child, i)
                                                   : child,
                       &column->children.items[i], (size_t)offsets[0], items);
}

static void fill_numbers(char *out, const gs_column *column, size_t first, size_t count)
{
    gs_type type = column->type;
    size_t width = gs_type_width(type);
    const char *values = column->values.data + first * width;
    if (type.kind == GS_UUID) {
        for (size_t row = 0; row < count; row++) {
            uint64_t halves[2];
            memcpy(halves, values + row * width, width);
            /* DuckDB flips the top bit, so that signed order is the text's. */
            uint64_t stored[] = {be64toh(halves[1]), be64toh(halves[0]) ^ UINT64_C(1) << 63U};
            memcpy(out + row * width, stored, width);
        }
    } else if (type.kind == GS_DECIMAL && type.length <= 18) {
        size_t narrow = type.length <= 4 ? 2 : type.length <= 9 ? 4 : 8;
        for (size_t row = 0; row < count; row++)
            memcpy(out + row * narrow, values + row * width, narrow);
    } else {
        memcpy(out, values, count * width);
    }
}

void gs_vector_fill(duckdb_vector vector, const gs_column *column, size_t first, size_t count)
{
    gs_kind kind = column->type.kind;
    if (count == 0)
        return;
    if (kind == GS_STRUCT) {
        for (size_t i = 0; i < column->children.count; i++)
            gs_vector_fill(duckdb_struct_vector_get_child(vector, i), &column->children.items[i],
                           first, count);
    } else if (kind == GS_ARRAY || kind == GS_MAP) {
        fill_list(vector, column, first, count);
    } else if (kind == GS_FIXED || gs_type_is_bytes(column->type)) {
        fill_bytes(vector, column, first, count);
    } else if (kind != GS_NULL) {
        fill_numbers(duckdb_vector_get_data(vector), column, first, count);
    }
    if (column->null_count > 0 || is_void(column))
        mark_nulls(vector, column, column, first, count);
}

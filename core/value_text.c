#include "core/value_text.h"

#include "core/number.h"
#include "core/timestamp.h"

#include <math.h>
#include <stdio.h>

enum {
    SHORT_KEY_BYTES = GS_BUFFER_SLACK / 2
};

static void append_char(gs_buffer *out, char character)
{
    gs_buffer_append(out, &character, 1);
}

static void append_word(gs_buffer *out, const char *word)
{
    gs_buffer_append(out, word, strlen(word));
}

static void append_hexadecimal(gs_buffer *out, gs_bytes bytes, bool as_uuid)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        if (as_uuid && i >= 4 && i <= 10 && i % 2 == 0)
            append_char(out, '-');
        append_char(out, digits[(uint8_t)bytes.data[i] >> 4U]);
        append_char(out, digits[(uint8_t)bytes.data[i] & 15U]);
    }
}

static void append_date(gs_buffer *out, int32_t days)
{
    int64_t time_us;
    if (__builtin_mul_overflow(days, GS_DAY_US, &time_us)) {
        gs_number_append_int64(out, days);
        return;
    }
    gs_timestamp_text midnight = gs_timestamp_format(time_us);
    gs_buffer_append(out, midnight.text, strcspn(midnight.text, "T"));
}

static void append_time(gs_buffer *out, gs_kind kind, int64_t time_us)
{
    gs_timestamp_text instant = gs_timestamp_format(time_us);
    const char *start = instant.text + (kind == GS_TIME ? strcspn(instant.text, "T") + 1 : 0);
    gs_buffer_append(out, start, strlen(start) - (kind != GS_TIMESTAMP_UTC));
}

void gs_value_append_text(gs_buffer *out, const gs_column *column, size_t row)
{
    gs_kind kind = column->type.kind;
    switch (kind) {
    case GS_NULL:
        break;
    case GS_BOOL:
        append_word(out, column->values.data[row] ? "true" : "false");
        break;
    case GS_INT32:
        gs_number_append_int64(out, gs_column_values(column, int32_t)[row]);
        break;
    case GS_INT64:
        gs_number_append_int64(out, gs_column_values(column, int64_t)[row]);
        break;
    case GS_FLOAT32:
        gs_number_append_float(out, gs_column_values(column, float)[row]);
        break;
    case GS_FLOAT64:
        gs_number_append_double(out, gs_column_values(column, double)[row]);
        break;
    case GS_DECIMAL:
        gs_number_append_decimal(out, gs_column_values(column, gs_int128)[row], column->type.scale);
        break;
    case GS_DATE:
        append_date(out, gs_column_values(column, int32_t)[row]);
        break;
    case GS_TIME:
    case GS_TIMESTAMP:
    case GS_TIMESTAMP_UTC:
        append_time(out, kind, gs_column_values(column, int64_t)[row]);
        break;
    case GS_UUID:
    case GS_FIXED: {
        size_t width = gs_type_width(column->type);
        append_hexadecimal(out, (gs_bytes){column->values.data + row * width, width},
                           kind == GS_UUID);
        break;
    }
    case GS_STRING: {
        gs_bytes text = gs_column_bytes(column, row);
        gs_buffer_append(out, text.data, text.size);
        break;
    }
    case GS_BINARY:
        append_hexadecimal(out, gs_column_bytes(column, row), false);
        break;
    case GS_STRUCT:
    case GS_ARRAY:
    case GS_MAP:
        gs_value_append_json(out, column, row);
        break;
    }
}

gs_bytes gs_value_text(const gs_column *column, size_t row, gs_buffer *scratch)
{
    if (column->type.kind == GS_STRING)
        return gs_column_bytes(column, row);
    gs_buffer_reserve(scratch, 0);
    scratch->size = 0;
    gs_value_append_text(scratch, column, row);
    return gs_buffer_bytes(scratch);
}

gs_excerpt gs_value_excerpt(const gs_column *column, size_t row)
{
    gs_excerpt excerpt;
    gs_buffer scratch = {0};
    gs_bytes text = gs_value_text(column, row, &scratch);
    char *at = excerpt.text, *end = excerpt.text + sizeof excerpt.text - sizeof "...\"";
    size_t shown = 0;
    *at++ = '"';
    for (; shown < text.size && text.data[shown] && at + (text.data[shown] == '"') < end; shown++) {
        if (text.data[shown] == '"')
            *at++ = '\\';
        *at++ = text.data[shown];
    }
    snprintf(at, sizeof "...\"", "%s\"", shown < text.size ? "..." : "");
    gs_buffer_free(&scratch);
    return excerpt;
}

void gs_value_append_json_string(gs_buffer *out, gs_bytes text)
{
    append_char(out, '"');
    size_t copied = 0;
    for (size_t at = 0; at < text.size; at++) {
        uint8_t byte = (uint8_t)text.data[at];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        gs_buffer_append(out, text.data + copied, at - copied);
        copied = at + 1;
        if (byte >= ' ' || byte == '\n')
            gs_buffer_printf(out, "\\%c", byte == '\n' ? 'n' : byte);
        else
            gs_buffer_printf(out, "\\u%04x", byte);
    }
    if (copied < text.size)
        gs_buffer_append(out, text.data + copied, text.size - copied);
    append_char(out, '"');
}

static void append_key(gs_buffer *out, const gs_columns *columns, size_t index)
{
    if (index > 0)
        append_char(out, ',');
    gs_value_append_json_string(out, gs_bytes_of(columns->items[index].name));
    append_char(out, ':');
}

void gs_row_append_json(gs_buffer *out, const gs_columns *columns, size_t row)
{
    append_char(out, '{');
    for (size_t i = 0; i < columns->count; i++) {
        append_key(out, columns, i);
        gs_value_append_json(out, &columns->items[i], row);
    }
    append_char(out, '}');
}

gs_column gs_json_keys_of(const gs_columns *columns)
{
    gs_column keys = gs_column_new("keys", gs_type_of(GS_STRING));
    for (size_t i = 0; i < columns->count; i++) {
        append_key(&keys.values, columns, i);
        gs_column_end_row(&keys);
    }
    return keys;
}

void gs_row_append_json_with_keys(gs_buffer *out, const gs_columns *columns, const gs_column *keys,
                                  size_t row)
{
    append_char(out, '{');
    for (size_t i = 0; i < columns->count; i++) {
        gs_bytes key = gs_column_bytes(keys, i);
        char *to = gs_buffer_extend(out, key.size);
        /* A fixed size needs no call, and both buffers have the slack for it. */
        if (key.size <= SHORT_KEY_BYTES)
            memcpy(to, key.data, SHORT_KEY_BYTES);
        else
            memcpy(to, key.data, key.size);
        gs_value_append_json(out, &columns->items[i], row);
    }
    append_char(out, '}');
}

static void append_items(gs_buffer *out, const gs_column *column, size_t row)
{
    bool is_map = column->type.kind == GS_MAP;
    const int32_t *offsets = gs_column_offsets(column);
    gs_buffer key = {0};
    append_char(out, is_map ? '{' : '[');
    for (size_t item = (size_t)offsets[row]; item < (size_t)offsets[row + 1]; item++) {
        if (item > (size_t)offsets[row])
            append_char(out, ',');
        if (is_map) {
            gs_value_append_json_string(out, gs_value_text(column->children.items, item, &key));
            append_char(out, ':');
        }
        gs_value_append_json(out, &column->children.items[is_map], item);
    }
    append_char(out, is_map ? '}' : ']');
    gs_buffer_free(&key);
}

/* JSON has no NaN and no infinity, so those go in quotes. */
static bool is_bare_in_json(const gs_column *column, size_t row)
{
    gs_kind kind = column->type.kind;
    if (kind == GS_FLOAT32)
        return isfinite(gs_column_values(column, float)[row]);
    if (kind == GS_FLOAT64)
        return isfinite(gs_column_values(column, double)[row]);
    return kind == GS_BOOL || kind == GS_INT32 || kind == GS_INT64 || kind == GS_DECIMAL;
}

void gs_value_append_json(gs_buffer *out, const gs_column *column, size_t row)
{
    gs_kind kind = column->type.kind;
    if (kind == GS_NULL || gs_column_is_null(column, row)) {
        append_word(out, "null");
    } else if (kind == GS_STRING) {
        gs_value_append_json_string(out, gs_column_bytes(column, row));
    } else if (kind == GS_STRUCT) {
        gs_row_append_json(out, &column->children, row);
    } else if (gs_type_is_nested(column->type)) {
        append_items(out, column, row);
    } else if (is_bare_in_json(column, row)) {
        gs_value_append_text(out, column, row);
    } else {
        append_char(out, '"');
        gs_value_append_text(out, column, row);
        append_char(out, '"');
    }
}

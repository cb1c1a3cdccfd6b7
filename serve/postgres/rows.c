#include "serve/postgres/rows.h"

#include "core/number.h"
#include "core/value_text.h"
#include "serve/postgres/types.h"

#include <stdio.h>
#include <time.h>

void gs_pg_put_description(gs_buffer *out, const gs_schema *schema, const gs_pg_formats *formats)
{
    size_t start = gs_pg_begin_message(out, 'T');
    gs_pg_put_int16(out, (int64_t)schema->columns.count);
    for (size_t i = 0; i < schema->columns.count; i++) {
        const gs_column *column = &schema->columns.items[i];
        uint32_t oid = gs_pg_oid_of(column);
        const gs_pg_type *type = gs_pg_type_find(oid);
        gs_pg_put_text(out, column->name);
        gs_pg_put_int32(out, 0); /* no table, */
        gs_pg_put_int16(out, 0); /* and no place in one */
        gs_pg_put_int32(out, oid);
        gs_pg_put_int16(out, type->oid == oid ? type->size : -1);
        gs_pg_put_int32(out, gs_pg_modifier_of(column));
        gs_pg_put_int16(out, gs_pg_is_binary(formats, i));
    }
    gs_pg_end_message(out, start);
}

gs_pg_reader gs_pg_fields_of(gs_bytes description)
{
    gs_pg_reader reader = {.rest = description};
    gs_pg_take_bytes(&reader, 1 + 4 + 2);
    return reader;
}

bool gs_pg_take_field(gs_pg_reader *fields, gs_pg_field *out)
{
    out->name = gs_pg_take_text(fields);
    gs_pg_take_bytes(fields, 4 + 2);
    out->type = (uint32_t)gs_pg_take_integer(fields, 4);
    gs_pg_take_bytes(fields, 2 + 4);
    out->is_binary = gs_pg_take_integer(fields, 2) == 1;
    return !fields->is_short;
}

/* What is kept of one column from row to row. */
typedef struct {
    gs_buffer *out;
    bool is_binary, is_array;
    gs_buffer scratch;

    /* The last date that was written, which the next row mostly has too. */
    int64_t day;
    char date[24];
    size_t date_size;
    bool is_before_christ;
} encoder;

/* ---- Text ---- */

static void put_word(gs_buffer *out, const char *word)
{
    gs_buffer_append(out, word, strlen(word));
}

static void put_date(encoder *self, int64_t day)
{
    if (self->date_size == 0 || day != self->day) {
        struct tm parts;
        gmtime_r(&(time_t){day * (GS_DAY_US / GS_SECOND_US)}, &parts);
        int year = parts.tm_year + 1900;
        self->day = day;
        self->is_before_christ = year < 1;
        self->date_size =
            (size_t)snprintf(self->date, sizeof self->date, "%04d-%02d-%02d",
                             year < 1 ? 1 - year : year, parts.tm_mon + 1, parts.tm_mday);
    }
    gs_buffer_append(self->out, self->date, self->date_size);
}

static void put_time_of_day(gs_buffer *out, int64_t time_us)
{
    char text[] = "00:00:00.000000";
    size_t size = sizeof text - 1;
    int64_t seconds = time_us / GS_SECOND_US;
    int64_t digits =
        (seconds / 3600 * 10000 + seconds / 60 % 60 * 100 + seconds % 60) * GS_SECOND_US +
        time_us % GS_SECOND_US;
    for (size_t at = size; at-- > 0;)
        if (text[at] == '0') {
            text[at] = (char)('0' + digits % 10);
            digits /= 10;
        }
    while (text[size - 1] == '0')
        size--;
    gs_buffer_append(out, text, size - (text[size - 1] == '.'));
}

/* DuckDB's infinities are the greatest value and its negative. */
static bool is_infinite(gs_kind kind, int64_t value)
{
    int64_t greatest = kind == GS_DATE ? INT32_MAX : INT64_MAX;
    return value >= greatest || value <= -greatest;
}

/* `value` counts days for a date, and otherwise microseconds. */
static void put_instant(encoder *self, gs_kind kind, int64_t value)
{
    if (is_infinite(kind, value)) {
        put_word(self->out, value > 0 ? "infinity" : "-infinity");
        return;
    }
    put_date(self, kind == GS_DATE ? value : gs_floor_divide(value, GS_DAY_US));
    if (kind != GS_DATE) {
        put_word(self->out, " ");
        put_time_of_day(self->out, (value % GS_DAY_US + GS_DAY_US) % GS_DAY_US);
    }
    if (kind == GS_TIMESTAMP_UTC)
        put_word(self->out, "+00");
    if (self->is_before_christ)
        put_word(self->out, " BC");
}

static void put_text(encoder *self, const gs_column *column, size_t row)
{
    gs_kind kind = column->type.kind;
    if (kind == GS_BOOL) {
        put_word(self->out, column->values.data[row] ? "t" : "f");
    } else if (kind == GS_DATE) {
        put_instant(self, kind, gs_column_values(column, int32_t)[row]);
    } else if (kind == GS_TIMESTAMP || kind == GS_TIMESTAMP_UTC) {
        put_instant(self, kind, gs_column_values(column, int64_t)[row]);
    } else if (kind == GS_TIME) {
        put_time_of_day(self->out, gs_column_values(column, int64_t)[row]);
    } else {
        if (kind == GS_BINARY || kind == GS_FIXED)
            put_word(self->out, "\\x");
        gs_value_append_text(self->out, column, row);
    }
}

/* Puts in quotes what has been written from `start` on. */
static void quote_item(encoder *self, size_t start)
{
    gs_buffer *out = self->out, *item = &self->scratch;
    item->size = 0;
    gs_buffer_append(item, out->data + start, out->size - start);
    out->size = start;
    put_word(out, "\"");
    for (size_t i = 0; i < item->size; i++) {
        gs_buffer_append(out, "\\", item->data[i] == '"' || item->data[i] == '\\');
        gs_buffer_append(out, &item->data[i], 1);
    }
    put_word(out, "\"");
}

static void put_text_array(encoder *self, const gs_column *items, size_t first, size_t end)
{
    put_word(self->out, "{");
    for (size_t item = first; item < end; item++) {
        gs_buffer_append(self->out, ",", item > first);
        size_t start = self->out->size;
        if (gs_column_is_null(items, item)) {
            put_word(self->out, "NULL");
            continue;
        }
        put_text(self, items, item);
        if (items->type.kind > GS_DECIMAL)
            quote_item(self, start);
    }
    put_word(self->out, "}");
}

/* ---- Binary ---- */

/* The digits, in base 10,000, are aligned to the decimal point, and have no zero at either end. */
static void put_numeric(gs_buffer *out, gs_int128 unscaled, int scale)
{
    static const unsigned powers[] = {10000, 10, 100, 1000};
    gs_uint128 rest = unscaled < 0 ? -(gs_uint128)unscaled : (gs_uint128)unscaled;
    int digits[12], count = 0, first = 0;
    for (unsigned base = powers[scale % 4]; rest > 0; rest /= base, base = 10000)
        digits[count++] = (int)(rest % base * (10000 / base));
    while (first < count && digits[first] == 0)
        first++;
    gs_pg_put_int16(out, count - first);
    gs_pg_put_int16(out, count > 0 ? count - 1 - (scale + 3) / 4 : 0);
    gs_pg_put_int16(out, unscaled < 0 ? GS_PG_NEGATIVE : GS_PG_POSITIVE);
    gs_pg_put_int16(out, scale);
    while (count-- > first)
        gs_pg_put_int16(out, digits[count]);
}

static int64_t since_epoch(gs_kind kind, int64_t value)
{
    if (is_infinite(kind, value))
        return value > 0 ? value : kind == GS_DATE ? INT32_MIN : INT64_MIN;
    int64_t epoch = kind == GS_DATE ? GS_PG_EPOCH_DAYS : GS_PG_EPOCH_US;
    return GS_MAX(value, INT64_MIN + epoch) - epoch;
}

static void put_binary(gs_buffer *out, const gs_column *column, size_t row)
{
    gs_kind kind = column->type.kind;
    if (kind == GS_INT32 || kind == GS_FLOAT32) {
        gs_pg_put_int32(out, gs_column_values(column, int32_t)[row]);
    } else if (kind == GS_INT64 || kind == GS_FLOAT64 || kind == GS_TIME) {
        gs_pg_put_int64(out, gs_column_values(column, int64_t)[row]);
    } else if (kind == GS_TIMESTAMP || kind == GS_TIMESTAMP_UTC) {
        gs_pg_put_int64(out, since_epoch(kind, gs_column_values(column, int64_t)[row]));
    } else if (kind == GS_DATE) {
        gs_pg_put_int32(out, since_epoch(kind, gs_column_values(column, int32_t)[row]));
    } else if (kind == GS_DECIMAL) {
        put_numeric(out, gs_column_values(column, gs_int128)[row], column->type.scale);
    } else if (gs_type_is_bytes(column->type)) {
        gs_bytes bytes = gs_column_bytes(column, row);
        gs_buffer_append(out, bytes.data, bytes.size);
    } else if (gs_type_is_nested(column->type)) {
        gs_value_append_json(out, column, row);
    } else {
        size_t width = gs_type_width(column->type);
        gs_buffer_append(out, column->values.data + row * width, width);
    }
}

static void put_binary_array(gs_buffer *out, const gs_column *items, size_t first, size_t end)
{
    gs_pg_put_int32(out, end > first); /* dimensions */
    gs_pg_put_int32(out, items->null_count > 0);
    gs_pg_put_int32(out, gs_pg_oid_of(items));
    if (end > first) {
        gs_pg_put_int32(out, (int64_t)(end - first));
        gs_pg_put_int32(out, 1); /* the first subscript */
    }
    for (size_t item = first; item < end; item++) {
        if (gs_column_is_null(items, item)) {
            gs_pg_put_int32(out, -1);
            continue;
        }
        size_t start = gs_pg_begin_value(out);
        put_binary(out, items, item);
        gs_pg_end_value(out, start);
    }
}

/* ---- Rows ---- */

static void put_value(encoder *self, const gs_column *column, size_t row)
{
    if (column->type.kind == GS_NULL || gs_column_is_null(column, row)) {
        gs_pg_put_int32(self->out, -1);
        return;
    }
    size_t start = gs_pg_begin_value(self->out);
    const int32_t *offsets = gs_column_offsets(column);
    if (self->is_array && self->is_binary)
        put_binary_array(self->out, column->children.items, (size_t)offsets[row],
                         (size_t)offsets[row + 1]);
    else if (self->is_array)
        put_text_array(self, column->children.items, (size_t)offsets[row],
                       (size_t)offsets[row + 1]);
    else if (self->is_binary)
        put_binary(self->out, column, row);
    else
        put_text(self, column, row);
    gs_pg_end_value(self->out, start);
}

void gs_pg_put_rows(gs_buffer *out, const gs_batch *rows, const gs_pg_formats *formats)
{
    const gs_columns *columns = &rows->columns;
    encoder *encoders = gs_alloc(columns->count, sizeof *encoders);
    for (size_t i = 0; i < columns->count; i++) {
        uint32_t oid = gs_pg_oid_of(&columns->items[i]);
        encoders[i] = (encoder){out, gs_pg_is_binary(formats, i),
                                .is_array = gs_pg_type_find(oid)->array_oid == oid};
    }
    for (size_t row = 0; row < rows->rows; row++) {
        size_t start = gs_pg_begin_message(out, 'D');
        gs_pg_put_int16(out, (int64_t)columns->count);
        for (size_t i = 0; i < columns->count; i++)
            put_value(&encoders[i], &columns->items[i], row);
        gs_pg_end_message(out, start);
    }
    for (size_t i = 0; i < columns->count; i++)
        gs_buffer_free(&encoders[i].scratch);
    free(encoders);
}

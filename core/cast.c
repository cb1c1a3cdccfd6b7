/* A value fits a type if its text, read as that type, says the same. The common pairs of types take
 * a short cut. */
#include "core/cast.h"

#include "core/number.h"
#include "core/number_short.h"
#include "core/timestamp.h"
#include "core/type_inference.h"
#include "core/value_text.h"

#include <ctype.h>
#include <stdio.h>

typedef struct {
    bool declared;
    gs_buffer scratch;
} caster;

/* Each add_ function adds a row if it returns true, and otherwise nothing. */

static bool add_number(gs_column *out, const gs_number *number)
{
    union {
        int32_t int32;
        int64_t int64;
        float float32;
        double float64;
        gs_int128 decimal;
    } value;
    int64_t whole = 0;
    bool fits;
    switch (out->type.kind) {
    case GS_INT32:
        fits = gs_number_to_int64(number, &whole) && whole == (int32_t)whole;
        value.int32 = (int32_t)whole;
        break;
    case GS_INT64:
        fits = gs_number_to_int64(number, &value.int64);
        break;
    case GS_FLOAT32:
        fits = gs_number_to_float(number, &value.float32);
        break;
    case GS_FLOAT64:
        fits = gs_number_to_double(number, &value.float64);
        break;
    default:
        fits = gs_number_to_decimal(number, out->type.length, out->type.scale, &value.decimal);
    }
    if (fits)
        gs_column_add_value(out, &value, gs_type_width(out->type));
    return fits;
}

static bool add_infinity(gs_column *out, gs_bytes text)
{
    double value;
    if (!gs_text_to_infinity(text, &value))
        return false;
    if (out->type.kind == GS_FLOAT64)
        gs_column_add_double(out, value);
    else if (out->type.kind == GS_FLOAT32)
        gs_column_add_value(out, &(float){(float)value}, sizeof(float));
    else
        return false;
    return true;
}

static bool add_bool(const caster *cast, gs_column *out, gs_bytes text)
{
    bool truth;
    if (cast->declared && text.size == 1 && (text.data[0] == '0' || text.data[0] == '1'))
        truth = text.data[0] == '1';
    else if (!gs_text_to_bool(text, &truth))
        return false;
    gs_column_add_value(out, &truth, 1);
    return true;
}

static bool is_finer_than_microseconds(gs_bytes text)
{
    size_t place = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '.' || text.data[i] == ',')
            place = 1;
        else if (!isdigit((uint8_t)text.data[i]))
            place = 0;
        else if (place > 6 && text.data[i] != '0')
            return true;
        else
            place += place > 0;
    }
    return false;
}

static bool add_time(gs_column *out, gs_bytes text)
{
    gs_kind kind = out->type.kind;
    char dated[64];
    if (kind == GS_TIME && text.size < 32) {
        int size = snprintf(dated, sizeof dated, "1970-01-01T%.*s", (int)text.size, text.data);
        text = (gs_bytes){dated, (size_t)size};
    }
    gs_written_time time;
    if (!gs_timestamp_scan(text, &time) || is_finer_than_microseconds(text) ||
        (time.has_zone && kind != GS_TIMESTAMP_UTC) ||
        (kind == GS_DATE && time.clock_us % GS_DAY_US != 0) ||
        (kind == GS_TIME && (time.clock_us < 0 || time.clock_us >= GS_DAY_US)))
        return false;
    if (kind == GS_DATE)
        gs_column_add_int32(out, (int32_t)(time.clock_us / GS_DAY_US));
    else
        gs_column_add_int64(out, time.clock_us - time.offset_us);
    return true;
}

static bool add_uuid(gs_column *out, gs_bytes text)
{
    uint8_t uuid[16] = {0};
    if (text.size != 36)
        return false;
    for (size_t i = 0, nibbles = 0; i < text.size; i++) {
        int character = tolower((uint8_t)text.data[i]);
        bool wants_dash = i == 8 || i == 13 || i == 18 || i == 23;
        if (wants_dash ? character != '-' : !isxdigit(character))
            return false;
        if (!wants_dash) {
            uint8_t *byte = &uuid[nibbles++ / 2];
            *byte = (uint8_t)(*byte << 4 | (character - (isdigit(character) ? '0' : 'a' - 10)));
        }
    }
    gs_column_add_value(out, uuid, sizeof uuid);
    return true;
}

static bool add_from_text(const caster *cast, gs_column *out, gs_bytes text)
{
    gs_number number;
    switch (out->type.kind) {
    case GS_STRING:
        gs_column_add_bytes(out, text);
        return true;
    case GS_BOOL:
        return add_bool(cast, out, text);
    case GS_INT32:
    case GS_INT64:
    case GS_FLOAT32:
    case GS_FLOAT64:
    case GS_DECIMAL:
        if (!gs_number_scan(text, &number))
            return add_infinity(out, text);
        return (cast->declared || !number.is_code_like) && add_number(out, &number);
    case GS_DATE:
    case GS_TIME:
    case GS_TIMESTAMP:
    case GS_TIMESTAMP_UTC:
        return add_time(out, text);
    case GS_UUID:
        return add_uuid(out, text);
    default:
        return false;
    }
}

static bool is_raw(gs_type type)
{
    return type.kind == GS_BINARY || type.kind == GS_FIXED;
}

static bool add_raw(gs_column *out, const gs_column *from, size_t row)
{
    if (!is_raw(out->type) || !(is_raw(from->type) || from->type.kind == GS_STRING))
        return false;
    size_t width = gs_type_width(from->type);
    gs_bytes bytes = gs_type_is_bytes(from->type)
                         ? gs_column_bytes(from, row)
                         : (gs_bytes){from->values.data + row * width, width};
    if (out->type.kind == GS_BINARY)
        gs_column_add_bytes(out, bytes);
    else if (bytes.size == gs_type_width(out->type))
        gs_column_add_value(out, bytes.data, bytes.size);
    else
        return false;
    return true;
}

static bool add_scalar(caster *cast, gs_column *out, const gs_column *from, size_t row)
{
    gs_kind source = from->type.kind, target = out->type.kind;
    if (source == GS_INT64 && target == GS_FLOAT64) {
        int64_t value = gs_column_values(from, int64_t)[row];
        if (value < -GS_EXACT_IN_DOUBLE || value > GS_EXACT_IN_DOUBLE)
            return false;
        gs_column_add_double(out, (double)value);
    } else if (source == GS_FLOAT32 && target == GS_FLOAT64) {
        gs_column_add_double(out, gs_column_values(from, float)[row]);
    } else if (source == GS_INT32 && target == GS_FLOAT64) {
        gs_column_add_double(out, gs_column_values(from, int32_t)[row]);
    } else if (source == GS_INT32 && target == GS_INT64) {
        gs_column_add_int64(out, gs_column_values(from, int32_t)[row]);
    } else if (gs_type_equal(out->type, from->type)) {
        gs_column_append(out, from, row, 1);
    } else if (is_raw(out->type) || is_raw(from->type)) {
        return add_raw(out, from, row);
    } else {
        return add_from_text(cast, out, gs_value_text(from, row, &cast->scratch));
    }
    return true;
}

/* The cast_ functions always add a row, and say whether all of the value is in it. */
static bool cast_value(caster *cast, gs_column *out, const gs_column *from, size_t row);

static bool is_null(const gs_column *column, size_t row)
{
    return column->type.kind == GS_NULL || gs_column_is_null(column, row);
}

static bool cast_members(caster *cast, gs_column *out, const gs_column *from, size_t row)
{
    bool fits = true;
    for (size_t i = 0; i < from->children.count; i++) {
        const gs_column *member = &from->children.items[i];
        bool in_step =
            i < out->children.count && strcmp(out->children.items[i].name, member->name) == 0;
        gs_column *target =
            in_step ? &out->children.items[i] : gs_columns_find(&out->children, member->name);
        if (target && target->rows == out->rows)
            fits &= cast_value(cast, target, member, row);
        else
            fits &= is_null(member, row);
    }
    for (size_t i = 0; i < out->children.count; i++)
        if (out->children.items[i].rows == out->rows)
            gs_column_add_nulls(&out->children.items[i], 1);
    gs_column_end_row(out);
    return fits;
}

static bool cast_items(caster *cast, gs_column *out, const gs_column *from, size_t row)
{
    bool fits = true;
    const int32_t *offsets = gs_column_offsets(from);
    size_t nulls_before = out->children.items[0].null_count;
    for (size_t item = (size_t)offsets[row]; item < (size_t)offsets[row + 1]; item++)
        for (size_t i = 0; i < out->children.count; i++)
            fits &= cast_value(cast, &out->children.items[i], &from->children.items[i], item);
    if (out->type.kind == GS_MAP && out->children.items[0].null_count > nulls_before) {
        /* A map cannot have a null key. */
        gs_column_truncate(out, out->rows);
        gs_column_add_nulls(out, 1);
        return false;
    }
    gs_column_end_row(out);
    return fits;
}

static bool cast_value(caster *cast, gs_column *out, const gs_column *from, size_t row)
{
    bool has_value = !is_null(from, row);
    if (has_value && gs_type_is_nested(out->type) && out->type.kind == from->type.kind)
        return out->type.kind == GS_STRUCT ? cast_members(cast, out, from, row)
                                           : cast_items(cast, out, from, row);
    if (has_value && add_scalar(cast, out, from, row))
        return true;
    gs_column_add_nulls(out, 1);
    return !has_value || (from->guessed && from->type.kind == GS_STRING &&
                          gs_text_means_no_number(gs_column_bytes(from, row)));
}

GS_INLINED size_t add_short_numbers_as(gs_kind kind, gs_column *out, const gs_column *from,
                                       size_t first)
{
    gs_buffer_reserve(&out->values, (from->rows - first) * sizeof(int64_t));
    void *values = out->values.data + out->values.size;
    size_t count = 0;
    const gs_column texts = *from; /* a copy, which no value that is stored can alias */
    for (size_t row = first; row < texts.rows && !gs_column_is_null(&texts, row); row++) {
        gs_short_number number;
        if (!gs_short_number_scan(gs_column_bytes(&texts, row), &number) ||
            (kind == GS_INT64 && number.fraction > 0))
            break;
        if (kind == GS_INT64)
            ((int64_t *)values)[count++] = gs_short_number_to_int64(&number);
        else
            ((double *)values)[count++] = gs_short_number_to_double(&number);
    }
    out->values.size += count * sizeof(int64_t);
    out->rows += count;
    return count;
}

GS_VECTORISED size_t gs_cast_append_short_numbers(gs_column *out, const gs_column *from,
                                                  size_t first)
{
    if (from->type.kind != GS_STRING)
        return 0;
    if (out->type.kind == GS_INT64)
        return add_short_numbers_as(GS_INT64, out, from, first);
    return out->type.kind == GS_FLOAT64 ? add_short_numbers_as(GS_FLOAT64, out, from, first) : 0;
}

static size_t cast_column(gs_column *out, const gs_column *from, bool declared, gs_column *misfits)
{
    size_t count = 0, first = misfits->rows;
    if (from->type.kind != GS_NULL && gs_column_same_type(out, from)) {
        gs_column_append(out, from, 0, from->rows);
    } else {
        caster cast = {.declared = declared};
        for (size_t row = 0; row < from->rows; row++) {
            row += gs_cast_append_short_numbers(out, from, row);
            if (row == from->rows)
                break;
            if (gs_column_is_null(from, row)) {
                size_t nulls = gs_column_next_value(from, row) - row;
                gs_column_add_nulls(out, nulls);
                row += nulls - 1;
                continue;
            }
            if (cast_value(&cast, out, from, row))
                continue;
            gs_column_add_nulls(misfits, first + row - misfits->rows);
            gs_value_append_text(&misfits->values, from, row);
            gs_column_end_row(misfits);
            count++;
        }
        gs_buffer_free(&cast.scratch);
    }
    gs_column_add_nulls(misfits, first + from->rows - misfits->rows);
    return count;
}

size_t gs_cast_append(gs_column *out, const gs_column *from, gs_column *misfits)
{
    gs_column unwanted = misfits ? (gs_column){0} : gs_column_new("", gs_type_of(GS_STRING));
    size_t count = cast_column(out, from, false, misfits ? misfits : &unwanted);
    gs_column_free(&unwanted);
    return count;
}

size_t gs_cast_append_declared(gs_column *out, const gs_column *from, gs_column *misfits)
{
    return cast_column(out, from, true, misfits);
}

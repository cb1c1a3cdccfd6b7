#include "io/arrow/import.h"

#include "core/batch.h"
#include "core/text.h"
#include "core/timestamp.h"

#include <math.h>

/* Arrow's name for a type starts with `format`. */
static const struct {
    const char *format;
    gs_kind kind;
} kinds[] = {
    {"n", GS_NULL},     {"b", GS_BOOL},    {"c", GS_INT32},   {"C", GS_INT32},
    {"s", GS_INT32},    {"S", GS_INT32},   {"i", GS_INT32},   {"I", GS_INT64},
    {"l", GS_INT64},    {"L", GS_DECIMAL}, {"e", GS_FLOAT32}, {"f", GS_FLOAT32},
    {"g", GS_FLOAT64},  {"u", GS_STRING},  {"z", GS_BINARY},  {"w:", GS_FIXED},
    {"d:", GS_DECIMAL}, {"tdD", GS_DATE},  {"tt", GS_TIME},   {"ts", GS_TIMESTAMP},
    {"+s", GS_STRUCT},  {"+l", GS_ARRAY},  {"+m", GS_MAP},
};

static gs_bytes take_sized(const char **at)
{
    int32_t size;
    memcpy(&size, *at, sizeof size);
    *at += sizeof size + (size_t)size;
    return (gs_bytes){*at - size, (size_t)size};
}

/* Empty if the field has no such metadata. */
static gs_bytes metadata_of(const struct ArrowSchema *field, const char *name)
{
    int32_t count = 0;
    const char *at = field->metadata;
    if (at) {
        memcpy(&count, at, sizeof count);
        at += sizeof count;
    }
    while (count-- > 0) {
        gs_bytes key = take_sized(&at), value = take_sized(&at);
        if (gs_bytes_equal(key, gs_bytes_of(name)))
            return value;
    }
    return gs_bytes_of("");
}

static int32_t field_id_of(const struct ArrowSchema *field)
{
    gs_bytes digits = metadata_of(field, "PARQUET:field_id");
    char *text = gs_strndup(digits.data, digits.size);
    long id = strtol(text, NULL, 10);
    free(text);
    return (int32_t)GS_MAX(id, 0);
}

static gs_status type_of(const struct ArrowSchema *field, gs_type *out, gs_error *err)
{
    const char *format = field->format;
    size_t i = 0;
    while (i < GS_COUNT(kinds) && !gs_text_starts_with(format, kinds[i].format))
        i++;
    if (i == GS_COUNT(kinds))
        return gs_fail(err, GS_BAD_INPUT, "a table has no type for Arrow's \"%s\"", format);

    *out = gs_type_of(kinds[i].kind);
    if (gs_bytes_equal(metadata_of(field, "ARROW:extension:name"), gs_bytes_of("arrow.uuid"))) {
        out->kind = GS_UUID;
    } else if (out->kind == GS_TIMESTAMP && format[strlen("tsu:")]) {
        out->kind = GS_TIMESTAMP_UTC;
    } else if (*format == 'L') {
        out->length = 20;
    } else if (out->kind == GS_FIXED || out->kind == GS_DECIMAL) {
        char *rest;
        out->length = (int32_t)strtol(format + 2, &rest, 10);
        out->scale = *rest ? (int32_t)strtol(rest + 1, NULL, 10) : 0;
    }
    if (out->kind == GS_DECIMAL && out->length > 38)
        return gs_fail(err, GS_BAD_INPUT,
                       "its decimals have %d digits and a table holds 38; save them as text",
                       out->length);
    return GS_OK;
}

static gs_status import_field(const struct ArrowSchema *field, const char *name, int depth,
                              gs_column *out, gs_error *err)
{
    gs_type type = {0};
    gs_status status = type_of(field, &type, err);
    *out = gs_column_new(name, type);
    out->field_id = field_id_of(field);
    out->required = !((uint64_t)field->flags & ARROW_FLAG_NULLABLE);
    if (depth > GS_MAX_NESTING)
        return gs_fail(err, GS_BAD_INPUT, "it is nested more than %d deep", GS_MAX_NESTING);
    if (!gs_text_is_utf8(gs_bytes_of(name)))
        return gs_fail(err, GS_BAD_INPUT, "a name is not UTF-8");

    const struct ArrowSchema *parent = type.kind == GS_MAP ? field->children[0] : field;
    for (int64_t i = 0; i < parent->n_children && status == GS_OK; i++) {
        const char *member = parent->children[i]->name;
        if (type.kind != GS_STRUCT)
            member = type.kind == GS_ARRAY ? "element" : i == 0 ? "key" : "value";
        status =
            import_field(parent->children[i], member, depth + 1, gs_list_add(&out->children), err);
    }
    return status;
}

gs_status gs_arrow_import_field(const struct ArrowSchema *field, gs_column *out, gs_error *err)
{
    gs_status status = import_field(field, field->name, 0, out, err);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "column \"%s\"", field->name);
}

static bool is_nanoseconds(const struct ArrowSchema *field)
{
    return gs_text_starts_with(field->format, "tsn") || gs_text_starts_with(field->format, "ttn");
}

static const struct ArrowSchema *field_of_child(const struct ArrowSchema *field, size_t child)
{
    return (field->format[1] == 'm' ? field->children[0] : field)->children[child];
}

bool gs_arrow_retype_nanoseconds(const struct ArrowSchema *field, gs_kind kind, gs_column *column)
{
    bool found = is_nanoseconds(field);
    if (found) {
        gs_type type = gs_type_of(kind);
        if (kind == GS_TIMESTAMP)
            type_of(field, &type, &(gs_error){0});
        gs_column retyped = gs_column_new(column->name, type);
        retyped.field_id = column->field_id;
        retyped.required = column->required;
        gs_column_free(column);
        *column = retyped;
    }
    for (size_t i = 0; i < column->children.count; i++)
        found |=
            gs_arrow_retype_nanoseconds(field_of_child(field, i), kind, &column->children.items[i]);
    return found;
}

bool gs_arrow_has_finer_times(const struct ArrowSchema *field, const gs_column *column)
{
    bool found = false;
    for (size_t row = 0, rows = is_nanoseconds(field) ? column->rows : 0; row < rows; row++)
        found |=
            gs_column_values(column, int64_t)[row] % 1000 != 0 && !gs_column_is_null(column, row);
    for (size_t i = 0; i < column->children.count; i++)
        found |= gs_arrow_has_finer_times(field_of_child(field, i), &column->children.items[i]);
    return found;
}

/* A run of an array's rows. `first` counts from the start of its buffers. */
typedef struct {
    const struct ArrowSchema *field;
    const struct ArrowArray *array;
    size_t first, count;
} slice;

static slice child_of(slice parent, int64_t child)
{
    const struct ArrowArray *array = parent.array->children[child];
    return (slice){parent.field->children[child], array, parent.first + (size_t)array->offset,
                   parent.count};
}

static bool bit_at(const uint8_t *bits, size_t index)
{
    return bits[index / 8] >> index % 8 & 1U;
}

static bool is_null(slice from, size_t row)
{
    return from.array->null_count != 0 && from.array->buffers[0] &&
           !bit_at(from.array->buffers[0], from.first + row);
}

static float float_of_half(uint16_t half)
{
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)
                                : ldexpf((float)fraction, -24);
    return half >> 15 ? -size : size;
}

static gs_status import_times(slice from, int64_t *out_us, gs_error *err)
{
    char unit = from.field->format[2];
    bool narrow = from.field->format[1] == 't' && (unit == 's' || unit == 'm');
    int64_t factor = unit == 's' ? 1000000 : unit == 'm' ? 1000 : 1;
    const int32_t *narrow_values = from.array->buffers[1];
    const int64_t *values = from.array->buffers[1];
    for (size_t i = 0; i < from.count; i++) {
        int64_t time = narrow ? narrow_values[from.first + i] : values[from.first + i];
        if (is_null(from, i))
            time = 0;
        if (unit == 'n' && time % 1000 != 0)
            return gs_fail(err, GS_BAD_INPUT, GS_NANOSECONDS_REFUSAL);
        if (__builtin_mul_overflow(unit == 'n' ? time / 1000 : time, factor, &out_us[i]))
            return gs_fail(err, GS_BAD_INPUT, "a time is over 290,000 years from 1970");
    }
    return GS_OK;
}

/* Always with nine decimals, so that the text sorts as the times do. */
static void import_times_as_text(slice from, gs_column *column)
{
    const int64_t second_ns = 1000 * GS_SECOND_US, *values = from.array->buffers[1];
    const char *format = from.field->format;
    bool has_date = format[1] == 's', has_zone = has_date && format[strlen("tsn:")];
    for (size_t i = 0; i < from.count; i++) {
        if (is_null(from, i)) {
            gs_column_add_nulls(column, 1);
            continue;
        }
        int64_t time_ns = values[from.first + i];
        gs_timestamp_text whole =
            gs_timestamp_format(gs_floor_divide(time_ns, second_ns) * GS_SECOND_US);
        const char *start = has_date ? whole.text : strchr(whole.text, 'T') + 1;
        gs_buffer_printf(&column->values, "%.*s.%09d%s", (int)strcspn(start, "Z"), start,
                         (int)((time_ns % second_ns + second_ns) % second_ns), has_zone ? "Z" : "");
        gs_column_end_row(column);
    }
}

#define WIDEN(from_type, to_type)           \
    for (size_t i = 0; i < from.count; i++) \
    ((to_type *)out)[i] = (to_type)((const from_type *)values)[from.first + i]

static gs_status import_values(slice from, gs_column *column, gs_error *err)
{
    size_t width = gs_type_width(column->type);
    const void *values = from.array->buffers[1];
    void *out = gs_column_extend(column, from.count);
    const char *format = from.field->format;
    if (*format == 't' && column->type.kind != GS_DATE && column->type.kind != GS_INT64 &&
        format[2] != 'u')
        return import_times(from, out, err);
    switch (*format) {
    case 'c':
        WIDEN(int8_t, int32_t);
        break;
    case 'C':
        WIDEN(uint8_t, int32_t);
        break;
    case 's':
        WIDEN(int16_t, int32_t);
        break;
    case 'S':
        WIDEN(uint16_t, int32_t);
        break;
    case 'I':
        WIDEN(uint32_t, int64_t);
        break;
    case 'L':
        WIDEN(uint64_t, __int128);
        break;
    case 'b':
        for (size_t i = 0; i < from.count; i++)
            ((bool *)out)[i] = bit_at(values, from.first + i);
        break;
    case 'e':
        for (size_t i = 0; i < from.count; i++)
            ((float *)out)[i] = float_of_half(((const uint16_t *)values)[from.first + i]);
        break;
    default:
        memcpy(out, (const char *)values + from.first * width, from.count * width);
    }
    return GS_OK;
}

/* Returns the bytes or the items that the rows span. */
static slice import_offsets(slice from, gs_column *column)
{
    const int32_t *offsets = (const int32_t *)from.array->buffers[1] + from.first;
    int32_t shift = gs_column_offsets(column)[column->rows] - offsets[0];
    int32_t *shifted = gs_buffer_extend(&column->offsets, from.count * sizeof *shifted);
    for (size_t i = 0; i < from.count; i++)
        shifted[i] = offsets[i + 1] + shift;
    return (slice){from.field, from.array, (size_t)offsets[0],
                   (size_t)(offsets[from.count] - offsets[0])};
}

static gs_status import_slice(slice from, gs_column *column, gs_error *err)
{
    if (from.count == 0 || column->type.kind == GS_NULL) {
        gs_column_add_nulls(column, from.count);
        return GS_OK;
    }
    if (column->type.kind == GS_STRING && is_nanoseconds(from.field)) {
        import_times_as_text(from, column);
        return GS_OK;
    }
    gs_status status = GS_OK;
    size_t first_row = column->rows;
    slice inner = gs_type_has_offsets(column->type) ? import_offsets(from, column) : from;
    if (column->type.kind == GS_MAP)
        inner = child_of(inner, 0);
    for (size_t i = 0; i < column->children.count && status == GS_OK; i++)
        status = import_slice(child_of(inner, (int64_t)i), &column->children.items[i], err);

    if (gs_type_is_bytes(column->type) && inner.count > 0)
        gs_buffer_append(&column->values, (const char *)from.array->buffers[2] + inner.first,
                         inner.count);
    else if (gs_type_width(column->type) > 0)
        status = import_values(from, column, err);
    column->rows = first_row + from.count;

    for (size_t i = 0; i < from.count && from.array->null_count != 0; i++)
        if (is_null(from, i))
            gs_column_set_null(column, first_row + i);
    return status;
}

gs_status gs_arrow_import_array(const struct ArrowSchema *field, const struct ArrowArray *array,
                                gs_column *out, gs_error *err)
{
    slice whole = {field, array, (size_t)array->offset, (size_t)array->length};
    gs_status status = import_slice(whole, out, err);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "column \"%s\"", out->name);
}

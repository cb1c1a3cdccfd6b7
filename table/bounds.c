#include "table/bounds.h"

#include "core/vectors.h"

#include <endian.h>
#include <math.h>

_Static_assert(BYTE_ORDER == LITTLE_ENDIAN, "numbers are stored as they lie in memory");

enum {
    PREFIX_BYTES = sizeof(gs_uint128)
};

#define INLINED static inline __attribute__((always_inline))

gs_bounds gs_bounds_new(void)
{
    gs_int128 most = (gs_int128)(~(gs_uint128)0 >> 1U);
    return (gs_bounds){.least_integer = most,
                       .greatest_integer = -most,
                       .least_real = INFINITY,
                       .greatest_real = -INFINITY,
                       .least_prefix = {~(gs_uint128)0, SIZE_MAX}};
}

/* The loops are inlined where `width` and `sparse` are constants, which leaves no test per row. */

INLINED void add_integers(gs_bounds *bounds, const gs_column *column, size_t width, bool sparse)
{
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t row = 0; row < column->rows; row++) {
        if (sparse && gs_column_is_null(column, row))
            continue;
        int64_t value = width == 8   ? gs_column_values(column, int64_t)[row]
                        : width == 4 ? gs_column_values(column, int32_t)[row]
                                     : gs_column_values(column, uint8_t)[row];
        least = GS_MIN(value, least);
        greatest = GS_MAX(value, greatest);
    }
    bounds->least_integer = GS_MIN(bounds->least_integer, least);
    bounds->greatest_integer = GS_MAX(bounds->greatest_integer, greatest);
}

INLINED void add_reals(gs_bounds *bounds, const gs_column *column, size_t width, bool sparse)
{
    double least = bounds->least_real, greatest = bounds->greatest_real;
    for (size_t row = 0; row < column->rows; row++) {
        if (sparse && gs_column_is_null(column, row))
            continue;
        double value = width == 8 ? gs_column_values(column, double)[row]
                                  : gs_column_values(column, float)[row];
        /* Nearly every value lies within the bounds so far. NaN does not, and moves neither. */
        if (__builtin_expect(value >= least && value <= greatest, true))
            continue;
        bounds->nans += isnan(value) != 0;
        least = GS_MIN(value, least);
        greatest = GS_MAX(value, greatest);
    }
    bounds->least_real = least;
    bounds->greatest_real = greatest;
}

static void add_decimals(gs_bounds *bounds, const gs_column *column)
{
    for (size_t row = 0; row < column->rows; row++) {
        if (gs_column_is_null(column, row))
            continue;
        gs_int128 value;
        memcpy(&value, column->values.data + row * sizeof value, sizeof value);
        bounds->least_integer = GS_MIN(bounds->least_integer, value);
        bounds->greatest_integer = GS_MAX(bounds->greatest_integer, value);
    }
}

static inline bool precedes(gs_bound_prefix a, gs_bound_prefix b)
{
    return a.bytes < b.bytes || (a.bytes == b.bytes && a.size < b.size);
}

/* Reads past a short value, into the next or into the buffer's slack. */
static inline gs_bound_prefix prefix_of(gs_bytes value)
{
    static const uint64_t masks[4] = {UINT64_MAX, UINT64_MAX, 0, 0};
    uint64_t words[2], mask[2];
    memcpy(words, value.data, sizeof words);
    memcpy(mask, (const char *)masks + PREFIX_BYTES - GS_MIN(value.size, (size_t)PREFIX_BYTES),
           sizeof mask);
    gs_uint128 high = be64toh(words[0] & mask[0]);
    return (gs_bound_prefix){high << 64U | be64toh(words[1] & mask[1]), value.size};
}

INLINED void add_prefixes(gs_bounds *bounds, const gs_column *column, bool sparse)
{
    gs_bound_prefix least = bounds->least_prefix, greatest = bounds->greatest_prefix;
    size_t rows = !sparse && gs_column_repeats_bytes(column) ? 1 : column->rows;
    for (size_t row = 0; row < rows; row++) {
        if (sparse && gs_column_is_null(column, row))
            continue;
        gs_bound_prefix value = prefix_of(gs_column_bytes(column, row));
        if (precedes(value, least))
            least = value;
        if (precedes(greatest, value))
            greatest = value;
    }
    bounds->least_prefix = least;
    bounds->greatest_prefix = greatest;
}

INLINED void add_values(gs_bounds *bounds, const gs_column *column, bool sparse)
{
    switch (column->type.kind) {
    case GS_BOOL:
        add_integers(bounds, column, 1, sparse);
        break;
    case GS_INT32:
    case GS_DATE:
        add_integers(bounds, column, 4, sparse);
        break;
    case GS_INT64:
    case GS_TIME:
    case GS_TIMESTAMP:
    case GS_TIMESTAMP_UTC:
        add_integers(bounds, column, 8, sparse);
        break;
    case GS_FLOAT32:
        add_reals(bounds, column, 4, sparse);
        break;
    case GS_FLOAT64:
        add_reals(bounds, column, 8, sparse);
        break;
    case GS_DECIMAL:
        add_decimals(bounds, column);
        break;
    case GS_STRING:
    case GS_BINARY:
        add_prefixes(bounds, column, sparse);
        break;
    default: /* Engines disagree on how UUIDs sort, and a fixed cannot be cut short. */
        break;
    }
}

GS_VECTORISED void gs_bounds_add(gs_bounds *bounds, const gs_column *column)
{
    bounds->values += (int64_t)column->rows;
    bounds->nulls += (int64_t)column->null_count;
    if (column->null_count == 0)
        add_values(bounds, column, false);
    else if (column->null_count < column->rows)
        add_values(bounds, column, true);
}

/* ---- Iceberg's form of a bound. An encoder gives its size, or SIZE_MAX if there is none. ---- */

static void store_big_endian(gs_uint128 value, uint8_t out[PREFIX_BYTES])
{
    for (size_t i = PREFIX_BYTES; i-- > 0; value >>= 8U)
        out[i] = (uint8_t)value;
}

static size_t encode_integer(gs_int128 value, gs_type type, uint8_t out[PREFIX_BYTES])
{
    if (type.kind != GS_DECIMAL) {
        memcpy(out, &value, sizeof value);
        return gs_type_width(type);
    }
    size_t size = 1;
    for (gs_int128 rest = value < 0 ? ~value : value; rest > INT8_MAX; rest >>= 8U)
        size++;
    store_big_endian((gs_uint128)value << 8 * (PREFIX_BYTES - size), out);
    return size;
}

static size_t encode_real(double value, gs_type type, bool upper, uint8_t out[PREFIX_BYTES])
{
    /* Iceberg puts -0 before 0, which our comparisons did not tell apart. */
    if (value == 0)
        value = upper ? 0.0 : -0.0;
    if (type.kind == GS_FLOAT32)
        memcpy(out, &(float){(float)value}, sizeof(float));
    else
        memcpy(out, &value, sizeof value);
    return gs_type_width(type);
}

static size_t character_start(const uint8_t *text, size_t at)
{
    while (at > 0 && (text[at] & 0xc0U) == 0x80)
        at--;
    return at;
}

static size_t encode_prefix(gs_bound_prefix prefix, gs_type type, bool upper,
                            uint8_t out[PREFIX_BYTES])
{
    store_big_endian(prefix.bytes, out);
    if (prefix.size <= PREFIX_BYTES)
        return prefix.size;
    bool text = type.kind == GS_STRING;
    size_t size = text && out[PREFIX_BYTES - 1] >= 0x80 ? character_start(out, PREFIX_BYTES - 1)
                                                        : PREFIX_BYTES;
    if (!upper)
        return size;
    /* Raises the last character whose final byte can rise, so that text stays valid UTF-8. */
    for (; size > 0; size = text ? character_start(out, size - 1) : size - 1) {
        uint8_t *last = &out[size - 1];
        if (text ? *last != 0x7f && *last != 0xbf : *last != 0xff) {
            ++*last;
            return size;
        }
    }
    return SIZE_MAX;
}

static size_t encode(const gs_bounds *bounds, gs_type type, bool upper, uint8_t out[PREFIX_BYTES])
{
    if (bounds->least_integer <= bounds->greatest_integer)
        return encode_integer(upper ? bounds->greatest_integer : bounds->least_integer, type, out);
    if (bounds->least_real <= bounds->greatest_real)
        return encode_real(upper ? bounds->greatest_real : bounds->least_real, type, upper, out);
    if (!precedes(bounds->greatest_prefix, bounds->least_prefix))
        return encode_prefix(upper ? bounds->greatest_prefix : bounds->least_prefix, type, upper,
                             out);
    return SIZE_MAX;
}

void gs_bounds_store(const gs_bounds *bounds, const gs_column *column, gs_data_file *file)
{
    int32_t id = column->field_id;
    gs_data_file_add_count(file, GS_STAT_VALUES, id, bounds->values);
    gs_data_file_add_count(file, GS_STAT_NULLS, id, bounds->nulls);
    if (column->type.kind == GS_FLOAT32 || column->type.kind == GS_FLOAT64)
        gs_data_file_add_count(file, GS_STAT_NANS, id, bounds->nans);
    for (gs_stat_kind kind = GS_STAT_LOWER; kind <= GS_STAT_UPPER; kind++) {
        uint8_t bound[PREFIX_BYTES];
        size_t size = encode(bounds, column->type, kind == GS_STAT_UPPER, bound);
        if (size != SIZE_MAX)
            gs_data_file_add_bound(file, kind, id, (gs_bytes){(const char *)bound, size});
    }
}

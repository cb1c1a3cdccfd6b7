#include "table/bounds.h"

#include "core/vectors.h"

#include <endian.h>

enum {
    PREFIX_BYTES = sizeof(gs_uint128)
};

gs_column_bounds gs_column_bounds_new(void)
{
    return (gs_column_bounds){.numbers = gs_number_bounds_new(),
                              .least_prefix = {~(gs_uint128)0, SIZE_MAX}};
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

GS_INLINED void add_prefixes(gs_column_bounds *bounds, const gs_column *column, bool sparse)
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

/* UUIDs and fixeds get no bounds: engines disagree on how the first sort, and the second cannot be
 * cut short. */
GS_VECTORISED void gs_column_bounds_add(gs_column_bounds *bounds, const gs_column *column)
{
    bounds->values += (int64_t)column->rows;
    bounds->nulls += (int64_t)column->null_count;
    if (!gs_type_is_bytes(column->type))
        gs_number_bounds_add(&bounds->numbers, column, 0, column->rows);
    else if (column->null_count == 0)
        add_prefixes(bounds, column, false);
    else if (column->null_count < column->rows)
        add_prefixes(bounds, column, true);
}

/* ---- Iceberg's form of a bound. An encoder gives its size, or SIZE_MAX if there is none. ---- */

static void store_big_endian(gs_uint128 value, uint8_t out[PREFIX_BYTES])
{
    for (size_t i = PREFIX_BYTES; i-- > 0; value >>= 8U)
        out[i] = (uint8_t)value;
}

/* In the fewest big-endian bytes. `out` comes with the value as a column holds it. */
static size_t encode_decimal(uint8_t out[PREFIX_BYTES])
{
    gs_int128 value;
    memcpy(&value, out, sizeof value);
    size_t size = 1;
    for (gs_int128 rest = value < 0 ? ~value : value; rest > INT8_MAX; rest >>= 8U)
        size++;
    store_big_endian((gs_uint128)value << 8 * (PREFIX_BYTES - size), out);
    return size;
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

static size_t encode(const gs_column_bounds *bounds, gs_type type, bool upper,
                     uint8_t out[PREFIX_BYTES])
{
    if (gs_number_bounds_get(&bounds->numbers, type, upper, out))
        return type.kind == GS_DECIMAL ? encode_decimal(out) : gs_type_width(type);
    if (!precedes(bounds->greatest_prefix, bounds->least_prefix))
        return encode_prefix(upper ? bounds->greatest_prefix : bounds->least_prefix, type, upper,
                             out);
    return SIZE_MAX;
}

void gs_column_bounds_store(const gs_column_bounds *bounds, const gs_column *column,
                            gs_data_file *file)
{
    int32_t id = column->field_id;
    gs_data_file_add_count(file, GS_STAT_VALUES, id, bounds->values);
    gs_data_file_add_count(file, GS_STAT_NULLS, id, bounds->nulls);
    if (column->type.kind == GS_FLOAT32 || column->type.kind == GS_FLOAT64)
        gs_data_file_add_count(file, GS_STAT_NANS, id, bounds->numbers.nans);
    for (gs_stat_kind kind = GS_STAT_LOWER; kind <= GS_STAT_UPPER; kind++) {
        uint8_t bound[PREFIX_BYTES];
        size_t size = encode(bounds, column->type, kind == GS_STAT_UPPER, bound);
        if (size != SIZE_MAX)
            gs_data_file_add_bound(file, kind, id, (gs_bytes){(const char *)bound, size});
    }
}

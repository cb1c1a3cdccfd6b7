#include "io/parquet/pages.h"

#include "core/vectors.h"
#include "io/parquet/dictionary.h"
#include "io/parquet/snappy.h"

#include <math.h>

enum {
    PAGE_BYTES = 1 << 20,
    GROUP = 8, /* bit-packed values come in eights */
};

typedef union {
    int32_t int32;
    int64_t int64;
    float float32;
    double float64;
    gs_bytes bytes;
} value;

typedef struct {
    bool known;
    value least, most;
} range;

struct gs_parquet_pages {
    gs_parquet_leaf leaf;
    int16_t defined;
    gs_parquet_dictionary dictionary;
    size_t next_row, next_value;
    range of_page, of_all;
    gs_buffer body, compressed;
};

/* ---- Ranges ---- */

/* Defines widen_to_MEMBER. It works from both ends, since each comparison waits for the last. NaN
 * wins none, and a range that ends at zero takes in both zeros, as Parquet asks. */
#define DEFINE_WIDEN(type, member, lowest, highest)                                              \
    GS_VECTORISED static void widen_to_##member(range *bounds, const void *values, size_t count) \
    {                                                                                            \
        const type *at = values;                                                                 \
        type least = bounds->known ? bounds->least.member : (highest), other_least = least;      \
        type most = bounds->known ? bounds->most.member : (lowest), other_most = most;           \
        for (size_t i = 0; i < (count + 1) / 2; i++) {                                           \
            least = GS_MIN(at[i], least);                                                        \
            most = GS_MAX(at[i], most);                                                          \
            other_least = GS_MIN(at[count - 1 - i], other_least);                                \
            other_most = GS_MAX(at[count - 1 - i], other_most);                                  \
        }                                                                                        \
        least = GS_MIN(least, other_least);                                                      \
        most = GS_MAX(most, other_most);                                                         \
        bounds->known = least <= most;                                                           \
        bounds->least.member = least == 0 ? -(type)0 : least;                                    \
        bounds->most.member = most == 0 ? 0 : most;                                              \
    }

DEFINE_WIDEN(int32_t, int32, INT32_MIN, INT32_MAX)
DEFINE_WIDEN(int64_t, int64, INT64_MIN, INT64_MAX)
DEFINE_WIDEN(float, float32, -INFINITY, INFINITY)
DEFINE_WIDEN(double, float64, -INFINITY, INFINITY)

static void widen_to_bytes(range *bounds, const gs_bytes *text)
{
    if (!bounds->known || gs_bytes_compare(*text, bounds->least.bytes) < 0)
        bounds->least.bytes = *text;
    if (!bounds->known || gs_bytes_compare(*text, bounds->most.bytes) > 0)
        bounds->most.bytes = *text;
    bounds->known = true;
}

/* `values` are numbers of that type, or one gs_bytes. */
static void widen(range *bounds, gs_type type, const void *values, size_t count)
{
    if (gs_type_is_bytes(type))
        widen_to_bytes(bounds, values);
    else if (type.kind == GS_FLOAT64)
        widen_to_float64(bounds, values, count);
    else if (type.kind == GS_FLOAT32)
        widen_to_float32(bounds, values, count);
    else if (gs_type_width(type) == sizeof(int64_t))
        widen_to_int64(bounds, values, count);
    else
        widen_to_int32(bounds, values, count);
}

static range range_of_text(const gs_parquet_pages *pages, size_t first, size_t count)
{
    range bounds = {0};
    const uint16_t *codes = pages->dictionary.codes;
    bool seen[GS_PARQUET_MAX_DICTIONARY] = {0};
    for (size_t i = first; i < first + count; i++) {
        if (codes && seen[codes[i]])
            continue;
        if (codes)
            seen[codes[i]] = true;
        gs_bytes text = gs_column_bytes(pages->leaf.values, i);
        widen_to_bytes(&bounds, &text);
    }
    return bounds;
}

static void find_range(gs_parquet_pages *pages, size_t first, size_t count)
{
    const gs_column *values = pages->leaf.values;
    size_t width = gs_type_width(values->type);
    pages->of_page = width ? (range){0} : range_of_text(pages, first, count);
    if (width)
        widen(&pages->of_page, values->type, values->values.data + first * width, count);
    if (pages->of_page.known) {
        widen(&pages->of_all, values->type, &pages->of_page.least, 1);
        widen(&pages->of_all, values->type, &pages->of_page.most, 1);
    }
}

static gs_parquet_bounds bounds_of(const range *bounds, gs_type type)
{
    size_t width = gs_type_width(type);
    if (width == 0)
        return (gs_parquet_bounds){bounds->known, bounds->least.bytes, bounds->most.bytes};
    return (gs_parquet_bounds){
        bounds->known, {(const char *)&bounds->least, width}, {(const char *)&bounds->most, width}};
}

/* ---- Encodings ---- */

static void append_run(gs_buffer *out, uint16_t code, size_t count, int bits)
{
    gs_parquet_append_varint(out, 2 * count);
    gs_buffer_append(out, &code, ((size_t)bits + 7) / 8);
}

/* Closes the gaps between four 16-bit codes. */
static uint64_t squeeze(uint64_t codes, int bits)
{
    const uint64_t even = 0x0000ffff0000ffffU;
    uint64_t pairs = (codes & even) | (codes >> 16U & even) << bits;
    return (uint32_t)pairs | pairs >> 32U << 2 * bits;
}

static void pack_group(char *out, const uint16_t *codes, int bits)
{
    uint64_t halves[2];
    memcpy(halves, codes, sizeof halves);
    uint64_t low = squeeze(halves[0], bits), high = squeeze(halves[1], bits);
    uint64_t packed[] = {low | high << 4 * bits, high >> (64 - 4 * bits)};
    memcpy(out, packed, sizeof packed); /* buffers have slack */
}

static void append_packed(gs_buffer *out, const uint16_t *codes, size_t count, int bits)
{
    size_t groups = (count + GROUP - 1) / GROUP;
    gs_parquet_append_varint(out, 2 * groups + 1);
    char *packed = gs_buffer_extend(out, groups * (size_t)bits);
    for (; count > GROUP; count -= GROUP, codes += GROUP, packed += bits)
        pack_group(packed, codes, bits);
    uint16_t last[GROUP] = {0};
    memcpy(last, codes, count * sizeof *codes);
    pack_group(packed, last, bits);
}

static bool starts_run(const uint16_t *codes, size_t count)
{
    return count > GROUP && memcmp(codes, codes + 1, GROUP * sizeof *codes) == 0;
}

/* Parquet's mix of run lengths and bit-packing. */
static void append_codes(gs_buffer *out, const uint16_t *codes, size_t count, int bits)
{
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && !starts_run(codes + end, count - end))
            end = GS_MIN(end + GROUP, count);
        if (end > start) {
            append_packed(out, codes + start, end - start, bits);
            continue;
        }
        while (starts_run(codes + end, count - end))
            end += GROUP;
        while (end < count && codes[end] == codes[start])
            end++;
        append_run(out, codes[start], end - start, bits);
    }
}

static void append_plain(gs_buffer *out, const gs_column *values, size_t first, size_t count)
{
    size_t width = gs_type_width(values->type);
    gs_buffer_append(out, values->values.data + first * width, count * width);
    for (size_t i = first; i < first + count && width == 0; i++) {
        gs_bytes text = gs_column_bytes(values, i);
        gs_buffer_append(out, &(uint32_t){(uint32_t)text.size}, sizeof(uint32_t));
        gs_buffer_append(out, text.data, text.size);
    }
}

/* Returns how many of the rows are null. */
static size_t append_definitions(gs_parquet_pages *pages, size_t rows)
{
    gs_buffer *out = &pages->body;
    int bits = 32 - __builtin_clz((unsigned)pages->defined);
    uint32_t size;
    gs_buffer_extend(out, sizeof size);
    size_t start = out->size, nulls = 0;
    if (pages->leaf.definitions) {
        const int16_t *levels = pages->leaf.definitions + pages->next_row;
        append_codes(out, (const uint16_t *)levels, rows, bits);
        for (size_t i = 0; i < rows; i++)
            nulls += levels[i] < pages->defined;
    } else {
        append_run(out, (uint16_t)pages->defined, rows, bits);
    }
    size = (uint32_t)(out->size - start);
    memcpy(out->data + start - sizeof size, &size, sizeof size);
    return nulls;
}

/* ---- Pages ---- */

gs_parquet_pages *gs_parquet_pages_new(const gs_parquet_leaf *leaf, int16_t defined)
{
    gs_kind kind = leaf->values->type.kind;
    if (leaf->repetitions || kind == GS_BOOL || kind == GS_FIXED || kind == GS_UUID)
        return NULL;
    gs_parquet_pages *pages = gs_alloc(1, sizeof *pages);
    pages->leaf = *leaf;
    pages->defined = defined;
    gs_parquet_dictionary_build(leaf->values, &pages->dictionary);
    return pages;
}

void gs_parquet_pages_free(gs_parquet_pages *pages)
{
    if (!pages)
        return;
    gs_parquet_dictionary_free(&pages->dictionary);
    gs_buffer_free(&pages->body);
    gs_buffer_free(&pages->compressed);
    free(pages);
}

size_t gs_parquet_pages_dictionary(gs_parquet_pages *pages, gs_bytes *entries)
{
    const gs_column *distinct = &pages->dictionary.entries;
    pages->body.size = 0;
    if (distinct->rows > 0)
        append_plain(&pages->body, distinct, 0, distinct->rows);
    *entries = gs_buffer_bytes(&pages->body);
    return distinct->rows;
}

/* Fewer than usual if the values are long. */
static size_t rows_of_next_page(const gs_parquet_pages *pages)
{
    size_t rows = GS_MIN(pages->leaf.slots - pages->next_row, GS_PARQUET_PAGE_ROWS);
    const gs_column *values = pages->leaf.values;
    if (gs_type_is_bytes(values->type) && !pages->dictionary.codes) {
        const int32_t *offsets = gs_column_offsets(values) + pages->next_value;
        size_t left = values->rows - pages->next_value;
        while (rows > 1 && offsets[GS_MIN(rows, left)] - offsets[0] > PAGE_BYTES)
            rows /= 2;
    }
    return rows;
}

bool gs_parquet_pages_next(gs_parquet_pages *pages, gs_parquet_page *out)
{
    size_t rows = rows_of_next_page(pages);
    if (rows == 0)
        return false;
    gs_buffer *body = &pages->body;
    body->size = 0;
    size_t nulls = pages->defined > 0 ? append_definitions(pages, rows) : 0;
    size_t first = pages->next_value, count = rows - nulls;
    const gs_parquet_dictionary *dictionary = &pages->dictionary;
    if (dictionary->codes) {
        gs_buffer_append(body, &(uint8_t){(uint8_t)dictionary->code_bits}, 1);
        append_codes(body, dictionary->codes + first, count, dictionary->code_bits);
    } else {
        append_plain(body, pages->leaf.values, first, count);
    }
    find_range(pages, first, count);

    gs_type type = pages->leaf.values->type;
    bool longs = !dictionary->codes && gs_type_width(type) == 8 && type.kind != GS_FLOAT64;
    gs_parquet_snappy(&pages->compressed, gs_buffer_bytes(body), longs ? count : 0);
    *out = (gs_parquet_page){.compressed = gs_buffer_bytes(&pages->compressed),
                             .plain_size = body->size,
                             .first_row = pages->next_row,
                             .rows = rows,
                             .nulls = nulls,
                             .bounds = bounds_of(&pages->of_page, type)};
    pages->next_row += rows;
    pages->next_value += count;
    return true;
}

gs_parquet_bounds gs_parquet_pages_bounds(const gs_parquet_pages *pages)
{
    return bounds_of(&pages->of_all, pages->leaf.values->type);
}

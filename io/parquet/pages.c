#include "io/parquet/pages.h"

#include "core/number_bounds.h"
#include "io/parquet/snappy.h"

enum {
    PAGE_BYTES = 1 << 20,
    GROUP = 8, /* bit-packed values come in eights */
};

/* The bounds of a page or of a column chunk. */
typedef struct {
    gs_parquet_bounds stored; /* of numbers, it points into `encoded` */
    gs_number_bounds numbers;
    gs_int128 encoded[2];
} statistics;

struct gs_parquet_pages {
    gs_parquet_leaf leaf;
    int16_t defined;
    gs_parquet_dictionary dictionary;
    size_t page_rows, next_row, next_value;
    statistics of_page, of_all;
    gs_buffer body, room; /* a page, and room to compress it */

    /* From gs_parquet_pages_encode_all. */
    GS_LIST(gs_parquet_page) encoded;
    size_t next_encoded;
    gs_strings copies; /* of the bytes that `encoded` and `of_all` point to */
};

/* ---- Statistics ---- */

static void widen_to_text(gs_parquet_bounds *bounds, gs_bytes text)
{
    if (!bounds->known || gs_bytes_compare(text, bounds->least) < 0)
        bounds->least = text;
    if (!bounds->known || gs_bytes_compare(text, bounds->most) > 0)
        bounds->most = text;
    bounds->known = true;
}

static void bound_text(gs_parquet_pages *pages, size_t first, size_t end)
{
    gs_parquet_bounds bounds = {0};
    const uint16_t *codes = pages->dictionary.codes;
    bool seen[GS_PARQUET_MAX_DICTIONARY] = {0};
    for (size_t i = first; i < end; i++) {
        if (codes && seen[codes[i]])
            continue;
        if (codes)
            seen[codes[i]] = true;
        widen_to_text(&bounds, gs_column_bytes(pages->leaf.values, i));
    }
    pages->of_page.stored = bounds;
    if (bounds.known) {
        widen_to_text(&pages->of_all.stored, bounds.least);
        widen_to_text(&pages->of_all.stored, bounds.most);
    }
}

static void encode_numbers(statistics *bounds, gs_type type)
{
    gs_int128 *least = &bounds->encoded[0], *most = &bounds->encoded[1];
    bounds->stored =
        (gs_parquet_bounds){.known = gs_number_bounds_get(&bounds->numbers, type, false, least) &&
                                     gs_number_bounds_get(&bounds->numbers, type, true, most),
                            .least = {(const char *)least, gs_type_width(type)},
                            .most = {(const char *)most, gs_type_width(type)}};
}

static void bound_numbers(gs_parquet_pages *pages, size_t first, size_t end)
{
    const gs_column *values = pages->leaf.values;
    pages->of_page.numbers = gs_number_bounds_new();
    gs_number_bounds_add(&pages->of_page.numbers, values, first, end);
    gs_number_bounds_merge(&pages->of_all.numbers, &pages->of_page.numbers);
    encode_numbers(&pages->of_page, values->type);
    encode_numbers(&pages->of_all, values->type);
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

gs_parquet_pages *gs_parquet_pages_new(const gs_parquet_leaf *leaf, int16_t defined,
                                       size_t plain_rows)
{
    gs_kind kind = leaf->values->type.kind;
    if (leaf->repetitions || kind == GS_BOOL || kind == GS_FIXED || kind == GS_UUID)
        return NULL;
    gs_parquet_pages *pages = gs_alloc(1, sizeof *pages);
    pages->leaf = *leaf;
    pages->defined = defined;
    pages->of_all.numbers = gs_number_bounds_new();
    gs_parquet_dictionary_build(leaf->values, &pages->dictionary);
    pages->page_rows = pages->dictionary.codes ? GS_PARQUET_PAGE_ROWS : plain_rows;
    return pages;
}

void gs_parquet_pages_free(gs_parquet_pages *pages)
{
    if (!pages)
        return;
    gs_parquet_dictionary_free(&pages->dictionary);
    gs_buffer_free(&pages->body);
    gs_buffer_free(&pages->room);
    free(pages->encoded.items);
    gs_strings_free(&pages->copies);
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
    size_t rows = GS_MIN(pages->leaf.slots - pages->next_row, pages->page_rows);
    const gs_column *values = pages->leaf.values;
    if (gs_type_is_bytes(values->type) && !pages->dictionary.codes) {
        const int32_t *offsets = gs_column_offsets(values) + pages->next_value;
        size_t left = values->rows - pages->next_value;
        while (rows > 1 && offsets[GS_MIN(rows, left)] - offsets[0] > PAGE_BYTES)
            rows /= 2;
    }
    return rows;
}

static bool encode_next(gs_parquet_pages *pages, gs_parquet_page *out)
{
    size_t rows = rows_of_next_page(pages);
    if (rows == 0)
        return false;
    gs_buffer *body = &pages->body;
    body->size = 0;
    gs_buffer_extend(body, GS_PARQUET_PAGE_HEADROOM);
    size_t nulls = pages->defined > 0 ? append_definitions(pages, rows) : 0;
    size_t first = pages->next_value, count = rows - nulls;
    const gs_parquet_dictionary *dictionary = &pages->dictionary;
    if (dictionary->codes) {
        gs_buffer_append(body, &(uint8_t){(uint8_t)dictionary->code_bits}, 1);
        append_codes(body, dictionary->codes + first, count, dictionary->code_bits);
    } else {
        append_plain(body, pages->leaf.values, first, count);
    }
    gs_type type = pages->leaf.values->type;
    (gs_type_is_bytes(type) ? bound_text : bound_numbers)(pages, first, first + count);

    bool longs = !dictionary->codes && gs_type_width(type) == 8 && type.kind != GS_FLOAT64;
    *out = (gs_parquet_page){.compressed = gs_parquet_snappy(body, longs ? count : 0, &pages->room),
                             .plain_size = body->size - GS_PARQUET_PAGE_HEADROOM,
                             .first_row = pages->next_row,
                             .rows = rows,
                             .nulls = nulls,
                             .bounds = pages->of_page.stored};
    pages->next_row += rows;
    pages->next_value += count;
    return true;
}

static void keep(gs_parquet_pages *pages, gs_bytes *bytes)
{
    char *copy = gs_resize(NULL, bytes->size + 1, 1);
    if (bytes->size > 0)
        memcpy(copy, bytes->data, bytes->size);
    bytes->data = *gs_list_add(&pages->copies) = copy;
}

static void keep_bounds(gs_parquet_pages *pages, gs_parquet_bounds *bounds)
{
    keep(pages, &bounds->least);
    keep(pages, &bounds->most);
}

void gs_parquet_pages_encode_all(gs_parquet_pages *pages)
{
    for (gs_parquet_page page; encode_next(pages, &page);) {
        keep(pages, &page.compressed);
        keep_bounds(pages, &page.bounds);
        *gs_list_add(&pages->encoded) = page;
    }
    keep_bounds(pages, &pages->of_all.stored);
    pages->leaf.values = NULL;
}

bool gs_parquet_pages_next(gs_parquet_pages *pages, gs_parquet_page *out)
{
    if (pages->leaf.values)
        return encode_next(pages, out);
    if (pages->next_encoded == pages->encoded.count)
        return false;
    *out = pages->encoded.items[pages->next_encoded++];
    return true;
}

gs_parquet_bounds gs_parquet_pages_bounds(const gs_parquet_pages *pages)
{
    return pages->of_all.stored;
}

#include "io/parquet/pages.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    TABLE_BITS = 16,
    MAX_ENTRY_BYTES = 1 << 20,
    FREE_ENTRIES = 2048, /* past these, a new entry must come with ROWS_PER_ENTRY rows */
    ROWS_PER_ENTRY = 4,
    MAX_PROBES = 64, /* bounds the work on values that happen to collide */
};

/* A key is the value itself or, for text too long for that, a hash with these bits set. */
#define HASHED (UINT64_C(0xff) << 56)

typedef struct {
    uint16_t slots[1U << TABLE_BITS]; /* an entry's number + 1, or 0 */
    uint64_t keys[GS_PARQUET_MAX_DICTIONARY];
} hash_table;

/* Here and below, `width` is a constant once inlined, and 0 for text. */
static inline gs_bytes value_at(const gs_column *values, size_t width, size_t row)
{
    return width ? (gs_bytes){values->values.data + row * width, width}
                 : gs_column_bytes(values, row);
}

static inline uint64_t key_of(gs_bytes value, size_t width)
{
    uint64_t key = 0;
    if (!width && value.size >= sizeof key)
        return XXH3_64bits(value.data, value.size) | HASHED;
    memcpy(&key, value.data, width ? width : sizeof key); /* buffers have slack */
    return width ? key : (key & ((UINT64_C(1) << 8 * value.size) - 1)) | value.size << 56U;
}

static bool add_entry(gs_column *entries, const gs_column *values, size_t row)
{
    if (entries->rows >= GS_MIN(GS_PARQUET_MAX_DICTIONARY, FREE_ENTRIES + row / ROWS_PER_ENTRY) ||
        entries->values.size > MAX_ENTRY_BYTES)
        return false;
    gs_column_append(entries, values, row, 1);
    return true;
}

static inline __attribute__((always_inline)) bool
assign_codes(const gs_column *values, size_t width, hash_table *table, gs_parquet_dictionary *out)
{
    uint16_t *codes = out->codes;
    for (size_t row = 0, rows = values->rows; row < rows; row++) {
        gs_bytes value = value_at(values, width, row);
        uint64_t key = key_of(value, width);
        size_t home = (key ^ key >> 32U) * 0x9e3779b97f4a7c15U >> (64U - TABLE_BITS);
        for (size_t probe = 0;; probe++) {
            uint16_t *slot = &table->slots[(uint16_t)(home + probe)];
            if (__builtin_expect(*slot == 0, 0)) {
                if (probe > MAX_PROBES || !add_entry(&out->entries, values, row))
                    return false;
                *slot = (uint16_t)out->entries.rows;
                table->keys[*slot - 1] = key;
            }
            size_t code = *slot - 1U;
            if (table->keys[code] == key &&
                (width || key < HASHED ||
                 gs_bytes_equal(value, gs_column_bytes(&out->entries, code)))) {
                codes[row] = (uint16_t)code;
                break;
            }
        }
    }
    return true;
}

static bool encode(const gs_column *values, gs_parquet_dictionary *out)
{
    if (gs_column_repeats_bytes(values)) {
        memset(out->codes, 0, values->rows * sizeof *out->codes);
        return add_entry(&out->entries, values, 0);
    }
    hash_table *table = gs_resize(NULL, 1, sizeof *table);
    memset(table->slots, 0, sizeof table->slots);
    size_t width = gs_type_width(values->type);
    bool pays = width == 8   ? assign_codes(values, 8, table, out)
                : width == 4 ? assign_codes(values, 4, table, out)
                             : assign_codes(values, 0, table, out);
    free(table);
    return pays;
}

bool gs_parquet_dictionary_build(const gs_column *values, gs_parquet_dictionary *out)
{
    *out = (gs_parquet_dictionary){.entries = gs_column_like(values),
                                   .codes = gs_resize(NULL, values->rows, sizeof *out->codes)};
    bool pays = encode(values, out);
    do
        out->code_bits++;
    while (out->entries.rows > 1U << out->code_bits);
    size_t coded_size = gs_column_size(&out->entries) + values->rows * (size_t)out->code_bits / 8;
    if (pays && coded_size < gs_column_size(values))
        return true;
    gs_parquet_dictionary_free(out);
    return false;
}

void gs_parquet_dictionary_free(gs_parquet_dictionary *dictionary)
{
    gs_column_free(&dictionary->entries);
    free(dictionary->codes);
    *dictionary = (gs_parquet_dictionary){0};
}

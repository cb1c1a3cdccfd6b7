/* A value is read as a series of 64-bit words that compare as it does. Rows are radix-sorted by one
 * word, and each run of ties then by the next word or the next column. */
#include "sink/sort.h"

#include "core/radix.h"

#include <assert.h>
#include <math.h>

enum {
    TEXT_WORD_BYTES = 7, /* the eighth says how many of them the text has, or that it goes on */
};

#define SIGN_BIT (UINT64_C(1) << 63)

typedef struct {
    GS_LIST(const gs_column *) columns;
    gs_radix_entry *entries, *spare;
} sorter;

static uint64_t word_of_double(double value)
{
    uint64_t bits;
    value += 0.0; /* -0 ties with 0 */
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? UINT64_MAX : bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static uint64_t word_of_bytes(gs_bytes value, size_t depth)
{
    size_t left = GS_MIN(value.size - depth * TEXT_WORD_BYTES, TEXT_WORD_BYTES + 1);
    uint64_t word;
    memcpy(&word, value.data + depth * TEXT_WORD_BYTES, sizeof word); /* buffers have slack */
    return (__builtin_bswap64(word) & ~(UINT64_MAX >> 8 * GS_MIN(left, TEXT_WORD_BYTES))) | left;
}

static bool has_next_word(const gs_column *column, uint64_t word, size_t depth)
{
    gs_kind kind = column->type.kind;
    if (kind == GS_DECIMAL)
        return depth == 0;
    bool bytes = gs_type_is_bytes(column->type) || kind == GS_UUID || kind == GS_FIXED;
    return bytes && (word & 0xffU) > TEXT_WORD_BYTES;
}

#define LOAD_WORDS(expression)           \
    for (size_t i = 0; i < count; i++) { \
        size_t row = entries[i].row;     \
        entries[i].word = (expression);  \
    }

static void load_words(const gs_column *column, size_t depth, gs_radix_entry *entries, size_t count)
{
    const uint64_t *words = gs_column_values(column, uint64_t);
    switch (column->type.kind) {
    case GS_BOOL:
        LOAD_WORDS(gs_column_values(column, uint8_t)[row]);
        break;
    case GS_INT32:
    case GS_DATE:
        LOAD_WORDS(gs_column_values(column, uint32_t)[row] ^ 0x80000000U);
        break;
    case GS_FLOAT32:
        LOAD_WORDS(word_of_double(gs_column_values(column, float)[row]));
        break;
    case GS_FLOAT64:
        LOAD_WORDS(word_of_double(gs_column_values(column, double)[row]));
        break;
    case GS_DECIMAL:
        LOAD_WORDS(depth ? words[2 * row] : words[2 * row + 1] ^ SIGN_BIT);
        break;
    case GS_STRING:
    case GS_BINARY:
        LOAD_WORDS(word_of_bytes(gs_column_bytes(column, row), depth));
        break;
    case GS_UUID:
    case GS_FIXED: {
        size_t width = gs_type_width(column->type);
        LOAD_WORDS(word_of_bytes((gs_bytes){column->values.data + row * width, width}, depth));
        break;
    }
    default:
        LOAD_WORDS(words[row] ^ SIGN_BIT);
    }
}

/* Returns how many are not null. */
static size_t move_nulls_last(const gs_column *column, gs_radix_entry *entries,
                              gs_radix_entry *spare, size_t count)
{
    size_t valid = 0, nulls = 0;
    for (size_t i = 0; i < count; i++) {
        bool null = gs_column_is_null(column, entries[i].row);
        spare[nulls] = entries[valid] = entries[i];
        nulls += null;
        valid += !null;
    }
    memcpy(entries + valid, spare, nulls * sizeof *entries);
    return valid;
}

/* Rows that tie on everything before word `depth` of column `key`. */
typedef struct {
    gs_radix_entry *entries;
    size_t count, key, depth;
} run;

static void sort_run(const sorter *sort, run ties)
{
    while (ties.count > 1 && ties.key < sort->columns.count) {
        const gs_column *column = sort->columns.items[ties.key];
        gs_radix_entry *entries = ties.entries;
        size_t valid = ties.count;
        if (ties.depth == 0 && column->null_count > 0)
            valid = move_nulls_last(column, entries, sort->spare, ties.count);
        load_words(column, ties.depth, entries, valid);
        gs_radix_sort(entries, sort->spare, valid);

        /* Looping on the longest run bounds the recursion, however long a shared prefix is. */
        run longest = {entries + valid, ties.count - valid, ties.key + 1, 0};
        for (size_t start = 0, end; start < valid; start = end) {
            uint64_t word = entries[start].word;
            for (end = start + 1; end < valid && entries[end].word == word;)
                end++;
            if (end - start == 1)
                continue;
            bool deeper = has_next_word(column, word, ties.depth);
            run next = {entries + start, end - start, ties.key + !deeper,
                        deeper ? ties.depth + 1 : 0};
            sort_run(sort, next.count > longest.count ? longest : next);
            if (next.count > longest.count)
                longest = next;
        }
        ties = longest;
    }
}

void gs_sort_rows(const gs_batch *rows, const gs_strings *columns, uint32_t *order, size_t count)
{
    sorter sort = {.entries = gs_radix_entries(count), .spare = gs_radix_entries(count)};
    for (size_t i = 0; i < columns->count; i++) {
        const gs_column *column = gs_batch_find(rows, columns->items[i]);
        assert(!column || !gs_type_is_nested(column->type));
        if (column && column->null_count < column->rows)
            *gs_list_add(&sort.columns) = column;
    }
    for (size_t i = 0; i < count; i++)
        sort.entries[i].row = order[i];
    sort_run(&sort, (run){.entries = sort.entries, .count = count});
    for (size_t i = 0; i < count; i++)
        order[i] = sort.entries[i].row;
    free(sort.columns.items);
    free(sort.entries);
    free(sort.spare);
}

uint32_t *gs_sorted_order(const gs_batch *rows, const gs_strings *columns)
{
    uint32_t *order = gs_resize(NULL, rows->rows, sizeof *order);
    for (uint32_t row = 0; row < rows->rows; row++)
        order[row] = row;
    gs_sort_rows(rows, columns, order, rows->rows);
    return order;
}

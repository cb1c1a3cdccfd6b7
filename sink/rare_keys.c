#include "sink/rare_keys.h"

#include "table/column_names.h"

#include <xxhash.h>

enum {
    FREE_COLUMNS = 256,
    FREE_COLUMNS_PER_VALUE = 3, /* more, for each value of an average row */
    MIN_OCCURRENCES = 2,
    DOUBLINGS = 14, /* of the occurrences needed, from the last free column to the limit */
    SLOTS = 1 << 16,
};

typedef struct {
    uint32_t hash, occurrences;
} slot;

struct gs_key_counts {
    slot slots[SLOTS];
};

gs_key_counts *gs_key_counts_new(void)
{
    return gs_alloc(1, sizeof(gs_key_counts));
}

void gs_key_counts_free(gs_key_counts *counts)
{
    free(counts);
}

/* Keys that share a slot decrement each other's counts, so the most frequent one keeps it. */
static size_t add_occurrences(gs_key_counts *counts, const gs_column *key)
{
    uint32_t values = (uint32_t)gs_column_value_count(key);
    if (!counts || values == 0)
        return values;
    uint64_t hash = XXH3_64bits(key->name, strlen(key->name));
    slot *held = &counts->slots[hash % SLOTS], own = {(uint32_t)(hash >> 32), values};
    if (held->hash == own.hash)
        return held->occurrences += values;
    if (held->occurrences > values)
        held->occurrences -= values;
    else
        *held = own;
    return values;
}

static size_t count_free_columns(const gs_batch *rows)
{
    size_t values = 0;
    for (size_t i = 0; i < rows->columns.count; i++)
        values += gs_column_value_count(&rows->columns.items[i]);
    return FREE_COLUMNS + FREE_COLUMNS_PER_VALUE * values / GS_MAX(rows->rows, 1U);
}

/* The columns past GS_MAX_COLUMNS start the scale again. They are for the real fields of a table
 * that has been filled all the same, as version 0.1 allowed any key to do. */
static size_t occurrences_needed(size_t width, size_t free_columns)
{
    bool is_full = width >= GS_MAX_COLUMNS;
    size_t start = is_full ? GS_MAX_COLUMNS : free_columns,
           end = is_full ? GS_MAX_TABLE_COLUMNS : GS_MAX_COLUMNS;
    if (width < start)
        return 0;
    return (size_t)MIN_OCCURRENCES << (DOUBLINGS * (GS_MIN(width, end) - start) / (end - start));
}

void gs_rare_keys_take(const gs_schema *table, gs_key_counts *counts, gs_batch *rows,
                       gs_columns *rare)
{
    gs_columns *fields = &rows->columns;
    size_t width = table->columns.count, free_columns = count_free_columns(rows);
    for (size_t i = 0, at = 0; i < fields->count;) {
        gs_column *field = &fields->items[i];
        bool is_new = !gs_column_of_field(&table->columns, fields, field->name, &at);
        if (is_new && field->is_json_key &&
            add_occurrences(counts, field) < occurrences_needed(width, free_columns)) {
            gs_columns_add(rare, gs_columns_remove(fields, field));
        } else {
            width += is_new;
            i++;
        }
    }
}

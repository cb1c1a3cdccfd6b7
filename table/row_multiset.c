#include "table/row_multiset.h"

#include "core/value_text.h"

#include <xxhash.h>

struct gs_counted_row {
    uint64_t high;
    uint32_t low;
    uint32_t count;
};

static void append_value(gs_buffer *text, const gs_column *column, size_t row)
{
    gs_value_append_json(text, column, row);
    gs_buffer_append(text, ",", 1);
}

static gs_counted_row hash_row(gs_row_multiset *set, const gs_batch *rows, size_t row)
{
    const gs_column *sources = set->is_by_origin ? gs_batch_find(rows, GS_SOURCE) : NULL,
                    *partitions = sources ? gs_batch_find(rows, GS_SOURCE_PARTITION) : NULL,
                    *offsets = partitions ? gs_batch_find(rows, GS_SOURCE_OFFSET) : NULL;
    set->text.size = 0;
    /* Rows that another engine has inserted have no origin. */
    if (offsets && !gs_column_is_null(offsets, row)) {
        append_value(&set->text, sources, row);
        append_value(&set->text, partitions, row);
        append_value(&set->text, offsets, row);
    } else {
        for (size_t i = 0; i < rows->columns.count; i++)
            append_value(&set->text, &rows->columns.items[i], row);
    }
    XXH128_hash_t hash = XXH3_128bits(set->text.data, set->text.size);
    return (gs_counted_row){hash.high64, (uint32_t)hash.low64, 1};
}

void gs_row_multiset_add(gs_row_multiset *set, const gs_batch *rows)
{
    for (size_t row = 0; row < rows->rows; row++)
        *gs_list_add(&set->rows) = hash_row(set, rows, row);
}

static int compare_hashes(const void *a, const void *b)
{
    const gs_counted_row *left = a, *right = b;
    return left->high != right->high ? GS_COMPARE(left->high, right->high)
                                     : GS_COMPARE(left->low, right->low);
}

static void sort_and_count(gs_row_multiset *set)
{
    gs_counted_row *rows = set->rows.items;
    gs_list_sort(&set->rows, compare_hashes);
    size_t last = 0;
    for (size_t i = 1; i < set->rows.count; i++) {
        if (compare_hashes(&rows[last], &rows[i]) == 0)
            rows[last].count++;
        else
            rows[++last] = rows[i];
    }
    set->rows.count = last + 1;
    set->is_sorted = true;
}

bool gs_row_multiset_take(gs_row_multiset *set, const gs_batch *rows, size_t row)
{
    if (set->rows.count == 0)
        return false;
    if (!set->is_sorted)
        sort_and_count(set);
    gs_counted_row wanted = hash_row(set, rows, row),
                   *found = bsearch(&wanted, set->rows.items, set->rows.count, sizeof wanted,
                                    compare_hashes);
    if (!found || found->count == 0)
        return false;
    found->count--;
    return true;
}

void gs_row_multiset_clear(gs_row_multiset *set)
{
    free(set->rows.items);
    gs_buffer_free(&set->text);
    *set = (gs_row_multiset){.is_by_origin = set->is_by_origin};
}

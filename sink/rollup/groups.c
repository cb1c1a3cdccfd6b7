/* Open addressing with linear probing. The keys of new groups are copied a batch at a time. */
#include "sink/rollup/groups.h"

#include "sink/rollup/range_key.h"

enum {
    FIRST_BITS = 10,
    ROWS_AHEAD = 16,
};

struct gs_groups {
    gs_batch keys;
    GS_LIST(int64_t) range_keys;
    GS_LIST(uint32_t) new_rows; /* where the groups that `keys` lacks first appear in this batch */
    uint32_t *slots;            /* a group's number plus one; 0 in a free slot */
    unsigned bits;
};

gs_groups *gs_groups_new(const gs_schema *keys)
{
    gs_groups *groups = gs_alloc(1, sizeof *groups);
    groups->keys = gs_batch_like(keys);
    groups->bits = FIRST_BITS;
    groups->slots = gs_alloc((size_t)1 << FIRST_BITS, sizeof *groups->slots);
    return groups;
}

void gs_groups_free(gs_groups *groups)
{
    if (!groups)
        return;
    gs_batch_free(&groups->keys);
    free(groups->range_keys.items);
    free(groups->new_rows.items);
    free(groups->slots);
    free(groups);
}

const gs_batch *gs_groups_keys(const gs_groups *groups)
{
    return &groups->keys;
}

const int64_t *gs_groups_range_keys(const gs_groups *groups)
{
    return groups->range_keys.items;
}

static size_t first_slot(const gs_groups *groups, int64_t range_key)
{
    return (uint64_t)range_key * 0x9e3779b97f4a7c15U >> (64 - groups->bits);
}

static size_t next_slot(const gs_groups *groups, size_t slot)
{
    return (slot + 1) & (((size_t)1 << groups->bits) - 1);
}

static void make_room(gs_groups *groups, size_t count)
{
    if (2 * count <= (size_t)1 << groups->bits)
        return;
    while (4 * count > (size_t)1 << groups->bits)
        groups->bits += 2;
    free(groups->slots);
    groups->slots = gs_alloc((size_t)1 << groups->bits, sizeof *groups->slots);
    for (uint32_t number = 0; number < groups->range_keys.count; number++) {
        size_t slot = first_slot(groups, groups->range_keys.items[number]);
        while (groups->slots[slot])
            slot = next_slot(groups, slot);
        groups->slots[slot] = number + 1;
    }
}

static bool has_keys(const gs_groups *groups, size_t number, const gs_column *keys, size_t row)
{
    bool is_new = number >= groups->keys.rows;
    const gs_column *own = is_new ? keys : groups->keys.columns.items;
    size_t own_row = is_new ? groups->new_rows.items[number - groups->keys.rows] : number;
    for (size_t i = 0; i < groups->keys.columns.count; i++)
        if (!gs_keys_equal(&own[i], own_row, &keys[i], row))
            return false;
    return true;
}

static uint32_t find(gs_groups *groups, const gs_column *keys, int64_t range_key, uint32_t row)
{
    size_t slot = first_slot(groups, range_key);
    for (; groups->slots[slot]; slot = next_slot(groups, slot)) {
        uint32_t number = groups->slots[slot] - 1;
        if (groups->range_keys.items[number] == range_key && has_keys(groups, number, keys, row))
            return number;
    }
    *gs_list_add(&groups->new_rows) = row;
    *gs_list_add(&groups->range_keys) = range_key;
    groups->slots[slot] = (uint32_t)groups->range_keys.count;
    return groups->slots[slot] - 1;
}

void gs_groups_find(gs_groups *groups, const gs_column *keys, const int64_t *range_keys,
                    size_t rows, uint32_t *numbers)
{
    make_room(groups, groups->keys.rows + rows);
    for (uint32_t row = 0; row < rows; row++) {
        if (row + ROWS_AHEAD < rows)
            __builtin_prefetch(&groups->slots[first_slot(groups, range_keys[row + ROWS_AHEAD])]);
        numbers[row] = find(groups, keys, range_keys[row], row);
    }
    for (size_t i = 0; i < groups->keys.columns.count; i++)
        gs_column_gather(&groups->keys.columns.items[i], &keys[i], groups->new_rows.items,
                         groups->new_rows.count);
    groups->keys.rows += groups->new_rows.count;
    groups->new_rows.count = 0;
}

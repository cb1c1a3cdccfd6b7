/* A row's keys are encoded as bytes, and looked up in a hash table with open addressing. */
#include "sink/rollup/groups.h"

#include <xxhash.h>

enum {
    FIRST_CAPACITY = 64
};

typedef struct {
    uint32_t hash;
    uint32_t end; /* the group's number plus one; 0 in a free slot */
} slot;

typedef struct {
    const gs_column *column;
    size_t width;
} key_source;

struct gs_groups {
    gs_batch keys;
    gs_buffer encoded;
    GS_LIST(size_t) bounds; /* of each group's key in `encoded` */
    slot *slots;
    size_t capacity;
};

gs_groups *gs_groups_new(const gs_schema *keys)
{
    gs_groups *groups = gs_alloc(1, sizeof *groups);
    groups->keys = gs_batch_like(keys);
    gs_buffer_reserve(&groups->encoded, 0);
    *gs_list_add(&groups->bounds) = 0;
    groups->capacity = FIRST_CAPACITY;
    groups->slots = gs_alloc(groups->capacity, sizeof *groups->slots);
    return groups;
}

void gs_groups_free(gs_groups *groups)
{
    if (!groups)
        return;
    gs_batch_free(&groups->keys);
    gs_buffer_free(&groups->encoded);
    free(groups->bounds.items);
    free(groups->slots);
    free(groups);
}

const gs_batch *gs_groups_keys(const gs_groups *groups)
{
    return &groups->keys;
}

static void encode_value(gs_buffer *out, key_source key, size_t row)
{
    const gs_column *column = key.column;
    bool is_null = gs_column_is_null(column, row);
    gs_buffer_append(out, &is_null, sizeof is_null);
    if (is_null)
        return;
    if (gs_type_is_bytes(column->type)) {
        gs_bytes value = gs_column_bytes(column, row);
        gs_buffer_append(out, &(uint32_t){(uint32_t)value.size}, sizeof(uint32_t));
        gs_buffer_append(out, value.data, value.size);
    } else if (column->type.kind == GS_FLOAT64 || column->type.kind == GS_FLOAT32) {
        double value = column->type.kind == GS_FLOAT64 ? gs_column_values(column, double)[row]
                                                       : gs_column_values(column, float)[row];
        gs_buffer_append(out, &(double){value + 0.0}, sizeof value); /* -0 is 0 */
    } else {
        gs_buffer_append(out, column->values.data + row * key.width, key.width);
    }
}

static gs_bytes encoded_key(const gs_groups *groups, size_t number)
{
    const size_t *bounds = &groups->bounds.items[number];
    return (gs_bytes){groups->encoded.data + bounds[0], bounds[1] - bounds[0]};
}

static void grow(gs_groups *groups)
{
    size_t mask = 2 * groups->capacity - 1;
    slot *slots = gs_alloc(mask + 1, sizeof *slots);
    for (size_t i = 0; i < groups->capacity; i++) {
        size_t at = groups->slots[i].hash & mask;
        if (!groups->slots[i].end)
            continue;
        while (slots[at].end)
            at = (at + 1) & mask;
        slots[at] = groups->slots[i];
    }
    free(groups->slots);
    groups->slots = slots;
    groups->capacity = mask + 1;
}

static uint32_t find(gs_groups *groups, const key_source *keys, size_t row)
{
    gs_columns *known = &groups->keys.columns;
    size_t start = groups->encoded.size, mask = groups->capacity - 1;
    for (size_t i = 0; i < known->count; i++)
        encode_value(&groups->encoded, keys[i], row);
    gs_bytes key = {groups->encoded.data + start, groups->encoded.size - start};
    uint32_t hash = (uint32_t)XXH3_64bits(key.data, key.size);

    size_t at = hash & mask;
    for (; groups->slots[at].end; at = (at + 1) & mask) {
        uint32_t number = groups->slots[at].end - 1;
        if (groups->slots[at].hash == hash && gs_bytes_equal(encoded_key(groups, number), key)) {
            groups->encoded.size = start;
            return number;
        }
    }
    for (size_t i = 0; i < known->count; i++)
        gs_column_append(&known->items[i], keys[i].column, row, 1);
    *gs_list_add(&groups->bounds) = groups->encoded.size;
    groups->slots[at] = (slot){hash, (uint32_t)++groups->keys.rows};
    if (2 * groups->keys.rows > groups->capacity)
        grow(groups);
    return (uint32_t)groups->keys.rows - 1;
}

void gs_groups_find(gs_groups *groups, const gs_batch *rows, uint32_t *numbers)
{
    const gs_columns *known = &groups->keys.columns;
    key_source *keys = gs_alloc(known->count, sizeof *keys);
    for (size_t i = 0; i < known->count; i++)
        keys[i] = (key_source){gs_batch_find(rows, known->items[i].name),
                               gs_type_width(known->items[i].type)};
    for (size_t row = 0; row < rows->rows; row++)
        numbers[row] = find(groups, keys, row);
    free(keys);
}

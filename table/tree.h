/* Members of the metadata's JSON tree. One that is absent, or of another type, reads as nothing. */
#pragma once
#include "core/json.h"

#include <stdint.h>

static inline int64_t gs_tree_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline void gs_tree_set_int(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

/* The last object of `array` whose `key` is `value`, or NULL. */
static inline json_t *gs_tree_find(const json_t *array, const char *key, int64_t value)
{
    for (size_t i = json_array_size(array); i-- > 0;)
        if (gs_tree_int(json_array_get(array, i), key) == value)
            return json_array_get(array, i);
    return NULL;
}

/* NULL if `id` is absent, or the snapshot is not kept. */
static inline json_t *gs_tree_snapshot(const json_t *metadata, const json_t *id)
{
    if (!json_is_integer(id))
        return NULL;
    return gs_tree_find(json_object_get(metadata, "snapshots"), "snapshot-id",
                        json_integer_value(id));
}

/* One more than the highest `key` among the objects of `array`, and at least `least`. */
static inline int64_t gs_tree_next_id(const json_t *array, const char *key, int64_t least)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        int64_t id = gs_tree_int(json_array_get(array, i), key);
        least = id < least ? least : id + 1;
    }
    return least;
}

/* A version shares its members with the one before. These give it its own, to be changed. */

static inline json_t *gs_tree_edit_array(json_t *object, const char *key)
{
    json_t *array = json_array();
    json_array_extend(array, json_object_get(object, key));
    json_object_set_new(object, key, array);
    return array;
}

static inline json_t *gs_tree_edit_object(json_t *object, const char *key)
{
    json_t *member = json_object();
    json_object_update(member, json_object_get(object, key));
    json_object_set_new(object, key, member);
    return member;
}

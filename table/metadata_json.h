/* Looking things up in the JSON of a table's metadata, and editing it by copy-on-write. */
#pragma once
#include "core/json.h"

/* NULL if `id` is absent, or the snapshot is not kept. */
static inline json_t *gs_metadata_snapshot(const json_t *metadata, const json_t *id)
{
    if (!json_is_integer(id))
        return NULL;
    return gs_json_find(json_object_get(metadata, "snapshots"), "snapshot-id",
                        json_integer_value(id));
}

/* One more than the highest `key` among the objects of `array`, and at least `least`. */
static inline int64_t gs_metadata_next_id(const json_t *array, const char *key, int64_t least)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        int64_t id = gs_json_int(json_array_get(array, i), key);
        least = id < least ? least : id + 1;
    }
    return least;
}

/* A version shares its members with the one before. These copy one, so that it can be changed. */

static inline json_t *gs_metadata_edit_array(json_t *object, const char *key)
{
    json_t *array = json_array();
    json_array_extend(array, json_object_get(object, key));
    json_object_set_new(object, key, array);
    return array;
}

static inline json_t *gs_metadata_edit_object(json_t *object, const char *key)
{
    json_t *member = json_object();
    json_object_update(member, json_object_get(object, key));
    json_object_set_new(object, key, member);
    return member;
}

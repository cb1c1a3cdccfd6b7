#include "table/layout.h"
#include "table/metadata_json.h"
#include "table/metastore/rest.h"
#include "table/schema.h"

enum {
    LAST_ADDED = -1
};

json_t *gs_rest_creation(const char *table, const char *location, const json_t *metadata)
{
    json_t *properties = json_copy(json_object_get(metadata, "properties"));
    gs_json_set_text(properties, "format-version", "2");
    return json_pack("{s:s, s:b, s:s*, s:O, s:O, s:O, s:o}", "name", table, "stage-create", false,
                     "location", location, "schema", gs_schema_current(metadata), "partition-spec",
                     json_array_get(json_object_get(metadata, "partition-specs"), 0), "write-order",
                     gs_sort_order_current(metadata), "properties", properties);
}

json_t *gs_rest_staging(const char *table, const char *location)
{
    json_t *column =
        json_pack("{s:i, s:s, s:s, s:b}", "id", 1, "name", "id", "type", "long", "required", false);
    return json_pack("{s:s, s:s*, s:b, s:{s:s, s:i, s:[o]}}", "name", table, "location", location,
                     "stage-create", true, "schema", "type", "struct", "schema-id", 0, "fields",
                     column);
}

json_t *gs_rest_requirements(const json_t *metadata)
{
    static const struct {
        const char *type, *key, *member;
    } unchanged[] = {
        {"assert-table-uuid", "uuid", "table-uuid"},
        {"assert-current-schema-id", "current-schema-id", "current-schema-id"},
        {"assert-last-assigned-field-id", "last-assigned-field-id", "last-column-id"},
        {"assert-default-spec-id", "default-spec-id", "default-spec-id"},
        {"assert-default-sort-order-id", "default-sort-order-id", "default-sort-order-id"},
    };
    json_t *all = json_pack("[{s:s, s:s, s:O?}]", "type", "assert-ref-snapshot-id", "ref", "main",
                            "snapshot-id",
                            json_object_get(gs_metadata_current_snapshot(metadata), "snapshot-id"));
    for (size_t i = 0; i < GS_COUNT(unchanged); i++)
        json_array_append_new(all,
                              json_pack("{s:s, s:O?}", "type", unchanged[i].type, unchanged[i].key,
                                        json_object_get(metadata, unchanged[i].member)));
    return all;
}

/* Takes `value`. */
static json_t *add(json_t *updates, const char *action, const char *key, json_t *value)
{
    json_t *update = json_pack("{s:s, s:o}", "action", action, key, value);
    json_array_append_new(updates, update);
    return update;
}

static bool differ(const json_t *base, const json_t *next, const char *key)
{
    return !json_equal(json_object_get(base, key), json_object_get(next, key));
}

static void update_schema(json_t *updates, const json_t *base, const json_t *next)
{
    if (differ(base, next, "current-schema-id")) {
        json_t *update = add(updates, "add-schema", "schema", json_incref(gs_schema_current(next)));
        json_object_set(update, "last-column-id", json_object_get(next, "last-column-id"));
        add(updates, "set-current-schema", "schema-id", json_integer(LAST_ADDED));
    }
    if (differ(base, next, "default-sort-order-id")) {
        add(updates, "add-sort-order", "sort-order", json_incref(gs_sort_order_current(next)));
        add(updates, "set-default-sort-order", "sort-order-id", json_integer(LAST_ADDED));
    }
}

static void update_properties(json_t *updates, json_t *base, json_t *next)
{
    json_t *changed = json_object(), *removed = json_array();
    for (void *at = json_object_iter(next); at; at = json_object_iter_next(next, at))
        if (differ(base, next, json_object_iter_key(at)))
            json_object_set(changed, json_object_iter_key(at), json_object_iter_value(at));
    for (void *at = json_object_iter(base); at; at = json_object_iter_next(base, at))
        if (!json_object_get(next, json_object_iter_key(at)))
            json_array_append_new(removed, json_string(json_object_iter_key(at)));
    if (json_object_size(changed) > 0)
        add(updates, "set-properties", "updates", json_incref(changed));
    if (json_array_size(removed) > 0)
        add(updates, "remove-properties", "removals", json_incref(removed));
    json_decref(changed);
    json_decref(removed);
}

static void update_snapshots(json_t *updates, const json_t *base, const json_t *next)
{
    if (differ(base, next, "current-snapshot-id")) {
        add(updates, "add-snapshot", "snapshot", json_incref(gs_metadata_current_snapshot(next)));
        json_object_update(add(updates, "set-snapshot-ref", "ref-name", json_string("main")),
                           json_object_get(json_object_get(next, "refs"), "main"));
    }
    /* One to an update: older servers take no more. */
    const json_t *snapshots = json_object_get(base, "snapshots");
    for (size_t i = 0; i < json_array_size(snapshots); i++) {
        json_t *id = json_object_get(json_array_get(snapshots, i), "snapshot-id");
        if (!gs_metadata_snapshot(next, id))
            add(updates, "remove-snapshots", "snapshot-ids", json_pack("[O]", id));
    }
}

json_t *gs_rest_updates(const json_t *base, const json_t *next)
{
    json_t *updates = json_array();
    update_schema(updates, base, next);
    update_properties(updates, json_object_get(base, "properties"),
                      json_object_get(next, "properties"));
    update_snapshots(updates, base, next);
    return updates;
}

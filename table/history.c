#include "table/history.h"

#include "core/clock.h"
#include "table/handle.h"

void gs_history_begin_version(json_t *metadata, const char *previous_path)
{
    json_int_t previous_ms = gs_tree_int(metadata, "last-updated-ms");
    json_array_append_new(
        gs_tree_edit_array(metadata, "metadata-log"),
        json_pack("{s:I, s:s}", "timestamp-ms", previous_ms, "metadata-file", previous_path));
    /* Java refuses a history that steps back, as it would where workers' clocks differ. */
    int64_t now_ms = gs_now_us() / 1000;
    gs_tree_set_int(metadata, "last-updated-ms", GS_MAX(now_ms, previous_ms));
}

void gs_history_add_snapshot(json_t *metadata, json_t *snapshot)
{
    json_int_t id = gs_tree_int(snapshot, "snapshot-id");
    json_int_t time_ms = gs_tree_int(snapshot, "timestamp-ms");
    json_array_append(gs_tree_edit_array(metadata, "snapshots"), snapshot);
    json_array_append_new(gs_tree_edit_array(metadata, "snapshot-log"),
                          json_pack("{s:I, s:I}", "timestamp-ms", time_ms, "snapshot-id", id));
    gs_tree_set_int(metadata, "current-snapshot-id", id);
    gs_tree_set_int(metadata, "last-sequence-number", gs_tree_int(snapshot, "sequence-number"));

    json_t *branch = gs_tree_edit_object(gs_tree_edit_object(metadata, "refs"), "main");
    gs_tree_set_int(branch, "snapshot-id", id);
    json_object_set_new(branch, "type", json_string("branch"));
}

/* ---- Expiry ---- */

typedef struct {
    int64_t id, parent_id;
    bool kept;
} candidate;

typedef GS_LIST(candidate) candidates;

/* Searches back from `from`, and around, since a parent nearly always comes just before. */
static candidate *find(const candidates *all, int64_t id, size_t from)
{
    for (size_t i = 1; i <= all->count; i++) {
        candidate *item = &all->items[(from + all->count - i) % all->count];
        if (item->id == id)
            return item;
    }
    return NULL;
}

static void keep_lineage(const candidates *all, int64_t head_id, int64_t length)
{
    candidate *item = find(all, head_id, 0);
    for (int64_t i = 0; item && i < GS_MIN(length, (int64_t)all->count); i++) {
        item->kept = true;
        item = find(all, item->parent_id, (size_t)(item - all->items));
    }
}

static int64_t count_to_keep(const json_t *metadata, int64_t since_us)
{
    int64_t kept = gs_metadata_kept(metadata, GS_KEPT_SNAPSHOTS);
    /* Whoever asks for more than the default wants them whatever their age. */
    if (kept > strtoll(GS_DEFAULT_KEPT_SNAPSHOTS, NULL, 10))
        return kept;
    const json_t *snapshots = json_object_get(metadata, "snapshots");
    int64_t current_since = 1;
    for (size_t i = 0; i < json_array_size(snapshots); i++)
        current_since +=
            gs_tree_int(json_array_get(snapshots, i), "timestamp-ms") > since_us / 1000;
    return GS_MIN(kept, current_since);
}

/* The newest stay, whether or not a ref leads to them; so do tags, and the ends of branches. */
static candidates choose_snapshots(const json_t *metadata, int64_t since_us)
{
    const json_t *snapshots = json_object_get(metadata, "snapshots");
    int64_t kept = count_to_keep(metadata, since_us);
    candidates all = {0};
    for (size_t i = 0, count = json_array_size(snapshots); i < count; i++) {
        const json_t *snapshot = json_array_get(snapshots, i);
        *gs_list_add(&all) =
            (candidate){gs_tree_int(snapshot, "snapshot-id"),
                        gs_tree_int(snapshot, "parent-snapshot-id"), (int64_t)(count - i) <= kept};
    }
    keep_lineage(&all, gs_tree_int(metadata, "current-snapshot-id"), 1);

    json_t *refs = json_object_get(metadata, "refs");
    for (void *at = json_object_iter(refs); at; at = json_object_iter_next(refs, at)) {
        const json_t *ref = json_object_iter_value(at);
        int64_t own = gs_tree_int(ref, "min-snapshots-to-keep");
        bool is_tag = strcmp(gs_json_text(ref, "type"), "tag") == 0;
        keep_lineage(&all, gs_tree_int(ref, "snapshot-id"), is_tag ? 1 : GS_MAX(own, kept));
    }
    return all;
}

/* Drops what belongs to expired snapshots from an array. With `gapless`, all before that goes too,
 * since a gap in the log would send a query about that time to the wrong snapshot. */
static void drop_expired(json_t *metadata, const char *key, const candidates *all, bool gapless)
{
    const json_t *old = json_object_get(metadata, key);
    if (!old)
        return;
    json_t *left = json_array();
    for (size_t i = 0; i < json_array_size(old); i++) {
        json_t *item = json_array_get(old, i);
        const candidate *owner = find(all, gs_tree_int(item, "snapshot-id"), i + 1);
        if (owner && owner->kept)
            json_array_append(left, item);
        else if (gapless)
            json_array_clear(left);
    }
    json_object_set_new(metadata, key, left);
}

static void drop_unused_schemas(json_t *metadata)
{
    json_t *schemas = gs_tree_edit_array(metadata, "schemas");
    for (size_t i = json_array_size(schemas); i-- > 0;) {
        int64_t id = gs_tree_int(json_array_get(schemas, i), "schema-id");
        if (id != gs_tree_int(metadata, "current-schema-id") &&
            !gs_tree_find(json_object_get(metadata, "snapshots"), "schema-id", id))
            json_array_remove(schemas, i);
    }
}

size_t gs_history_count_expired(const json_t *metadata, int64_t since_us)
{
    candidates all = choose_snapshots(metadata, since_us);
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++)
        count += !all.items[i].kept;
    free(all.items);
    return count;
}

void gs_history_expire(json_t *metadata, int64_t since_us)
{
    candidates all = choose_snapshots(metadata, since_us);
    drop_expired(metadata, "snapshots", &all, false);
    drop_expired(metadata, "snapshot-log", &all, true);
    drop_expired(metadata, "statistics", &all, false);
    drop_expired(metadata, "partition-statistics", &all, false);
    free(all.items);
    drop_unused_schemas(metadata);

    json_t *log = gs_tree_edit_array(metadata, "metadata-log");
    while ((int64_t)json_array_size(log) > gs_metadata_kept(metadata, GS_KEPT_VERSIONS))
        json_array_remove(log, 0);
}

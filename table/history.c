#include "table/history.h"

#include "table/handle.h"

enum {
    FAR_AHEAD_MS = 10 * 60 * 1000
};

void gs_history_begin_version(json_t *metadata, const char *previous_path, int64_t now_us)
{
    json_int_t previous_ms = gs_json_int(metadata, "last-updated-ms");
    json_array_append_new(
        gs_metadata_edit_array(metadata, "metadata-log"),
        json_pack("{s:I, s:s}", "timestamp-ms", previous_ms, "metadata-file", previous_path));
    /* Java refuses a history that steps back, as it would where workers' clocks differ. */
    gs_json_set_int(metadata, "last-updated-ms", GS_MAX(now_us / 1000, previous_ms));
}

void gs_history_correct_dates(json_t *metadata, int64_t now_us)
{
    static const char *const dated[] = {"snapshots", "snapshot-log", "metadata-log"};
    int64_t now_ms = now_us / 1000;
    if (gs_json_int(metadata, "last-updated-ms") < now_ms + FAR_AHEAD_MS)
        return;
    gs_json_set_int(metadata, "last-updated-ms", now_ms);
    for (size_t i = 0; i < GS_COUNT(dated); i++) {
        json_t *entries = gs_metadata_edit_array(metadata, dated[i]);
        for (size_t j = 0; j < json_array_size(entries); j++) {
            json_t *entry = json_copy(json_array_get(entries, j));
            gs_json_set_int(entry, "timestamp-ms",
                            GS_MIN(gs_json_int(entry, "timestamp-ms"), now_ms));
            json_array_set_new(entries, j, entry);
        }
    }
}

void gs_history_add_snapshot(json_t *metadata, json_t *snapshot)
{
    json_int_t id = gs_json_int(snapshot, "snapshot-id");
    json_int_t time_ms = gs_json_int(snapshot, "timestamp-ms");
    json_array_append(gs_metadata_edit_array(metadata, "snapshots"), snapshot);
    json_array_append_new(gs_metadata_edit_array(metadata, "snapshot-log"),
                          json_pack("{s:I, s:I}", "timestamp-ms", time_ms, "snapshot-id", id));
    gs_json_set_int(metadata, "current-snapshot-id", id);
    gs_json_set_int(metadata, "last-sequence-number", gs_json_int(snapshot, "sequence-number"));

    json_t *branch = gs_metadata_edit_object(gs_metadata_edit_object(metadata, "refs"), "main");
    gs_json_set_int(branch, "snapshot-id", id);
    gs_json_set_text(branch, "type", "branch");
}

/* ---- Expiry ---- */

typedef struct {
    int64_t id, parent_id, time_ms;
    bool kept;
} candidate;

typedef GS_LIST(candidate) candidates; /* in order of id */

static int compare_ids(const void *a, const void *b)
{
    return GS_COMPARE(((const candidate *)a)->id, ((const candidate *)b)->id);
}

static candidate *find(const candidates *all, int64_t id)
{
    if (all->count == 0)
        return NULL;
    return bsearch(&(candidate){.id = id}, all->items, all->count, sizeof *all->items, compare_ids);
}

/* As in Iceberg, a snapshot goes only once it is past both limits. */
typedef struct {
    int64_t count, from_ms;
} retention;

static bool retains(retention rule, size_t later_snapshots, int64_t time_ms)
{
    return (int64_t)later_snapshots < rule.count || time_ms >= rule.from_ms;
}

static void keep_lineage(const candidates *all, int64_t head_id, retention rule)
{
    candidate *item = find(all, head_id);
    for (size_t i = 0; item && i < all->count && retains(rule, i, item->time_ms); i++) {
        item->kept = true;
        item = find(all, item->parent_id);
    }
}

/* False if the property is set to something else than a count of milliseconds. */
static bool read_max_age(const json_t *metadata, int64_t *age_ms)
{
    const char *text = gs_metadata_property(metadata, GS_MAX_SNAPSHOT_AGE);
    char *end = NULL;
    *age_ms = text ? strtoll(text, &end, 10) : 0;
    return !text || (end != text && !*end && *age_ms >= 0);
}

gs_status gs_history_check_max_age(const json_t *metadata, gs_error *err)
{
    if (read_max_age(metadata, &(int64_t){0}))
        return GS_OK;
    return gs_fail(err, GS_FAILED,
                   "the table property " GS_MAX_SNAPSHOT_AGE
                   " is \"%s\"; no snapshot expires until it is a number of milliseconds",
                   gs_metadata_property(metadata, GS_MAX_SNAPSHOT_AGE));
}

static int64_t oldest_time_to_keep_ms(int64_t age_ms, int64_t now_us)
{
    return age_ms > 0 ? now_us / 1000 - age_ms : INT64_MAX;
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
            gs_json_int(json_array_get(snapshots, i), "timestamp-ms") > since_us / 1000;
    return GS_MIN(kept, current_since);
}

static const retention HEAD_ALONE = {1, INT64_MAX};

static retention table_retention(const json_t *metadata, gs_expiry expiry)
{
    int64_t age_ms;
    if (expiry.is_forced)
        return (retention){0, INT64_MAX};
    if (!read_max_age(metadata, &age_ms))
        age_ms = INT64_MAX;
    return (retention){count_to_keep(metadata, expiry.since_us),
                       oldest_time_to_keep_ms(age_ms, expiry.now_us)};
}

static retention ref_retention(const json_t *ref, retention of_table, gs_expiry expiry)
{
    if (expiry.is_forced || strcmp(gs_json_text(ref, "type"), "tag") == 0)
        return HEAD_ALONE;
    int64_t from_ms =
        oldest_time_to_keep_ms(gs_json_int(ref, "max-snapshot-age-ms"), expiry.now_us);
    return (retention){GS_MAX(gs_json_int(ref, "min-snapshots-to-keep"), of_table.count),
                       GS_MIN(from_ms, of_table.from_ms)};
}

/* The newest stay, whether or not a ref leads to them; so do tags, and the ends of branches. */
static candidates choose_snapshots(const json_t *metadata, gs_expiry expiry)
{
    const json_t *snapshots = json_object_get(metadata, "snapshots");
    retention rule = table_retention(metadata, expiry);
    candidates all = {0};
    for (size_t i = 0, count = json_array_size(snapshots); i < count; i++) {
        const json_t *snapshot = json_array_get(snapshots, i);
        int64_t time_ms = gs_json_int(snapshot, "timestamp-ms");
        *gs_list_add(&all) = (candidate){gs_json_int(snapshot, "snapshot-id"),
                                         gs_json_int(snapshot, "parent-snapshot-id"), time_ms,
                                         retains(rule, count - 1 - i, time_ms)};
    }
    gs_list_sort(&all, compare_ids);
    keep_lineage(&all, gs_json_int(metadata, "current-snapshot-id"), HEAD_ALONE);

    json_t *refs = json_object_get(metadata, "refs");
    for (void *at = json_object_iter(refs); at; at = json_object_iter_next(refs, at)) {
        const json_t *ref = json_object_iter_value(at);
        keep_lineage(&all, gs_json_int(ref, "snapshot-id"), ref_retention(ref, rule, expiry));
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
        const candidate *owner = find(all, gs_json_int(item, "snapshot-id"));
        if (owner && owner->kept)
            json_array_append(left, item);
        else if (gapless)
            json_array_clear(left);
    }
    json_object_set_new(metadata, key, left);
}

static void drop_unused_schemas(json_t *metadata)
{
    json_t *schemas = gs_metadata_edit_array(metadata, "schemas");
    for (size_t i = json_array_size(schemas); i-- > 0;) {
        int64_t id = gs_json_int(json_array_get(schemas, i), "schema-id");
        if (id != gs_json_int(metadata, "current-schema-id") &&
            !gs_json_find(json_object_get(metadata, "snapshots"), "schema-id", id))
            json_array_remove(schemas, i);
    }
}

size_t gs_history_count_expired(const json_t *metadata, gs_expiry expiry)
{
    candidates all = choose_snapshots(metadata, expiry);
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++)
        count += !all.items[i].kept;
    free(all.items);
    return count;
}

void gs_history_expire(json_t *metadata, gs_expiry expiry)
{
    candidates all = choose_snapshots(metadata, expiry);
    drop_expired(metadata, "snapshots", &all, false);
    drop_expired(metadata, "snapshot-log", &all, true);
    drop_expired(metadata, "statistics", &all, false);
    drop_expired(metadata, "partition-statistics", &all, false);
    free(all.items);
    drop_unused_schemas(metadata);

    json_t *log = gs_metadata_edit_array(metadata, "metadata-log");
    while ((int64_t)json_array_size(log) > gs_metadata_kept(metadata, GS_KEPT_VERSIONS))
        json_array_remove(log, 0);
}

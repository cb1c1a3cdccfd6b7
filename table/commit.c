#include "table/commit.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/random.h"
#include "table/clock.h"
#include "table/handle.h"
#include "table/history.h"
#include "table/manifest.h"
#include "table/schema.h"

#include <inttypes.h>

#define FENCE_KEY "geosluice.swept-until"
/* More than two workers' readings of the file system's clock can differ by. */
#define FENCE_SLACK_US (10 * GS_SECOND_US)

enum {
    MAX_ATTEMPTS = 100,
    MAX_DOUBLINGS = 4,
    MAX_PAUSE_MS = 5000,
};

struct gs_table_change {
    int64_t sequence_number, history_since_us;
    gs_file_changes files;
    json_t *properties; /* null marks one to remove */
    gs_schema schema;
    bool has_schema, has_bad_text, expires_all;
};

void gs_table_change_add_file(gs_table_change *change, const gs_data_file *file)
{
    *gs_list_add(&change->files.added) = file;
}

void gs_table_change_remove_file(gs_table_change *change, const gs_data_file *file)
{
    *gs_list_add(&change->files.removed) = file;
}

void gs_table_change_swap_files(gs_table_change *change, const gs_data_files *removed,
                                const gs_data_files *added)
{
    for (size_t i = 0; i < removed->count; i++)
        gs_table_change_remove_file(change, removed->items[i]);
    for (size_t i = 0; i < added->count; i++)
        gs_table_change_add_file(change, added->items[i]);
}

void gs_table_change_drop_manifest(gs_table_change *change, const char *path)
{
    gs_strings_add(&change->files.dropped_manifests, path);
}

void gs_table_change_mark_rewrite(gs_table_change *change)
{
    change->files.is_rewrite = true;
}

void gs_table_change_scrub_manifests(gs_table_change *change)
{
    change->files.scrubs_manifests = true;
}

void gs_table_change_set_summary(gs_table_change *change, const char *key, const char *value)
{
    change->has_bad_text |=
        json_object_set_new(change->files.summary, key, json_string(value)) != 0;
}

void gs_table_change_set_property(gs_table_change *change, const char *key, const char *value)
{
    json_t *json = value ? json_string(value) : json_null();
    change->has_bad_text |= json_object_set_new(change->properties, key, json) != 0;
}

json_t *gs_table_json_property(const gs_table *table, const char *key)
{
    const char *text = gs_table_property(table, key);
    return text ? json_loads(text, 0, NULL) : NULL;
}

void gs_table_change_set_json(gs_table_change *change, const char *key, const json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);
    gs_table_change_set_property(change, key, text);
    free(text);
}

void gs_table_change_set_schema(gs_table_change *change, const gs_schema *schema)
{
    gs_batch_free(&change->schema);
    change->schema = gs_batch_like(schema);
    change->has_schema = true;
}

int64_t gs_table_change_sequence_number(const gs_table_change *change)
{
    return change->sequence_number;
}

/* Snapshots age by the earlier of the two clocks, so that a fast one expires none. */
static gs_expiry expiry_of(const gs_table *table, int64_t since_us, bool is_forced)
{
    int64_t skew_us = gs_fs_clock_skew_us(table->versions.fs);
    return (gs_expiry){gs_now_us() + GS_MIN(skew_us, 0), since_us, is_forced};
}

gs_status gs_table_count_expired(const gs_table *table, int64_t since_us, size_t *out,
                                 gs_error *err)
{
    *out = gs_history_count_expired(table->metadata, expiry_of(table, since_us, false));
    return gs_history_check_max_age(table->metadata, err);
}

void gs_table_change_expire_all(gs_table_change *change)
{
    change->history_since_us = GS_END_OF_TIME;
    change->expires_all = true;
}

void gs_table_change_expire(gs_table_change *change, int64_t since_us)
{
    change->history_since_us = since_us;
}

int64_t gs_table_instant(const gs_table *table, const char *key)
{
    const char *text = gs_table_property(table, key);
    return text ? strtoll(text, NULL, 10) : GS_START_OF_TIME;
}

void gs_table_change_advance_instant(gs_table_change *change, const gs_table *table,
                                     const char *key, int64_t time_us)
{
    int64_t stored_us = gs_table_instant(table, key);
    json_object_set_new(change->properties, key,
                        json_sprintf("%" PRId64, GS_MAX(time_us, stored_us)));
}

void gs_table_change_fence_files(gs_table_change *change, const gs_table *table, int64_t until_us)
{
    gs_table_change_advance_instant(change, table, FENCE_KEY, until_us);
}

gs_status gs_table_check_fence(const gs_table *table, int64_t written_us, gs_error *err)
{
    gs_status status = gs_table_measure_clock(table, err);
    written_us += gs_fs_clock_skew_us(table->versions.fs);
    if (status != GS_OK || written_us > gs_table_instant(table, FENCE_KEY))
        return status;
    return gs_fail(err, GS_CONFLICT,
                   "a file written at %s waited for its commit for longer than upkeep's grace "
                   "period, and may have been deleted",
                   gs_timestamp_format(written_us).text);
}

static void free_change(gs_table_change *change)
{
    free(change->files.added.items);
    free(change->files.removed.items);
    gs_strings_free(&change->files.dropped_manifests);
    json_decref(change->files.summary);
    json_decref(change->properties);
    gs_batch_free(&change->schema);
}

static bool makes_snapshot(const gs_table_change *change)
{
    return change->files.added.count > 0 || change->files.removed.count > 0 ||
           change->files.dropped_manifests.count > 0 || change->files.scrubs_manifests ||
           json_object_size(change->files.summary) > 0;
}

/* Other writers' changes depend on the properties, as the fences do. Where a swap cannot see those
 * change, an empty snapshot makes it fail all the same. */
static bool needs_snapshot(const gs_table *table, const gs_table_change *change)
{
    return makes_snapshot(change) || (table->versions.driver->is_blind_to_properties &&
                                      json_object_size(change->properties) > 0);
}

/* ---- From a change to the next metadata ---- */

static void apply_properties(json_t *metadata, json_t *changes)
{
    json_t *properties = gs_metadata_edit_object(metadata, "properties");
    for (void *at = json_object_iter(changes); at; at = json_object_iter_next(changes, at)) {
        if (json_is_null(json_object_iter_value(at)))
            json_object_del(properties, json_object_iter_key(at));
        else
            json_object_set(properties, json_object_iter_key(at), json_object_iter_value(at));
    }
}

static gs_status apply_schema(json_t *metadata, const gs_schema *before, const gs_schema *wanted,
                              gs_error *err)
{
    gs_schema after = {0};
    gs_status status = gs_schema_store(metadata, before, wanted, err);
    if (status == GS_OK)
        status = gs_schema_load(metadata, &after, err);
    if (status == GS_OK)
        status = gs_layout_follow(metadata, before, &after, err);
    gs_batch_free(&after);
    return status;
}

static gs_status check_added(const gs_table *table, const gs_borrowed_files *added, gs_error *err)
{
    gs_table_layout layout = {0};
    gs_status status = added->count > 0 ? gs_table_stored_layout(table, &layout, err) : GS_OK;
    for (size_t i = 0; i < added->count && status == GS_OK; i++) {
        gs_period period = added->items[i]->period;
        if (period.until_us != period.from_us + gs_partitioning_unit_us(layout.partitioning))
            status = gs_fail(err, GS_BAD_CONFIG, "the table is partitioned by %s, and %s is not",
                             gs_partitioning_name(layout.partitioning), added->items[i]->path);
        else
            status = gs_table_check_fence(table, added->items[i]->written_us, err);
    }
    return status;
}

static gs_status date_version(const gs_table *table, json_t *metadata, gs_error *err)
{
    gs_status status = gs_table_measure_clock(table, err);
    int64_t now_us = gs_fs_now_us(table->versions.fs);
    /* A REST catalog keeps the history itself, and has no request that changes a date. */
    if (gs_table_clocks_agree(table) && !table->versions.driver->is_blind_to_properties)
        gs_history_correct_dates(metadata, now_us);
    gs_history_begin_version(metadata, table->version.path, now_us);
    return status;
}

static gs_status apply(const gs_table *table, gs_table_change *change, json_t *metadata,
                       gs_strings *written, gs_error *err)
{
    if (change->has_bad_text)
        return gs_fail(err, GS_BAD_INPUT, "a table's properties and summaries must be UTF-8");
    apply_properties(metadata, change->properties);
    gs_status status = date_version(table, metadata, err);
    if (status == GS_OK)
        status = check_added(table, &change->files.added, err);
    if (status == GS_OK && change->has_schema)
        status = apply_schema(metadata, &table->schema, &change->schema, err);

    json_t *snapshot = NULL;
    if (status == GS_OK && needs_snapshot(table, change))
        status = gs_snapshot_write(table->versions.fs, metadata, &change->files, written, &snapshot,
                                   err);
    if (status == GS_OK && snapshot)
        gs_history_add_snapshot(metadata, snapshot);
    json_decref(snapshot);
    gs_history_expire(metadata, expiry_of(table, change->history_since_us, change->expires_all));
    return status;
}

/* ---- Committing ---- */

static gs_status try_change(gs_table *table, gs_table_change *change, bool *done, gs_error *err)
{
    json_t *metadata = json_copy(table->metadata);
    gs_strings written = {0};
    gs_status status = apply(table, change, metadata, &written, err);
    bool unused = status != GS_OK;
    if (status == GS_OK) {
        status = gs_table_swap(table, metadata, done, err);
        unused = status == GS_OK && !*done;
    }
    /* What cannot be removed now is left to orphan cleanup. */
    for (size_t i = 0; unused && i < written.count; i++)
        if (gs_fs_remove(table->versions.fs, written.items[i], &(gs_error){0}) != GS_OK)
            break;
    gs_strings_free(&written);
    json_decref(metadata);
    return status;
}

static gs_status attempt(gs_table *table, gs_table_change_builder *build, void *context, bool *done,
                         gs_error *err)
{
    gs_status status = gs_table_reload(table, err);
    if (status != GS_OK)
        return status;
    gs_table_change change = {
        .sequence_number = gs_json_int(table->metadata, "last-sequence-number") + 1,
        .history_since_us = GS_START_OF_TIME,
        .files.summary = json_object(),
        .properties = json_object(),
    };
    status = build(context, table, &change, err);
    *done = !makes_snapshot(&change) && !change.has_schema && !change.has_bad_text &&
            json_object_size(change.properties) == 0 && change.history_since_us == GS_START_OF_TIME;
    if (status == GS_OK && !*done)
        status = try_change(table, &change, done, err);
    free_change(&change);
    return status;
}

static gs_status commit(gs_table *table, gs_table_change_builder *build, void *context,
                        gs_error *err)
{
    gs_random random = gs_random_fresh();
    for (unsigned lost = 0; lost < MAX_ATTEMPTS; lost++) {
        int64_t started_ms = gs_monotonic_ms();
        bool done = false;
        gs_status status = attempt(table, build, context, &done, err);
        if (status != GS_OK || done)
            return status;
        /* A pause scales with the attempt, which may take a millisecond or a second. */
        uint64_t window_ms = (uint64_t)(gs_monotonic_ms() - started_ms + 1)
                             << GS_MIN(lost, (unsigned)MAX_DOUBLINGS);
        gs_sleep_ms((int64_t)gs_random_below(&random, GS_MIN(window_ms, MAX_PAUSE_MS) + 1));
    }
    return gs_fail(err, GS_CONFLICT,
                   "other writers got in first %d times at %s; lengthen the commit interval",
                   MAX_ATTEMPTS, table->versions.location);
}

/* ---- A fence that a fast clock has set would refuse every file until that time came ---- */

static bool is_fence_ahead(const gs_table *table)
{
    return gs_table_instant(table, FENCE_KEY) > gs_fs_now_us(table->versions.fs) + FENCE_SLACK_US;
}

/* The files that the fence guards were all written before the version that holds it. */
static gs_status lower_fence(void *context, const gs_table *table, gs_table_change *change,
                             gs_error *err)
{
    (void)context;
    gs_status status = gs_table_measure_clock(table, err);
    if (status != GS_OK || !is_fence_ahead(table))
        return status;
    int64_t fence_us = gs_fs_now_us(table->versions.fs);
    gs_file_info version;
    /* An object store rounds its dates down. */
    if (!gs_fs_is_object_store(table->versions.location) &&
        gs_fs_stat(table->versions.fs, table->version.path, &version, err) == GS_OK)
        fence_us = GS_MIN(fence_us, version.modified_us);
    gs_log(GS_LOG_WARNING, "a fast clock had set " FENCE_KEY " of %s to %s; moving it back to %s",
           table->versions.location, gs_timestamp_format(gs_table_instant(table, FENCE_KEY)).text,
           gs_timestamp_format(fence_us).text);
    json_object_set_new(change->properties, FENCE_KEY, json_sprintf("%" PRId64, fence_us));
    return GS_OK;
}

gs_status gs_table_commit(gs_table *table, gs_table_change_builder *build, void *context,
                          gs_error *err)
{
    gs_status status = commit(table, build, context, err);
    if (status != GS_CONFLICT || !is_fence_ahead(table))
        return status;
    status = commit(table, lower_fence, NULL, err);
    return status == GS_OK ? commit(table, build, context, err) : status;
}

#include "sink/rollup/changes.h"

#include "table/entry.h"
#include "table/snapshot_diff.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

/* ---- Checksums: for each partition, as "FROM/UNTIL" in hours, a sum over its files' names ---- */

typedef struct {
    char text[48];
} partition_key;

static partition_key key_of(const gs_data_file *file)
{
    partition_key key;
    snprintf(key.text, sizeof key.text, "%" PRId64 "/%" PRId64, file->period.from_us / GS_HOUR_US,
             file->period.until_us / GS_HOUR_US);
    return key;
}

static void count_file(json_t *checksums, const gs_data_file *file, int sign)
{
    partition_key key = key_of(file);
    const char *name = basename(file->path);
    uint64_t sum = (uint64_t)gs_json_int(checksums, key.text) +
                   (uint64_t)sign * XXH3_64bits(name, strlen(name));
    if (sum == 0)
        json_object_del(checksums, key.text);
    else
        gs_json_set_int(checksums, key.text, (int64_t)sum);
}

static void alter_unbalanced(json_t *checksums, gs_event_changes *changes)
{
    for (void *at = json_object_iter(checksums); at; at = json_object_iter_next(checksums, at)) {
        char *slash;
        int64_t from_hour = strtoll(json_object_iter_key(at), &slash, 10),
                until_hour = strtoll(slash + (*slash == '/'), NULL, 10);
        *gs_list_add(&changes->altered) =
            (gs_period){from_hour * GS_HOUR_US, until_hour * GS_HOUR_US};
    }
}

/* ---- Finding the changes ---- */

static void take_as_appended(gs_event_changes *changes, gs_data_file **file)
{
    *gs_list_add(&changes->appended) = *file;
    *file = NULL;
}

static void note_rewritten(gs_event_changes *changes, const gs_data_file *file)
{
    *gs_list_add(&changes->altered) = file->period;
    changes->rewritten_from_us = GS_MIN(changes->rewritten_from_us, file->period.from_us);
}

static bool has_checksum(const json_t *checksums, const gs_data_file *file)
{
    return json_object_get(checksums, key_of(file).text);
}

static gs_status compare_checksums(const gs_table *events, gs_watermark *watermark,
                                   gs_event_changes *changes, gs_error *err)
{
    gs_snapshot_diff all;
    gs_status status =
        gs_snapshot_diff_find(events, NULL, gs_table_current_snapshot(events), &all, err);
    json_t *unbalanced = watermark->checksums;
    watermark->checksums = json_object();
    for (size_t i = 0; i < all.added.count; i++) {
        const gs_data_file *file = all.added.items[i];
        count_file(watermark->checksums, file, 1);
        if (file->sequence_number <= watermark->sequence_number || file->content != GS_CONTENT_ROWS)
            count_file(unbalanced, file, -1);
    }
    for (size_t i = 0; i < all.added.count; i++) {
        gs_data_file **file = &all.added.items[i];
        if ((*file)->sequence_number <= watermark->sequence_number)
            continue;
        if (has_checksum(unbalanced, *file))
            note_rewritten(changes, *file);
        else
            take_as_appended(changes, file);
    }
    alter_unbalanced(unbalanced, changes);
    json_decref(unbalanced);
    gs_snapshot_diff_free(&all);
    return status;
}

static bool has_operation(const gs_snapshot *snapshot, const char *operation)
{
    const char *stored = gs_snapshot_summary(snapshot, "operation");
    return stored && strcmp(stored, operation) == 0;
}

/* From `before` to `after` is one snapshot, or several appends. */
static gs_status follow(const gs_table *events, const gs_snapshot *before, const gs_snapshot *after,
                        gs_watermark *watermark, gs_event_changes *changes, gs_error *err)
{
    gs_snapshot_diff files;
    gs_status status = gs_snapshot_diff_find(events, before, after, &files, err);
    bool appends = has_operation(after, "append"),
         alters = !appends && !has_operation(after, "replace");
    for (size_t i = 0; i < files.removed.count; i++) {
        count_file(watermark->checksums, files.removed.items[i], -1);
        if (alters)
            *gs_list_add(&changes->altered) = files.removed.items[i]->period;
    }
    for (size_t i = 0; i < files.added.count; i++) {
        count_file(watermark->checksums, files.added.items[i], 1);
        if (alters)
            note_rewritten(changes, files.added.items[i]);
        if (appends)
            take_as_appended(changes, &files.added.items[i]);
    }
    gs_snapshot_diff_free(&files);
    return status;
}

gs_status gs_event_changes_find(const gs_table *events, gs_watermark *watermark,
                                gs_event_changes *out, gs_error *err)
{
    *out = (gs_event_changes){.rewritten_from_us = GS_END_OF_TIME};
    const gs_snapshot *current = gs_table_current_snapshot(events), *last_seen = current;
    while (last_seen && gs_snapshot_id(last_seen) != watermark->snapshot_id)
        last_seen = gs_table_parent_snapshot(events, last_seen);

    gs_status status = last_seen ? GS_OK : compare_checksums(events, watermark, out, err);
    for (const gs_snapshot *after = current; last_seen && after != last_seen && status == GS_OK;) {
        const gs_snapshot *before = gs_table_parent_snapshot(events, after);
        while (before != last_seen && has_operation(before, "append") &&
               has_operation(after, "append"))
            before = gs_table_parent_snapshot(events, before);
        status = follow(events, before, after, watermark, out, err);
        after = before;
    }
    watermark->snapshot_id = gs_snapshot_id(current);
    watermark->sequence_number = gs_snapshot_sequence_number(current);
    return status;
}

void gs_event_changes_free(gs_event_changes *changes)
{
    gs_data_files_free(&changes->appended);
    free(changes->altered.items);
}

#include "sink/rollup/backlog.h"

#include "table/entry.h"
#include "table/snapshot_diff.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

gs_period gs_file_time_span(const gs_scan *scan, const gs_data_file *file)
{
    int32_t id = gs_batch_find(gs_scan_schema(scan), GS_EVENT_TIME)->field_id;
    int64_t bounds[2];
    return gs_data_file_integer_bounds(file, id, bounds) ? (gs_period){bounds[0], bounds[1] + 1}
                                                         : gs_data_file_partition(file);
}

/* ---- Checksums, which are kept under a partition's "FROM/UNTIL" in hours ---- */

typedef struct {
    char text[48];
} partition_key;

static partition_key key_of(gs_period partition)
{
    partition_key key;
    snprintf(key.text, sizeof key.text, "%" PRId64 "/%" PRId64, partition.from_us / GS_HOUR_US,
             partition.until_us / GS_HOUR_US);
    return key;
}

static gs_period partition_of(const char *key)
{
    char *slash;
    int64_t from_hour = strtoll(key, &slash, 10);
    return (gs_period){from_hour * GS_HOUR_US,
                       strtoll(slash + (*slash == '/'), NULL, 10) * GS_HOUR_US};
}

/* Of those of one partition's files that `watermark` has counted; 0 if there are none. */
static int64_t checksum_of(gs_data_files files, const gs_watermark *watermark)
{
    struct {
        int64_t rows, newest;
    } counted = {0};
    uint64_t of_names = 0;
    for (size_t i = 0; i < files.count; i++) {
        const gs_data_file *file = files.items[i];
        if (file->sequence_number > watermark->sequence_number)
            continue;
        counted.rows += file->rows;
        counted.newest = GS_MAX(counted.newest, file->sequence_number);
        for (size_t j = 0; j < file->deletes.count; j++)
            counted.newest = GS_MAX(counted.newest, file->deletes.items[j]->sequence_number);
        of_names +=
            XXH3_64bits(basename(file->path), strlen(basename(file->path))) + file->deletes.count;
    }
    if (watermark->version == GS_WATERMARK_OF_NAMES)
        return (int64_t)of_names;
    return counted.rows == 0 ? 0 : (int64_t)XXH3_64bits(&counted, sizeof counted);
}

/* ---- Finding the changes ---- */

typedef struct {
    const gs_backlog_options *options;
    gs_backlog *out;
    gs_period changed; /* no partition outside it differs from the watermark's snapshot */
    int64_t retained_from_us, intact_from_us; /* of the events, and of their first whole period */
    gs_periods altered;
    gs_data_files new_files; /* borrowed, in the scan's order */
} search;

static gs_period whole_periods(gs_calendar calendar, gs_period span)
{
    return (gs_period){gs_calendar_round_down(calendar, span.from_us),
                       gs_calendar_round_up(calendar, span.until_us)};
}

/* While the table has the watermark's snapshot, this spares reading all of its manifests. */
static gs_status find_changed_span(search *work, gs_error *err)
{
    const gs_backlog_options *options = work->options;
    const gs_snapshot *counted =
        gs_table_find_snapshot(options->events, options->from->snapshot_id);
    work->changed = GS_ALL_TIME;
    if (!counted || options->from->version == GS_WATERMARK_OF_NAMES)
        return GS_OK;
    gs_snapshot_diff diff;
    gs_status status =
        gs_snapshot_diff_find(options->events, counted, options->snapshot, &diff, err);
    work->changed = GS_NO_TIME;
    for (size_t i = 0; i < diff.added.count; i++)
        work->changed = gs_periods_span(work->changed, diff.added.items[i]->period);
    for (size_t i = 0; i < diff.removed.count; i++)
        work->changed = gs_periods_span(work->changed, diff.removed.items[i]->period);
    gs_snapshot_diff_free(&diff);
    return status;
}

/* In a partition whose counted files have changed, a later file may hold their rows again. */
static bool is_surely_new(const search *work, const gs_data_file *file)
{
    const gs_snapshot *snapshot = gs_table_find_snapshot(work->options->events, file->snapshot_id);
    const char *operation = snapshot ? gs_snapshot_summary(snapshot, "operation") : NULL;
    if (operation)
        return strcmp(operation, "append") == 0;
    return file->sequence_number == file->file_sequence_number &&
           file->period.until_us <= work->retained_from_us;
}

static void compare_partition(search *work, gs_data_files files, json_t *unmatched)
{
    const gs_watermark *from = work->options->from;
    gs_period partition = files.items[0]->period;
    partition_key key = key_of(partition);
    bool is_altered = checksum_of(files, from) != gs_json_int(from->checksums, key.text);
    json_object_del(unmatched, key.text);
    gs_json_set_int(work->out->watermark.checksums, key.text,
                    checksum_of(files, &work->out->watermark));
    if (is_altered)
        *gs_list_add(&work->altered) = partition;
    for (size_t i = 0; i < files.count; i++) {
        if (files.items[i]->sequence_number <= from->sequence_number)
            continue;
        if (!is_altered || is_surely_new(work, files.items[i]))
            *gs_list_add(&work->new_files) = files.items[i];
        else if (partition.from_us < work->intact_from_us)
            work->out->ignored_until_us = work->intact_from_us;
    }
}

static void compare_partitions(search *work)
{
    const gs_data_files *live = gs_scan_files(work->out->scan);
    json_t *unmatched = json_copy(work->options->from->checksums);
    for (size_t first = 0, end = 0; first < live->count; first = end) {
        while (end < live->count &&
               gs_data_files_share_partition(live->items[end], live->items[first]))
            end++;
        if (gs_period_covers(work->changed, live->items[first]->period))
            compare_partition(work,
                              (gs_data_files){.items = live->items + first, .count = end - first},
                              unmatched);
    }
    for (void *at = json_object_iter(unmatched); at; at = json_object_iter_next(unmatched, at)) {
        gs_period emptied = partition_of(json_object_iter_key(at));
        if (!gs_period_covers(work->changed, emptied))
            continue;
        *gs_list_add(&work->altered) = emptied;
        json_object_del(work->out->watermark.checksums, json_object_iter_key(at));
    }
    json_decref(unmatched);
}

/* The periods to count again whatever has happened to the events. */
static void add_forced(search *work)
{
    const gs_backlog_options *options = work->options;
    for (size_t i = 0; i < options->forced.count; i++)
        *gs_list_add(&work->altered) = options->forced.items[i];
    /* The rollup's own retention may have been lengthened. */
    if (options->kept_from_us < options->from->kept_from_us)
        *gs_list_add(&work->altered) =
            (gs_period){options->kept_from_us, options->from->kept_from_us};
    if (options->from->snapshot_id == 0)
        *gs_list_add(&work->altered) = GS_ALL_TIME;
}

static void choose_redone(search *work)
{
    gs_period possible = {GS_MAX(work->options->kept_from_us, work->intact_from_us),
                          GS_END_OF_TIME};
    for (size_t i = 0; i < work->altered.count; i++) {
        gs_period span = gs_periods_common(
            whole_periods(work->options->calendar, work->altered.items[i]), possible);
        if (!gs_period_is_empty(span))
            *gs_list_add(&work->out->redone) = span;
    }
    gs_periods_join(&work->out->redone, 0);
}

static int earliest_first(const void *a, const void *b)
{
    return GS_COMPARE(((const gs_backlog_file *)a)->span.from_us,
                      ((const gs_backlog_file *)b)->span.from_us);
}

static void choose_files(search *work)
{
    gs_backlog *out = work->out;
    const gs_data_files *live = gs_scan_files(out->scan);
    for (size_t i = 0, next_new = 0; i < live->count; i++) {
        const gs_data_file *file = live->items[i];
        gs_period span = gs_file_time_span(out->scan, file);
        bool is_new = next_new < work->new_files.count && work->new_files.items[next_new] == file;
        next_new += is_new;
        if (is_new ? span.until_us > work->options->kept_from_us : gs_backlog_redoes(out, span)) {
            *gs_list_add(&out->files) = (gs_backlog_file){file, span, is_new};
            out->rows += file->rows;
        }
    }
    gs_list_sort(&out->files, earliest_first);
}

gs_status gs_backlog_find(const gs_backlog_options *options, gs_backlog *out, gs_error *err)
{
    *out = (gs_backlog){gs_watermark_at(options->from, options->snapshot, options->kept_from_us),
                        .ignored_until_us = GS_START_OF_TIME};
    search work = {options, out,
                   .retained_from_us = gs_table_instant(options->events, GS_RETAINED_FROM_KEY)};
    /* A first build counts whatever events are left. */
    work.intact_from_us = options->from->snapshot_id == 0
                              ? GS_START_OF_TIME
                              : gs_calendar_round_up(options->calendar, work.retained_from_us);
    add_forced(&work);
    gs_status status = find_changed_span(&work, err);
    gs_period needed = work.changed;
    for (size_t i = 0; i < work.altered.count; i++)
        needed = gs_periods_span(needed, work.altered.items[i]);
    if (status == GS_OK)
        status = gs_scan_open_at(options->events, options->snapshot,
                                 whole_periods(options->calendar, needed), &out->scan, err);
    if (status == GS_OK) {
        compare_partitions(&work);
        choose_redone(&work);
        choose_files(&work);
    }
    free(work.altered.items);
    free(work.new_files.items);
    return status;
}

void gs_backlog_free(gs_backlog *backlog)
{
    gs_watermark_free(&backlog->watermark);
    gs_scan_close(backlog->scan);
    free(backlog->files.items);
    free(backlog->redone.items);
    *backlog = (gs_backlog){0};
}

static int compare_periods(const void *a, const void *b)
{
    const gs_period *left = a, *right = b;
    return left->until_us <= right->from_us ? -1 : left->from_us >= right->until_us;
}

bool gs_backlog_redoes(const gs_backlog *backlog, gs_period span)
{
    const gs_periods *redone = &backlog->redone;
    return redone->count > 0 &&
           bsearch(&span, redone->items, redone->count, sizeof span, compare_periods);
}

gs_period gs_backlog_span(const gs_backlog *backlog, gs_calendar calendar)
{
    gs_period span = GS_NO_TIME;
    for (size_t i = 0; i < backlog->files.count; i++)
        span = gs_periods_span(span, backlog->files.items[i].span);
    for (size_t i = 0; i < backlog->redone.count; i++)
        span = gs_periods_span(span, backlog->redone.items[i]);
    return whole_periods(calendar, span);
}

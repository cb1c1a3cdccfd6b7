#include "table/increment.h"

#include "table/checkpoint.h"
#include "table/entry.h"
#include "table/row_multiset.h"

/* Borrows its files from a scan. */
typedef GS_LIST(const gs_data_file *) file_list;

struct gs_increment {
    gs_scan *base, *target; /* the first is NULL if there is no base, or it has expired */
    gs_snapshot_mark mark;
    file_list added, removed;
    bool is_by_partition; /* the files share one partition spec, so a row stays in its partition */
    gs_row_multiset old_rows; /* of the removed files that go with the current one */

    size_t current;
    gs_data_file_reader *reader;
    int64_t file_start, at; /* these count as `position` does, and lag it after a resumption */
    gs_increment_position position;
};

/* ---- Which files ---- */

static int compare_paths(const void *a, const void *b)
{
    return strcmp((*(gs_data_file *const *)a)->path, (*(gs_data_file *const *)b)->path);
}

static int compare_partitions(const gs_data_file *left, const gs_data_file *right)
{
    return gs_bytes_compare(gs_buffer_bytes(&left->partition), gs_buffer_bytes(&right->partition));
}

static int compare_for_reading(const void *a, const void *b)
{
    const gs_data_file *left = *(gs_data_file *const *)a, *right = *(gs_data_file *const *)b;
    int order = GS_COMPARE(left->period.from_us, right->period.from_us);
    if (order == 0)
        order = compare_partitions(left, right);
    if (order == 0)
        order = GS_COMPARE(left->sequence_number, right->sequence_number);
    return order != 0 ? order : compare_paths(a, b);
}

static file_list list_by_path(const gs_scan *scan)
{
    file_list files = {0};
    for (size_t i = 0; scan && i < gs_scan_files(scan)->count; i++)
        *gs_list_add(&files) = gs_scan_files(scan)->items[i];
    gs_list_sort(&files, compare_paths);
    return files;
}

static file_list files_not_in(const file_list *files, const file_list *others)
{
    file_list left = {0};
    for (size_t i = 0; i < files->count; i++)
        if (others->count == 0 || !bsearch(&files->items[i], others->items, others->count,
                                           sizeof(gs_data_file *), compare_paths))
            *gs_list_add(&left) = files->items[i];
    return left;
}

static int64_t count_rows(const file_list *files)
{
    int64_t rows = 0;
    for (size_t i = 0; i < files->count; i++)
        rows += files->items[i]->rows;
    return rows;
}

/* Without the base's own list, its files are those that are no later than it, provided that none
 * has been rewritten: then their rows still add up. */
static bool drop_files_of(gs_snapshot_mark base, gs_increment *increment)
{
    file_list *files = &increment->added;
    size_t later = 0;
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i]->sequence_number > base.sequence_number)
            files->items[later++] = files->items[i];
    files->count = later;
    return increment->mark.sequence_number > base.sequence_number &&
           increment->mark.rows - count_rows(files) == base.rows;
}

static bool all_have_spec(const file_list *files, int32_t spec_id)
{
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i]->spec_id != spec_id)
            return false;
    return true;
}

/* False if it cannot be told which are new. */
static bool list_files(gs_increment *increment, gs_snapshot_mark base)
{
    file_list before = list_by_path(increment->base), after = list_by_path(increment->target);
    increment->mark.rows = count_rows(&after);
    increment->added = files_not_in(&after, &before);
    increment->removed = files_not_in(&before, &after);
    free(before.items);
    free(after.items);
    if (!increment->base && base.rows > 0 && !drop_files_of(base, increment))
        return false;
    gs_list_sort(&increment->added, compare_for_reading);
    int32_t spec_id = increment->added.count > 0 ? increment->added.items[0]->spec_id : 0;
    increment->is_by_partition =
        all_have_spec(&increment->added, spec_id) && all_have_spec(&increment->removed, spec_id);
    return true;
}

/* ---- Reading ---- */

static bool may_share_rows(const gs_increment *increment, const gs_data_file *one,
                           const gs_data_file *other)
{
    return !increment->is_by_partition || compare_partitions(one, other) == 0;
}

/* Whether an added file draws on the same removed rows as the one before it. */
static bool continues_group(const gs_increment *increment, size_t index)
{
    const gs_data_file *const *added = increment->added.items;
    return index > 0 && may_share_rows(increment, added[index - 1], added[index]);
}

static bool replaces_any(const gs_increment *increment, const gs_data_file *file)
{
    for (size_t i = 0; i < increment->removed.count; i++)
        if (may_share_rows(increment, increment->removed.items[i], file))
            return true;
    return false;
}

/* Files that cancel the same removed rows must be read again from the first of them. */
static void resume(gs_increment *increment)
{
    const file_list *added = &increment->added;
    size_t *current = &increment->current;
    while (*current < added->count &&
           increment->file_start + added->items[*current]->rows <= increment->position.passed)
        increment->file_start += added->items[(*current)++]->rows;
    if (*current >= added->count || !replaces_any(increment, added->items[*current]))
        return;
    while (continues_group(increment, *current))
        increment->file_start -= added->items[--*current]->rows;
}

static gs_status add_old_rows(void *context, gs_batch *rows, gs_error *err)
{
    (void)err;
    gs_row_multiset_add(context, rows);
    return GS_OK;
}

static gs_status start_file(gs_increment *increment, gs_error *err)
{
    const gs_data_file *file = increment->added.items[increment->current];
    gs_status status = GS_OK;
    if (!continues_group(increment, increment->current)) {
        gs_row_multiset_clear(&increment->old_rows);
        for (size_t i = 0; status == GS_OK && i < increment->removed.count; i++)
            if (may_share_rows(increment, increment->removed.items[i], file))
                status = gs_scan_visit_file(increment->base, increment->removed.items[i], NULL,
                                            add_old_rows, &increment->old_rows, err);
    }
    increment->at = increment->file_start;
    return status == GS_OK
               ? gs_data_file_reader_open(increment->target, file, NULL, &increment->reader, err)
               : status;
}

static void keep_new_rows(gs_increment *increment, gs_batch *rows)
{
    uint32_t *kept = gs_resize(NULL, rows->rows, sizeof *kept);
    size_t count = 0;
    for (uint32_t row = 0; row < rows->rows; row++, increment->at++)
        if (!gs_row_multiset_take(&increment->old_rows, rows, row) &&
            increment->at >= increment->position.passed)
            kept[count++] = row;
    if (count < rows->rows)
        gs_batch_keep(rows, kept, count);
    free(kept);
}

static void end_file(gs_increment *increment)
{
    gs_data_file_reader_close(increment->reader);
    increment->reader = NULL;
    increment->file_start += increment->added.items[increment->current++]->rows;
    increment->at = increment->file_start;
}

gs_status gs_increment_next(gs_increment *increment, gs_batch *out, gs_error *err)
{
    *out = (gs_batch){0};
    if (gs_increment_is_done(increment))
        return GS_OK;
    gs_status status = increment->reader ? GS_OK : start_file(increment, err);
    if (status == GS_OK)
        status = gs_data_file_reader_next(increment->reader, out, err);
    if (status != GS_OK)
        return status;
    if (out->rows > 0)
        keep_new_rows(increment, out);
    else
        end_file(increment);
    increment->position.passed = GS_MAX(increment->position.passed, increment->at);
    return GS_OK;
}

gs_status gs_increment_open(const gs_table *table, gs_snapshot_mark base, const gs_snapshot *target,
                            gs_increment_position from, gs_increment **out, gs_error *err)
{
    gs_increment *increment = gs_alloc(1, sizeof *increment);
    increment->mark = (gs_snapshot_mark){.id = gs_snapshot_id(target),
                                         .sequence_number = gs_snapshot_sequence_number(target)};
    increment->old_rows.is_by_origin = gs_table_property(table, GS_CHECKPOINT_KEY);
    const gs_snapshot *kept = base.rows > 0 ? gs_table_find_snapshot(table, base.id) : NULL;
    gs_status status = gs_scan_open_at(table, target, GS_ALL_TIME, &increment->target, err);
    if (status == GS_OK && kept)
        status = gs_scan_open_at(table, kept, GS_ALL_TIME, &increment->base, err);
    /* A file that is missing is no expired snapshot. */
    if (status == GS_NOT_FOUND)
        status = GS_FAILED;

    bool is_known = status == GS_OK && list_files(increment, base);
    increment->position = (gs_increment_position){from.passed, count_rows(&increment->added)};
    if (status == GS_OK &&
        (!is_known || (from.passed > 0 && from.total != increment->position.total)))
        status = gs_fail(err, GS_NOT_FOUND,
                         "the snapshot that was read last has expired, and files of it have been "
                         "rewritten since");
    if (status == GS_OK)
        resume(increment);
    else
        gs_increment_close(increment);
    *out = status == GS_OK ? increment : NULL;
    return status;
}

void gs_increment_close(gs_increment *increment)
{
    if (!increment)
        return;
    gs_data_file_reader_close(increment->reader);
    gs_row_multiset_clear(&increment->old_rows);
    free(increment->added.items);
    free(increment->removed.items);
    gs_scan_close(increment->base);
    gs_scan_close(increment->target);
    free(increment);
}

bool gs_increment_is_done(const gs_increment *increment)
{
    return increment->current == increment->added.count;
}

gs_increment_position gs_increment_position_of(const gs_increment *increment)
{
    return increment->position;
}

gs_snapshot_mark gs_increment_target(const gs_increment *increment)
{
    return increment->mark;
}

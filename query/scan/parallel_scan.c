#include "query/scan/parallel_scan.h"

#include "table/entry.h"

enum {
    SPLIT_ROWS = 512 << 10, /* threads divide a larger file between them */
    SLICE_ROWS = 128 << 10,
};

typedef struct {
    const gs_data_file *file;
    size_t number, out_of;
} file_split;

struct gs_parallel_scan {
    gs_parallel_scan_options options;
    GS_LIST(file_split) splits;
    gs_rollup_scan *rollup; /* NULL unless it is of a rollup with a backlog */
    size_t range_count;     /* of that, which come after the splits */
    atomic_size_t next_split;
};

static void split_files(gs_parallel_scan *scan, const gs_data_files *files)
{
    gs_parallel_scan_options options = scan->options;
    uint64_t row_groups = 0, rows = 0, bytes = 0;
    for (size_t i = 0; i < files->count; i++) {
        const gs_data_file *file = files->items[i];
        row_groups += GS_MAX(file->split_offsets.count, 1);
        rows += (uint64_t)file->rows;
        bytes += (uint64_t)file->size;
        size_t splits = !gs_condition_may_match(options.condition, file) ? 0
                        : file->deletes.count > 0 ? 1
                                                  : (size_t)file->rows / SPLIT_ROWS + 1;
        for (size_t number = 0; number < splits; number++)
            *gs_list_add(&scan->splits) = (file_split){file, number, splits};
    }
    options.counts->files.total += files->count;
    options.counts->row_groups.total += row_groups;
    options.counts->rows.total += rows;
    options.counts->bytes.total += bytes;
}

gs_status gs_parallel_scan_open(gs_parallel_scan_options options, gs_parallel_scan **out,
                                gs_error *err)
{
    gs_parallel_scan *scan = *out = gs_alloc(1, sizeof *scan);
    scan->options = options;
    if (!options.version->unpublished) {
        split_files(scan, options.version->files);
        return GS_OK;
    }
    gs_status status =
        gs_rollup_scan_open(options.version->unpublished, options.wanted, options.condition,
                            options.threads, options.cancelled, &scan->rollup, err);
    if (status == GS_OK) {
        split_files(scan, gs_rollup_scan_files(scan->rollup));
        scan->range_count = gs_rollup_scan_range_count(scan->rollup);
    }
    return status;
}

void gs_parallel_scan_free(gs_parallel_scan *scan)
{
    if (!scan)
        return;
    gs_rollup_scan_close(scan->rollup);
    free(scan->splits.items);
    free(scan);
}

size_t gs_parallel_scan_max_threads(const gs_parallel_scan *scan)
{
    size_t tasks = GS_MAX(scan->splits.count + scan->range_count, 1);
    return scan->rollup ? GS_MIN(tasks, gs_rollup_scan_max_threads(scan->rollup)) : tasks;
}

static void leave_file(gs_parallel_scan_cursor *cursor)
{
    gs_data_file_reader_close(cursor->whole_groups);
    gs_footer_release(cursor->footer);
    cursor->whole_groups = NULL;
    cursor->footer = NULL;
    cursor->next_group = cursor->end_group = 0;
}

void gs_parallel_scan_cursor_free(gs_parallel_scan_cursor *cursor)
{
    leave_file(cursor);
    gs_batch_free(&cursor->rows);
    free(cursor->unread.items);
}

static gs_status enter_file(gs_parallel_scan *scan, gs_parallel_scan_cursor *cursor,
                            file_split split, uint64_t *fetched, gs_error *err)
{
    gs_scan_counters *counts = scan->options.counts;
    leave_file(cursor);
    cursor->file = split.file;
    gs_status status = gs_footer_cache_get(scan->options.version->footers, split.file,
                                           &cursor->footer, fetched, err);
    if (status != GS_OK)
        return status;
    size_t groups = gs_parquet_file_row_groups(gs_footer_file(cursor->footer));
    cursor->next_group = groups * split.number / split.out_of;
    cursor->end_group = groups * (split.number + 1) / split.out_of;
    if (split.number == 0) {
        counts->files.read++;
        /* The manifest need not have said how many there are. */
        counts->row_groups.total += groups - GS_MAX(split.file->split_offsets.count, 1);
    }
    return GS_OK;
}

static bool is_read_by_page(const gs_parallel_scan *scan, const gs_parallel_scan_cursor *cursor)
{
    const gs_parquet_file *file = gs_footer_file(cursor->footer);
    const gs_columns *wanted = &scan->options.wanted->columns;
    for (size_t i = 0; i < wanted->count; i++)
        if (gs_parquet_file_find(file, &wanted->items[i]) == GS_PARQUET_NOT_PLAIN)
            return false;
    return gs_parquet_file_has_index(file) && cursor->file->deletes.count == 0;
}

static gs_status begin_whole_group(const gs_parallel_scan *scan, gs_parallel_scan_cursor *cursor,
                                   uint64_t *fetched, gs_error *err)
{
    if (!cursor->whole_groups) {
        gs_status status =
            gs_data_file_reader_open(scan->options.version->scan, cursor->file,
                                     scan->options.wanted, &cursor->whole_groups, err);
        if (status != GS_OK)
            return status;
        *fetched += gs_parquet_fetched(gs_data_file_reader_parquet(cursor->whole_groups));
    }
    bool *chosen =
        gs_alloc(gs_parquet_file_row_groups(gs_footer_file(cursor->footer)), sizeof *chosen);
    chosen[cursor->next_group] = true;
    gs_data_file_reader_select(cursor->whole_groups, chosen);
    free(chosen);
    return GS_OK;
}

static gs_status begin_group(const gs_parallel_scan *scan, gs_parallel_scan_cursor *cursor,
                             uint64_t *fetched, gs_error *err)
{
    free(cursor->unread.items);
    gs_status status =
        gs_condition_select_rows(gs_footer_file(cursor->footer), cursor->next_group,
                                 scan->options.condition, &cursor->unread, fetched, err);
    if (status != GS_OK || cursor->unread.count == 0)
        return status;
    scan->options.counts->row_groups.read++;
    return is_read_by_page(scan, cursor) ? GS_OK : begin_whole_group(scan, cursor, fetched, err);
}

static gs_status read_whole_group(gs_parallel_scan_cursor *cursor, uint64_t *fetched, gs_error *err)
{
    const gs_parquet_reader *parquet = gs_data_file_reader_parquet(cursor->whole_groups);
    uint64_t before = gs_parquet_fetched(parquet);
    gs_batch_free(&cursor->rows);
    gs_status status = gs_data_file_reader_next(cursor->whole_groups, &cursor->rows, err);
    *fetched += gs_parquet_fetched(parquet) - before;
    if (cursor->rows.rows == 0)
        cursor->unread.count = 0;
    return status;
}

/* Moves the first spans of `unread` to `slice`, and returns how many rows they have. */
static size_t cut_slice(gs_row_spans *unread, gs_row_spans *slice)
{
    int64_t rows = 0;
    size_t done = 0;
    while (done < unread->count && rows < SLICE_ROWS) {
        gs_row_span *span = &unread->items[done];
        int64_t count = GS_MIN(span->end - span->first, SLICE_ROWS - rows);
        *gs_list_add(slice) = (gs_row_span){span->first, span->first + count};
        span->first += count;
        rows += count;
        done += span->first == span->end;
    }
    unread->count -= done;
    memmove(unread->items, unread->items + done, unread->count * sizeof *unread->items);
    return (size_t)rows;
}

static gs_status read_pages(const gs_parallel_scan *scan, gs_parallel_scan_cursor *cursor,
                            uint64_t *fetched, gs_error *err)
{
    gs_parquet_file *file = gs_footer_file(cursor->footer);
    gs_batch *rows = &cursor->rows;
    if (rows->columns.count == 0)
        *rows = gs_batch_like(scan->options.wanted);
    gs_row_spans slice = {0};
    size_t count = cut_slice(&cursor->unread, &slice);
    gs_status status = GS_OK;
    for (size_t i = 0; i < rows->columns.count && status == GS_OK; i++) {
        gs_column *column = &rows->columns.items[i];
        int leaf = gs_parquet_file_find(file, column);
        if (leaf == GS_PARQUET_ABSENT)
            gs_column_add_nulls(column, count);
        else
            status =
                gs_parquet_file_read(file, cursor->next_group, leaf, &slice, column, fetched, err);
    }
    rows->rows = status == GS_OK ? count : 0;
    free(slice.items);
    return status;
}

static gs_status merge_range(gs_parallel_scan *scan, gs_parallel_scan_cursor *cursor, size_t range,
                             gs_error *err)
{
    gs_batch_free(&cursor->rows);
    gs_status status = gs_rollup_scan_range(scan->rollup, range, &cursor->rows, err);
    scan->options.counts->rows.total += cursor->rows.rows;
    return status;
}

gs_status gs_parallel_scan_next(gs_parallel_scan *scan, gs_parallel_scan_cursor *cursor,
                                gs_error *err)
{
    gs_status status = GS_OK;
    uint64_t fetched = 0;
    gs_batch_truncate(&cursor->rows, 0);
    while (status == GS_OK && cursor->rows.rows == 0) {
        if (*scan->options.cancelled) {
            status = gs_fail(err, GS_FAILED, "the query was interrupted");
        } else if (cursor->unread.count > 0) {
            status = cursor->whole_groups ? read_whole_group(cursor, &fetched, err)
                                          : read_pages(scan, cursor, &fetched, err);
            cursor->next_group += cursor->unread.count == 0;
        } else if (cursor->next_group < cursor->end_group) {
            status = begin_group(scan, cursor, &fetched, err);
            cursor->next_group += cursor->unread.count == 0;
        } else {
            size_t split = scan->next_split++;
            if (split >= scan->splits.count + scan->range_count)
                break;
            status = split < scan->splits.count
                         ? enter_file(scan, cursor, scan->splits.items[split], &fetched, err)
                         : merge_range(scan, cursor, split - scan->splits.count, err);
        }
    }
    scan->options.counts->bytes.read += fetched;
    scan->options.counts->rows.read += cursor->rows.rows;
    return gs_advise_check(status, err);
}

/* Each thread reads one split ahead, as far as its share of the memory allows. When the split's
 * turn comes, the thread passes those rows on, and reads the rest. */
#include "sink/upkeep/ordered_scan.h"

#include "core/parallel.h"
#include "core/parallel_pipeline.h"

enum {
    /* About one of our row groups. A thread with less would read mostly while the others wait. */
    BYTES_A_THREAD = 16 << 20,
    /* The spare ones read during the rewriter's serial steps. */
    READERS_A_THREAD = 2,
    /* A file with fewer rows is not worth opening twice to find its row groups. */
    ROWS_TO_SPLIT = 128 << 10,
    /* Each split parses the footer again, which grows with the number of row groups. */
    MOST_SPLITS_A_FILE = 64,
};

/* Some row groups of one file. */
typedef struct {
    int64_t least_key; /* INT64_MIN if it is unknown */
    size_t file, first_group, end_group;
} split;

typedef GS_LIST(split) split_list;

typedef struct {
    gs_ordered_scan *scan;
    const gs_column *key; /* of the scan's schema; NULL if splits keep the files' order */
    split_list *by_file;
    split_list splits;
    size_t next_split, ahead_bytes;
} job;

size_t gs_ordered_scan_threads(const gs_upkeep_options *options)
{
    size_t affordable = GS_MAX(options->memory_bytes / BYTES_A_THREAD, 2);
    return options->threads > 1 ? GS_MIN(READERS_A_THREAD * options->threads, affordable) : 1;
}

/* ---- Splits ---- */

/* The least key in a row group, or `otherwise` if the footer does not say. */
static int64_t least_key_of(const gs_parquet_reader *footer, size_t row_group, const gs_column *key,
                            int64_t otherwise)
{
    const gs_columns *columns = &gs_parquet_schema(footer)->columns;
    const gs_column *stored = key ? gs_columns_find_id(columns, key->field_id) : NULL;
    if (!stored || stored->type.kind != GS_INT64)
        return otherwise;
    gs_parquet_statistics statistics =
        gs_parquet_statistics_of(footer, row_group, (size_t)(stored - columns->items));
    int64_t least =
        statistics.range.rows > 0 ? gs_column_values(&statistics.range, int64_t)[0] : otherwise;
    gs_column_free(&statistics.range);
    return statistics.null_count == gs_parquet_row_group_rows(footer, row_group) ? INT64_MAX
                                                                                 : least;
}

static gs_status split_file(void *context, size_t index, gs_error *err)
{
    (void)err;
    const job *work = context;
    const gs_ordered_scan *scan = work->scan;
    const gs_data_file *file = scan->files.items[index];
    if (!scan->columns(scan->context, index))
        return GS_OK;
    int64_t bounds[2];
    bool has_bounds = work->key && gs_data_file_integer_bounds(file, work->key->field_id, bounds);
    split whole = {has_bounds ? bounds[0] : INT64_MIN, index, 0, SIZE_MAX};
    /* Each split would read the delete files again. A file that cannot be opened is reported when
     * its turn comes. */
    gs_data_file_reader *reader;
    if (gs_data_file_rows(file) <= ROWS_TO_SPLIT || gs_data_file_has_deletes(file) ||
        gs_data_file_reader_open(scan->scan, file, NULL, &reader, &(gs_error){0}) != GS_OK) {
        *gs_list_add(&work->by_file[index]) = whole;
        return GS_OK;
    }
    const gs_parquet_reader *footer = gs_data_file_reader_parquet(reader);
    size_t groups = gs_parquet_row_group_count(footer), step = groups / MOST_SPLITS_A_FILE + 1;
    for (size_t first = 0; first < groups; first += step) {
        split part = {INT64_MAX, index, first, GS_MIN(first + step, groups)};
        for (size_t group = first; group < part.end_group; group++) {
            int64_t least = least_key_of(footer, group, work->key, whole.least_key);
            part.least_key = GS_MIN(part.least_key, least);
        }
        *gs_list_add(&work->by_file[index]) = part;
    }
    gs_data_file_reader_close(reader);
    return GS_OK;
}

static int compare_splits(const void *a, const void *b)
{
    const split *left = a, *right = b;
    if (left->least_key != right->least_key)
        return GS_COMPARE(left->least_key, right->least_key);
    return left->file != right->file ? GS_COMPARE(left->file, right->file)
                                     : GS_COMPARE(left->first_group, right->first_group);
}

static void list_splits(job *work)
{
    size_t count = work->scan->files.count;
    work->by_file = gs_alloc(count, sizeof *work->by_file);
    gs_parallel_for(count, work->scan->options->threads, split_file, work, NULL);
    for (size_t file = 0; file < count; file++) {
        for (size_t i = 0; i < work->by_file[file].count; i++)
            *gs_list_add(&work->splits) = work->by_file[file].items[i];
        free(work->by_file[file].items);
    }
    free(work->by_file);
    gs_list_sort(&work->splits, compare_splits);
}

/* ---- The pipeline ---- */

typedef struct {
    job *work;
    size_t thread;
    const split *split;
    gs_data_file_reader *reader; /* NULL once the split has been read */
    gs_batches ahead;
    gs_status read_status; /* a failure to read waits for the split's turn */
    gs_error read_failure;
} worker;

static gs_status next_split(void *context, bool *at_end, gs_error *err)
{
    (void)err;
    worker *self = context;
    job *work = self->work;
    *at_end = work->next_split == work->splits.count;
    if (!*at_end)
        self->split = &work->splits.items[work->next_split++];
    return GS_OK;
}

static void close_reader(worker *self)
{
    gs_data_file_reader_close(self->reader);
    self->reader = NULL;
}

static gs_status read_ahead(worker *self, gs_error *err)
{
    const gs_ordered_scan *scan = self->work->scan;
    gs_status status = GS_OK;
    for (size_t bytes = 0; status == GS_OK && self->reader && bytes < self->work->ahead_bytes;) {
        gs_batch rows;
        self->read_status = gs_data_file_reader_next(self->reader, &rows, &self->read_failure);
        bytes += gs_batch_size(&rows);
        if (rows.rows == 0)
            close_reader(self);
        else if (scan->transform)
            status = scan->transform(scan->context, self->thread, &rows, &self->ahead, err);
        else
            *gs_list_add(&self->ahead) = gs_batch_move(&rows);
        gs_batch_free(&rows);
    }
    return status;
}

static void select_row_groups(gs_data_file_reader *reader, const split *wanted)
{
    size_t count = gs_parquet_row_group_count(gs_data_file_reader_parquet(reader));
    bool *is_selected = gs_alloc(count, sizeof *is_selected);
    for (size_t group = 0; group < count; group++)
        is_selected[group] = group >= wanted->first_group && group < wanted->end_group;
    gs_data_file_reader_select(reader, is_selected);
    free(is_selected);
}

static gs_status begin_split(void *context, gs_error *err)
{
    worker *self = context;
    const gs_ordered_scan *scan = self->work->scan;
    size_t file = self->split->file;
    self->read_status = gs_data_file_reader_open(scan->scan, scan->files.items[file],
                                                 scan->columns(scan->context, file), &self->reader,
                                                 &self->read_failure);
    if (self->reader)
        select_row_groups(self->reader, self->split);
    return read_ahead(self, err);
}

static gs_status consume_ahead(worker *self, gs_error *err)
{
    const gs_ordered_scan *scan = self->work->scan;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < self->ahead.count; i++)
        status = scan->consume(scan->context, self->split->file, &self->ahead.items[i], err);
    gs_batches_free(&self->ahead);
    return status;
}

static gs_status end_split(void *context, gs_error *err)
{
    worker *self = context;
    const job *work = self->work;
    gs_status status = consume_ahead(self, err);
    while (status == GS_OK && self->reader) {
        status = read_ahead(self, err);
        if (status == GS_OK)
            status = consume_ahead(self, err);
    }
    if (status == GS_OK && self->read_status != GS_OK) {
        work->scan->unreadable = work->scan->files.items[self->split->file];
        *err = self->read_failure;
        return self->read_status;
    }
    const split *next = self->split + 1;
    if (status == GS_OK && work->key && next < work->splits.items + work->splits.count)
        status = gs_rewriter_raise_floor(work->scan->rewriter, next->least_key, err);
    return status;
}

gs_status gs_ordered_scan_run(gs_ordered_scan *scan, gs_error *err)
{
    size_t threads = gs_ordered_scan_threads(scan->options);
    job work = {scan, .ahead_bytes = threads > 1 ? scan->options->memory_bytes / threads : 1};
    if (scan->rewriter && scan->files.count > 0)
        work.key = gs_rewriter_key_column(scan->rewriter, gs_scan_schema(scan->scan),
                                          gs_data_file_partition(scan->files.items[0]));
    list_splits(&work);

    threads = GS_MIN(threads, work.splits.count);
    worker *workers = gs_alloc(threads, sizeof *workers);
    for (size_t i = 0; i < threads; i++)
        workers[i] = (worker){&work, .thread = i};
    static const gs_pipeline_stage stages[] = {{begin_split, false}, {end_split, true}};
    gs_status status =
        gs_parallel_pipeline_run(&(gs_parallel_pipeline){next_split, stages, GS_COUNT(stages),
                                                         workers, threads, sizeof *workers},
                                 err);
    for (size_t i = 0; i < threads; i++) {
        close_reader(&workers[i]);
        gs_batches_free(&workers[i].ahead);
    }
    free(workers);
    free(work.splits.items);
    return status;
}

#include "table/scan.h"

#include "table/delete_index.h"
#include "table/entry.h"
#include "table/handle.h"
#include "table/manifest.h"
#include "table/row_filter.h"

struct gs_scan {
    gs_fs *fs;
    gs_schema schema;
    gs_data_files files;
    gs_delete_index deletes;
};

static bool may_hold(const gs_data_file *file, int32_t time_column_id, gs_period period)
{
    int64_t times_us[2];
    if (gs_data_file_integer_bounds(file, time_column_id, times_us) &&
        gs_data_file_null_count(file, time_column_id) == 0 &&
        (times_us[1] < period.from_us || times_us[0] >= period.until_us))
        return false;
    return gs_periods_overlap(file->period, period);
}

/* Keeps, of the files from `first` on, those that may hold rows of `period`. */
static void prune(gs_data_files *files, size_t first, int32_t time_column_id, gs_period period)
{
    size_t kept = first;
    for (size_t i = first; i < files->count; i++) {
        if (may_hold(files->items[i], time_column_id, period))
            files->items[kept++] = files->items[i];
        else
            gs_data_file_free(files->items[i]);
    }
    files->count = kept;
}

static int compare_files(const void *a, const void *b)
{
    const gs_data_file *left = *(gs_data_file *const *)a, *right = *(gs_data_file *const *)b;
    if (left->period.from_us != right->period.from_us)
        return left->period.from_us < right->period.from_us ? -1 : 1;
    if (left->period.until_us != right->period.until_us)
        return left->period.until_us < right->period.until_us ? -1 : 1;
    if (left->file_sequence_number != right->file_sequence_number)
        return left->file_sequence_number < right->file_sequence_number ? -1 : 1;
    return strcmp(left->path, right->path);
}

static gs_status find_files(gs_scan *scan, const json_t *metadata, const gs_manifests *manifests,
                            gs_period period, gs_error *err)
{
    int32_t time_column_id = gs_partition_spec_default(metadata).time_column_id;
    gs_status status =
        gs_delete_index_load(scan->fs, metadata, manifests, period, &scan->deletes, err);
    for (size_t i = 0; i < manifests->count && status == GS_OK; i++) {
        const gs_manifest *manifest = &manifests->items[i];
        if (manifest->of_deletes || gs_manifest_live_files(manifest) == 0 ||
            !gs_periods_overlap(gs_manifest_period(manifest, metadata), period))
            continue;
        size_t first = scan->files.count;
        status = gs_manifest_read(scan->fs, metadata, manifest, &scan->files, err);
        prune(&scan->files, first, time_column_id, period);
    }
    gs_list_sort(&scan->files, compare_files);
    for (size_t i = 0; i < scan->files.count; i++)
        scan->files.items[i]->deletes = gs_delete_index_find(&scan->deletes, scan->files.items[i]);
    return status;
}

gs_status gs_scan_open(const gs_table *table, gs_period period, gs_scan **out, gs_error *err)
{
    return gs_scan_open_at(table, gs_table_current_snapshot(table), period, out, err);
}

gs_status gs_scan_open_at(const gs_table *table, const gs_snapshot *snapshot, gs_period period,
                          gs_scan **out, gs_error *err)
{
    gs_scan *scan = gs_alloc(1, sizeof *scan);
    scan->fs = table->versions.fs;
    scan->schema = gs_batch_like(&table->schema);
    gs_manifests manifests;
    gs_status status = gs_manifest_list_read(scan->fs, (const json_t *)snapshot, &manifests, err);
    if (status == GS_OK)
        status = find_files(scan, table->metadata, &manifests, period, err);
    gs_manifests_free(&manifests);
    return gs_hand_over(status, scan, gs_scan_close, out);
}

void gs_scan_close(gs_scan *scan)
{
    if (!scan)
        return;
    gs_batch_free(&scan->schema);
    gs_data_files_free(&scan->files);
    gs_data_files_free(&scan->deletes);
    free(scan);
}

const gs_schema *gs_scan_schema(const gs_scan *scan)
{
    return &scan->schema;
}

const gs_data_files *gs_scan_files(const gs_scan *scan)
{
    return &scan->files;
}

/* ---- Reading a file ---- */

typedef struct {
    int64_t first, count;
} row_range;

struct gs_data_file_reader {
    const gs_data_file *file;
    const gs_schema *wanted;
    gs_parquet_reader *parquet;
    bool *columns;
    gs_row_filter *filter;     /* NULL if no deletes apply */
    GS_LIST(row_range) unread; /* the selected row groups, last first */
};

gs_status gs_data_file_reader_open(const gs_scan *scan, const gs_data_file *file,
                                   const gs_schema *wanted, gs_data_file_reader **out,
                                   gs_error *err)
{
    gs_data_file_reader *reader =
        gs_new(gs_data_file_reader, .file = file, .wanted = wanted ? wanted : &scan->schema);
    gs_status status = gs_data_file_open(scan->fs, file, &reader->parquet, err);
    if (status == GS_OK && file->deletes.count > 0)
        status = gs_row_filter_load(scan->fs, file, &reader->filter, err);
    if (status != GS_OK) {
        gs_data_file_reader_close(reader);
        *out = NULL;
        return status;
    }
    const gs_columns *stored = &gs_parquet_schema(reader->parquet)->columns;
    reader->columns = gs_alloc(stored->count, sizeof *reader->columns);
    for (size_t i = 0; i < stored->count; i++)
        reader->columns[i] =
            gs_columns_find_id(&reader->wanted->columns, stored->items[i].field_id) ||
            (reader->filter && gs_row_filter_needs(reader->filter, &stored->items[i]));
    gs_data_file_reader_select(reader, NULL);
    *out = reader;
    return GS_OK;
}

void gs_data_file_reader_close(gs_data_file_reader *reader)
{
    if (!reader)
        return;
    gs_parquet_close(reader->parquet);
    gs_row_filter_free(reader->filter);
    free(reader->columns);
    free(reader->unread.items);
    free(reader);
}

const gs_parquet_reader *gs_data_file_reader_parquet(const gs_data_file_reader *reader)
{
    return reader->parquet;
}

void gs_data_file_reader_select(gs_data_file_reader *reader, const bool *row_groups)
{
    gs_parquet_select(reader->parquet, reader->columns, row_groups);
    reader->unread.count = 0;
    int64_t end = reader->file->rows;
    for (size_t i = gs_parquet_row_group_count(reader->parquet); i-- > 0;) {
        int64_t count = gs_parquet_row_group_rows(reader->parquet, i);
        end -= count;
        if (count > 0 && (!row_groups || row_groups[i]))
            *gs_list_add(&reader->unread) = (row_range){end, count};
    }
}

static void drop_deleted(gs_data_file_reader *reader, gs_batch *rows)
{
    uint32_t *live = gs_resize(NULL, rows->rows, sizeof *live);
    size_t count = 0;
    for (uint32_t row = 0; row < rows->rows && reader->unread.count > 0; row++) {
        row_range *range = &reader->unread.items[reader->unread.count - 1];
        if (gs_row_filter_keeps(reader->filter, rows, row, range->first++))
            live[count++] = row;
        reader->unread.count -= --range->count == 0;
    }
    if (count < rows->rows)
        gs_batch_keep(rows, live, count);
    free(live);
}

gs_status gs_data_file_reader_next(gs_data_file_reader *reader, gs_batch *out, gs_error *err)
{
    *out = (gs_batch){0};
    gs_batch stored = {0};
    gs_status status;
    bool at_end;
    do {
        gs_batch_free(&stored);
        status = gs_advise_check(gs_parquet_read(reader->parquet, &stored, err), err);
        at_end = status != GS_OK || stored.rows == 0;
        if (!at_end && reader->filter)
            drop_deleted(reader, &stored);
    } while (!at_end && stored.rows == 0);

    if (!at_end) {
        status = gs_projection_apply(&stored, reader->wanted, out, err);
        if (status != GS_OK)
            gs_error_prefix(err, "%s", reader->file->path);
    }
    gs_batch_free(&stored);
    return status;
}

gs_status gs_data_file_reader_visit(gs_data_file_reader *reader, gs_batch_visitor *visit,
                                    void *context, gs_error *err)
{
    gs_status status = GS_OK;
    for (bool more = true; status == GS_OK && more;) {
        gs_batch rows;
        status = gs_data_file_reader_next(reader, &rows, err);
        more = rows.rows > 0;
        if (status == GS_OK && more)
            status = visit(context, &rows, err);
        gs_batch_free(&rows);
    }
    return status;
}

gs_status gs_scan_visit_file(const gs_scan *scan, const gs_data_file *file, const gs_schema *wanted,
                             gs_batch_visitor *visit, void *context, gs_error *err)
{
    gs_data_file_reader *reader = NULL;
    gs_status status = gs_data_file_reader_open(scan, file, wanted, &reader, err);
    if (status == GS_OK)
        status = gs_data_file_reader_visit(reader, visit, context, err);
    gs_data_file_reader_close(reader);
    return status;
}

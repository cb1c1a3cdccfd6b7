/* An external sort that never compares two rows itself. Each sorted run goes to disk in chunks. The
 * chunks of all runs come back in the order of their first rows, a memory's worth at a time, and
 * are sorted again: whatever then precedes the first row of the last chunk precedes all that is
 * still on disk, and can be written. At most a chunk of each run is left over for the next round.
 */
#include "sink/upkeep/rewriter.h"

#include "io/fs/spill.h"
#include "sink/sort.h"

/* The last column and the first sort key. No file holds it. */
#define PARTITION_COLUMN "\npartition"

enum {
    CHUNKS_PER_RUN = 256,
    MAX_RUNS = CHUNKS_PER_RUN / 4,
};

struct gs_rewriter {
    gs_fs *fs;
    char *location, *time_column;
    gs_strings keys, sorted_by; /* the second is a view of the first, without the partition */
    gs_table_layout layout;
    size_t file_bytes, memory_bytes;
    gs_lease *lease;

    gs_batch rows;
    gs_spill *spill;
    size_t runs;
    GS_LIST(gs_spill_extent) chunks;
    gs_batch first_rows; /* of the chunks; only their keys, since rows may be large */

    gs_data_file_writer *file;
    int64_t file_partition;
    gs_data_files files;
};

gs_status gs_rewriter_new(const gs_table *table, const gs_upkeep_options *options, gs_lease *lease,
                          gs_rewriter **out, gs_error *err)
{
    *out = NULL;
    gs_table_layout stored;
    gs_status status = gs_table_stored_layout(table, &stored, err);
    if (status != GS_OK)
        return status;
    gs_rewriter *rewriter = *out = gs_new(
        gs_rewriter, .fs = gs_table_fs(table), .location = gs_strdup(gs_table_location(table)),
        .time_column = gs_strdup(stored.time_column), .file_bytes = options->file_bytes,
        .memory_bytes = options->memory_bytes, .lease = lease);
    const gs_strings *order =
        options->parquet.sorted_by ? options->parquet.sorted_by : stored.parquet.sorted_by;
    gs_strings_add(&rewriter->keys, PARTITION_COLUMN);
    for (size_t i = 0; i < order->count; i++)
        gs_strings_add(&rewriter->keys, order->items[i]);
    rewriter->sorted_by = (gs_strings){.items = rewriter->keys.items + 1, .count = order->count};
    rewriter->layout = (gs_table_layout){
        .time_column = rewriter->time_column,
        .partitioning = stored.partitioning,
        .parquet = {options->parquet.encoding, &rewriter->sorted_by},
    };
    return GS_OK;
}

static void forget_runs(gs_rewriter *rewriter)
{
    gs_spill_close(rewriter->spill);
    rewriter->spill = NULL;
    rewriter->runs = rewriter->chunks.count = 0;
    gs_batch_free(&rewriter->first_rows);
}

void gs_rewriter_free(gs_rewriter *rewriter)
{
    if (!rewriter)
        return;
    forget_runs(rewriter);
    gs_data_file_writer_free(rewriter->file);
    gs_data_files_free(&rewriter->files);
    gs_batch_free(&rewriter->rows);
    gs_strings_free(&rewriter->keys);
    free(rewriter->chunks.items);
    free(rewriter->location);
    free(rewriter->time_column);
    free(rewriter);
}

const gs_data_files *gs_rewriter_files(const gs_rewriter *rewriter)
{
    return &rewriter->files;
}

void gs_rewriter_set_tag(gs_rewriter *rewriter, const char *tag)
{
    rewriter->layout.name_tag = tag;
}

/* A view of the rows without their partition. */
static gs_batch table_columns(const gs_batch *rows)
{
    return (gs_batch){rows->rows, {.items = rows->columns.items, .count = rows->columns.count - 1}};
}

static gs_column *partition_column(const gs_batch *rows)
{
    return &rows->columns.items[rows->columns.count - 1];
}

/* ---- Writing ---- */

static gs_status finish_file(gs_rewriter *rewriter, gs_error *err)
{
    if (!rewriter->file)
        return GS_OK;
    gs_data_file *file;
    gs_status status =
        gs_data_file_writer_finish(rewriter->file, rewriter->fs, rewriter->location, &file, err);
    if (status == GS_OK)
        *gs_list_add(&rewriter->files) = file;
    gs_data_file_writer_free(rewriter->file);
    rewriter->file = NULL;
    return status;
}

static gs_status write_partition(gs_rewriter *rewriter, const uint32_t *order, size_t count,
                                 gs_error *err)
{
    gs_batch rows = table_columns(&rewriter->rows);
    gs_status status = GS_OK;
    for (size_t done = 0, taken; status == GS_OK && done < count; done += taken) {
        if (!rewriter->file)
            rewriter->file = gs_data_file_writer_new(&rewriter->layout, &rows);
        status = gs_data_file_writer_add_row_group(rewriter->file, &rows, order + done,
                                                   count - done, &taken, err);
        if (status == GS_OK && gs_data_file_writer_size(rewriter->file) >= rewriter->file_bytes)
            status = finish_file(rewriter, err);
        if (status == GS_OK)
            status = gs_lease_keep(rewriter->lease, err);
    }
    return status;
}

static gs_status write_rows(gs_rewriter *rewriter, const uint32_t *order, size_t count,
                            gs_error *err)
{
    const int64_t *partitions = gs_column_values(partition_column(&rewriter->rows), int64_t);
    gs_status status = GS_OK;
    for (size_t start = 0, end; status == GS_OK && start < count; start = end) {
        int64_t partition = partitions[order[start]];
        end = partitions[order[count - 1]] == partition ? count : start;
        while (end < count && partitions[order[end]] == partition)
            end++;
        if (partition != rewriter->file_partition)
            status = finish_file(rewriter, err);
        rewriter->file_partition = partition;
        if (status == GS_OK)
            status = write_partition(rewriter, order + start, end - start, err);
    }
    return status;
}

/* Writes the rows that sort before row `limit`, which may be past the end, and keeps the others. */
static gs_status write_up_to(gs_rewriter *rewriter, size_t limit, gs_error *err)
{
    gs_batch *rows = &rewriter->rows;
    uint32_t *order = gs_sorted_order(rows, &rewriter->keys);
    size_t count = 0;
    while (count < rows->rows && order[count] != limit)
        count++;
    gs_status status = write_rows(rewriter, order, count, err);

    gs_batch rest = gs_batch_like(rows);
    gs_batch_gather(&rest, rows, order + count, rows->rows - count);
    gs_batch_truncate(rows, 0);
    gs_batch_append(rows, &rest, 0, rest.rows);
    gs_batch_free(&rest);
    free(order);
    return status;
}

/* ---- Runs ---- */

static void note_first_row(gs_rewriter *rewriter, const gs_batch *chunk)
{
    gs_batch *first_rows = &rewriter->first_rows;
    for (size_t i = 0; first_rows->rows == 0 && i < rewriter->keys.count; i++) {
        const gs_column *key = gs_batch_find(chunk, rewriter->keys.items[i]);
        if (key)
            gs_columns_add(&first_rows->columns, gs_column_like(key));
    }
    for (size_t i = 0; i < first_rows->columns.count; i++) {
        gs_column *key = &first_rows->columns.items[i];
        gs_column_append(key, gs_batch_find(chunk, key->name), 0, 1);
    }
    first_rows->rows++;
}

static gs_status spill_run(gs_rewriter *rewriter, gs_error *err)
{
    gs_batch *rows = &rewriter->rows, chunk = gs_batch_like(rows);
    gs_status status = rewriter->runs++ == 0 ? gs_spill_open(&rewriter->spill, err) : GS_OK;
    uint32_t *order = gs_sorted_order(rows, &rewriter->keys);
    size_t step = rows->rows / CHUNKS_PER_RUN + 1;
    for (size_t first = 0; status == GS_OK && first < rows->rows; first += step) {
        gs_batch_truncate(&chunk, 0);
        gs_batch_gather(&chunk, rows, order + first, GS_MIN(step, rows->rows - first));
        note_first_row(rewriter, &chunk);
        status = gs_spill_write(rewriter->spill, &chunk, gs_list_add(&rewriter->chunks), err);
    }
    free(order);
    gs_batch_free(&chunk);
    gs_batch_truncate(rows, 0);
    return status;
}

/* Leaves the last round's rows in memory. */
static gs_status merge_runs(gs_rewriter *rewriter, gs_error *err)
{
    gs_status status = rewriter->rows.rows > 0 ? spill_run(rewriter, err) : GS_OK;
    uint32_t *order = gs_sorted_order(&rewriter->first_rows, &rewriter->keys);
    size_t loaded_bytes = 0;
    for (size_t i = 0; status == GS_OK && i < rewriter->chunks.count; i++) {
        gs_spill_extent chunk = rewriter->chunks.items[order[i]];
        size_t first_row = rewriter->rows.rows;
        status = gs_spill_read(rewriter->spill, chunk, &rewriter->rows, err);
        loaded_bytes += chunk.size;
        if (status == GS_OK && loaded_bytes >= rewriter->memory_bytes / 4 * 3) {
            status = write_up_to(rewriter, first_row, err);
            loaded_bytes = 0;
        }
    }
    free(order);
    forget_runs(rewriter);
    return status;
}

gs_status gs_rewriter_flush(gs_rewriter *rewriter, gs_error *err)
{
    gs_status status = rewriter->runs > 0 ? merge_runs(rewriter, err) : GS_OK;
    if (status == GS_OK && rewriter->rows.rows > 0)
        status = write_up_to(rewriter, SIZE_MAX, err);
    return status == GS_OK ? finish_file(rewriter, err) : status;
}

/* ---- Adding ---- */

static bool has_columns_of(const gs_rewriter *rewriter, const gs_batch *rows)
{
    if (rewriter->rows.columns.count == 0)
        return false;
    gs_batch held = table_columns(&rewriter->rows);
    return gs_batch_same_fields(&held, rows);
}

static void append(gs_rewriter *rewriter, const gs_batch *rows)
{
    gs_batch held = table_columns(&rewriter->rows);
    gs_batch_append(&held, rows, 0, rows->rows);
    rewriter->rows.rows = held.rows;

    int64_t unit_us = gs_partitioning_unit_us(rewriter->layout.partitioning);
    const int64_t *time_us = gs_column_values(gs_batch_find(rows, rewriter->time_column), int64_t);
    int64_t *partitions = gs_column_extend(partition_column(&rewriter->rows), rows->rows);
    for (size_t row = 0; row < rows->rows; row++)
        partitions[row] = gs_floor_divide(time_us[row], unit_us);
}

gs_status gs_rewriter_add(gs_rewriter *rewriter, const gs_batch *rows, gs_error *err)
{
    gs_status status = gs_lease_keep(rewriter->lease, err);
    if (status != GS_OK || rows->rows == 0)
        return status;
    if (!has_columns_of(rewriter, rows)) {
        status = gs_rewriter_flush(rewriter, err);
        gs_batch_free(&rewriter->rows);
        rewriter->rows = gs_batch_like(rows);
        gs_batch_add(&rewriter->rows, PARTITION_COLUMN, GS_INT64);
    }
    append(rewriter, rows);
    if (status != GS_OK || gs_batch_size(&rewriter->rows) < rewriter->memory_bytes)
        return status;
    return rewriter->runs + 1 < MAX_RUNS ? spill_run(rewriter, err)
                                         : gs_rewriter_flush(rewriter, err);
}

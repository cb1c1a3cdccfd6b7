/* An external sort that never compares two rows itself. It works in rounds: each sorts the rows at
 * hand, writes those that precede all that are still to come, and holds the rest for the next.
 *
 * While rows come in roughly the order of their keys, as those of sorted files do, the floor says
 * which can be written, and nothing is spilled. Otherwise, whenever memory is full, it goes to disk
 * as a sorted run. The rounds then take the runs' chunks, a memory's worth at a time, and write
 * what precedes the last chunk. At most a chunk of each run is left over for the next round. */
#include "sink/upkeep/rewriter.h"

#include "sink/parallel_sort.h"
#include "sink/upkeep/held_rows.h"
#include "sink/upkeep/rolling_writer.h"
#include "sink/upkeep/sorted_runs.h"

/* The last column and the first sort key. No file holds it. */
#define PARTITION_COLUMN "\npartition"

enum {
    /* These files are kept and queried, and a query for a small area reads a whole page of each
     * column for every hour. Smaller pages than this gain little, and enlarge the page index. */
    PLAIN_PAGE_ROWS = 2048
};

struct gs_rewriter {
    char *time_column;
    gs_strings keys, sorted_by; /* the second is a view of the first, without the partition */
    gs_table_layout layout;
    size_t memory_bytes, threads;
    gs_lease *lease;

    gs_held_rows held;
    gs_batch round;       /* empty between rounds, and kept for its columns and its memory */
    gs_sorted_runs *runs; /* NULL until memory has been full */
    bool has_floor;
    int64_t written_below; /* the floor at the last round that it allowed, or else INT64_MIN */

    gs_rolling_writer *output;
    int64_t file_partition;
};

gs_status gs_rewriter_new(const gs_table *table, const gs_upkeep_options *options, gs_lease *lease,
                          gs_rewriter **out, gs_error *err)
{
    *out = NULL;
    gs_table_layout stored;
    gs_status status = gs_table_stored_layout(table, &stored, err);
    if (status != GS_OK)
        return status;
    gs_rewriter *rewriter = *out =
        gs_new(gs_rewriter, .time_column = gs_strdup(stored.time_column),
               .memory_bytes = options->memory_bytes, .threads = options->threads, .lease = lease,
               .written_below = INT64_MIN,
               .output = gs_rolling_writer_new(table, options->file_bytes, lease));
    const gs_strings *order =
        options->parquet.sorted_by ? options->parquet.sorted_by : stored.parquet.sorted_by;
    gs_strings_add(&rewriter->keys, PARTITION_COLUMN);
    for (size_t i = 0; i < order->count; i++)
        gs_strings_add(&rewriter->keys, order->items[i]);
    rewriter->sorted_by = (gs_strings){.items = rewriter->keys.items + 1, .count = order->count};
    rewriter->layout = (gs_table_layout){
        .time_column = rewriter->time_column,
        .partitioning = stored.partitioning,
        .parquet = {options->parquet.encoding, &rewriter->sorted_by, options->threads,
                    PLAIN_PAGE_ROWS},
    };
    return GS_OK;
}

void gs_rewriter_free(gs_rewriter *rewriter)
{
    if (!rewriter)
        return;
    gs_rolling_writer_free(rewriter->output);
    gs_sorted_runs_free(rewriter->runs);
    gs_held_rows_free(&rewriter->held);
    gs_batch_free(&rewriter->round);
    gs_strings_free(&rewriter->keys);
    free(rewriter->time_column);
    free(rewriter);
}

const gs_data_files *gs_rewriter_files(gs_rewriter *rewriter)
{
    return gs_rolling_writer_files(rewriter->output);
}

size_t gs_rewriter_file_count(const gs_rewriter *rewriter)
{
    return gs_rolling_writer_file_count(rewriter->output);
}

void gs_rewriter_set_tag(gs_rewriter *rewriter, const char *tag)
{
    rewriter->layout.name_tag = tag;
}

/* ---- Columns ---- */

/* A view of the rows without their partition. */
static gs_batch table_columns(const gs_batch *rows)
{
    return (gs_batch){rows->rows, {.items = rows->columns.items, .count = rows->columns.count - 1}};
}

static void add_partitions(const gs_rewriter *rewriter, gs_batch *rows)
{
    int64_t *partitions =
        gs_column_extend(gs_batch_add(rows, PARTITION_COLUMN, GS_INT64), rows->rows);
    const int64_t *time_us = gs_column_values(gs_batch_find(rows, rewriter->time_column), int64_t);
    int64_t unit_us = gs_partitioning_unit_us(rewriter->layout.partitioning), partition = 0;
    for (size_t row = 0; row < rows->rows; row++) {
        if ((uint64_t)time_us[row] - (uint64_t)partition * (uint64_t)unit_us >= (uint64_t)unit_us)
            partition = gs_floor_divide(time_us[row], unit_us);
        partitions[row] = partition;
    }
}

static const gs_column *find_keys(const gs_rewriter *rewriter, const gs_batch *rows)
{
    const gs_column *first =
        rewriter->sorted_by.count > 0 ? gs_batch_find(rows, rewriter->sorted_by.items[0]) : NULL;
    return first && first->type.kind == GS_INT64 ? first : NULL;
}

const gs_column *gs_rewriter_key_column(const gs_rewriter *rewriter, const gs_schema *schema,
                                        gs_period partition)
{
    int64_t unit_us = gs_partitioning_unit_us(rewriter->layout.partitioning);
    return partition.until_us == partition.from_us + unit_us ? find_keys(rewriter, schema) : NULL;
}

/* ---- Rounds ---- */

static int64_t hold(gs_rewriter *rewriter, gs_batch *rows)
{
    return gs_held_rows_add(&rewriter->held, rows, find_keys(rewriter, rows));
}

/* Moves `part` to the round, and returns its order. */
static uint32_t *begin_round(gs_rewriter *rewriter, gs_held_part part)
{
    gs_held_rows_take(&rewriter->held, part, rewriter->threads, &rewriter->round);
    return gs_parallel_sorted_order(&rewriter->round, &rewriter->keys, rewriter->threads);
}

static gs_status write_rows(gs_rewriter *rewriter, const uint32_t *order, size_t count,
                            bool has_more, gs_error *err)
{
    gs_batch rows = table_columns(&rewriter->round);
    const int64_t *partitions =
        gs_column_values(gs_batch_find(&rewriter->round, PARTITION_COLUMN), int64_t);
    gs_status status = GS_OK;
    for (size_t start = 0, end; status == GS_OK && start < count; start = end) {
        int64_t partition = partitions[order[start]];
        end = partitions[order[count - 1]] == partition ? count : start;
        while (end < count && partitions[order[end]] == partition)
            end++;
        if (partition != rewriter->file_partition)
            status = gs_rolling_writer_end_file(rewriter->output, err);
        rewriter->file_partition = partition;
        gs_sorted_rows sorted = {&rows, order + start, end - start, has_more && end == count};
        if (status == GS_OK)
            status = gs_rolling_writer_add(rewriter->output, &rewriter->layout, sorted, err);
    }
    return status;
}

/* Writes the first `count` rows of `order`, which it frees, and holds the others again. */
static gs_status end_round(gs_rewriter *rewriter, uint32_t *order, size_t count, gs_error *err)
{
    gs_batch *round = &rewriter->round;
    gs_batch rest = gs_batch_like(round);
    size_t left = round->rows - count;
    bool has_more = left > 0 || rewriter->held.batches.count > 0;
    gs_status status = write_rows(rewriter, order, count, has_more, err);
    if (left > 0) {
        gs_batch_gather_in_parallel(&rest, round, order + count, left, rewriter->threads);
        hold(rewriter, &rest);
    }
    gs_batch_free(&rest);
    gs_batch_truncate(round, 0);
    free(order);
    return status;
}

static gs_status write_all(gs_rewriter *rewriter, gs_error *err)
{
    uint32_t *order = begin_round(rewriter, GS_ALL_HELD);
    return end_round(rewriter, order, rewriter->round.rows, err);
}

static gs_status write_below(gs_rewriter *rewriter, int64_t floor, gs_error *err)
{
    uint32_t *order = begin_round(rewriter, (gs_held_part){floor - 1, SIZE_MAX});
    const gs_column *keys = find_keys(rewriter, &rewriter->round);
    size_t count = rewriter->round.rows;
    while (count > 0 && gs_key_at(keys, order[count - 1]) >= floor)
        count--;
    rewriter->written_below = floor;
    return end_round(rewriter, order, count, err);
}

/* Writes the rows that precede the first of the `last_rows` that were held last. */
static gs_status write_before_last(gs_rewriter *rewriter, size_t last_rows, gs_error *err)
{
    uint32_t *order = begin_round(rewriter, GS_ALL_HELD);
    size_t count = rewriter->round.rows - 1;
    while (order[count] != rewriter->round.rows - last_rows)
        count--;
    return end_round(rewriter, order, count, err);
}

/* ---- Runs ---- */

static gs_status spill_run(gs_rewriter *rewriter, gs_error *err)
{
    if (!rewriter->runs)
        rewriter->runs = gs_sorted_runs_new(&rewriter->keys, rewriter->threads);
    uint32_t *order = begin_round(rewriter, (gs_held_part){GS_NULL_KEY, rewriter->memory_bytes});
    gs_status status = gs_sorted_runs_add(rewriter->runs, &rewriter->round, order, err);
    gs_batch_truncate(&rewriter->round, 0);
    free(order);
    return status;
}

/* Leaves the last round's rows in memory. */
static gs_status merge_runs(gs_rewriter *rewriter, gs_error *err)
{
    gs_status status = GS_OK;
    while (status == GS_OK && rewriter->held.batches.count > 0)
        status = spill_run(rewriter, err);
    while (status == GS_OK && !gs_sorted_runs_are_read(rewriter->runs)) {
        gs_batches chunks;
        status = gs_sorted_runs_read(rewriter->runs, &rewriter->round,
                                     rewriter->memory_bytes / 4 * 3, &chunks, err);
        size_t last_rows = chunks.items[chunks.count - 1].rows;
        for (size_t i = 0; status == GS_OK && i < chunks.count; i++)
            gs_held_rows_add(&rewriter->held, &chunks.items[i], NULL);
        gs_batches_free(&chunks);
        if (status == GS_OK && !gs_sorted_runs_are_read(rewriter->runs))
            status = write_before_last(rewriter, last_rows, err);
    }
    gs_sorted_runs_free(rewriter->runs);
    rewriter->runs = NULL;
    return status;
}

/* ---- Adding and ending ---- */

gs_status gs_rewriter_end_files(gs_rewriter *rewriter, gs_error *err)
{
    gs_status status =
        rewriter->has_floor ? gs_rewriter_raise_floor(rewriter, GS_NULL_KEY, err) : GS_OK;
    if (status == GS_OK && rewriter->runs)
        status = merge_runs(rewriter, err);
    if (status == GS_OK && rewriter->held.batches.count > 0)
        status = write_all(rewriter, err);
    rewriter->has_floor = false;
    rewriter->written_below = INT64_MIN;
    return status == GS_OK ? gs_rolling_writer_end_file(rewriter->output, err) : status;
}

gs_status gs_rewriter_flush(gs_rewriter *rewriter, gs_error *err)
{
    gs_status status = gs_rewriter_end_files(rewriter, err);
    return status == GS_OK ? gs_rolling_writer_wait(rewriter->output, err) : status;
}

/* A round takes from a quarter to a half of the memory, plus the batches that straddle its end. */
gs_status gs_rewriter_raise_floor(gs_rewriter *rewriter, int64_t floor, gs_error *err)
{
    rewriter->has_floor = true;
    gs_status status = GS_OK;
    while (status == GS_OK && !rewriter->runs &&
           gs_held_rows_bytes_below(&rewriter->held, floor) > rewriter->memory_bytes / 4) {
        int64_t end = gs_held_rows_key_above(&rewriter->held, rewriter->memory_bytes / 2);
        status = write_below(rewriter, GS_MIN(end, floor), err);
    }
    return status;
}

/* The held rows and the round share twice the memory, and rounds below a floor need less of it. */
static bool is_full(const gs_rewriter *rewriter)
{
    size_t spare_bytes = rewriter->has_floor && !rewriter->runs ? rewriter->memory_bytes / 2 : 0;
    return rewriter->held.bytes >= rewriter->memory_bytes + spare_bytes;
}

gs_status gs_rewriter_add(gs_rewriter *rewriter, gs_batch *rows, gs_error *err)
{
    gs_status status = gs_lease_keep(rewriter->lease, err);
    if (status != GS_OK || rows->rows == 0)
        return status;
    add_partitions(rewriter, rows);
    if (!gs_batch_same_fields(&rewriter->round, rows)) {
        status = gs_rewriter_end_files(rewriter, err);
        if (status != GS_OK)
            return status;
        gs_batch_free(&rewriter->round);
        rewriter->round = gs_batch_like(rows);
    }
    /* Rows that were promised not to come cannot join the open file, which must stay sorted. */
    if (hold(rewriter, rows) < rewriter->written_below) {
        rewriter->written_below = INT64_MIN;
        status = gs_rolling_writer_end_file(rewriter->output, err);
    }
    if (status != GS_OK || !is_full(rewriter))
        return status;
    return rewriter->runs && gs_sorted_runs_are_full(rewriter->runs)
               ? gs_rewriter_end_files(rewriter, err)
               : spill_run(rewriter, err);
}

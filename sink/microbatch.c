#include "sink/microbatch.h"

#include "core/parallel.h"
#include "core/prefault.h"
#include "core/timestamp.h"
#include "io/fs/spill.h"
#include "sink/conform.h"
#include "sink/sort.h"
#include "sink/sparse.h"

#include <pthread.h>

enum {
    FEW_PARTITIONS = 16,
    WORTHWHILE_FILE_BYTES = 4 << 20,
    MAX_PARTITIONS = 100000,
    MAX_SPILLED_BATCHES = 64,
    SAMPLES_A_BATCH = 16,
    /* A writer waits for the disk or the DataNodes about as long as it works. */
    WRITERS_A_THREAD = 2,
};

typedef struct {
    gs_spill_extent extent;
    size_t width; /* the batch may have gained columns since */
} spilled_piece;

typedef struct {
    int64_t number; /* hours or days since 1970 */
    GS_LIST(uint32_t) rows;
    GS_LIST(spilled_piece) spilled;
} partition;

struct gs_microbatch {
    const gs_destination *destination;
    gs_batch rows;
    gs_column sources;             /* see index_sources */
    gs_buffer partition_ids;       /* a byte for each of the rows */
    GS_LIST(partition) partitions; /* in order of number */
    gs_spill *spill;
    size_t spilled_rows;
    bool has_full_room, has_prefaulted, is_backfill;
};

gs_microbatch *gs_microbatch_new(const gs_destination *destination)
{
    gs_microbatch *batch = gs_alloc(1, sizeof *batch);
    batch->destination = destination;
    return batch;
}

void gs_microbatch_clear(gs_microbatch *batch)
{
    for (size_t i = 0; i < batch->partitions.count; i++) {
        free(batch->partitions.items[i].rows.items);
        free(batch->partitions.items[i].spilled.items);
    }
    batch->partitions.count = 0;
    gs_batch_truncate(&batch->rows, 0);
    gs_column_free(&batch->sources);
    batch->partition_ids.size = 0;
    gs_spill_close(batch->spill);
    batch->spill = NULL;
    batch->spilled_rows = 0;
    batch->is_backfill = false;
}

void gs_microbatch_free(gs_microbatch *batch)
{
    if (!batch)
        return;
    gs_microbatch_clear(batch);
    gs_batch_free(&batch->rows);
    gs_buffer_free(&batch->partition_ids);
    free(batch->partitions.items);
    free(batch);
}

size_t gs_microbatch_rows(const gs_microbatch *batch)
{
    return batch->rows.rows + batch->spilled_rows;
}

static size_t held_bytes(const gs_microbatch *batch)
{
    return gs_batch_size(&batch->rows) +
           (batch->sources.rows ? gs_column_size(&batch->sources) : 0);
}

/* Most batches have the very columns of the one before, which `index` finds at once. */
static const gs_column *held_column(const gs_microbatch *batch, const gs_batch *rows, size_t index)
{
    const gs_columns *held = &batch->rows.columns;
    int32_t id = rows->columns.items[index].field_id;
    if (gs_microbatch_rows(batch) == 0)
        return NULL;
    return index < held->count && held->items[index].field_id == id ? &held->items[index]
                                                                    : gs_columns_find_id(held, id);
}

bool gs_microbatch_accepts(const gs_microbatch *batch, const gs_batch *rows)
{
    if (gs_microbatch_rows(batch) == 0)
        return true;
    size_t shared = 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        const gs_column *column = &rows->columns.items[i], *held = held_column(batch, rows, i);
        if (held && batch->sources.rows > 0 && column->field_id == batch->sources.field_id)
            held = &batch->sources;
        if (held ? strcmp(held->name, column->name) != 0 || !gs_column_same_type(held, column)
                 : gs_batch_find(&batch->rows, column->name) != NULL)
            return false;
        shared += held != NULL;
    }
    size_t nulls = (rows->columns.count - shared) * batch->rows.rows +
                   (batch->rows.columns.count - shared) * rows->rows;
    return nulls * sizeof(int64_t) <= batch->destination->batch_bytes / 2;
}

gs_schema gs_microbatch_common_columns(const gs_microbatch *batch, const gs_batch *rows)
{
    size_t dense = 0, width = gs_microbatch_rows(batch) > 0 ? batch->rows.columns.count : 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        dense += !gs_is_sparse(gs_column_value_count(&rows->columns.items[i]), rows->rows);
        width += !held_column(batch, rows, i);
    }
    gs_schema common = {0};
    for (size_t i = 0; i < rows->columns.count; i++) {
        const gs_column *column = &rows->columns.items[i];
        if (width <= dense + GS_TOLERATED_SPARSE_COLUMNS || held_column(batch, rows, i) ||
            !gs_is_sparse(gs_column_value_count(column), rows->rows))
            gs_columns_add(&common.columns, gs_column_like(column));
    }
    return common;
}

bool gs_microbatch_is_scattered(const gs_microbatch *batch)
{
    size_t size = gs_batch_size(&batch->rows) + (size_t)gs_spill_size(batch->spill);
    return batch->partitions.count > FEW_PARTITIONS &&
           size / batch->partitions.count < WORTHWHILE_FILE_BYTES;
}

bool gs_microbatch_is_full(const gs_microbatch *batch)
{
    size_t limit = batch->destination->batch_bytes;
    return held_bytes(batch) >= limit || batch->partitions.count >= MAX_PARTITIONS;
}

void gs_microbatch_mark_backfill(gs_microbatch *batch)
{
    batch->is_backfill = true;
}

static partition *partition_numbered(gs_microbatch *batch, int64_t number)
{
    size_t low = 0, high = batch->partitions.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (batch->partitions.items[middle].number == number)
            return &batch->partitions.items[middle];
        if (batch->partitions.items[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    partition *slot = gs_list_add(&batch->partitions);
    for (; slot > batch->partitions.items + low; slot--)
        slot[0] = slot[-1];
    *slot = (partition){.number = number};
    return slot;
}

static void file_by_time(gs_microbatch *batch, size_t first_row)
{
    const gs_table_layout *layout = &batch->destination->layout;
    int64_t span_us = gs_partitioning_unit_us(layout->partitioning);
    const int64_t *time_us =
        gs_column_values(gs_batch_find(&batch->rows, layout->time_column), int64_t);
    partition *current = NULL;
    for (size_t row = first_row; row < batch->rows.rows; row++) {
        if (!current || (uint64_t)(time_us[row] - current->number * span_us) >= (uint64_t)span_us)
            current = partition_numbered(batch, gs_floor_divide(time_us[row], span_us));
        *gs_list_add(&current->rows) = (uint32_t)row;
    }
}

static gs_status spill_rows(gs_microbatch *batch, gs_error *err)
{
    gs_status status = batch->spill ? GS_OK : gs_spill_open(&batch->spill, err);
    gs_batch piece = gs_batch_like(&batch->rows);
    for (size_t i = 0; status == GS_OK && i < batch->partitions.count; i++) {
        partition *part = &batch->partitions.items[i];
        if (part->rows.count == 0)
            continue;
        gs_batch_truncate(&piece, 0);
        gs_batch_gather(&piece, &batch->rows, part->rows.items, part->rows.count);
        spilled_piece *spilled = gs_list_add(&part->spilled);
        spilled->width = piece.columns.count;
        status = gs_spill_write(batch->spill, &piece, &spilled->extent, err);
        free(part->rows.items);
        memset(&part->rows, 0, sizeof part->rows);
    }
    gs_batch_free(&piece);
    batch->spilled_rows += batch->rows.rows;
    gs_batch_truncate(&batch->rows, 0);
    batch->partition_ids.size = 0;
    return status;
}

void gs_order_by_partition_id(const uint8_t *partition_ids, const uint32_t *rows, size_t count,
                              uint32_t *ordered, size_t ends[GS_PARTITION_IDS + 1])
{
    memset(ends, 0, (GS_PARTITION_IDS + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[partition_ids[rows ? rows[i] : i] + 1]++;
    for (size_t partition_id = 1; partition_id < GS_PARTITION_IDS; partition_id++)
        ends[partition_id] += ends[partition_id - 1];
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows ? rows[i] : (uint32_t)i;
        ordered[ends[partition_ids[row]]++] = row;
    }
}

/* Rows are put with their partition id while they are still in the cache. Left as they came, each
 * value would later cost a cache line of its own to fetch. */
static void append_by_partition_id(gs_microbatch *batch, const gs_batch *rows,
                                   const uint8_t *partition_ids)
{
    size_t count = rows->rows, ends[GS_PARTITION_IDS + 1];
    uint8_t *kept = gs_buffer_extend(&batch->partition_ids, count);
    if (!partition_ids || count == 0 || memcmp(partition_ids, partition_ids + 1, count - 1) == 0) {
        gs_batch_append(&batch->rows, rows, 0, count);
        memset(kept, partition_ids && count ? *partition_ids : 0, count);
        return;
    }
    uint32_t *order = gs_resize(NULL, count, sizeof *order);
    gs_order_by_partition_id(partition_ids, NULL, count, order, ends);
    gs_batch_gather(&batch->rows, rows, order, count);
    for (size_t i = 0; i < count; i++)
        kept[i] = partition_ids[order[i]];
    free(order);
}

/* Once the rows show the columns' shares, growing by doubling would only copy them in vain. */
static void make_full_room(gs_microbatch *batch)
{
    size_t size = gs_batch_size(&batch->rows), limit = batch->destination->batch_bytes;
    if (batch->has_full_room || size <= limit / SAMPLES_A_BATCH)
        return;
    batch->has_full_room = true;
    size_t times = limit / size + 1;
    for (size_t i = 0; i < batch->rows.columns.count; i++) {
        gs_column *column = &batch->rows.columns.items[i];
        gs_buffer_reserve(&column->offsets, times * column->offsets.size);
        gs_buffer_reserve(&column->values, times * column->values.size);
    }
}

static void add_free_room(gs_memory_ranges *rooms, const gs_buffer *buffer)
{
    if (buffer->data)
        *gs_list_add(rooms) =
            (gs_bytes){buffer->data + buffer->size, buffer->capacity - buffer->size};
}

void gs_microbatch_expect_to_fill(gs_microbatch *batch)
{
    if (!batch->has_full_room || batch->has_prefaulted)
        return;
    batch->has_prefaulted = true;
    gs_memory_ranges rooms = {0};
    for (size_t i = 0; i < batch->rows.columns.count; i++) {
        add_free_room(&rooms, &batch->rows.columns.items[i].offsets);
        add_free_room(&rooms, &batch->rows.columns.items[i].values);
    }
    gs_prefault(rooms);
}

/* Gives the batch and `rows` the same columns, by adding nulls to each. */
static gs_status align_columns(gs_microbatch *batch, gs_batch *rows, gs_error *err)
{
    if (gs_batch_same_fields(&batch->rows, rows))
        return GS_OK;
    if (gs_microbatch_rows(batch) == 0) {
        gs_batch_free(&batch->rows);
        batch->rows = gs_batch_like(rows);
        batch->has_full_room = batch->has_prefaulted = false;
        return GS_OK;
    }
    for (size_t i = 0; i < rows->columns.count; i++)
        if (!held_column(batch, rows, i))
            gs_column_add_nulls(
                gs_columns_add(&batch->rows.columns, gs_column_like(&rows->columns.items[i])),
                batch->rows.rows);
    return gs_conform_to(rows, &batch->rows, err);
}

/* A file's path may be as long as the rest of a row. So the name of a source is kept once for each
 * run of rows that have it, and the rows get the name's index. Indexes would not sort as names do.
 */
static void index_sources(gs_microbatch *batch, gs_batch *rows)
{
    gs_column *names = gs_batch_find(rows, GS_SOURCE), *kept = &batch->sources;
    if (!names ||
        gs_strings_contain_any_case(batch->destination->layout.parquet.sorted_by, GS_SOURCE))
        return;
    if (kept->rows == 0)
        *kept = gs_column_like(names);
    gs_column indexes = gs_column_new(names->name, gs_type_of(GS_INT32));
    indexes.field_id = names->field_id;
    int32_t *index = gs_column_extend(&indexes, names->rows);
    size_t compared = gs_column_repeats_bytes(names) ? 1 : names->rows;
    for (size_t row = 0; row < names->rows; row++) {
        if (row < compared &&
            (kept->rows == 0 ||
             !gs_bytes_equal(gs_column_bytes(names, row), gs_column_bytes(kept, kept->rows - 1))))
            gs_column_append(kept, names, row, 1);
        index[row] = (int32_t)kept->rows - 1;
    }
    gs_column_free(names);
    *names = indexes;
}

gs_status gs_microbatch_add(gs_microbatch *batch, gs_batch *rows, const uint8_t *partition_ids,
                            gs_error *err)
{
    index_sources(batch, rows);
    gs_status status = align_columns(batch, rows, err);
    if (status != GS_OK)
        return status;
    size_t first_row = batch->rows.rows, limit = batch->destination->batch_bytes;
    append_by_partition_id(batch, rows, partition_ids);
    file_by_time(batch, first_row);
    make_full_room(batch);

    bool may_spill = (size_t)gs_spill_size(batch->spill) < MAX_SPILLED_BATCHES * limit;
    if (held_bytes(batch) >= limit && may_spill && gs_microbatch_is_scattered(batch))
        return spill_rows(batch, err);
    return GS_OK;
}

/* One thread's work: a run of a partition's rows, and all that the partition has spilled. */
typedef struct {
    const partition *part;
    uint32_t *rows;
    size_t count;
} portion;

typedef struct {
    gs_microbatch *batch;
    GS_LIST(portion) portions;
    gs_strings sorted_by;
    gs_table_layout layout;
    size_t writers;
    pthread_mutex_t lock;
    gs_data_files *files;
} writing;

static gs_status write_file(writing *job, const gs_batch *rows, uint32_t *order, size_t count,
                            gs_error *err)
{
    const gs_destination *destination = job->batch->destination;
    gs_data_file *file;
    gs_sort_rows(rows, &job->sorted_by, order, count);
    gs_status status = gs_data_file_write(destination->fs, destination->location, &job->layout,
                                          rows, order, count, &file, err);
    if (status != GS_OK)
        return status;
    pthread_mutex_lock(&job->lock);
    *gs_list_add(job->files) = file;
    pthread_mutex_unlock(&job->lock);
    return GS_OK;
}

static gs_status write_and_empty(writing *job, gs_batch *rows, gs_error *err)
{
    uint32_t *order = gs_resize(NULL, rows->rows, sizeof *order);
    for (size_t i = 0; i < rows->rows; i++)
        order[i] = (uint32_t)i;
    gs_status status = write_file(job, rows, order, rows->rows, err);
    free(order);
    gs_batch_truncate(rows, 0);
    return status;
}

static void divide(writing *job, partition *part, size_t worthwhile_rows)
{
    size_t start = 0, count = part->rows.count;
    if (part->spilled.count == 0 && count >= 2 * worthwhile_rows) {
        size_t ends[GS_PARTITION_IDS + 1];
        uint32_t *ordered = gs_resize(NULL, count, sizeof *ordered);
        gs_order_by_partition_id((const uint8_t *)job->batch->partition_ids.data, part->rows.items,
                                 count, ordered, ends);
        free(part->rows.items);
        part->rows.items = ordered;
        part->rows.capacity = count;
        for (const size_t *end = ends; count - *end >= worthwhile_rows; end++) {
            if (*end - start < worthwhile_rows)
                continue;
            *gs_list_add(&job->portions) = (portion){part, part->rows.items + start, *end - start};
            start = *end;
        }
    }
    *gs_list_add(&job->portions) =
        (portion){part, count ? part->rows.items + start : NULL, count - start};
}

static gs_status read_spilled(const gs_spill *spill, spilled_piece piece, gs_batch *rows,
                              gs_error *err)
{
    gs_batch narrow = {rows->rows, {.items = rows->columns.items, .count = piece.width}};
    gs_status status = gs_spill_read(spill, piece.extent, &narrow, err);
    for (size_t i = piece.width; i < rows->columns.count; i++)
        gs_column_add_nulls(&rows->columns.items[i], narrow.rows - rows->rows);
    rows->rows = narrow.rows;
    return status;
}

static gs_status write_portion(void *context, size_t index, gs_error *err)
{
    writing *job = context;
    gs_microbatch *batch = job->batch;
    portion mine = job->portions.items[index];
    const partition *part = mine.part;
    if (part->spilled.count == 0)
        return write_file(job, &batch->rows, mine.rows, mine.count, err);

    size_t share_bytes = batch->destination->batch_bytes / job->writers;
    gs_status status = GS_OK;
    gs_batch rows = gs_batch_like(&batch->rows);
    gs_batch_gather(&rows, &batch->rows, mine.rows, mine.count);
    for (size_t i = 0; status == GS_OK && i < part->spilled.count; i++) {
        status = read_spilled(batch->spill, part->spilled.items[i], &rows, err);
        if (status == GS_OK &&
            (i + 1 == part->spilled.count || gs_batch_size(&rows) >= share_bytes))
            status = write_and_empty(job, &rows, err);
    }
    gs_batch_free(&rows);
    return status;
}

gs_status gs_microbatch_write(gs_microbatch *batch, gs_data_files *out, gs_error *err)
{
    writing job = {batch, .layout = batch->destination->layout,
                   .writers = WRITERS_A_THREAD * batch->destination->threads,
                   .lock = PTHREAD_MUTEX_INITIALIZER, .files = out};
    /* A file has only the columns that its rows came with. */
    const gs_strings *wanted = job.layout.parquet.sorted_by;
    for (size_t i = 0; i < wanted->count; i++)
        if (gs_batch_find(&batch->rows, wanted->items[i]))
            gs_strings_add(&job.sorted_by, wanted->items[i]);
    job.layout.parquet.sorted_by = &job.sorted_by;
    job.layout.is_uncached = batch->is_backfill;
    job.layout.sources = batch->sources.rows > 0 ? &batch->sources : NULL;

    size_t worthwhile_rows =
        1 + WORTHWHILE_FILE_BYTES * batch->rows.rows / (gs_batch_size(&batch->rows) + 1);
    for (size_t i = 0; i < batch->partitions.count; i++)
        divide(&job, &batch->partitions.items[i], worthwhile_rows);
    gs_status status = gs_parallel_for(job.portions.count, job.writers, write_portion, &job, err);
    free(job.portions.items);
    gs_strings_free(&job.sorted_by);
    return status;
}

/* A sample sort. The first sort column that varies divides the rows into buckets, which threads
 * then sort one by one. If that column does not hold 64-bit integers, one thread sorts them all. */
#include "sink/parallel_sort.h"

#include "core/parallel.h"
#include "sink/sort.h"

enum {
    BUCKETS = 64,
    SAMPLES_A_BUCKET = 16,
    FEWEST_ROWS = 1 << 15,
};

typedef struct {
    const gs_batch *rows;
    gs_strings columns; /* a view, from the one that varies */
    const gs_column *key;
    int64_t least[BUCKETS]; /* the least key of each bucket but the first */

    size_t blocks; /* equal parts of the rows, which are distributed side by side */
    uint8_t *buckets;
    uint32_t (*places)[BUCKETS]; /* for each block, its rows in each bucket; later, where they go */
    uint32_t *order;
} sample_sort;

static bool holds_integers(const gs_column *column)
{
    return column->type.kind == GS_INT64 || column->type.kind == GS_TIMESTAMP_UTC;
}

static bool is_constant(const gs_column *column)
{
    const int64_t *values = gs_column_values(column, int64_t);
    return holds_integers(column) && column->null_count == 0 &&
           memcmp(values, values + 1, (column->rows - 1) * sizeof *values) == 0;
}

static void skip_constant_columns(sample_sort *sort)
{
    for (; sort->columns.count > 0; sort->columns.items++, sort->columns.count--) {
        const gs_column *column = gs_batch_find(sort->rows, sort->columns.items[0]);
        if (column && !is_constant(column)) {
            sort->key = column;
            return;
        }
    }
}

static int compare_keys(const void *a, const void *b)
{
    return GS_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void choose_buckets(sample_sort *sort)
{
    int64_t sample[BUCKETS * SAMPLES_A_BUCKET];
    for (size_t i = 0; i < GS_COUNT(sample); i++)
        sample[i] = gs_key_at(sort->key, i * sort->rows->rows / GS_COUNT(sample));
    gs_sort(sample, GS_COUNT(sample), sizeof *sample, compare_keys);
    for (size_t bucket = 0; bucket < BUCKETS; bucket++)
        sort->least[bucket] = sample[bucket * SAMPLES_A_BUCKET];
}

static size_t first_row(const sample_sort *sort, size_t block)
{
    return block * sort->rows->rows / sort->blocks;
}

static gs_status count_block(void *context, size_t block, gs_error *err)
{
    (void)err;
    const sample_sort *sort = context;
    size_t bucket = 0;
    for (size_t row = first_row(sort, block), end = first_row(sort, block + 1); row < end; row++) {
        int64_t key = gs_key_at(sort->key, row);
        /* Rows from a sorted file are nearly always in the bucket of the row before. */
        if (key < sort->least[bucket] || bucket + 1 == BUCKETS || key >= sort->least[bucket + 1]) {
            bucket = 0;
            for (size_t step = BUCKETS / 2; step > 0; step /= 2)
                bucket += key >= sort->least[bucket + step] ? step : 0;
        }
        sort->buckets[row] = (uint8_t)bucket;
        sort->places[block][bucket]++;
    }
    return GS_OK;
}

static void turn_counts_into_places(const sample_sort *sort)
{
    uint32_t place = 0;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        for (size_t block = 0; block < sort->blocks; block++) {
            uint32_t count = sort->places[block][bucket];
            sort->places[block][bucket] = place;
            place += count;
        }
    }
}

static gs_status distribute_block(void *context, size_t block, gs_error *err)
{
    (void)err;
    const sample_sort *sort = context;
    for (size_t row = first_row(sort, block), end = first_row(sort, block + 1); row < end; row++)
        sort->order[sort->places[block][sort->buckets[row]]++] = (uint32_t)row;
    return GS_OK;
}

static gs_status sort_bucket(void *context, size_t bucket, gs_error *err)
{
    (void)err;
    const sample_sort *sort = context;
    const uint32_t *ends = sort->places[sort->blocks - 1];
    uint32_t start = bucket > 0 ? ends[bucket - 1] : 0;
    gs_sort_rows(sort->rows, &sort->columns, sort->order + start, ends[bucket] - start);
    return GS_OK;
}

uint32_t *gs_parallel_sorted_order(const gs_batch *rows, const gs_strings *columns, size_t threads)
{
    sample_sort sort = {rows, *columns, .blocks = threads};
    if (threads > 1 && rows->rows >= FEWEST_ROWS)
        skip_constant_columns(&sort);
    if (!sort.key || !holds_integers(sort.key))
        return gs_sorted_order(rows, &sort.columns);

    sort.buckets = gs_resize(NULL, rows->rows, sizeof *sort.buckets);
    sort.places = gs_alloc(sort.blocks, sizeof *sort.places);
    sort.order = gs_resize(NULL, rows->rows, sizeof *sort.order);
    choose_buckets(&sort);
    gs_parallel_for(sort.blocks, threads, count_block, &sort, NULL);
    turn_counts_into_places(&sort);
    gs_parallel_for(sort.blocks, threads, distribute_block, &sort, NULL);
    gs_parallel_for(BUCKETS, threads, sort_bucket, &sort, NULL);
    free(sort.buckets);
    free(sort.places);
    return sort.order;
}

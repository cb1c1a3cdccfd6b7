#include "sink/rollup/shuffle.h"

#include "io/fs/spill.h"
#include "sink/sort.h"

enum {
    BLOCK_ROWS = 4096,
    COMBINED_BLOCK_EVENTS = 4 * BLOCK_ROWS,
    SORT_BYTES_A_ROW = 28,
    /* A group's state is several times as wide as an event, so fewer would not repay combining. */
    EVENTS_TO_COMBINE = 6,
    COMBINER_GROUPS = 16 << 10, /* about as many as stay in the cache */
    /* After the combiner has failed to repay its work, so many times its events go past it. */
    COMBINER_BACKOFF = 32,
};

typedef struct {
    int64_t period_us;
    gs_key_range keys;
    bool is_state;  /* it holds combined groups, and not events */
    gs_batch *rows; /* NULL once it is spilled */
    gs_spill_extent extent;
} block;

/* Aggregates one period's events as they come, which saves sorting them. */
typedef struct {
    gs_aggregates *aggregates; /* NULL while it is empty */
    int64_t period_us;
    size_t events;
    size_t events_to_pass; /* to the buffer, before it takes any again */
} combiner;

struct gs_shuffle {
    gs_shuffle_options options;
    gs_batch buffer;
    gs_schema state;
    GS_LIST(block) blocks; /* by period, once it is finished */
    combiner combiner;
    size_t kept_bytes; /* of the combiner's blocks that were not spilled; the buffer has the rest */
    gs_spill *spill;
    gs_key_sample sample;
    gs_touched_ranges touched;
    bool *is_touched; /* for each valid stored file */
};

gs_shuffle *gs_shuffle_new(const gs_shuffle_options *options)
{
    gs_shuffle *shuffle = gs_alloc(1, sizeof *shuffle);
    *shuffle = (gs_shuffle){*options, gs_mapped_schema(options->spec),
                            gs_aggregates_state_schema(options->spec),
                            .is_touched = gs_alloc(options->stored->valid.count, sizeof(bool))};
    return shuffle;
}

static void free_rows(block *held)
{
    if (held->rows)
        gs_batch_free(held->rows);
    free(held->rows);
    held->rows = NULL;
}

void gs_shuffle_free(gs_shuffle *shuffle)
{
    if (!shuffle)
        return;
    for (size_t i = 0; i < shuffle->blocks.count; i++)
        free_rows(&shuffle->blocks.items[i]);
    free(shuffle->blocks.items);
    gs_aggregates_free(shuffle->combiner.aggregates);
    gs_batch_free(&shuffle->buffer);
    gs_batch_free(&shuffle->state);
    gs_spill_close(shuffle->spill);
    free(shuffle->sample.items);
    free(shuffle->touched.items);
    free(shuffle->is_touched);
    free(shuffle);
}

/* ---- Writing ---- */

/* Rows of one period, in order of key. */
typedef struct {
    int64_t period_us;
    const uint32_t *order;
    const int64_t *keys; /* in that order */
    size_t count;
} sorted_run;

static const int64_t *integers_of(const gs_batch *mapped, size_t column)
{
    return gs_column_values(&mapped->columns.items[column], int64_t);
}

/* Returns the number of distinct keys. `events` gives each row's, or is NULL if they are events. */
static size_t take_sample(gs_shuffle *shuffle, sorted_run run, const int64_t *events)
{
    size_t distinct = 0;
    for (size_t first = 0, end = 0; first < run.count; first = end, distinct++) {
        while (end < run.count && run.keys[end] == run.keys[first])
            end++;
        if (!gs_key_is_sampled(run.keys[first], shuffle->options.sample_every))
            continue;
        gs_sampled_key sampled = {run.period_us, run.keys[first], 0};
        for (size_t i = first; i < end; i++)
            sampled.events += events ? events[run.order[i]] : 1;
        *gs_list_add(&shuffle->sample) = sampled;
    }
    return distinct;
}

static void note_touched(gs_shuffle *shuffle, sorted_run run)
{
    const gs_stored_files *stored = shuffle->options.stored;
    for (size_t i = 0; i < run.count;) {
        const gs_stored_file *owner = gs_stored_files_owner(stored, run.period_us, run.keys[i]);
        if (!owner || !shuffle->is_touched[owner - stored->valid.items])
            *gs_list_add(&shuffle->touched) = (gs_touched_range){run.period_us, owner};
        if (!owner)
            return;
        shuffle->is_touched[owner - stored->valid.items] = true;
        while (i < run.count && run.keys[i] <= owner->owned.last)
            i++;
    }
}

/* Takes `rows`, which stand for `count` of the run's rows. */
static block *add_block(gs_shuffle *shuffle, sorted_run run, size_t first, size_t count,
                        gs_batch rows)
{
    block *added = gs_list_add(&shuffle->blocks);
    *added = (block){run.period_us,
                     {run.keys[first], run.keys[first + count - 1]},
                     .rows = gs_new(gs_batch, rows.rows, rows.columns)};
    return added;
}

static gs_status spill_last_block(gs_shuffle *shuffle, gs_error *err)
{
    block *last = &shuffle->blocks.items[shuffle->blocks.count - 1];
    gs_status status = shuffle->spill ? GS_OK : gs_spill_open(&shuffle->spill, err);
    if (status == GS_OK)
        status = gs_spill_write(shuffle->spill, last->rows, &last->extent, err);
    free_rows(last);
    return status;
}

/* `rows` is the buffer, or else has combined groups. */
static gs_status store_rows(gs_shuffle *shuffle, const gs_batch *rows, sorted_run run, bool spills,
                            gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t first = 0; first < run.count && status == GS_OK; first += BLOCK_ROWS) {
        size_t count = GS_MIN(run.count - first, BLOCK_ROWS);
        gs_batch part = gs_batch_like(rows);
        gs_batch_gather(&part, rows, run.order + first, count);
        add_block(shuffle, run, first, count, part)->is_state = rows != &shuffle->buffer;
        if (spills)
            status = spill_last_block(shuffle, err);
    }
    return status;
}

/* The run is sorted, so few groups span two blocks, and each block is combined within the cache. */
static gs_status store_combined(gs_shuffle *shuffle, sorted_run run, bool spills, gs_error *err)
{
    gs_batch events = gs_batch_like(&shuffle->buffer);
    gs_status status = GS_OK;
    for (size_t first = 0; first < run.count && status == GS_OK; first += COMBINED_BLOCK_EVENTS) {
        size_t count = GS_MIN(run.count - first, COMBINED_BLOCK_EVENTS);
        gs_batch_truncate(&events, 0);
        gs_batch_gather(&events, &shuffle->buffer, run.order + first, count);
        gs_aggregates *combined = gs_aggregates_new(shuffle->options.spec);
        gs_aggregates_add_events(combined, &events);
        add_block(shuffle, run, first, count, gs_aggregates_state(combined))->is_state = true;
        gs_aggregates_free(combined);
        if (spills)
            status = spill_last_block(shuffle, err);
    }
    gs_batch_free(&events);
    return status;
}

static gs_status empty_buffer(gs_shuffle *shuffle, bool spills, gs_error *err)
{
    gs_batch *buffer = &shuffle->buffer;
    char *names[] = {buffer->columns.items[GS_MAPPED_PERIOD].name,
                     buffer->columns.items[GS_MAPPED_RANGE_KEY].name};
    uint32_t *order =
        gs_sorted_order(buffer, &(gs_strings){.items = names, .count = GS_COUNT(names)});
    gs_batch sorted = {0};
    for (size_t i = GS_MAPPED_PERIOD; i <= GS_MAPPED_RANGE_KEY; i++)
        gs_column_gather(gs_columns_add(&sorted.columns, gs_column_like(&buffer->columns.items[i])),
                         &buffer->columns.items[i], order, buffer->rows);
    const int64_t *periods_us = integers_of(&sorted, GS_MAPPED_PERIOD);

    gs_status status = GS_OK;
    for (size_t first = 0, end = 0; first < buffer->rows && status == GS_OK; first = end) {
        while (end < buffer->rows && periods_us[end] == periods_us[first])
            end++;
        sorted_run run = {periods_us[first], order + first,
                          integers_of(&sorted, GS_MAPPED_RANGE_KEY) + first, end - first};
        note_touched(shuffle, run);
        status = take_sample(shuffle, run, NULL) * EVENTS_TO_COMBINE <= run.count
                     ? store_combined(shuffle, run, spills, err)
                     : store_rows(shuffle, buffer, run, spills, err);
    }
    gs_batch_free(&sorted);
    free(order);
    gs_batch_truncate(buffer, 0);
    return status;
}

static gs_status empty_combiner(gs_shuffle *shuffle, bool may_spill, gs_error *err)
{
    combiner full = shuffle->combiner;
    if (!full.aggregates)
        return GS_OK;
    gs_batch state = gs_aggregates_state(full.aggregates), keys = {.rows = state.rows};
    gs_column *unsorted = gs_batch_add(&keys, "key", GS_INT64);
    memcpy(gs_column_extend(unsorted, state.rows), gs_aggregates_range_keys(full.aggregates),
           state.rows * sizeof(int64_t));
    gs_aggregates_free(full.aggregates);
    bool has_paid = state.rows * EVENTS_TO_COMBINE <= full.events;
    shuffle->combiner = (combiner){.events_to_pass = has_paid ? 0 : COMBINER_BACKOFF * full.events};

    uint32_t *order = gs_sorted_order(&keys, &(gs_strings){.items = &unsorted->name, .count = 1});
    gs_batch_keep(&keys, order, keys.rows);
    sorted_run run = {full.period_us, order, integers_of(&keys, 0), state.rows};
    note_touched(shuffle, run);
    take_sample(shuffle, run, gs_column_values(gs_batch_find(&state, GS_SAMPLES), int64_t));
    size_t kept_bytes = shuffle->kept_bytes + gs_batch_size(&state);
    bool fits = kept_bytes <= shuffle->options.buffer_bytes / 2;
    if (fits)
        shuffle->kept_bytes = kept_bytes;
    gs_status status = store_rows(shuffle, &state, run, may_spill && !fits, err);
    free(order);
    gs_batch_free(&keys);
    gs_batch_free(&state);
    return status;
}

/* It may take half as much memory as the buffer. */
static bool is_combiner_full(const gs_shuffle *shuffle)
{
    const combiner *open = &shuffle->combiner;
    size_t groups = gs_aggregates_group_count(open->aggregates);
    size_t group_bytes =
        gs_aggregates_group_bytes(shuffle->options.spec, (int64_t)(open->events / groups));
    return groups >= COMBINER_GROUPS || groups * group_bytes >= shuffle->options.buffer_bytes / 2;
}

static gs_status add_to_combiner(gs_shuffle *shuffle, const gs_batch *mapped, gs_error *err)
{
    combiner *open = &shuffle->combiner;
    int64_t period_us = integers_of(mapped, GS_MAPPED_PERIOD)[0];
    bool is_done = open->aggregates && (open->period_us != period_us || is_combiner_full(shuffle));
    gs_status status = is_done ? empty_combiner(shuffle, true, err) : GS_OK;
    if (!open->aggregates)
        open->aggregates = gs_aggregates_new(shuffle->options.spec);
    open->period_us = period_us;
    open->events += mapped->rows;
    gs_aggregates_add_events(open->aggregates, mapped);
    return status;
}

static gs_status add_to_buffer(gs_shuffle *shuffle, const gs_batch *mapped, gs_error *err)
{
    gs_batch *buffer = &shuffle->buffer;
    size_t bytes = gs_batch_size(buffer) + buffer->rows * SORT_BYTES_A_ROW;
    bool is_full = bytes + shuffle->kept_bytes >= shuffle->options.buffer_bytes;
    gs_status status = is_full ? empty_buffer(shuffle, true, err) : GS_OK;
    gs_batch_append(buffer, mapped, 0, mapped->rows);
    return status;
}

gs_status gs_shuffle_add(gs_shuffle *shuffle, const gs_batch *mapped, gs_error *err)
{
    if (mapped->rows == 0)
        return GS_OK;
    size_t *to_pass = &shuffle->combiner.events_to_pass;
    const int64_t *periods_us = integers_of(mapped, GS_MAPPED_PERIOD);
    if (*to_pass == 0 &&
        memcmp(periods_us, periods_us + 1, (mapped->rows - 1) * sizeof *periods_us) == 0)
        return add_to_combiner(shuffle, mapped, err);
    *to_pass -= GS_MIN(*to_pass, mapped->rows);
    return add_to_buffer(shuffle, mapped, err);
}

static int compare_periods(const void *a, const void *b)
{
    return GS_COMPARE(((const block *)a)->period_us, ((const block *)b)->period_us);
}

void gs_shuffle_finish(gs_shuffle *shuffle)
{
    /* Only spilling can fail. */
    (void)empty_combiner(shuffle, false, NULL);
    (void)empty_buffer(shuffle, false, NULL);
    gs_schema empty = gs_batch_like(&shuffle->buffer);
    gs_batch_free(&shuffle->buffer);
    shuffle->buffer = empty;
    gs_list_sort(&shuffle->blocks, compare_periods);
}

void gs_shuffle_report(gs_shuffle *shuffle, gs_key_sample *sample, gs_touched_ranges *touched)
{
    gs_key_sample_take(sample, &shuffle->sample);
    for (size_t i = 0; i < shuffle->touched.count; i++)
        *gs_list_add(touched) = shuffle->touched.items[i];
    shuffle->touched.count = 0;
}

/* ---- Reading ---- */

static void add_events_in_range(const gs_batch *events, gs_key_range range, gs_aggregates *into)
{
    const int64_t *keys = integers_of(events, GS_MAPPED_RANGE_KEY);
    size_t first = 0, end = events->rows;
    while (first < end && keys[first] < range.first)
        first++;
    while (first < end && keys[end - 1] > range.last)
        end--;
    gs_batch part = gs_batch_like(events);
    if (end - first < events->rows)
        gs_batch_append(&part, events, first, end - first);
    gs_aggregates_add_events(into, end - first < events->rows ? &part : events);
    gs_batch_free(&part);
}

static gs_status read_block(const gs_shuffle *shuffle, const block *held, gs_key_range range,
                            gs_mapper *mapper, gs_aggregates *into, gs_error *err)
{
    gs_batch rows = gs_batch_like(held->is_state ? &shuffle->state : &shuffle->buffer);
    gs_status status = held->rows ? GS_OK : gs_spill_read(shuffle->spill, held->extent, &rows, err);
    if (held->rows && held->is_state)
        gs_batch_append(&rows, held->rows, 0, held->rows->rows);
    if (status == GS_OK && held->is_state)
        gs_aggregates_add_state(into, &rows, range, mapper);
    else if (status == GS_OK)
        add_events_in_range(held->rows ? held->rows : &rows, range, into);
    gs_batch_free(&rows);
    return status;
}

static size_t first_block_of(const gs_shuffle *shuffle, int64_t period_us)
{
    size_t low = 0, high = shuffle->blocks.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (shuffle->blocks.items[middle].period_us < period_us)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

gs_status gs_shuffle_read(const gs_shuffle *shuffle, int64_t period_us, gs_key_range range,
                          gs_mapper *mapper, gs_aggregates *into, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = first_block_of(shuffle, period_us);
         i < shuffle->blocks.count && status == GS_OK; i++) {
        const block *held = &shuffle->blocks.items[i];
        if (held->period_us != period_us)
            break;
        if (gs_key_ranges_overlap(held->keys, range))
            status = read_block(shuffle, held, range, mapper, into, err);
    }
    return status;
}

#include "sink/rollup/merge.h"

#include "core/parallel.h"

#include <pthread.h>

enum {
    MAX_THREADS = 4, /* each takes its own memory; more workers share a larger job */
    EVENTS_A_THREAD = 50000,
};

typedef struct {
    const gs_backlog_file *events;
    int64_t period_us, geoid; /* the least of each */
} input_file;

struct gs_merge {
    gs_merge_options options;
    gs_range_budget budget;
    gs_schema state; /* the columns to read of a stored file */

    GS_LIST(input_file) files;
    atomic_size_t claimed_files;
    atomic_bool has_failed;
    GS_LIST(gs_shuffle *) shuffles; /* one for each thread */
    gs_merge_ranges ranges;

    pthread_mutex_t lock;
    GS_LIST(gs_mapper *) idle_mappers;
};

static gs_status borrow_mapper(gs_merge *merge, gs_mapper **out, gs_error *err)
{
    pthread_mutex_lock(&merge->lock);
    size_t *idle = &merge->idle_mappers.count;
    *out = *idle > 0 ? merge->idle_mappers.items[--*idle] : NULL;
    pthread_mutex_unlock(&merge->lock);
    return *out ? GS_OK : gs_mapper_open(merge->options.spec, out, err);
}

static void return_mapper(gs_merge *merge, gs_mapper *mapper)
{
    pthread_mutex_lock(&merge->lock);
    if (mapper)
        *gs_list_add(&merge->idle_mappers) = mapper;
    pthread_mutex_unlock(&merge->lock);
}

static gs_status check_stop(const gs_merge *merge, gs_error *err)
{
    return *merge->options.stop ? gs_fail(err, GS_UNAVAILABLE, "stopped") : GS_OK;
}

static bool is_wanted(const gs_merge *merge, gs_group_bounds bounds)
{
    return !merge->options.is_wanted || merge->options.is_wanted(merge->options.context, &bounds);
}

/* ---- Choosing the files of events ---- */

gs_box gs_file_box(const gs_scan *scan, const gs_data_file *file)
{
    const gs_schema *schema = gs_scan_schema(scan);
    double lon[2], lat[2];
    if (gs_data_file_real_bounds(file, gs_batch_find(schema, GS_LONGITUDE)->field_id, lon) &&
        gs_data_file_real_bounds(file, gs_batch_find(schema, GS_LATITUDE)->field_id, lat))
        return (gs_box){lon[0], lat[0], lon[1], lat[1]};
    return (gs_box){-180, -90, 180, 90};
}

/* The share, widened to all that its stored files own. */
static gs_key_range reach_of_share(const gs_merge_options *options)
{
    gs_key_range reach = options->share;
    for (size_t i = 0; i < options->stored->valid.count; i++) {
        const gs_stored_file *stored = &options->stored->valid.items[i];
        if (gs_period_holds(options->window, stored->period_us) &&
            gs_key_range_holds(options->share, stored->held.first))
            reach = (gs_key_range){GS_MIN(reach.first, stored->owned.first),
                                   GS_MAX(reach.last, stored->owned.last)};
    }
    return reach;
}

static int64_t least_geoid(const gs_scan *scan, const gs_data_file *file)
{
    const gs_column *geoid = gs_batch_find(gs_scan_schema(scan), GS_GEOID);
    int64_t bounds[2];
    return geoid && gs_data_file_integer_bounds(file, geoid->field_id, bounds) ? bounds[0] : 0;
}

/* Files of one period and area have the same groups, which a shuffle that gets them together can
 * combine instead of spilling their events. */
static int by_period_and_area(const void *a, const void *b)
{
    const input_file *left = a, *right = b;
    if (left->period_us != right->period_us)
        return GS_COMPARE(left->period_us, right->period_us);
    return left->geoid != right->geoid ? GS_COMPARE(left->geoid, right->geoid)
                                       : GS_COMPARE(left->events, right->events);
}

static void choose_files(gs_merge *merge, gs_mapper *mapper)
{
    const gs_backlog *backlog = merge->options.backlog;
    gs_calendar calendar = gs_mapper_calendar(mapper);
    gs_grid *grid = gs_mapper_grid(mapper);
    gs_key_range reach = reach_of_share(&merge->options);
    for (size_t i = 0; i < backlog->files.count; i++) {
        const gs_backlog_file *events = &backlog->files.items[i];
        if (!gs_periods_overlap(events->span, merge->options.window))
            continue;
        gs_group_bounds bounds = {events->file,
                                  .starts = {gs_calendar_round_down(calendar, events->span.from_us),
                                             events->span.until_us}};
        if (grid)
            bounds.centres = gs_grid_bound_centres(grid, gs_file_box(backlog->scan, events->file));
        if (is_wanted(merge, bounds) &&
            (!grid || gs_key_ranges_overlap(gs_key_range_of_box(bounds.centres), reach)))
            *gs_list_add(&merge->files) = (input_file){events, bounds.starts.from_us,
                                                       least_geoid(backlog->scan, events->file)};
    }
    gs_list_sort(&merge->files, by_period_and_area);
}

/* ---- Mapping them ---- */

typedef struct {
    gs_merge *merge;
    gs_mapper *mapper;
    gs_shuffle *shuffle;
    gs_key_range reach;
    const gs_backlog_file *events;
} map_task;

static bool counts_period(const map_task *task, int64_t period_us)
{
    const gs_merge_options *options = &task->merge->options;
    return gs_period_holds(options->window, period_us) &&
           period_us >= options->backlog->watermark.kept_from_us &&
           (task->events->is_new ||
            gs_backlog_redoes(options->backlog, (gs_period){period_us, period_us + 1}));
}

static bool is_in_share(const map_task *task, int64_t period_us, int64_t key)
{
    const gs_merge_options *options = &task->merge->options;
    if (options->share.first == 0 && options->share.last == INT64_MAX)
        return true;
    if (!gs_key_range_holds(task->reach, key))
        return false;
    const gs_stored_file *owner = gs_stored_files_owner(options->stored, period_us, key);
    return gs_key_range_holds(options->share, owner ? owner->held.first : key);
}

static void keep_counted(const map_task *task, gs_batch *mapped)
{
    const int64_t *periods_us = gs_column_values(&mapped->columns.items[GS_MAPPED_PERIOD], int64_t),
                  *keys = gs_column_values(&mapped->columns.items[GS_MAPPED_RANGE_KEY], int64_t);
    uint32_t *kept = gs_resize(NULL, mapped->rows, sizeof *kept);
    size_t count = 0;
    bool counts = false;
    for (uint32_t row = 0; row < mapped->rows; row++) {
        if (row == 0 || periods_us[row] != periods_us[row - 1])
            counts = counts_period(task, periods_us[row]);
        kept[count] = row;
        count += counts && is_in_share(task, periods_us[row], keys[row]);
    }
    if (count < mapped->rows)
        gs_batch_keep(mapped, kept, count);
    free(kept);
}

static gs_status map_batch(void *context, gs_batch *events, gs_error *err)
{
    map_task *task = context;
    gs_batch mapped = gs_mapper_apply(task->mapper, events);
    keep_counted(task, &mapped);
    gs_status status = gs_shuffle_add(task->shuffle, &mapped, err);
    gs_batch_free(&mapped);
    return status == GS_OK ? check_stop(task->merge, err) : status;
}

typedef struct {
    size_t next, end;
} claim;

/* A thread claims neighbouring files together, ever fewer so that the threads end at one time. NULL
 * when none are left. */
static const gs_backlog_file *next_file(gs_merge *merge, claim *own)
{
    size_t count = merge->files.count, claimed = merge->claimed_files;
    if (own->next == own->end) {
        size_t wanted = (count - GS_MIN(claimed, count)) / (2 * merge->shuffles.count) + 1;
        own->next = atomic_fetch_add(&merge->claimed_files, wanted);
        own->end = own->next + wanted;
    }
    return own->next < count && !merge->has_failed ? merge->files.items[own->next++].events : NULL;
}

static gs_status map_files(void *context, size_t thread, gs_error *err)
{
    gs_merge *merge = context;
    const gs_merge_options *options = &merge->options;
    map_task task = {merge, .shuffle = merge->shuffles.items[thread],
                     .reach = reach_of_share(options)};
    gs_status status = borrow_mapper(merge, &task.mapper, err);
    for (claim own = {0}; status == GS_OK;) {
        task.events = next_file(merge, &own);
        if (!task.events)
            break;
        status = gs_scan_visit_file(options->backlog->scan, task.events->file,
                                    &options->spec->inputs, map_batch, &task, err);
    }
    if (status == GS_OK)
        gs_shuffle_finish(task.shuffle);
    else
        merge->has_failed = true;
    return_mapper(merge, task.mapper);
    return status;
}

static gs_status map_all(gs_merge *merge, gs_error *err)
{
    const gs_merge_options *options = &merge->options;
    gs_shuffle_options shuffle = {options->spec, options->stored, options->memory_bytes,
                                  gs_ranges_sample_every(merge->budget)};
    int64_t events = 0;
    for (size_t i = 0; i < merge->files.count; i++)
        events += gs_data_file_rows(merge->files.items[i].events->file);
    size_t threads = GS_MIN(merge->budget.threads, (size_t)events / EVENTS_A_THREAD + 1);
    while (merge->shuffles.count < GS_MIN(threads, merge->files.count))
        *gs_list_add(&merge->shuffles) = gs_shuffle_new(&shuffle);
    return gs_parallel_for(merge->shuffles.count, threads, map_files, merge, err);
}

/* ---- Cutting the ranges ---- */

typedef struct {
    const gs_merge *merge;
    gs_mapper *mapper;
    int64_t period_us;
    gs_key_sample *sample;
} sampling;

static gs_status sample_rows(void *context, gs_batch *keys, gs_error *err)
{
    sampling *work = context;
    uint64_t every = gs_ranges_sample_every(work->merge->budget);
    int64_t *range_keys = gs_resize(NULL, keys->rows, sizeof *range_keys);
    gs_mapper_range_keys(work->mapper, keys->columns.items, keys->rows, range_keys);
    for (size_t row = 0; row < keys->rows; row++)
        if (gs_key_is_sampled(range_keys[row], every))
            *gs_list_add(work->sample) = (gs_sampled_key){work->period_us, range_keys[row], 1};
    free(range_keys);
    return check_stop(work->merge, err);
}

static gs_status cut_ranges(gs_merge *merge, gs_error *err)
{
    gs_key_sample sample = {0};
    gs_touched_ranges touched = {0};
    for (size_t i = 0; i < merge->shuffles.count; i++)
        gs_shuffle_report(merge->shuffles.items[i], &sample, &touched);
    gs_touched_ranges_normalise(&touched);

    gs_schema keys = {.columns = {.items = merge->state.columns.items,
                                  .count = merge->options.spec->keys.columns.count}};
    sampling work = {merge, .sample = &sample};
    gs_status status = borrow_mapper(merge, &work.mapper, err);
    for (size_t i = 0; i < touched.count && status == GS_OK; i++) {
        const gs_stored_file *stored = touched.items[i].stored;
        work.period_us = touched.items[i].period_us;
        if (stored && gs_stored_file_is_full(merge->budget, stored))
            status = gs_scan_visit_file(merge->options.scan, stored->file, &keys, sample_rows,
                                        &work, err);
    }
    return_mapper(merge, work.mapper);
    gs_key_sample_normalise(&sample);
    merge->ranges = gs_ranges_cut(merge->budget, &touched, &sample);
    free(sample.items);
    free(touched.items);
    return status;
}

/* ---- Opening and closing ---- */

void gs_columns_copy_field_ids(gs_columns *columns, const gs_columns *table)
{
    for (size_t i = 0; i < columns->count; i++) {
        const gs_column *namesake = gs_columns_find(table, columns->items[i].name);
        columns->items[i].field_id = namesake ? namesake->field_id : 0;
        if (namesake)
            gs_columns_copy_field_ids(&columns->items[i].children, &namesake->children);
    }
}

gs_status gs_merge_open(const gs_merge_options *options, gs_merge **out, gs_error *err)
{
    gs_merge *merge = gs_alloc(1, sizeof *merge);
    *merge =
        (gs_merge){*options,
                   {options->spec, options->memory_bytes, GS_MIN(options->threads, MAX_THREADS)},
                   gs_aggregates_state_schema(options->spec),
                   .lock = PTHREAD_MUTEX_INITIALIZER};
    gs_columns_copy_field_ids(&merge->state.columns, &gs_scan_schema(options->scan)->columns);
    gs_mapper *mapper;
    gs_status status = borrow_mapper(merge, &mapper, err);
    if (status == GS_OK) {
        choose_files(merge, mapper);
        return_mapper(merge, mapper);
        status = map_all(merge, err);
    }
    if (status == GS_OK)
        status = cut_ranges(merge, err);
    if (status != GS_OK)
        gs_merge_close(merge);
    *out = status == GS_OK ? merge : NULL;
    return status;
}

void gs_merge_close(gs_merge *merge)
{
    if (!merge)
        return;
    for (size_t i = 0; i < merge->shuffles.count; i++)
        gs_shuffle_free(merge->shuffles.items[i]);
    for (size_t i = 0; i < merge->idle_mappers.count; i++)
        gs_mapper_close(merge->idle_mappers.items[i]);
    free(merge->shuffles.items);
    free(merge->idle_mappers.items);
    free(merge->files.items);
    free(merge->ranges.items);
    gs_batch_free(&merge->state);
    pthread_mutex_destroy(&merge->lock);
    free(merge);
}

const gs_merge_ranges *gs_merge_list_ranges(const gs_merge *merge)
{
    return &merge->ranges;
}

size_t gs_merge_threads(const gs_merge *merge)
{
    return merge->budget.threads;
}

bool gs_merge_has_seen_kpi(const gs_merge *merge, size_t kpi)
{
    bool has_seen = false;
    for (size_t i = 0; i < merge->idle_mappers.count; i++)
        has_seen |= gs_mapper_has_seen_kpi(merge->idle_mappers.items[i], kpi);
    return has_seen;
}

/* ---- Reducing one range ---- */

typedef struct {
    const gs_merge *merge;
    const gs_merge_range *range;
    gs_mapper *mapper;
    gs_aggregates *aggregates;
} reduce_task;

static gs_status add_stored_rows(void *context, gs_batch *state, gs_error *err)
{
    reduce_task *task = context;
    gs_aggregates_add_state(task->aggregates, state, task->range->keys, task->mapper);
    return check_stop(task->merge, err);
}

static gs_status reduce(reduce_task *task, gs_error *err)
{
    const gs_merge *merge = task->merge;
    const gs_merge_range *range = task->range;
    gs_status status = check_stop(merge, err);
    if (status == GS_OK && range->stored &&
        is_wanted(merge, (gs_group_bounds){range->stored->file, .is_stored = true}))
        status = gs_scan_visit_file(merge->options.scan, range->stored->file, &merge->state,
                                    add_stored_rows, task, err);
    for (size_t i = 0; i < merge->shuffles.count && status == GS_OK; i++)
        status = gs_shuffle_read(merge->shuffles.items[i], range->period_us, range->keys,
                                 task->mapper, task->aggregates, err);
    return status;
}

gs_status gs_merge_rows(gs_merge *merge, const gs_merge_range *range, gs_batch *out,
                        gs_key_range *held, gs_error *err)
{
    *out = (gs_batch){0};
    reduce_task task = {merge, range, .aggregates = gs_aggregates_new(merge->options.spec)};
    gs_status status = borrow_mapper(merge, &task.mapper, err);
    if (status == GS_OK)
        status = reduce(&task, err);
    if (status == GS_OK)
        *out = gs_aggregates_rows(
            task.aggregates, gs_calendar_slot_at(gs_mapper_calendar(task.mapper), range->period_us),
            gs_mapper_grid(task.mapper));
    const int64_t *keys = gs_aggregates_range_keys(task.aggregates);
    *held = (gs_key_range){INT64_MAX, 0};
    for (size_t row = 0; row < out->rows; row++)
        *held = (gs_key_range){GS_MIN(held->first, keys[row]), GS_MAX(held->last, keys[row])};
    gs_aggregates_free(task.aggregates);
    return_mapper(merge, task.mapper);
    return status;
}

/* The events' files are read in order of time, each once, and a period is written as soon as no
 * file that is left can hold rows of it. A rollup has one file a period. */
#include "sink/rollup/refresh.h"

#include "sink/rollup/aggregates.h"
#include "sink/sort.h"

typedef struct {
    const gs_data_file *file;
    gs_period span;
    bool is_appended; /* otherwise it is read for the periods that are redone */
} source;

typedef GS_LIST(source) sources;

typedef struct {
    gs_calendar_slot slot;
    gs_aggregates *aggregates;
} open_period;

typedef struct {
    const gs_refresh *job;
    gs_scan *events;
    const source *reading;
    GS_LIST(open_period) open;
    gs_refresh_result *out;
} refresh_state;

static gs_period span_of(const gs_scan *scan, const gs_data_file *file)
{
    int32_t id = gs_batch_find(gs_scan_schema(scan), GS_EVENT_TIME)->field_id;
    int64_t bounds[2];
    return gs_data_file_integer_bounds(file, id, bounds) ? (gs_period){bounds[0], bounds[1] + 1}
                                                         : gs_data_file_partition(file);
}

int64_t gs_refresh_file_time_us(const gs_scan *scan, const gs_data_file *file)
{
    return span_of(scan, file).from_us;
}

static int compare_periods(const void *a, const void *b)
{
    const gs_period *left = a, *right = b;
    return left->until_us <= right->from_us ? -1 : left->from_us >= right->until_us;
}

/* One that overlaps `span`, or NULL. */
static const gs_period *find_redone(const gs_refresh *job, gs_period span)
{
    if (job->redone.count == 0)
        return NULL;
    return bsearch(&span, job->redone.items, job->redone.count, sizeof span, compare_periods);
}

/* ---- Writing a period ---- */

static gs_status add_earlier_rows(void *aggregates, gs_batch *rows, gs_error *err)
{
    (void)err;
    gs_aggregates_add_rows(aggregates, rows);
    return GS_OK;
}

static void copy_field_ids(gs_columns *columns, const gs_columns *model)
{
    for (size_t i = 0; i < columns->count; i++) {
        columns->items[i].field_id = model->items[i].field_id;
        copy_field_ids(&columns->items[i].children, &model->items[i].children);
    }
}

static gs_status write_period(refresh_state *work, const open_period *period, gs_error *err)
{
    const gs_refresh *job = work->job;
    gs_batch rows = gs_aggregates_rows(period->aggregates, period->slot);
    copy_field_ids(&rows.columns, &job->columns->columns);
    uint32_t *order = gs_sorted_order(&rows, job->layout->parquet.sorted_by);
    gs_data_file *file = NULL;
    gs_status status = gs_data_file_write(job->fs, gs_table_location(job->rollup), job->layout,
                                          &rows, order, rows.rows, &file, err);
    if (status == GS_OK)
        *gs_list_add(&work->out->added) = file;
    free(order);
    gs_batch_free(&rows);
    return status;
}

static gs_status close_period(refresh_state *work, const open_period *period, gs_error *err)
{
    const gs_data_files *earlier = gs_scan_files(work->out->scan);
    gs_period span = period->slot.period;
    gs_status status = GS_OK;
    size_t count = find_redone(work->job, span) ? 0 : earlier->count;
    for (size_t i = 0; i < count && status == GS_OK; i++) {
        const gs_data_file *file = earlier->items[i];
        if (gs_periods_overlap(gs_data_file_partition(file), span) &&
            gs_refresh_file_time_us(work->out->scan, file) == span.from_us) {
            *gs_list_add(&work->out->removed) = file;
            status = gs_scan_visit_file(work->out->scan, file, work->job->columns, add_earlier_rows,
                                        period->aggregates, err);
        }
    }
    return status == GS_OK ? write_period(work, period, err) : status;
}

static gs_status check_stop(const gs_refresh *job, gs_error *err)
{
    return *job->stop ? gs_fail(err, GS_UNAVAILABLE, "stopped") : GS_OK;
}

static gs_status close_periods_until(refresh_state *work, int64_t time_us, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = work->open.count; i-- > 0 && status == GS_OK;) {
        open_period *period = &work->open.items[i];
        if (period->slot.period.until_us > time_us)
            continue;
        status = check_stop(work->job, err);
        if (status == GS_OK)
            status = close_period(work, period, err);
        gs_aggregates_free(period->aggregates);
        *period = work->open.items[--work->open.count];
    }
    return status;
}

/* ---- Reading events ---- */

static gs_aggregates *aggregates_of(refresh_state *work, gs_calendar_slot slot)
{
    for (size_t i = 0; i < work->open.count; i++)
        if (work->open.items[i].slot.period.from_us == slot.period.from_us)
            return work->open.items[i].aggregates;
    gs_aggregates *aggregates = gs_aggregates_new(work->job->spec);
    *gs_list_add(&work->open) = (open_period){slot, aggregates};
    return aggregates;
}

static void add_chosen(gs_aggregates *aggregates, const gs_batch *events, const uint32_t *rows,
                       size_t count)
{
    gs_batch chosen = gs_batch_like(events);
    if (count < events->rows)
        gs_batch_gather(&chosen, events, rows, count);
    gs_aggregates_add_events(aggregates, count < events->rows ? &chosen : events);
    gs_batch_free(&chosen);
}

static void split_by_period(refresh_state *work, const gs_batch *events)
{
    const gs_refresh *job = work->job;
    const int64_t *times_us = gs_column_values(gs_batch_find(events, GS_EVENT_TIME), int64_t);
    uint32_t *left = gs_resize(NULL, 2 * events->rows, sizeof *left), *taken = left + events->rows;
    for (uint32_t row = 0; row < events->rows; row++)
        left[row] = row;
    for (size_t count = events->rows; count > 0;) {
        gs_calendar_slot slot = gs_calendar_slot_at(job->calendar, times_us[left[0]]);
        size_t taken_count = 0;
        for (size_t i = 0; i < count; i++) {
            uint32_t row = left[i];
            if (times_us[row] >= slot.period.from_us && times_us[row] < slot.period.until_us)
                taken[taken_count++] = row;
            else
                left[i - taken_count] = row;
        }
        count -= taken_count;
        if (slot.period.from_us >= job->kept_from_us &&
            work->reading->is_appended == !find_redone(job, slot.period))
            add_chosen(aggregates_of(work, slot), events, taken, taken_count);
    }
    free(left);
}

static gs_status add_events(void *context, gs_batch *events, gs_error *err)
{
    refresh_state *work = context;
    gs_bound_spec_prepare(work->job->spec, events);
    split_by_period(work, events);
    return check_stop(work->job, err);
}

/* ---- Choosing the files ---- */

static int compare_sources(const void *a, const void *b)
{
    return GS_COMPARE(((const source *)a)->span.from_us, ((const source *)b)->span.from_us);
}

static bool is_wholly_redone(const gs_refresh *job, gs_period span)
{
    const gs_period *redone = find_redone(job, span);
    return redone && gs_period_covers(*redone, span);
}

static sources choose_sources(const refresh_state *work)
{
    const gs_refresh *job = work->job;
    const gs_data_files *live = gs_scan_files(work->events);
    sources chosen = {0};
    for (size_t i = 0; i < live->count; i++) {
        gs_period span = span_of(work->events, live->items[i]);
        if (find_redone(job, span))
            *gs_list_add(&chosen) = (source){live->items[i], span, false};
    }
    for (size_t i = 0; i < job->appended->count; i++) {
        gs_period span = span_of(work->events, job->appended->items[i]);
        if (span.until_us > job->kept_from_us && !is_wholly_redone(job, span))
            *gs_list_add(&chosen) = (source){job->appended->items[i], span, true};
    }
    gs_list_sort(&chosen, compare_sources);
    return chosen;
}

static gs_status remove_outdated(refresh_state *work, gs_error *err)
{
    const gs_data_files *files = gs_scan_files(work->out->scan);
    for (size_t i = 0; i < files->count; i++) {
        gs_period span = span_of(work->out->scan, files->items[i]);
        if (span.until_us - 1 != span.from_us)
            return gs_fail(err, GS_BAD_INPUT,
                           "another engine wrote %s; roll that back, or delete the rollup's folder "
                           "to build it again",
                           gs_data_file_path(files->items[i]));
        if (span.from_us < work->job->kept_from_us || find_redone(work->job, span))
            *gs_list_add(&work->out->removed) = files->items[i];
        if (span.from_us < work->job->kept_from_us)
            work->out->expired_rows += gs_data_file_rows(files->items[i]);
    }
    return GS_OK;
}

static gs_period span_of_all(const gs_periods *periods)
{
    if (periods->count == 0)
        return (gs_period){0};
    return (gs_period){periods->items[0].from_us, periods->items[periods->count - 1].until_us};
}

gs_status gs_refresh_write(const gs_refresh *job, gs_refresh_result *out, gs_error *err)
{
    *out = (gs_refresh_result){0};
    refresh_state work = {.job = job, .out = out};
    gs_status status = gs_scan_open(job->rollup, GS_ALL_TIME, &out->scan, err);
    if (status == GS_OK)
        status = remove_outdated(&work, err);
    if (status == GS_OK)
        status = gs_scan_open(job->events, span_of_all(&job->redone), &work.events, err);

    sources chosen = status == GS_OK ? choose_sources(&work) : (sources){0};
    for (size_t i = 0; i < chosen.count && status == GS_OK; i++) {
        work.reading = &chosen.items[i];
        status = gs_scan_visit_file(work.events, work.reading->file, &job->spec->inputs, add_events,
                                    &work, err);
        int64_t next_us = i + 1 < chosen.count ? chosen.items[i + 1].span.from_us : GS_END_OF_TIME;
        if (status == GS_OK)
            status = close_periods_until(&work, next_us, err);
    }
    for (size_t i = 0; i < work.open.count; i++)
        gs_aggregates_free(work.open.items[i].aggregates);
    free(work.open.items);
    free(chosen.items);
    gs_scan_close(work.events);
    return status;
}

void gs_refresh_result_free(gs_refresh_result *files)
{
    gs_data_files_free(&files->added);
    free(files->removed.items);
    gs_scan_close(files->scan);
}

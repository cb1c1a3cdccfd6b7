#include "sink/rollup/publication.h"

#include "core/log.h"
#include "core/parallel.h"
#include "sink/sort.h"
#include "table/evolve.h"

#include <inttypes.h>

enum {
    /* A long backlog is merged in windows of time of about this size, which limits its spill. */
    WINDOW_EVENTS = 32 * 1000 * 1000,
    /* More files than this would push what queries are reading out of the page cache. */
    CACHED_RANGES = 16,
};

/* ---- Columns ---- */

gs_status gs_publisher_bind(gs_publisher *publisher, gs_error *err)
{
    gs_schema stored = gs_evolve_stored_columns(publisher->events);
    gs_bound_spec_clear(&publisher->spec);
    gs_batch_free(&publisher->columns);
    gs_status status = gs_bound_spec_bind(&stored, &publisher->spec, err);
    gs_batch_free(&stored);
    if (status == GS_OK &&
        gs_snapshot_count(gs_table_current_snapshot(publisher->events), "total-records") > 0)
        status = gs_rollup_check_names(publisher->options, gs_table_schema(publisher->events), err);
    return status == GS_OK ? gs_aggregates_schema(&publisher->spec, &publisher->columns, err)
                           : status;
}

/* A key joins the table when the events first have it, and widens with theirs. */
static gs_status fit_table(gs_publisher *publisher, gs_error *err)
{
    gs_status status = gs_evolve(publisher->table, &publisher->columns, err);
    for (size_t i = 0; i < publisher->columns.columns.count && status == GS_OK; i++) {
        const gs_column *column = &publisher->columns.columns.items[i],
                        *stored = gs_batch_find(gs_table_schema(publisher->table), column->name);
        if (!gs_type_equal(stored->type, column->type))
            return gs_fail(err, GS_BAD_CONFIG, "\"%s\" has changed its type from %s to %s",
                           column->name, gs_type_format(stored->type).text,
                           gs_type_format(column->type).text);
    }
    gs_columns_copy_field_ids(&publisher->columns.columns,
                              &gs_table_schema(publisher->table)->columns);
    return status;
}

static void warn_of_missing(gs_publisher *publisher)
{
    const gs_strings *missing = &publisher->spec.missing;
    for (size_t i = 0; i < missing->count && !publisher->has_warned_of_missing; i++)
        gs_log(GS_LOG_WARNING, "rollup %s: no event has had a value in \"%s\"; check the name",
               publisher->options->name, missing->items[i]);
    publisher->has_warned_of_missing = true;
}

/* ---- Planning ---- */

gs_status gs_publication_plan(gs_publisher *publisher, gs_backlog_options goal, gs_publication *out,
                              gs_error *err)
{
    *out = (gs_publication){.publisher = publisher, .from = goal.from};
    goal.events = publisher->events;
    goal.calendar = publisher->calendar;
    gs_status status = gs_backlog_find(&goal, &out->backlog, err);
    gs_period changed = gs_backlog_span(&out->backlog, publisher->calendar);
    if (goal.kept_from_us != goal.from->kept_from_us)
        changed = gs_periods_span(changed, (gs_period){GS_START_OF_TIME, goal.kept_from_us});
    if (status == GS_OK)
        status = gs_scan_open(publisher->table, changed, &out->scan, err);
    return status == GS_OK ? gs_stored_files_list(out->scan, &out->backlog, &out->stored, err)
                           : status;
}

void gs_publication_free(gs_publication *publication)
{
    gs_data_files_free(&publication->added);
    gs_stored_files_free(&publication->stored);
    gs_scan_close(publication->scan);
    gs_backlog_free(&publication->backlog);
    *publication = (gs_publication){0};
}

int64_t gs_publication_stored_rows(const gs_publication *publication)
{
    const gs_backlog *backlog = &publication->backlog;
    int64_t rows = 0, reached_us = GS_START_OF_TIME;
    for (size_t i = 0, next = 0; i < publication->stored.valid.count; i++) {
        const gs_stored_file *stored = &publication->stored.valid.items[i];
        gs_period period =
            gs_calendar_slot_at(publication->publisher->calendar, stored->period_us).period;
        for (; next < backlog->files.count &&
               backlog->files.items[next].span.from_us < period.until_us;
             next++)
            reached_us = GS_MAX(reached_us, backlog->files.items[next].span.until_us);
        rows += reached_us > period.from_us ? gs_data_file_rows(stored->file) : 0;
    }
    return rows;
}

/* ---- Writing ---- */

typedef struct {
    const gs_publisher *publisher;
    gs_merge *merge;
    gs_data_file **files; /* one for each range, or NULL */
} writing;

static gs_status write_range(void *context, size_t index, gs_error *err)
{
    writing *job = context;
    const gs_publisher *publisher = job->publisher;
    gs_batch rows;
    gs_key_range held;
    gs_status status = gs_merge_rows(job->merge, &gs_merge_list_ranges(job->merge)->items[index],
                                     &rows, &held, err);
    if (rows.rows > 0) {
        gs_key_range_tag tag = gs_key_range_format(held);
        gs_table_layout layout = publisher->layout;
        layout.name_tag = tag.text;
        layout.is_uncached = gs_merge_list_ranges(job->merge)->count > CACHED_RANGES;
        gs_columns_copy_field_ids(&rows.columns, &publisher->columns.columns);
        uint32_t *order = gs_sorted_order(&rows, layout.parquet.sorted_by);
        status =
            gs_data_file_write(gs_table_fs(publisher->table), gs_table_location(publisher->table),
                               &layout, &rows, order, rows.rows, &job->files[index], err);
        free(order);
    }
    gs_batch_free(&rows);
    return status;
}

static gs_status write_window(gs_publication *publication, const gs_merge_options *options,
                              bool *has_seen_kpi, gs_error *err)
{
    writing job = {.publisher = publication->publisher};
    gs_status status = gs_merge_open(options, &job.merge, err);
    if (status != GS_OK)
        return status;
    for (size_t i = 0; i < options->spec->kpis.count; i++)
        has_seen_kpi[i] |= gs_merge_has_seen_kpi(job.merge, i);
    size_t count = gs_merge_list_ranges(job.merge)->count;
    job.files = gs_alloc(count, sizeof(gs_data_file *));
    status = gs_parallel_for(count, gs_merge_threads(job.merge), write_range, &job, err);
    for (size_t i = 0; i < count; i++)
        if (job.files[i])
            *gs_list_add(&publication->added) = job.files[i];
    free(job.files);
    gs_merge_close(job.merge);
    return status;
}

static int64_t end_of_window_us(const gs_publication *publication, int64_t from_us)
{
    const gs_backlog *backlog = &publication->backlog;
    int64_t events = 0;
    for (size_t i = 0; i < backlog->files.count; i++) {
        const gs_backlog_file *next = &backlog->files.items[i];
        if (next->span.from_us < from_us)
            continue;
        if (events >= WINDOW_EVENTS) {
            int64_t start_us =
                gs_calendar_round_down(publication->publisher->calendar, next->span.from_us);
            if (start_us > from_us && start_us > backlog->files.items[0].span.from_us)
                return start_us;
        }
        events += gs_data_file_rows(next->file);
    }
    return GS_END_OF_TIME;
}

/* No schema says what JSON text holds, so the first build is what finds a misspelt member. */
static gs_status check_json_kpis(const gs_publication *publication, const bool *has_seen_kpi,
                                 gs_error *err)
{
    const gs_bound_spec *spec = &publication->publisher->spec;
    if (publication->added.count == 0 ||
        gs_snapshot_count(gs_table_current_snapshot(publication->publisher->table),
                          "total-records") > 0)
        return GS_OK;
    for (size_t i = 0; i < spec->kpis.count; i++) {
        const gs_bound_kpi *kpi = &spec->kpis.items[i];
        if (kpi->member.in_json.count > 0 && !has_seen_kpi[i] &&
            !gs_strings_contain_any_case(&spec->options->declared, kpi->options->column))
            return gs_rollup_fail_unknown("KPI", kpi->options->column, &(gs_schema){0}, err);
    }
    return GS_OK;
}

gs_status gs_publication_write(gs_publication *publication, gs_key_range share,
                               const atomic_bool *stop, gs_error *err)
{
    gs_publisher *publisher = publication->publisher;
    gs_status status = gs_publisher_bind(publisher, err);
    if (status == GS_OK)
        status = fit_table(publisher, err);
    if (status != GS_OK || publication->backlog.files.count == 0)
        return status;
    warn_of_missing(publisher);
    gs_merge_options options = {
        .spec = &publisher->spec,
        .backlog = &publication->backlog,
        .scan = publication->scan,
        .stored = &publication->stored,
        .window.until_us = GS_START_OF_TIME,
        .share = share,
        .threads = publisher->common->threads,
        .memory_bytes = publisher->common->memory_bytes,
        .stop = stop,
    };
    bool *has_seen_kpi = gs_alloc(publisher->spec.kpis.count, sizeof *has_seen_kpi);
    while (status == GS_OK && options.window.until_us != GS_END_OF_TIME) {
        options.window = (gs_period){options.window.until_us,
                                     end_of_window_us(publication, options.window.until_us)};
        status = write_window(publication, &options, has_seen_kpi, err);
    }
    if (status == GS_OK)
        status = check_json_kpis(publication, has_seen_kpi, err);
    free(has_seen_kpi);
    return status;
}

void gs_publication_discard(const gs_publication *publication)
{
    gs_data_files_discard(gs_table_fs(publication->publisher->table), &publication->added);
}

/* ---- Committing ---- */

/* A new file lies within what one stored file owns, and that one's rows are all in new files. */
static void swap_files(const gs_publication *publication, gs_table_change *change)
{
    const gs_stored_files *stored = &publication->stored;
    gs_table_change_swap_files(change, &stored->outdated, &publication->added);
    bool *is_replaced = gs_alloc(stored->valid.count, sizeof *is_replaced);
    for (size_t i = 0; i < publication->added.count; i++) {
        const gs_data_file *file = publication->added.items[i];
        const gs_stored_file *owner =
            gs_stored_files_owner(stored, gs_file_time_span(publication->scan, file).from_us,
                                  gs_key_range_of_file(gs_data_file_path(file)).first);
        if (owner)
            is_replaced[owner - stored->valid.items] = true;
    }
    for (size_t i = 0; i < stored->valid.count; i++)
        if (is_replaced[i])
            gs_table_change_remove_file(change, stored->valid.items[i].file);
    free(is_replaced);
}

static gs_status plan_commit(void *context, const gs_table *table, gs_table_change *change,
                             gs_error *err)
{
    const gs_publication *publication = context;
    gs_status status = gs_watermark_require(table, publication->from, err);
    swap_files(publication, change);
    gs_watermark_store(&publication->backlog.watermark, change);
    return status;
}

gs_status gs_publication_commit(gs_publication *publication, gs_error *err)
{
    const gs_backlog *backlog = &publication->backlog;
    const char *name = publication->publisher->options->name;
    gs_status status =
        gs_table_commit(publication->publisher->table, plan_commit, publication, err);
    if (status == GS_OK && publication->stored.expired_rows > 0)
        gs_log(GS_LOG_INFO, "rollup %s: retention dropped %" PRId64 " rows from before %s", name,
               publication->stored.expired_rows,
               gs_timestamp_format(backlog->watermark.kept_from_us).text);
    if (status == GS_OK && backlog->ignored_until_us != GS_START_OF_TIME)
        gs_log(GS_LOG_WARNING,
               "rollup %s: files of events before %s were rewritten; retention has cut into that "
               "time, so any change to their rows is not applied",
               name, gs_timestamp_format(backlog->ignored_until_us).text);
    return status;
}

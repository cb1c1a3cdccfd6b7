#include "sink/rollup/rollup.h"

#include "core/clock.h"
#include "core/log.h"
#include "sink/rollup/aggregates.h"
#include "sink/rollup/definition.h"
#include "sink/rollup/refresh.h"
#include "table/clock.h"
#include "table/evolve.h"

#include <inttypes.h>

struct gs_rollup {
    const gs_rollup_options *options;
    gs_fs *fs;
    gs_table *events, *table;
    gs_calendar calendar;
    gs_bound_spec spec;
    gs_schema columns;
    gs_strings sorted_by;
    gs_table_layout layout;

    json_t *definition;
    int64_t seen_snapshot_id; /* the watermark's, when this worker last read or wrote it */
    int64_t replaced_bytes;
    bool has_warned_of_missing, has_warned_of_clock;
    gs_periods forced; /* borrowed: to compute again though their events have not changed */
};

/* ---- Columns ---- */

static gs_status bind_spec(gs_rollup *rollup, gs_error *err)
{
    gs_schema stored = gs_evolve_stored_columns(rollup->events);
    gs_bound_spec_clear(&rollup->spec);
    gs_status status = gs_bound_spec_bind(&stored, &rollup->spec, err);
    gs_batch_free(&stored);
    gs_batch_free(&rollup->columns);
    rollup->columns = gs_aggregates_schema(&rollup->spec);
    return status;
}

/* A key joins the table when the events first have it, and widens with theirs. */
static gs_status fit_table(gs_rollup *rollup, gs_error *err)
{
    gs_status status = gs_evolve(rollup->table, &rollup->columns, err);
    for (size_t i = 0; i < rollup->columns.columns.count && status == GS_OK; i++) {
        gs_column *column = &rollup->columns.columns.items[i];
        const gs_column *stored = gs_batch_find(gs_table_schema(rollup->table), column->name);
        if (!gs_type_equal(stored->type, column->type))
            return gs_fail(err, GS_BAD_CONFIG, "\"%s\" has changed its type from %s to %s",
                           column->name, gs_type_format(stored->type).text,
                           gs_type_format(column->type).text);
        gs_column_free(column);
        *column = gs_column_like(stored);
    }
    return status;
}

static void warn_of_missing(gs_rollup *rollup)
{
    const gs_strings *missing = &rollup->spec.missing;
    for (size_t i = 0; i < missing->count && !rollup->has_warned_of_missing; i++)
        gs_log(GS_LOG_WARNING, "rollup %s: no event has had a value in \"%s\"; check the name",
               rollup->options->name, missing->items[i]);
    rollup->has_warned_of_missing = true;
}

/* ---- Which periods to compute again ---- */

/* Widens to whole periods, from `earliest_us` on, and joins those that meet. */
static gs_periods whole_periods(gs_calendar calendar, const gs_periods *spans, int64_t earliest_us)
{
    gs_periods whole = {0};
    for (size_t i = 0; i < spans->count; i++) {
        int64_t from_us = gs_calendar_round_down(calendar, spans->items[i].from_us);
        gs_period span = {GS_MAX(from_us, earliest_us),
                          gs_calendar_round_up(calendar, spans->items[i].until_us)};
        if (!gs_period_is_empty(span))
            *gs_list_add(&whole) = span;
    }
    gs_periods_join(&whole, 0);
    return whole;
}

static gs_periods periods_to_redo(const gs_rollup *rollup, const gs_watermark *from,
                                  const gs_watermark *to, gs_event_changes *changes)
{
    gs_periods *altered = &changes->altered;
    if (from->snapshot_id == 0) {
        *gs_list_add(altered) = GS_ALL_TIME;
        return whole_periods(rollup->calendar, altered, to->kept_from_us);
    }
    for (size_t i = 0; i < rollup->forced.count; i++)
        *gs_list_add(altered) = rollup->forced.items[i];
    /* The rollup's own retention may have been lengthened. */
    if (to->kept_from_us < from->kept_from_us)
        *gs_list_add(altered) = (gs_period){to->kept_from_us, from->kept_from_us};

    int64_t intact_from_us = gs_calendar_round_up(
        rollup->calendar, gs_table_instant(rollup->events, GS_RETAINED_FROM_KEY));
    if (changes->rewritten_from_us < intact_from_us)
        gs_log(GS_LOG_WARNING,
               "rollup %s: files of events before %s were rewritten; retention has cut into that "
               "time, so any change to their rows is not applied",
               rollup->options->name, gs_timestamp_format(intact_from_us).text);
    return whole_periods(rollup->calendar, altered, GS_MAX(intact_from_us, to->kept_from_us));
}

/* ---- Moving the rollup from one watermark to the next ---- */

typedef struct {
    gs_watermark from, to;
    gs_refresh_result files;
} step;

static gs_status plan_step(void *context, const gs_table *table, gs_table_change *change,
                           gs_error *err)
{
    const step *next = context;
    gs_watermark stored;
    gs_status status = gs_watermark_read(table, &stored, err);
    if (status == GS_OK && !gs_watermark_equal(&stored, &next->from))
        status = gs_fail(err, GS_CONFLICT, "another worker updated it first");
    gs_watermark_free(&stored);
    for (size_t i = 0; i < next->files.added.count; i++)
        gs_table_change_add_file(change, next->files.added.items[i]);
    for (size_t i = 0; i < next->files.removed.count; i++)
        gs_table_change_remove_file(change, next->files.removed.items[i]);
    gs_watermark_store(&next->to, change);
    return status;
}

static gs_status write_files(gs_rollup *rollup, step *next, const atomic_bool *stop, gs_error *err)
{
    gs_event_changes changes;
    gs_status status = gs_event_changes_find(rollup->events, &next->to, &changes, err);
    if (status == GS_OK) {
        if (changes.appended.count > 0)
            warn_of_missing(rollup);
        gs_refresh job = {
            .fs = rollup->fs,
            .events = rollup->events,
            .rollup = rollup->table,
            .spec = &rollup->spec,
            .columns = &rollup->columns,
            .layout = &rollup->layout,
            .calendar = rollup->calendar,
            .stop = stop,
            .redone = periods_to_redo(rollup, &next->from, &next->to, &changes),
            .kept_from_us = next->to.kept_from_us,
            .appended = &changes.appended,
        };
        status = gs_refresh_write(&job, &next->files, err);
        free(job.redone.items);
    }
    gs_event_changes_free(&changes);
    return status;
}

static gs_status take_step(gs_rollup *rollup, step *next, const atomic_bool *stop, gs_error *err)
{
    gs_status status = bind_spec(rollup, err);
    if (status == GS_OK)
        status = fit_table(rollup, err);
    if (status == GS_OK)
        status = write_files(rollup, next, stop, err);
    bool is_unused = status != GS_OK;
    if (status == GS_OK)
        status = gs_table_commit(rollup->table, plan_step, next, err);
    if (status == GS_OK && next->files.expired_rows > 0)
        gs_log(GS_LOG_INFO, "rollup %s: retention dropped %" PRId64 " rows from before %s",
               rollup->options->name, next->files.expired_rows,
               gs_timestamp_format(next->to.kept_from_us).text);
    if (status == GS_OK)
        rollup->seen_snapshot_id = next->to.snapshot_id;
    for (size_t i = 0; status == GS_OK && i < next->files.removed.count; i++)
        rollup->replaced_bytes += gs_data_file_size(next->files.removed.items[i]);
    /* After any other failure of a commit the outcome is unknown, so the files are left to
     * orphan cleanup. So they are after a stop, which should not wait for thousands of removals. */
    is_unused = (is_unused || status == GS_CONFLICT) && !*stop;
    for (size_t i = 0; is_unused && i < next->files.added.count; i++)
        is_unused = gs_fs_remove(rollup->fs, gs_data_file_path(next->files.added.items[i]),
                                 &(gs_error){0}) == GS_OK;
    return status;
}

static gs_status read_watermark(gs_rollup *rollup, gs_watermark *out, gs_error *err)
{
    gs_status status = gs_table_refresh(rollup->table, err);
    if (status == GS_OK)
        status = gs_watermark_read(rollup->table, out, err);
    if (status == GS_OK && !json_equal(out->definition, rollup->definition))
        return gs_fail(err, GS_FAILED,
                       "a worker with another config has changed it, and this one leaves it alone");
    return status;
}

static int64_t retained_from_us(const gs_rollup *rollup, int64_t now_us)
{
    int64_t retention_us = rollup->options->retention_ms * 1000;
    return retention_us > 0 ? gs_calendar_round_down(rollup->calendar, now_us - retention_us)
                            : GS_START_OF_TIME;
}

/* While this machine's clock disagrees with the file system's, retention drops nothing. */
static int64_t next_kept_from_us(gs_rollup *rollup, int64_t kept_from_us)
{
    int64_t now_us = gs_now_us();
    if (rollup->options->retention_ms == 0 || retained_from_us(rollup, now_us) == kept_from_us)
        return retained_from_us(rollup, now_us);
    gs_error err;
    bool is_checked = gs_table_checked_now(rollup->table, &now_us, &err) == GS_OK;
    if (!is_checked && !rollup->has_warned_of_clock)
        gs_log(GS_LOG_WARNING, "rollup %s: %s", rollup->options->name, err.message);
    rollup->has_warned_of_clock = !is_checked;
    return is_checked ? retained_from_us(rollup, now_us) : kept_from_us;
}

static gs_watermark next_watermark(gs_rollup *rollup, const gs_watermark *from)
{
    gs_watermark to = *from;
    to.definition = json_incref(from->definition);
    to.checksums = json_copy(from->checksums);
    to.kept_from_us = next_kept_from_us(rollup, from->kept_from_us);
    return to;
}

/* `goal` is the sequence number that a lost attempt would have reached, or else INT64_MAX. */
static gs_status try_update(gs_rollup *rollup, int64_t *goal, const atomic_bool *stop,
                            gs_error *err)
{
    step next = {0};
    /* In this order, the events that we see are never older than the watermark. */
    gs_status status = read_watermark(rollup, &next.from, err);
    if (status == GS_OK)
        status = gs_table_refresh(rollup->events, err);
    const gs_snapshot *current = gs_table_current_snapshot(rollup->events);
    bool is_forced = rollup->forced.count > 0;
    if (status == GS_OK && current && (is_forced || next.from.sequence_number < *goal)) {
        next.to = next_watermark(rollup, &next.from);
        *goal = GS_MIN(*goal, gs_snapshot_sequence_number(current));
        if (is_forced || gs_snapshot_id(current) != next.from.snapshot_id ||
            next.to.kept_from_us != next.from.kept_from_us)
            status = take_step(rollup, &next, stop, err);
    }
    gs_watermark_free(&next.from);
    gs_watermark_free(&next.to);
    gs_refresh_result_free(&next.files);
    return status;
}

static gs_status name_rollup(const gs_rollup_options *options, gs_status status, gs_error *err)
{
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "rollup %s", options->name);
}

gs_status gs_rollup_update(gs_rollup *rollup, const atomic_bool *stop, gs_error *err)
{
    rollup->replaced_bytes = 0;
    int64_t goal = INT64_MAX;
    gs_status status;
    do
        status = try_update(rollup, &goal, stop, err);
    while (status == GS_CONFLICT && !*stop);
    return name_rollup(rollup->options, status, err);
}

gs_status gs_rollup_recompute(gs_rollup *rollup, const gs_periods *spans, const atomic_bool *stop,
                              gs_error *err)
{
    rollup->forced = *spans;
    gs_status status = gs_rollup_update(rollup, stop, err);
    rollup->forced = (gs_periods){0};
    return status;
}

int64_t gs_rollup_replaced_bytes(const gs_rollup *rollup)
{
    return rollup->replaced_bytes;
}

bool gs_rollup_was_updated_elsewhere(gs_rollup *rollup)
{
    gs_watermark watermark = {0};
    bool has_moved = read_watermark(rollup, &watermark, &(gs_error){0}) == GS_OK &&
                     watermark.snapshot_id != rollup->seen_snapshot_id;
    if (has_moved)
        rollup->seen_snapshot_id = watermark.snapshot_id;
    gs_watermark_free(&watermark);
    return has_moved;
}

/* ---- Opening ---- */

static void choose_layout(gs_rollup *rollup, gs_parquet_encoding encoding)
{
    if (rollup->spec.grid)
        gs_strings_add(&rollup->sorted_by, GS_GEOID);
    const gs_columns *keys = &rollup->spec.keys.columns;
    for (size_t i = 0; i < keys->count; i++)
        gs_strings_add(&rollup->sorted_by, keys->items[i].name);
    /* By the hour even for days, two of which can begin on one day of UTC. */
    rollup->layout = (gs_table_layout){.time_column = GS_EVENT_TIME,
                                       .partitioning = GS_BY_HOUR,
                                       .parquet = {encoding, &rollup->sorted_by}};
}

gs_status gs_rollup_open(const gs_rollups_options *common, const gs_rollup_options *options,
                         const gs_table *events, gs_rollup **out, gs_error *err)
{
    gs_fs *fs = gs_table_fs(events);
    gs_rollup *rollup = gs_alloc(1, sizeof *rollup);
    gs_watermark blank = gs_watermark_new(options);
    *rollup = (gs_rollup){
        .options = options,
        .fs = fs,
        .calendar.every = options->every,
        .spec = {.options = options, .geoid_level = common->geoid_level},
        .definition = json_incref(blank.definition),
    };
    gs_watermark_free(&blank);
    gs_status status = gs_time_zone_open(options->time_zone, &rollup->calendar.zone, err);
    if (status == GS_OK && options->grid)
        status = gs_grid_open(options->grid, &rollup->spec.grid, err);
    if (status == GS_OK)
        status = gs_table_open_again(events, &rollup->events, err);
    if (status == GS_OK)
        status = bind_spec(rollup, err);
    if (status == GS_OK) {
        choose_layout(rollup, common->encoding);
        gs_rollup_definition definition = {options, &rollup->columns, rollup->layout,
                                           gs_table_instant(rollup->events, GS_RETAINED_FROM_KEY)};
        status = gs_rollup_definition_open(&definition, fs, &rollup->table, err);
    }
    if (status != GS_OK)
        gs_rollup_close(rollup);
    *out = status == GS_OK ? rollup : NULL;
    return name_rollup(options, status, err);
}

void gs_rollup_close(gs_rollup *rollup)
{
    if (!rollup)
        return;
    gs_table_close(rollup->events);
    gs_table_close(rollup->table);
    gs_time_zone_close(rollup->calendar.zone);
    gs_grid_free(rollup->spec.grid);
    gs_bound_spec_clear(&rollup->spec);
    gs_batch_free(&rollup->columns);
    gs_strings_free(&rollup->sorted_by);
    json_decref(rollup->definition);
    free(rollup);
}

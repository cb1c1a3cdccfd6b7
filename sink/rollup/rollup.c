#include "sink/rollup/rollup.h"

#include "core/clock.h"
#include "core/log.h"
#include "sink/rollup/definition.h"
#include "sink/rollup/schedule.h"
#include "sink/rollup/sharing.h"
#include "table/clock.h"

enum {
    STANDBY_INTERVALS = 3
};

/* What was last found not to be due. Until it changes, the manifests need not be read again. */
typedef struct {
    int64_t watermark_id, snapshot_id;
    int64_t due_at_events; /* in the events' table */
} postponement;

struct gs_rollup {
    gs_publisher publisher;
    gs_strings sorted_by;
    json_t *definition;

    int64_t opened_us;
    int64_t own_snapshot_id;  /* the watermark's, when this worker last published alone or looked */
    int64_t standby_until_ms; /* small publications are left to another worker until then */
    postponement postponed;
    bool has_warned_of_clock;
};

/* Reads the events second, so that they are never older than the watermark. */
static gs_status read_tables(gs_rollup *rollup, gs_watermark *out, gs_error *err)
{
    *out = (gs_watermark){0};
    gs_status status = gs_table_refresh(rollup->publisher.table, err);
    if (status == GS_OK)
        status = gs_watermark_read(rollup->publisher.table, out, err);
    if (status == GS_OK && !json_equal(out->definition, rollup->definition))
        return gs_fail(err, GS_FAILED,
                       "a worker with another config has changed it, and this one leaves it alone");
    return status == GS_OK ? gs_table_refresh(rollup->publisher.events, err) : status;
}

static gs_status name_rollup(const gs_rollup_options *options, gs_status status, gs_error *err)
{
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "rollup %s", options->name);
}

/* ---- The goal of the next publication ---- */

static int64_t retained_from_us(const gs_publisher *publisher, int64_t now_us)
{
    int64_t retention_us = publisher->options->retention_ms * 1000;
    return retention_us > 0 ? gs_calendar_round_down(publisher->calendar, now_us - retention_us)
                            : GS_START_OF_TIME;
}

/* While this machine's clock disagrees with the file system's, retention drops nothing. */
static int64_t next_kept_from_us(gs_rollup *rollup, int64_t kept_from_us)
{
    const gs_publisher *publisher = &rollup->publisher;
    int64_t now_us = gs_now_us();
    if (publisher->options->retention_ms == 0 ||
        retained_from_us(publisher, now_us) == kept_from_us)
        return retained_from_us(publisher, now_us);
    gs_error err;
    bool is_checked = gs_table_checked_now(publisher->table, &now_us, &err) == GS_OK;
    if (!is_checked && !rollup->has_warned_of_clock)
        gs_log(GS_LOG_WARNING, "rollup %s: %s", publisher->options->name, err.message);
    rollup->has_warned_of_clock = !is_checked;
    return is_checked ? retained_from_us(publisher, now_us) : kept_from_us;
}

static gs_backlog_options next_goal(gs_rollup *rollup, const gs_watermark *from)
{
    const gs_snapshot *current = gs_table_current_snapshot(rollup->publisher.events);
    return (gs_backlog_options){
        .snapshot = current,
        .from = from,
        .kept_from_us =
            current ? next_kept_from_us(rollup, from->kept_from_us) : from->kept_from_us,
    };
}

/* Whether there is more to it than events that have come. */
static bool is_upkeep(gs_backlog_options goal)
{
    return goal.kept_from_us != goal.from->kept_from_us || goal.forced.count > 0 ||
           goal.from->version == GS_WATERMARK_OF_NAMES;
}

static bool is_reached(gs_backlog_options goal)
{
    return !goal.snapshot ||
           (gs_snapshot_id(goal.snapshot) == goal.from->snapshot_id && !is_upkeep(goal));
}

static gs_status publish_alone(gs_rollup *rollup, gs_publication *publication,
                               const atomic_bool *stop, gs_error *err)
{
    gs_status status = gs_publication_write(publication, GS_ALL_KEYS, stop, err);
    bool is_unused = status != GS_OK;
    if (status == GS_OK)
        status = gs_publication_commit(publication, err);
    if (status == GS_OK)
        rollup->own_snapshot_id = publication->backlog.watermark.snapshot_id;
    /* After any other failure of a commit the outcome is unknown, so the files are left to
     * orphan cleanup. So they are after a stop, which should not wait for thousands of removals. */
    if ((is_unused || status == GS_CONFLICT) && !*stop)
        gs_publication_discard(publication);
    return status;
}

/* ---- Catching up ---- */

/* `target` is the sequence number that a lost attempt would have reached, or else INT64_MAX. */
static gs_status try_catching_up(gs_rollup *rollup, const gs_watermark *from, gs_periods forced,
                                 int64_t *target, const atomic_bool *stop, gs_error *err)
{
    gs_backlog_options goal = next_goal(rollup, from);
    goal.forced = forced;
    if (is_reached(goal) || (forced.count == 0 && from->sequence_number >= *target))
        return GS_OK;
    *target = GS_MIN(*target, gs_snapshot_sequence_number(goal.snapshot));
    if (forced.count == 0 && gs_sharing_is_announced(rollup->publisher.table)) {
        gs_status status = gs_sharing_help(&rollup->publisher, from, stop, err);
        return status == GS_OK ? gs_fail(err, GS_CONFLICT, "more events may have come") : status;
    }
    gs_publication publication;
    gs_status status = gs_publication_plan(&rollup->publisher, goal, &publication, err);
    if (status == GS_OK)
        status = publish_alone(rollup, &publication, stop, err);
    gs_publication_free(&publication);
    return status;
}

gs_status gs_rollup_recompute(gs_rollup *rollup, const gs_periods *spans, const atomic_bool *stop,
                              gs_error *err)
{
    int64_t target = INT64_MAX;
    gs_status status;
    do {
        gs_watermark from;
        status = read_tables(rollup, &from, err);
        if (status == GS_OK)
            status = try_catching_up(rollup, &from, *spans, &target, stop, err);
        gs_watermark_free(&from);
    } while (status == GS_CONFLICT && !*stop);
    return name_rollup(rollup->publisher.options, status, err);
}

gs_status gs_rollup_catch_up(gs_rollup *rollup, const atomic_bool *stop, gs_error *err)
{
    return gs_rollup_recompute(rollup, &(gs_periods){0}, stop, err);
}

/* ---- Following the commits ---- */

static bool is_overdue(const gs_rollup *rollup, const gs_watermark *from, gs_rollup_pace pace)
{
    int64_t since_us = from->snapshot_time_us;
    if (pace.is_backfilling)
        since_us = GS_MAX(since_us, rollup->opened_us);
    return llabs(gs_now_us() - since_us) / 1000 >= rollup->publisher.options->max_lag_ms;
}

static bool only_adds_rows(const gs_snapshot *snapshot)
{
    const char *operation = gs_snapshot_summary(snapshot, "operation");
    return operation && (strcmp(operation, "append") == 0 || strcmp(operation, "replace") == 0);
}

static bool is_still_postponed(gs_rollup *rollup, gs_backlog_options goal)
{
    postponement *last = &rollup->postponed;
    if (last->watermark_id != goal.from->snapshot_id ||
        gs_snapshot_count(goal.snapshot, "total-records") >= last->due_at_events)
        return false;
    const gs_snapshot *at = goal.snapshot;
    while (at && gs_snapshot_id(at) != last->snapshot_id && only_adds_rows(at))
        at = gs_table_parent_snapshot(rollup->publisher.events, at);
    if (!at || gs_snapshot_id(at) != last->snapshot_id)
        return false;
    last->snapshot_id = gs_snapshot_id(goal.snapshot);
    return true;
}

/* Small publications are not announced, so a worker that sees another make one leaves it the next.
 */
static bool stands_by(gs_rollup *rollup, const gs_watermark *from)
{
    const gs_publisher *publisher = &rollup->publisher;
    if (rollup->own_snapshot_id != from->snapshot_id && rollup->own_snapshot_id != 0)
        rollup->standby_until_ms =
            gs_monotonic_ms() + STANDBY_INTERVALS * GS_MAX(publisher->options->interval_ms,
                                                           publisher->common->commit_interval_ms);
    rollup->own_snapshot_id = from->snapshot_id;
    return gs_monotonic_ms() < rollup->standby_until_ms;
}

static gs_status publish(gs_rollup *rollup, gs_publication *publication, size_t workers,
                         const atomic_bool *stop, gs_error *err)
{
    size_t shares = gs_publication_share_count(publication, workers);
    if (workers == 1 || (shares == 1 && gs_publication_is_small(publication)))
        return publish_alone(rollup, publication, stop, err);
    /* Even a single share is announced, or every worker would find it due and write it. */
    gs_status status = gs_sharing_announce(publication, shares, err);
    return status == GS_OK ? gs_sharing_help(&rollup->publisher, publication->from, stop, err)
                           : status;
}

static gs_status publish_if_due(gs_rollup *rollup, const gs_watermark *from, gs_rollup_pace pace,
                                const atomic_bool *stop, gs_error *err)
{
    gs_backlog_options goal = next_goal(rollup, from);
    bool is_due = is_upkeep(goal) || is_overdue(rollup, from, pace);
    bool may_wait = stands_by(rollup, from) || pace.is_backfilling;
    if (is_reached(goal) || (!is_due && (may_wait || is_still_postponed(rollup, goal))))
        return GS_OK;
    gs_publication publication;
    gs_status status = gs_publication_plan(&rollup->publisher, goal, &publication, err);
    int64_t wanted =
        status != GS_OK || is_due ? 0 : gs_publication_events_to_wait_for(&publication);
    if (wanted > 0)
        rollup->postponed =
            (postponement){from->snapshot_id, gs_snapshot_id(goal.snapshot),
                           gs_snapshot_count(goal.snapshot, "total-records") + wanted};
    else if (status == GS_OK)
        status = publish(rollup, &publication, pace.workers, stop, err);
    gs_publication_free(&publication);
    return status;
}

gs_status gs_rollup_follow(gs_rollup *rollup, gs_rollup_pace pace, const atomic_bool *stop,
                           gs_error *err)
{
    gs_watermark from;
    gs_status status = read_tables(rollup, &from, err);
    if (status == GS_OK && gs_sharing_is_announced(rollup->publisher.table))
        status = gs_sharing_help(&rollup->publisher, &from, stop, err);
    else if (status == GS_OK)
        status = publish_if_due(rollup, &from, pace, stop, err);
    gs_watermark_free(&from);
    return name_rollup(rollup->publisher.options, status == GS_CONFLICT ? GS_OK : status, err);
}

/* ---- Opening ---- */

static void choose_layout(gs_rollup *rollup)
{
    gs_publisher *publisher = &rollup->publisher;
    if (publisher->options->grid)
        gs_strings_add(&rollup->sorted_by, GS_GEOID);
    const gs_columns *keys = &publisher->spec.keys.columns;
    for (size_t i = 0; i < keys->count; i++)
        gs_strings_add(&rollup->sorted_by, keys->items[i].name);
    /* By the hour even for days, two of which can begin on one day of UTC. */
    publisher->layout =
        (gs_table_layout){.time_column = GS_EVENT_TIME,
                          .partitioning = GS_BY_HOUR,
                          .parquet = {publisher->common->encoding, &rollup->sorted_by}};
}

gs_status gs_rollup_open(const gs_rollups_options *common, const gs_rollup_options *options,
                         const gs_table *events, gs_rollup **out, gs_error *err)
{
    gs_rollup *rollup = gs_alloc(1, sizeof *rollup);
    *rollup = (gs_rollup){
        .publisher = {common, options, .calendar.every_us = options->every_us,
                      .spec = {.options = options, .geoid_level = common->geoid_level}},
        .definition = gs_rollup_describe(options),
        .opened_us = gs_now_us(),
    };
    gs_publisher *publisher = &rollup->publisher;
    gs_status status = gs_time_zone_open(options->time_zone, &publisher->calendar.zone, err);
    if (status == GS_OK)
        status = gs_table_open_again(events, &publisher->events, err);
    if (status == GS_OK)
        status = gs_publisher_bind(publisher, err);
    if (status == GS_OK) {
        choose_layout(rollup);
        gs_rollup_definition definition = {
            options, &publisher->columns, publisher->layout,
            gs_table_instant(publisher->events, GS_RETAINED_FROM_KEY)};
        status =
            gs_rollup_definition_open(&definition, gs_table_fs(events), &publisher->table, err);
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
    gs_publisher *publisher = &rollup->publisher;
    gs_table_close(publisher->events);
    gs_table_close(publisher->table);
    gs_time_zone_close(publisher->calendar.zone);
    gs_bound_spec_clear(&publisher->spec);
    gs_batch_free(&publisher->columns);
    gs_strings_free(&rollup->sorted_by);
    json_decref(rollup->definition);
    free(rollup);
}

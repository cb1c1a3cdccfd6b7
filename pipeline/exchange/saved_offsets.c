#include "pipeline/exchange/saved_offsets.h"

#include "core/clock.h"
#include "enrich/partition/plan.h"
#include "table/metadata_json.h"

enum {
    SHORTEST_PERIOD_MS = 10 * 1000,
    COMMITS_A_PERIOD = 2,
};

struct gs_saved_offsets {
    const gs_table *table_to_reopen; /* another thread's handle */
    const gs_exchange *exchange;
    int64_t config_revision;
    gs_table *table; /* NULL until it is needed */
    int64_t due_ms;

    gs_exchange_state *sample; /* NULL if there is none */
    int64_t ends[GS_MAX_PARTITIONS];
    bool is_passed;

    /* The table counts saves. One worker's are enough, so the others stand by while it grows. */
    int64_t saves_seen;
    bool may_stand_by;
};

static void schedule(gs_saved_offsets *saved)
{
    int64_t period_ms = COMMITS_A_PERIOD * saved->exchange->settings->table.commit_interval_ms;
    saved->due_ms = gs_monotonic_ms() + GS_MAX(period_ms, SHORTEST_PERIOD_MS);
}

gs_saved_offsets *gs_saved_offsets_new(const gs_table *table, const gs_exchange *exchange,
                                       int64_t config_revision)
{
    gs_saved_offsets *saved =
        gs_new(gs_saved_offsets, table, exchange, .config_revision = config_revision);
    schedule(saved);
    return saved;
}

void gs_saved_offsets_free(gs_saved_offsets *saved)
{
    if (!saved)
        return;
    gs_exchange_state_free(saved->sample);
    gs_table_close(saved->table);
    free(saved);
}

int64_t gs_saved_offsets_due_in_ms(const gs_saved_offsets *saved)
{
    return GS_MAX(saved->due_ms - gs_monotonic_ms(), 0);
}

gs_status gs_saved_offsets_sample(gs_saved_offsets *saved, gs_exchange_state *state, gs_error *err)
{
    const gs_exchange *exchange = saved->exchange;
    gs_exchange_state_free(saved->sample);
    gs_status status = gs_exchange_ends(exchange, exchange->rows, saved->ends, err);
    saved->sample = status == GS_OK ? state : NULL;
    if (status != GS_OK)
        gs_exchange_state_free(state);
    return status;
}

static gs_status amend(gs_saved_offsets *saved, gs_checkpoint *checkpoint, gs_table_change *change,
                       gs_error *err)
{
    int64_t saves =
        gs_json_int(gs_checkpoint_get_part(checkpoint, GS_CHECKPOINT_RECOVERY), "saves");
    bool stands_by = saved->may_stand_by && saves != saved->saves_seen;
    saved->saves_seen = saves;
    if (stands_by)
        return GS_OK;
    gs_checkpoint *before = gs_checkpoint_copy(checkpoint);
    gs_status status = gs_exchange_state_apply(saved->sample, checkpoint, err);
    if (status == GS_OK && !gs_checkpoint_equal(before, checkpoint)) {
        gs_json_set_int(gs_checkpoint_edit_part(checkpoint, GS_CHECKPOINT_RECOVERY), "saves",
                        saves + 1);
        gs_checkpoint_amend(checkpoint, change);
        saved->saves_seen++;
    }
    gs_checkpoint_free(before);
    return status;
}

static gs_status plan_save(void *context, const gs_table *table, gs_table_change *change,
                           gs_error *err)
{
    gs_saved_offsets *saved = context;
    gs_checkpoint *checkpoint = NULL;
    gs_status status = gs_config_check_revision(table, saved->config_revision, err);
    if (status == GS_OK)
        status = gs_checkpoint_read(table, &checkpoint, err);
    saved->is_passed = status == GS_OK &&
                       json_equal(gs_checkpoint_exchange(checkpoint), saved->exchange->record) &&
                       gs_exchange_is_passed(saved->exchange, checkpoint, saved->ends);
    if (saved->is_passed)
        status = amend(saved, checkpoint, change, err);
    gs_checkpoint_free(checkpoint);
    return status;
}

static gs_status save(gs_saved_offsets *saved, bool may_stand_by, gs_error *err)
{
    saved->may_stand_by = may_stand_by;
    gs_status status =
        saved->table ? GS_OK : gs_table_open_again(saved->table_to_reopen, &saved->table, err);
    return status == GS_OK ? gs_table_commit(saved->table, plan_save, saved, err) : status;
}

gs_status gs_saved_offsets_save(gs_saved_offsets *saved, gs_error *err)
{
    return saved->sample ? save(saved, false, err) : GS_OK;
}

gs_status gs_saved_offsets_update(gs_saved_offsets *saved, gs_exchange_state *state, gs_error *err)
{
    gs_status status = gs_exchange_check_topic(saved->exchange, saved->exchange->state, err);
    if (status == GS_OK && saved->sample)
        status = save(saved, true, err);
    /* A sample is kept until the table has passed it, or a table that lags would pass none. */
    if (status == GS_OK && (!saved->sample || saved->is_passed))
        status = gs_saved_offsets_sample(saved, state, err);
    else
        gs_exchange_state_free(state);
    schedule(saved);
    return status == GS_UNAVAILABLE ? GS_OK : status;
}

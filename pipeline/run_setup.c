#include "pipeline/config/recorded.h"
#include "pipeline/run_parts.h"

/* One thread reads the source and one at a time fills the micro-batch, and they cannot keep more
 * than these busy. */
enum {
    MOST_STAGE_THREADS = 16
};

static gs_status open_reference(gs_run *run, gs_error *err)
{
    gs_reference_options options = gs_table_context_reference_options(&run->events);
    options.change = run->options.changed_layers;
    options.changed_from_us = run->options.changed_from_us;
    options.skip_lost_pushes = run->options.source.skip_gaps;
    return gs_reference_open(&options, &run->stages.reference, err);
}

static gs_status create_table(gs_run *run, gs_enricher *enricher, gs_reference *reference,
                              gs_error *err)
{
    gs_schema enriched = {0};
    gs_reference_snapshot *snapshot = gs_reference_current(reference, NULL);
    gs_status status = gs_enricher_schema(enricher, snapshot, &enriched, err);
    if (status == GS_OK)
        status = gs_table_context_create_table(&run->events, &enriched, err);
    gs_batch_free(&enriched);
    gs_reference_snapshot_release(snapshot);
    return status;
}

/* The table's columns depend on the layers, which cannot be put on record beside it yet. */
static gs_status create_table_in_empty_folder(gs_run *run, gs_enricher *enricher, gs_error *err)
{
    gs_reference_options options = gs_table_context_reference_options(&run->events);
    options.fs = NULL;
    gs_reference *reference = NULL;
    gs_status status = gs_reference_open_to_read(&options, &reference, err);
    if (status == GS_OK)
        status = create_table(run, enricher, reference, err);
    gs_reference_close(reference);
    return status;
}

/* Opens the table, or else as much of its context as there is (GS_NOT_FOUND). */
static gs_status open_events(gs_settings *settings, gs_table_context *out, gs_error *err)
{
    gs_status status = gs_settings_find_table(settings, err);
    if (status == GS_OK && settings->table.name.placement == GS_PLACED_BY_METASTORE) {
        char *location;
        status = gs_table_locate_new(settings->table.name, &location, err);
        if (status == GS_OK)
            gs_settings_place_table(settings, location);
        else if (status == GS_CONFLICT)
            status = gs_settings_find_table(settings, err);
        free(location);
    }
    return status == GS_OK ? gs_table_context_open(settings, out, err) : status;
}

static gs_status prepare_table(gs_run *run, gs_settings *settings, gs_error *err)
{
    gs_table_context *events = &run->events;
    gs_enricher *enricher = NULL;
    /* First, since opening the reference data puts a new layer on record. */
    gs_status status =
        events->table && !run->options.confirm_changes ? gs_table_config_check(events, err) : GS_OK;
    if (status == GS_OK)
        status = gs_enricher_new(&settings->enrich, &enricher, err);
    if (status == GS_OK && !events->table && gs_table_is_made_by_metastore(settings->table.name))
        status = create_table_in_empty_folder(run, enricher, err);
    if (status == GS_OK && events->table)
        status = gs_settings_find_table(settings, err);
    if (status == GS_OK)
        status = open_reference(run, err);
    if (status == GS_OK && !events->table)
        status = create_table(run, enricher, run->stages.reference, err);
    gs_enricher_free(enricher);
    if (status == GS_OK)
        status = gs_table_context_check_table(events, err);
    if (status == GS_OK)
        status = gs_privacy_open(run->settings->privacy, events->table, &run->privacy, err);
    if (status == GS_OK && run->options.confirm_changes)
        status = gs_table_config_commit(events, true, err);
    if (status != GS_OK)
        return status;
    return gs_checkpoint_resolve_rollback(events->table, run->options.after_rollback, err);
}

static gs_status prepare_stages(gs_run *run, gs_error *err)
{
    const gs_settings *settings = run->settings;
    gs_stages *stages = &run->stages;
    run->stage_threads = GS_MIN(settings->threads, (size_t)MOST_STAGE_THREADS);
    gs_status status = gs_table_open_again(run->events.table, &stages->table, err);
    if (status != GS_OK)
        return status;
    run->first_records = (gs_first_records){run->options.keep_rejects ? NULL : stages->table,
                                            settings->table.commit_interval_ms,
                                            .until_end = run->options.source.until_end};
    stages->settings = settings;
    stages->first_records = &run->first_records;
    stages->reject_watch = &run->reject_watch;
    return gs_stage_states_new(settings, gs_run_reads_kafka(run), run->privacy, run->stage_threads,
                               &stages->states, err);
}

static gs_status prepare_source(gs_run *run, gs_error *err)
{
    const gs_settings *settings = run->settings;
    if (gs_run_reads_kafka(run)) {
        run->topic_watch.source = &settings->source;
        run->group = gs_table_group_of(&settings->source, run->events.table);
        return GS_OK;
    }
    run->options.source.until_end = true;
    gs_status status = gs_mapping_new(&settings->mapping, &run->mapping, err);
    if (status != GS_OK)
        return status;
    return gs_time_units_load(gs_mapping_time_units(run->mapping), run->events.table, err);
}

static gs_balancer *resume_plan(const gs_table_context *events)
{
    gs_balancer *balancer =
        gs_balancer_new(&events->settings->balance, gs_table_context_geoid_level(events));
    json_t *plan = gs_table_json_property(events->table, GS_PLAN_PROPERTY);
    gs_balancer_adopt_plan(balancer, plan);
    json_decref(plan);
    return balancer;
}

static gs_status open_sink(gs_run *run, gs_error *err)
{
    const gs_settings *settings = run->settings;
    gs_status status =
        settings->feed.topic ? gs_feed_open(&settings->feed, &run->feed, err) : GS_OK;
    run->declared_columns = gs_settings_declared_columns(settings);
    /* The exchange deals rows out by place, which takes a key's events out of order. */
    bool is_feed_ahead = settings->feed.key && settings->exchange.is_enabled;
    gs_sink_options options = {
        .destination = gs_table_context_destination(&run->events),
        .commit_interval_ms = settings->table.commit_interval_ms,
        .conformer = {is_feed_ahead ? NULL : run->feed, run->declared_columns},
        .is_behind = &run->lag.is_behind,
    };
    if (status == GS_OK)
        status = gs_sink_open(&options, &run->sink, err);
    if (status != GS_OK || !is_feed_ahead)
        return status;
    options.conformer.feed = run->feed;
    return gs_conformer_open(run->events.table, options.conformer, &run->feed_conformer, err);
}

static gs_status start_threads(gs_run *run, gs_error *err)
{
    run->stages.balancer = resume_plan(&run->events);
    gs_status status = open_sink(run, err);
    gs_rollups_run followed = {run->options.stop, &run->lag.is_behind, &run->lag.peer_count,
                               run->options.source.until_end};
    if (status == GS_OK)
        status = gs_rollups_start(&run->settings->rollups, run->events.table, followed,
                                  &run->rollups, err);
    if (status == GS_OK)
        gs_reference_follow(run->stages.reference);
    return status;
}

gs_status gs_run_open(gs_settings *settings, const gs_run_options *options, gs_run **out,
                      gs_error *err)
{
    gs_run *run = gs_alloc(1, sizeof *run);
    run->settings = settings;
    pthread_mutex_init(&run->stages.table_lock, NULL);
    run->options = *options;
    run->options.source.stop = options->stop;
    gs_status status = gs_privacy_require_key(settings->privacy, err);
    if (status == GS_OK)
        status = open_events(settings, &run->events, err);
    /* Opening every file is slow, and a restart opens only those that it needs. */
    if (status == GS_OK || status == GS_NOT_FOUND)
        status = gs_settings_check_inputs(
            settings, run->events.table ? GS_CHECK_NAMES : GS_CHECK_STARTS, err);
    if (status == GS_OK) {
        status = prepare_table(run, settings, err);
        if (status == GS_OK)
            status = prepare_source(run, err);
        if (status == GS_OK)
            status = prepare_stages(run, err);
        if (status == GS_OK)
            status = start_threads(run, err);
        status = gs_settings_blame(settings, status, err);
    }
    return gs_hand_over(status, run, gs_run_close, out);
}

void gs_run_close(gs_run *run)
{
    if (!run)
        return;
    gs_rollups_close(run->rollups);
    gs_conformer_close(run->feed_conformer);
    gs_sink_close(run->sink);
    gs_feed_close(run->feed);
    gs_strings_free(&run->declared_columns);
    gs_stage_states_free(run->stages.states);
    gs_privacy_close(run->privacy);
    gs_balancer_free(run->stages.balancer);
    gs_topic_watch_close(&run->topic_watch);
    gs_strings_free(&run->topics);
    gs_table_group_free(&run->group);
    gs_first_records_drop(&run->first_records);
    gs_table_close(run->stages.table);
    pthread_mutex_destroy(&run->stages.table_lock);
    gs_reference_close(run->stages.reference);
    gs_mapping_free(run->mapping);
    gs_table_context_close(&run->events);
    gs_upkeep_thread_close(run->upkeep_thread);
    free(run);
}

#include "pipeline/config/recorded.h"
#include "pipeline/run_parts.h"

static gs_status open_reference(gs_run *run, gs_error *err)
{
    gs_reference_options options = gs_table_context_reference_options(&run->table_context);
    options.change = run->options.changed_layers;
    options.changed_from_us = run->options.changed_from_us;
    options.skip_lost_pushes = run->options.source.skip_gaps;
    gs_status status =
        gs_enricher_new(&run->table_context.settings->enrich, &run->enrichment.enricher, err);
    return status == GS_OK ? gs_reference_open(&options, &run->enrichment.reference, err) : status;
}

static gs_status create_table(gs_run *run, gs_error *err)
{
    gs_schema enriched = {0};
    gs_reference_snapshot *reference_snapshot =
        gs_reference_current(run->enrichment.reference, NULL);
    gs_status status =
        gs_enricher_schema(run->enrichment.enricher, reference_snapshot, &enriched, err);
    if (status == GS_OK)
        status = gs_table_context_create_table(&run->table_context, &enriched, err);
    gs_batch_free(&enriched);
    gs_reference_snapshot_release(reference_snapshot);
    return status;
}

static gs_status prepare_table(gs_run *run, gs_error *err)
{
    gs_table_context *table_context = &run->table_context;
    /* First, since opening the reference data puts a new layer on record. */
    gs_status status = table_context->table && !run->options.confirm_changes
                           ? gs_table_config_check(table_context, err)
                           : GS_OK;
    if (status == GS_OK)
        status = open_reference(run, err);
    if (status == GS_OK && !table_context->table)
        status = create_table(run, err);
    if (status == GS_OK)
        status = gs_table_context_check_table(table_context, err);
    if (status == GS_OK)
        status = gs_privacy_open(table_context->settings->privacy, table_context->table,
                                 &run->privacy, err);
    if (status == GS_OK && run->options.confirm_changes)
        status = gs_table_config_commit(table_context, true, err);
    if (status != GS_OK)
        return status;
    return gs_checkpoint_resolve_rollback(table_context->fs,
                                          table_context->settings->table.location,
                                          table_context->table, run->options.after_rollback, err);
}

static gs_status prepare_input(gs_run *run, gs_error *err)
{
    const gs_settings *settings = run->table_context.settings;
    gs_status status = gs_mapping_new(&settings->mapping, &run->mapping, err);
    run->options.source.until_end |= settings->source.topics.count == 0;
    run->first_records = (gs_first_records){
        run->options.keep_rejects ? NULL : run->table_context.table,
        settings->table.commit_interval_ms, .until_end = run->options.source.until_end};
    if (status != GS_OK || settings->source.topics.count == 0)
        return status;
    run->group = gs_table_group_of(&settings->source, run->table_context.table);
    return gs_decoder_new(&settings->source.decoder, run->mapping, &run->decoder, err);
}

static gs_balancer *resume_plan(const gs_table_context *table_context)
{
    gs_balancer *balancer = gs_balancer_new(&table_context->settings->balance,
                                            gs_table_context_geoid_level(table_context));
    const char *stored = gs_table_property(table_context->table, GS_PLAN_PROPERTY);
    json_t *plan = stored ? json_loads(stored, 0, NULL) : NULL;
    gs_balancer_hear_plan(balancer, plan);
    json_decref(plan);
    return balancer;
}

static gs_status start_threads(gs_run *run, gs_error *err)
{
    run->enrichment.balancer = resume_plan(&run->table_context);
    gs_status status =
        gs_table_output_open(&run->table_context, &run->backlog, &run->table_output, err);
    if (status == GS_OK)
        status = gs_rollups_start(&run->table_context.settings->rollups, run->table_context.table,
                                  run->options.stop, &run->rollups, err);
    if (status == GS_OK)
        gs_reference_follow(run->enrichment.reference);
    return status;
}

gs_status gs_run_open(gs_settings *settings, const gs_run_options *options, gs_run **out,
                      gs_error *err)
{
    gs_run *run = gs_alloc(1, sizeof *run);
    run->options = *options;
    run->options.source.stop = options->stop;
    gs_status status = gs_privacy_require_key(settings->privacy, err);
    if (status == GS_OK)
        status = gs_table_context_open(settings, &run->table_context, err);
    /* Opening every file is slow, and a restart opens only those that it needs. */
    if (status == GS_OK || status == GS_NOT_FOUND)
        status = gs_settings_check_inputs(settings, !run->table_context.table, err);
    if (status == GS_OK) {
        status = prepare_table(run, err);
        if (status == GS_OK)
            status = prepare_input(run, err);
        if (status == GS_OK)
            status = start_threads(run, err);
        status = gs_settings_blame(settings, status, err);
    }
    if (status != GS_OK)
        gs_run_close(run);
    *out = status == GS_OK ? run : NULL;
    return status;
}

void gs_run_close(gs_run *run)
{
    if (!run)
        return;
    gs_rollups_close(run->rollups);
    gs_table_output_close(run->table_output);
    gs_privacy_close(run->privacy);
    gs_balancer_free(run->enrichment.balancer);
    gs_decoder_free(run->decoder);
    gs_table_group_free(&run->group);
    gs_first_records_drop(&run->first_records);
    gs_enricher_free(run->enrichment.enricher);
    gs_reference_close(run->enrichment.reference);
    gs_mapping_free(run->mapping);
    gs_table_context_close(&run->table_context);
    gs_upkeep_thread_close(run->upkeep_thread);
    free(run);
}

#include "pipeline/run_parts.h"
#include "pipeline/settings_privacy.h"
#include "pipeline/table_config.h"

static gs_status open_reference(gs_run *run, gs_error *err)
{
    gs_reference_options options = gs_site_reference_options(&run->site);
    options.change = run->options.changed_layers;
    options.changed_from_us = run->options.changed_from_us;
    options.skip_lost_pushes = run->options.source.skip_gaps;
    gs_status status = gs_enricher_new(&run->site.settings->enrich, &run->enrichment.enricher, err);
    return status == GS_OK ? gs_reference_open(&options, &run->enrichment.reference, err) : status;
}

static gs_status create_table(gs_run *run, gs_error *err)
{
    gs_schema enriched = {0};
    gs_atlas *atlas = gs_reference_atlas(run->enrichment.reference, NULL);
    gs_status status = gs_enricher_schema(run->enrichment.enricher, atlas, &enriched, err);
    if (status == GS_OK)
        status = gs_site_create_table(&run->site, &enriched, err);
    gs_batch_free(&enriched);
    gs_atlas_release(atlas);
    return status;
}

static gs_status prepare_table(gs_run *run, gs_error *err)
{
    gs_site *site = &run->site;
    /* First, since opening the reference data puts a new layer on record. */
    gs_status status =
        site->table && !run->options.confirm_changes ? gs_table_config_check(site, err) : GS_OK;
    if (status == GS_OK)
        status = open_reference(run, err);
    if (status == GS_OK && !site->table)
        status = create_table(run, err);
    if (status == GS_OK)
        status = gs_site_check_table(site, err);
    if (status == GS_OK)
        status = gs_privacy_open(site, &run->privacy, err);
    if (status == GS_OK && run->options.confirm_changes)
        status = gs_table_config_commit(site, true, err);
    if (status != GS_OK)
        return status;
    return gs_checkpoint_settle_rollback(site->fs, site->settings->table.location, site->table,
                                         run->options.after_rollback, err);
}

static gs_status prepare_input(gs_run *run, gs_error *err)
{
    const gs_settings *settings = run->site.settings;
    gs_status status = gs_mapping_new(&settings->mapping, &run->mapping, err);
    run->options.source.until_end |= settings->source.topics.count == 0;
    run->first_records = (gs_first_records){run->options.keep_rejects ? NULL : &run->site,
                                            .until_end = run->options.source.until_end};
    if (status != GS_OK || settings->source.topics.count == 0)
        return status;
    run->group = gs_table_group_of(&run->site);
    return gs_decoder_new(&settings->source.decoder, run->mapping, &run->decoder, err);
}

static gs_balancer *resume_plan(const gs_site *site)
{
    gs_balancer *balancer = gs_balancer_new(site->settings->balance, gs_site_geoid_level(site));
    const char *stored = gs_table_property(site->table, GS_PLAN_PROPERTY);
    json_t *plan = stored ? json_loads(stored, 0, NULL) : NULL;
    gs_balancer_hear_plan(balancer, plan);
    json_decref(plan);
    return balancer;
}

static gs_status start_threads(gs_run *run, gs_error *err)
{
    run->enrichment.balancer = resume_plan(&run->site);
    gs_status status = gs_table_outlet_open(&run->site, &run->backlog, &run->table_outlet, err);
    if (status == GS_OK)
        status = gs_rollups_start(run->site.settings, run->options.stop, &run->rollups, err);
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
    gs_status status = gs_settings_require_hash_key(settings, err);
    if (status == GS_OK)
        status = gs_site_open(settings, &run->site, err);
    /* Opening every file is slow, and a restart opens only those that it needs. */
    if (status == GS_OK || status == GS_NOT_FOUND)
        status = gs_settings_check_inputs(settings, !run->site.table, err);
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
    gs_table_outlet_close(run->table_outlet);
    gs_privacy_close(run->privacy);
    gs_balancer_free(run->enrichment.balancer);
    gs_decoder_free(run->decoder);
    gs_table_group_free(&run->group);
    gs_first_records_drop(&run->first_records);
    gs_enricher_free(run->enrichment.enricher);
    gs_reference_close(run->enrichment.reference);
    gs_mapping_free(run->mapping);
    gs_site_close(&run->site);
    gs_caretaker_close(run->caretaker);
    free(run);
}

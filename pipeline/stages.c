#include "pipeline/stages.h"

#include "core/log.h"
#include "pipeline/exchange/receiver.h"
#include "table/rejects/redaction.h"

typedef gs_status stage_with_state(gs_stages *stages, gs_stage_state *state, gs_stream_batch *batch,
                                   gs_error *err);

static gs_status decode(gs_stages *stages, gs_stage_state *state, gs_stream_batch *batch,
                        gs_error *err)
{
    gs_source_batch *source = &batch->source;
    if (source->messages.count == 0) {
        gs_source_batch_release_messages(source);
        return GS_OK;
    }
    if (stages->has_enriched)
        gs_mapping_skip_first_checks(state->mapping);
    /* No row may be stored by a time unit that other threads or other workers do not share. */
    gs_time_units *units = gs_mapping_time_units(state->mapping);
    pthread_mutex_lock(&stages->table_lock);
    gs_status status = gs_time_units_load(units, stages->table, err);
    pthread_mutex_unlock(&stages->table_lock);
    if (status == GS_OK)
        status = gs_decoder_decode(state->decoder, source->messages.items, source->messages.count,
                                   &source->decoded, err);
    gs_source_batch_release_messages(source);
    pthread_mutex_lock(&stages->table_lock);
    if (status == GS_OK)
        status = gs_time_units_commit(units, stages->table, err);
    pthread_mutex_unlock(&stages->table_lock);
    return status;
}

static gs_status hide_private(gs_stages *stages, gs_stage_state *state, gs_stream_batch *batch,
                              gs_error *err)
{
    gs_decoded_batch *decoded = &batch->source.decoded;
    if (gs_transform_drops_fields(&stages->settings->mapping.transform))
        gs_rejects_redact(&decoded->rejects);
    return gs_privacy_apply(state->privacy, decoded, err);
}

static gs_status deduplicate(gs_stages *stages, gs_source_batch *batch, gs_error *err)
{
    pthread_mutex_lock(&stages->table_lock);
    gs_status status = gs_overlap_filter(stages->overlap, batch, err);
    pthread_mutex_unlock(&stages->table_lock);
    return status;
}

/* Both quote rejects, so this must come after hashing, which takes the ids out of them. */
static gs_status check_rejects(gs_stages *stages, gs_source_batch *batch, gs_error *err)
{
    gs_reject_watch_see(stages->reject_watch, &batch->decoded);
    pthread_mutex_lock(&stages->table_lock);
    gs_status status = gs_first_records_see(stages->first_records, batch, err);
    pthread_mutex_unlock(&stages->table_lock);
    return status;
}

/* Only a warning, since later messages may have what the first ones lack. */
static void check_columns(gs_stages *stages, const gs_enricher *enricher, const gs_batch *events)
{
    gs_error lack;
    if (!atomic_exchange(&stages->has_enriched, true) &&
        gs_enricher_check(enricher, events, &lack) != GS_OK)
        gs_log(GS_LOG_WARNING, "%s", lack.message);
}

static gs_status enrich_events(gs_stages *stages, gs_enricher *enricher,
                               const gs_reference_snapshot *snapshot, gs_stream_batch *batch,
                               gs_batch *events, gs_error *err)
{
    const gs_settings *settings = stages->settings;
    check_columns(stages, enricher, events);
    gs_status status = gs_enricher_apply(enricher, snapshot, events, err);
    if (status != GS_OK || events->rows == 0)
        return status;
    gs_reference_version_ranges_add_rows(&batch->version_ranges, batch->reference_version, events);
    gs_place_events(events,
                    settings->balance.by_site ? gs_reference_snapshot_cells(snapshot) : NULL,
                    gs_enricher_cell_versions(enricher), settings->enrich.geoid_level,
                    gs_buffer_extend(&batch->places, events->rows * sizeof(int64_t)));
    return GS_OK;
}

static gs_status enrich(gs_stages *stages, gs_stage_state *state, gs_stream_batch *batch,
                        gs_error *err)
{
    gs_batches *events = &batch->source.decoded.events;
    gs_status status = gs_reference_check(stages->reference, err);
    gs_reference_snapshot *snapshot =
        gs_reference_current(stages->reference, &batch->reference_version);
    for (size_t i = 0; status == GS_OK && i < events->count; i++)
        status = enrich_events(stages, state->enricher, snapshot, batch, &events->items[i], err);
    gs_reference_snapshot_release(snapshot);
    return status;
}

static void route(gs_balancer *balancer, gs_stream_batch *batch)
{
    size_t count = batch->places.size / sizeof(int64_t);
    if (count > 0)
        gs_balancer_route(balancer, (const int64_t *)batch->places.data, count,
                          gs_buffer_extend(&batch->partition_ids, count), &batch->revision);
    gs_buffer_free(&batch->places);
}

static gs_status with_state(stage_with_state *stage, gs_stages *stages, gs_stream_batch *batch,
                            gs_error *err)
{
    gs_stage_state *state = gs_stage_states_take(stages->states);
    gs_status status = stage(stages, state, batch, err);
    gs_stage_states_return(stages->states, state);
    return status;
}

gs_status gs_stages_apply(gs_stages *stages, unsigned wanted, gs_stream_batch *batch, gs_error *err)
{
    gs_status status = GS_OK;
    if (wanted & GS_STAGE_DECODE)
        status = with_state(decode, stages, batch, err);
    if (status == GS_OK && (wanted & GS_STAGE_HASH))
        status = with_state(hide_private, stages, batch, err);
    if (status == GS_OK && (wanted & GS_STAGE_DEDUPLICATE))
        status = deduplicate(stages, &batch->source, err);
    if (status == GS_OK && (wanted & GS_STAGE_CHECK_REJECTS))
        status = check_rejects(stages, &batch->source, err);
    if (status == GS_OK && (wanted & GS_STAGE_ENRICH))
        status = with_state(enrich, stages, batch, err);
    if (status == GS_OK && (wanted & GS_STAGE_ROUTE))
        route(stages->balancer, batch);
    if (status == GS_OK && (wanted & GS_STAGE_UNPACK))
        status = gs_receiver_unpack(batch, err);
    if (status == GS_OK && (wanted & GS_STAGE_WRITE))
        stages->output->add(stages->output, batch);
    return status;
}

void gs_stream_batch_free(gs_stream_batch *batch)
{
    gs_source_batch_free(&batch->source);
    gs_plan_revision_free(&batch->revision);
    gs_buffer_free(&batch->partition_ids);
    gs_buffer_free(&batch->places);
    free(batch->version_ranges.items);
    free(batch);
}

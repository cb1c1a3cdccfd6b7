#include "pipeline/stages.h"

#include "core/log.h"
#include "pipeline/exchange/receiver.h"
#include "table/rejects/redaction.h"

static gs_status decode(gs_stages *stages, gs_source_batch *batch, gs_error *err)
{
    gs_status status = GS_OK;
    if (batch->messages.count > 0)
        status = gs_decoder_decode(stages->decoder, batch->messages.items, batch->messages.count,
                                   &batch->decoded, err);
    gs_source_batch_release_messages(batch);
    /* No row may be stored by a unit that the other workers do not share. */
    if (status == GS_OK && stages->time_units)
        status = gs_time_units_commit(stages->time_units, stages->table, err);
    return status;
}

static gs_status hide_private(gs_stages *stages, gs_decoded_batch *decoded, gs_error *err)
{
    if (gs_transform_drops_fields(&stages->settings->mapping.transform))
        gs_rejects_redact(&decoded->rejects);
    return gs_privacy_apply(stages->privacy, decoded, err);
}

/* Both quote rejects, so this must come after hashing, which takes the ids out of them. */
static gs_status check_rejects(gs_stages *stages, gs_source_batch *batch, gs_error *err)
{
    gs_reject_watch_see(stages->reject_watch, &batch->decoded);
    return gs_first_records_see(stages->first_records, batch, err);
}

/* Only a warning, since later messages may have what the first ones lack. */
static void check_columns(gs_stages *stages, const gs_batch *events)
{
    gs_error lack;
    if (!stages->has_checked_columns && gs_enricher_check(stages->enricher, events, &lack) != GS_OK)
        gs_log(GS_LOG_WARNING, "%s", lack.message);
    stages->has_checked_columns = true;
}

static gs_status enrich_events(gs_stages *stages, const gs_reference_snapshot *snapshot,
                               gs_stream_batch *batch, gs_batch *events, gs_error *err)
{
    const gs_settings *settings = stages->settings;
    check_columns(stages, events);
    gs_status status = gs_enricher_apply(stages->enricher, snapshot, events, err);
    if (status != GS_OK || events->rows == 0)
        return status;
    gs_reference_version_ranges_add_rows(&batch->version_ranges, batch->reference_version, events);
    gs_place_events(events,
                    settings->balance.by_site ? gs_reference_snapshot_cells(snapshot) : NULL,
                    gs_enricher_cell_versions(stages->enricher), settings->enrich.geoid_level,
                    gs_buffer_extend(&batch->places, events->rows * sizeof(int64_t)));
    return GS_OK;
}

static gs_status enrich(gs_stages *stages, gs_stream_batch *batch, gs_error *err)
{
    gs_batches *events = &batch->source.decoded.events;
    gs_status status = gs_reference_check(stages->reference, err);
    gs_reference_snapshot *snapshot =
        gs_reference_current(stages->reference, &batch->reference_version);
    for (size_t i = 0; status == GS_OK && i < events->count; i++)
        status = enrich_events(stages, snapshot, batch, &events->items[i], err);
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

gs_status gs_stages_apply(gs_stages *stages, unsigned wanted, gs_stream_batch *batch, gs_error *err)
{
    gs_status status = GS_OK;
    if (wanted & GS_STAGE_DECODE)
        status = decode(stages, &batch->source, err);
    if (status == GS_OK && (wanted & GS_STAGE_HASH))
        status = hide_private(stages, &batch->source.decoded, err);
    if (status == GS_OK && (wanted & GS_STAGE_DEDUPLICATE))
        status = gs_overlap_filter(stages->overlap, &batch->source, err);
    if (status == GS_OK && (wanted & GS_STAGE_CHECK_REJECTS))
        status = check_rejects(stages, &batch->source, err);
    if (status == GS_OK && (wanted & GS_STAGE_ENRICH))
        status = enrich(stages, batch, err);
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

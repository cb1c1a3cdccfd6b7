#include "pipeline/enrichment.h"

#include "core/log.h"

static void check_columns(gs_enrichment *enrichment, const gs_batches *events)
{
    if (events->count == 0 || enrichment->has_checked_columns)
        return;
    /* Only a warning, since later messages may have what the first ones lack. */
    gs_error lack;
    if (gs_enricher_check(enrichment->enricher, &events->items[0], &lack) != GS_OK)
        gs_log(GS_LOG_WARNING, "%s", lack.message);
    enrichment->has_checked_columns = true;
}

static gs_status enrich_batch(gs_enrichment *enrichment,
                              const gs_reference_snapshot *reference_snapshot,
                              gs_source_batch *batch, gs_batch *events, gs_error *err)
{
    gs_status status = gs_enricher_apply(enrichment->enricher, reference_snapshot, events, err);
    if (status != GS_OK)
        return status;
    gs_reference_version_ranges_add_rows(&batch->progress.version_ranges, batch->reference_version,
                                         events);
    gs_balancer_route(enrichment->balancer, events, gs_reference_snapshot_cells(reference_snapshot),
                      gs_enricher_cell_versions(enrichment->enricher), &batch->partition_ids);
    return GS_OK;
}

gs_status gs_enrichment_apply(gs_enrichment *enrichment, gs_source_batch *batch, gs_error *err)
{
    gs_batches *events = &batch->decoded.events;
    check_columns(enrichment, events);
    gs_status status = gs_reference_check(enrichment->reference, err);
    gs_reference_snapshot *reference_snapshot =
        gs_reference_current(enrichment->reference, &batch->reference_version);
    for (size_t i = 0; status == GS_OK && i < events->count; i++)
        status = enrich_batch(enrichment, reference_snapshot, batch, &events->items[i], err);
    gs_reference_snapshot_release(reference_snapshot);

    gs_balance_notes notes = gs_balancer_take_notes(enrichment->balancer);
    batch->progress.plan = notes.plan;
    batch->load = notes.load;
    return status;
}

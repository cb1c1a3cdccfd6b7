#include "pipeline/stage_state.h"

#include "core/log.h"

#include <assert.h>
#include <inttypes.h>
#include <pthread.h>

struct gs_stage_states {
    const gs_settings *settings;
    gs_stage_state *all;
    size_t count;
    pthread_mutex_t lock;
    GS_LIST(gs_stage_state *) idle;
};

static gs_status open_decoder(const gs_stage_states *states, gs_stage_state *state, gs_error *err)
{
    const gs_settings *settings = states->settings;
    gs_status status = gs_mapping_new(&settings->mapping, &state->mapping, err);
    if (status == GS_OK)
        status = gs_decoder_new(&settings->source.decoder, state->mapping, &state->decoder, err);
    if (status == GS_OK && state != states->all)
        gs_decoder_share_registry(state->decoder, states->all->decoder);
    return status;
}

gs_status gs_stage_states_new(const gs_settings *settings, bool decodes, gs_privacy *privacy,
                              size_t threads, gs_stage_states **out, gs_error *err)
{
    gs_stage_states *states =
        gs_new(gs_stage_states, settings, gs_alloc(threads, sizeof(gs_stage_state)), threads,
               .lock = PTHREAD_MUTEX_INITIALIZER);
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < threads; i++) {
        gs_stage_state *state = *gs_list_add(&states->idle) = &states->all[i];
        state->privacy = gs_privacy_for_thread(privacy);
        status = gs_enricher_new(&settings->enrich, &state->enricher, err);
        if (status == GS_OK && decodes)
            status = open_decoder(states, state, err);
    }
    return gs_hand_over(status, states, gs_stage_states_free, out);
}

void gs_stage_states_free(gs_stage_states *states)
{
    if (!states)
        return;
    for (gs_stage_state *state = states->all; state < states->all + states->count; state++) {
        gs_decoder_free(state->decoder);
        gs_mapping_free(state->mapping);
        gs_privacy_close(state->privacy);
        gs_enricher_free(state->enricher);
    }
    pthread_mutex_destroy(&states->lock);
    free(states->idle.items);
    free(states->all);
    free(states);
}

gs_stage_state *gs_stage_states_take(gs_stage_states *states)
{
    pthread_mutex_lock(&states->lock);
    assert(states->idle.count > 0);
    gs_stage_state *state = states->idle.items[--states->idle.count];
    pthread_mutex_unlock(&states->lock);
    return state;
}

void gs_stage_states_return(gs_stage_states *states, gs_stage_state *state)
{
    pthread_mutex_lock(&states->lock);
    *gs_list_add(&states->idle) = state;
    pthread_mutex_unlock(&states->lock);
}

static void log_out_of_range(const gs_stage_states *states, const gs_mapping *mapping, size_t rule)
{
    uint64_t count = mapping ? gs_mapping_out_of_range(mapping, rule) : 0;
    for (size_t i = 0; i < states->count && states->all[i].mapping; i++)
        count += gs_mapping_out_of_range(states->all[i].mapping, rule);
    if (count > 0)
        gs_log(GS_LOG_INFO, "%s: %" PRIu64 " values outside the valid range became null",
               states->settings->mapping.rules.items[rule].column, count);
}

static void log_outside(const gs_stage_states *states, size_t layer)
{
    uint64_t outside = 0, positions = 0;
    for (size_t i = 0; i < states->count; i++) {
        const gs_enrich_counts *counts = gs_enricher_counts(states->all[i].enricher);
        outside += counts->outside[layer];
        positions += counts->positions;
    }
    if (outside > 0)
        gs_log(GS_LOG_INFO, "%s: %" PRIu64 " of %" PRIu64 " positions lie in no polygon",
               states->settings->enrich.layers[layer].name, outside, positions);
}

static void log_cells(const gs_stage_states *states)
{
    gs_enrich_counts total = {0};
    for (size_t i = 0; i < states->count; i++) {
        const gs_enrich_counts *counts = gs_enricher_counts(states->all[i].enricher);
        total.unknown_cells += counts->unknown_cells;
        total.inferred_positions += counts->inferred_positions;
        total.inferred_cells += counts->inferred_cells;
    }
    gs_log(GS_LOG_INFO,
           "cells: %" PRIu64 " events named an unknown cell; %" PRIu64 " positions and %" PRIu64
           " cells were inferred",
           total.unknown_cells, total.inferred_positions, total.inferred_cells);
}

void gs_stage_states_log_findings(const gs_stage_states *states, const gs_mapping *mapping)
{
    const gs_settings *settings = states->settings;
    for (size_t i = 0; i < settings->mapping.rules.count; i++)
        log_out_of_range(states, mapping, i);
    for (size_t i = 0; i < settings->enrich.layer_count; i++)
        log_outside(states, i);
    if (settings->enrich.cells)
        log_cells(states);
}

/* The decoders, hashers and enrichers of the stages, each of which serves one thread at a time. */
#pragma once
#include "enrich/enricher.h"
#include "ingest/privacy/privacy.h"
#include "pipeline/config/settings.h"

typedef struct {
    gs_mapping *mapping; /* NULL, as the decoder is, unless the records are messages */
    gs_decoder *decoder;
    gs_privacy *privacy; /* NULL if no ids are hashed */
    gs_enricher *enricher;
} gs_stage_state;

typedef struct gs_stage_states gs_stage_states;

/* States for `threads` threads. Borrows `settings`, and `privacy`, which may be NULL. */
gs_status gs_stage_states_new(const gs_settings *settings, bool decodes, gs_privacy *privacy,
                              size_t threads, gs_stage_states **out, gs_error *err);
void gs_stage_states_free(gs_stage_states *states);

/* Lends out the state that came back last, so that a light load keeps to one. */
gs_stage_state *gs_stage_states_take(gs_stage_states *states);
void gs_stage_states_return(gs_stage_states *states, gs_stage_state *state);

/* Logs what the states, and the source's own `mapping` if it has one, counted. None may be in use.
 */
void gs_stage_states_log_findings(const gs_stage_states *states, const gs_mapping *mapping);

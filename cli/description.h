/* How the input was understood: which column plays each role, and the types that a new table would
 * have. `init` and `validate` show it, so that a wrong guess is seen before it is stored. */
#pragma once
#include "enrich/enricher.h"
#include "ingest/privacy/privacy.h"
#include "ingest/source/sample.h"

/* Both append whole lines. `privacy` may be NULL. */
void gs_describe_events(gs_buffer *out, const gs_sample *sample, const gs_mapping_options *fields,
                        const gs_privacy_options *privacy);
gs_status gs_describe_reference_data(gs_buffer *out, const gs_enrich_options *enrich,
                                     gs_error *err);

/* The field of a layer's file that seems to hold its features' names, or NULL. */
const char *gs_propose_name_field(const gs_layer_options *layer, const gs_schema *features);

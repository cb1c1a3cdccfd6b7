/* A look at the first records of a source, with no table. */
#pragma once
#include "ingest/source/options.h"

/* Empty when zeroed. */
typedef struct {
    gs_decoded_batch decoded;
    gs_role_fields roles;
} gs_sample;

/* Reads the start of `source`'s first file or topic into `sample`, as a run would. Fails, with the
 * first reject's reason, unless some record becomes an event. Free `decoded` whatever the result.
 * With `fields->detects_envelope`, the records' format and envelope are set in the options. */
gs_status gs_sample_take(gs_source_options *source, gs_mapping_options *fields, gs_sample *sample,
                         gs_error *err);

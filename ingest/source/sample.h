/* A look at the first records of a source, with no table. */
#pragma once
#include "ingest/source/options.h"

/* Reads the start of `source`'s first file or topic into `out`, as a run would. Fails, with the
 * first reject's reason, unless some record becomes an event. Free `out` whatever the result.
 * What the records show about their format and their envelope is set in the options. */
gs_status gs_sample_take(gs_source_options *source, gs_mapping_options *fields,
                         gs_decoded_batch *out, gs_error *err);

/* `drop` and `keep`: removes fields from a batch, also inside structs, arrays, maps and JSON text.
 */
#pragma once
#include "core/batch.h"
#include "ingest/transform/options.h"

void gs_selection_apply(const gs_transform_options *options, gs_batch *rows);

/* GS_BAD_CONFIG if a name is of no field that `schema` has, or that its JSON text could have. */
gs_status gs_selection_check(const gs_transform_options *options, const gs_schema *schema,
                             gs_error *err);

/* Runs a table's rejects through today's config, and commits those that now pass as rows. Each
 * commit also replaces the files that listed them, so a retry may be killed or run beside workers.
 */
#pragma once
#include "pipeline/table_context.h"

#include <stdatomic.h>

/* What has become of the rejects. */
typedef struct {
    uint64_t written, skipped;
    uint64_t rejected;   /* again */
    uint64_t unreadable; /* neither their bytes nor the source could give the record */
} gs_retry_totals;

/* `out` counts what was committed, after a failure too. */
gs_status gs_retry_rejects(gs_table_context *table_context, const atomic_bool *stop,
                           gs_retry_totals *out, gs_error *err);

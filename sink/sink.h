/* The output to the table. It commits micro-batches, each with the source offsets that it spans. A
 * thread of its own sorts, writes and commits one micro-batch while the next fills. */
#pragma once
#include "sink/conformer.h"
#include "sink/microbatch.h"
#include "sink/output.h"

/* Borrows what it points to. */
typedef struct {
    gs_destination destination;
    int64_t commit_interval_ms;
    gs_conformer_options conformer; /* its feed gets each row before that is committed */

    /* Follows the run's source. While it is behind, a micro-batch that is scattered over many hours
     * is left to fill. */
    const atomic_bool *is_behind;
} gs_sink_options;

/* What has been committed. Any thread may read these. */
typedef struct {
    _Atomic uint64_t rows, rejects, files, bytes, commits;
    _Atomic uint64_t skipped[GS_SKIP_KINDS];
} gs_sink_totals;

typedef struct gs_sink gs_sink;

/* The table exists. */
gs_status gs_sink_open(const gs_sink_options *options, gs_sink **out, gs_error *err);

/* Drops what has not been flushed. */
void gs_sink_close(gs_sink *sink);

/* The output for the batches of `source`; those of any source before it have been flushed. Borrows
 * both arguments, and reads `requirements` at each commit. */
gs_output *gs_sink_output(gs_sink *sink, gs_source *source,
                          const gs_commit_requirements *requirements);

const gs_sink_totals *gs_sink_committed(const gs_sink *sink);

/* Where batches go at the end of the stages: to the table, or to the exchange between workers. */
#pragma once
#include "enrich/partition/balancer.h"
#include "ingest/source/source.h"
#include "table/reference_version_range.h"
#include "table/rejects/counts.h"

/* A batch on its way from a source to an output. It holds all that one stage hands to the next, so
 * that any thread can take it further. Empty when zeroed. */
typedef struct {
    gs_source_batch source;
    const gs_reject_files *replaces; /* for a retry, where its records were listed; borrowed */

    /* Once it is enriched. */
    int64_t reference_version;
    gs_reference_version_ranges version_ranges;
    gs_buffer places; /* an int64_t for each event, as from gs_place_events */

    /* Once it is routed. */
    gs_buffer partition_ids; /* a byte for each event */
    gs_plan_revision revision;
} gs_stream_batch;

typedef struct gs_output gs_output;

/* One thread at a time feeds an output, with batches in the order of their source. */
struct gs_output {
    /* Adds the batch, whole, to the next commit. May change it, and may wait for room. */
    void (*add)(gs_output *output, gs_stream_batch *batch);

    /* Begins a commit if one is due, and returns the milliseconds until the next call is. */
    int64_t (*tick)(gs_output *output);

    /* GS_OK, or why it drops all that it is given: GS_CONFLICT if it was fenced. Any thread. */
    gs_status (*status)(const gs_output *output);

    /* Commits all that it holds and returns its status. This lifts a fence, so the caller must go
     * on from the committed offsets. */
    gs_status (*flush)(gs_output *output, gs_error *err);
};

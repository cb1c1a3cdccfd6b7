/* The outlet to the table: the sink, the downstream feed, and taking turns with other workers. */
#pragma once
#include "pipeline/output.h"
#include "pipeline/table_context.h"
#include "sink/sink.h"

typedef struct gs_table_output gs_table_output;

/* Borrows `table_context`, and `backlog`, which follows that of the run's source. */
gs_status gs_table_output_open(const gs_table_context *table_context,
                               const _Atomic int64_t *backlog, gs_table_output **out,
                               gs_error *err);
void gs_table_output_close(gs_table_output *output);

/* The outlet for the parcels of `source`. Those of the source before it have been settled. */
gs_output *gs_table_output_for(gs_table_output *output, gs_source *source);

const gs_sink_totals *gs_table_output_committed(const gs_table_output *output);

/* As gs_feed_shortened_count; 0 without a feed. */
uint64_t gs_table_output_feed_shortened(const gs_table_output *output);

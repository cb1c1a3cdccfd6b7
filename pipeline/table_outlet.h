/* The outlet to the table: the sink, the downstream feed, and taking turns with other workers. */
#pragma once
#include "pipeline/outlet.h"
#include "pipeline/site.h"
#include "sink/sink.h"

typedef struct gs_table_outlet gs_table_outlet;

/* Borrows `site`, and `backlog`, which follows that of the run's source. */
gs_status gs_table_outlet_open(const gs_site *site, const _Atomic int64_t *backlog,
                               gs_table_outlet **out, gs_error *err);
void gs_table_outlet_close(gs_table_outlet *outlet);

/* The outlet for the parcels of `source`. Those of the source before it have been settled. */
gs_outlet *gs_table_outlet_for(gs_table_outlet *outlet, gs_source *source);

const gs_sink_totals *gs_table_outlet_committed(const gs_table_outlet *outlet);

/* As gs_feed_shortened_count; 0 without a feed. */
uint64_t gs_table_outlet_feed_shortened(const gs_table_outlet *outlet);

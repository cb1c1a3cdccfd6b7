/* What a worker does to the events that it reads: it gives them their ids and their lanes. */
#pragma once
#include "enrich/enricher.h"
#include "enrich/partition/balancer.h"
#include "enrich/reference/reference.h"
#include "ingest/source/source.h"

/* For one thread at a time. */
typedef struct {
    gs_reference *reference;
    gs_enricher *enricher;
    gs_balancer *balancer;
    bool has_checked_columns;
} gs_enrichment;

gs_status gs_enrichment_apply(gs_enrichment *enrichment, gs_source_batch *batch, gs_error *err);

/* Tells the operator about rejects as they happen, without flooding the log. */
#pragma once
#include "ingest/source/source.h"

/* Starts zeroed. */
typedef struct {
    uint64_t events, rejects;
    uint64_t unbroken_rejects; /* since the last event */
    int64_t next_example_ms, next_alarm_ms;
    gs_error last; /* the latest example */
} gs_reject_watch;

void gs_reject_watch_see(gs_reject_watch *watch, const gs_source_batch *batch);

/* Raises the alarm if the run had nothing but rejects, however few. */
void gs_reject_watch_finish(gs_reject_watch *watch);

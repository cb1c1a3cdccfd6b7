/* Tells the operator about rejects as they happen, without flooding the log. */
#pragma once
#include "ingest/decoded_batch.h"

/* Starts zeroed. */
typedef struct {
    _Atomic uint64_t events, rejects, skipped; /* any thread may read these three */
    uint64_t unbroken_rejects;                 /* since the last event */
    int64_t next_example_ms, next_alarm_ms;
    gs_error last; /* the latest example */
} gs_reject_watch;

void gs_reject_watch_see(gs_reject_watch *watch, const gs_decoded_batch *decoded);

/* Raises the alarm if the run had nothing but rejects, however few. */
void gs_reject_watch_finish(gs_reject_watch *watch);

/* Given the changes to the events, writes a rollup's new files and lists the replaced ones. */
#pragma once
#include "sink/rollup/bound_spec.h"
#include "sink/rollup/calendar.h"
#include "sink/rollup/changes.h"
#include "table/scan.h"

#include <stdatomic.h>

typedef struct {
    gs_fs *fs;
    const gs_table *events;
    const gs_table *rollup;
    const gs_bound_spec *spec;
    const gs_schema *columns; /* the rollup's, with their field ids */
    const gs_table_layout *layout;
    gs_calendar calendar;
    const atomic_bool *stop; /* once it is set, the work fails */

    /* These instants lie on boundaries of the calendar. */
    gs_periods redone; /* in order and apart; computed from the events, whatever was appended */
    int64_t kept_from_us;
    const gs_data_files *appended;
} gs_refresh;

typedef struct {
    gs_data_files added;
    GS_LIST(const gs_data_file *) removed;
    gs_scan *scan;        /* owns the removed */
    int64_t expired_rows; /* of the removed, those that are past the retention */
} gs_refresh_result;

/* The caller frees `out`, after a failure too. */
gs_status gs_refresh_write(const gs_refresh *job, gs_refresh_result *out, gs_error *err);
void gs_refresh_result_free(gs_refresh_result *files);

/* The period of the rows in a rollup's file begins at this instant. */
int64_t gs_refresh_file_time_us(const gs_scan *scan, const gs_data_file *file);

/* When and where a table's events are, by its manifests. */
#pragma once
#include "index/grid/geosot.h"
#include "table/table.h"

/* Zeroed, it is of a table with no events. */
typedef struct {
    gs_period span;
    gs_period bulk; /* the same, unless a few events lie far from the rest, as by a wrong clock */
    int64_t newest_us; /* of the events that are not in the future; 0 if there are none */
    bool has_extent;
    gs_box extent;
} gs_table_bounds;

/* Leaves `out` alone on failure. */
gs_status gs_table_bounds_read(const gs_table *table, gs_table_bounds *out, gs_error *err);

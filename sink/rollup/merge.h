/* Merges a rollup's backlog with its stored rows, on several threads and in bounded memory. A
 * publication writes the result, and a query reads it.
 *
 * Opening it maps and shuffles the events. The ranges that they touch can then be merged in any
 * order, and each gives all of its rows. DuckDB's GROUP BY is not used: docs/performance.md
 * compares them. */
#pragma once
#include "sink/rollup/ranges.h"

#include <stdatomic.h>

/* What a file's statistics say of the groups that it has rows for. */
typedef struct {
    const gs_data_file *file;
    bool is_stored;   /* if not, it is a file of events, and the rest is set */
    gs_period starts; /* the instants at which their periods begin */
    gs_box centres;   /* of their cells, in a grid rollup */
} gs_group_bounds;

/* Borrows what it points to. */
typedef struct {
    const gs_bound_spec *spec;
    const gs_backlog *backlog;
    const gs_scan *scan; /* of the rollup */
    const gs_stored_files *stored;

    gs_period window; /* of whole periods */
    /* The keys to merge. A stored file, with all that it owns, goes by its first. */
    gs_key_range share;
    /* If it is set and says no, the file is skipped, and the rows of its groups come out wrong. */
    bool (*is_wanted)(void *context, const gs_group_bounds *bounds);
    void *context;

    size_t threads, memory_bytes; /* the latter for each thread's buffer, and its range */
    const atomic_bool *stop;      /* once it is set, the work fails */
} gs_merge_options;

typedef struct gs_merge gs_merge;

gs_status gs_merge_open(const gs_merge_options *options, gs_merge **out, gs_error *err);
void gs_merge_close(gs_merge *merge);

const gs_merge_ranges *gs_merge_list_ranges(const gs_merge *merge);

/* How many ranges may be merged at once. */
size_t gs_merge_threads(const gs_merge *merge);

/* Whether any event had the spec's KPI of this number. */
bool gs_merge_has_seen_kpi(const gs_merge *merge, size_t kpi);

/* Safe on any thread. `out`, which may have no rows, is for the caller to free. `held` goes from
 * their least range key to their greatest. */
gs_status gs_merge_rows(gs_merge *merge, const gs_merge_range *range, gs_batch *out,
                        gs_key_range *held, gs_error *err);

/* Gives each column of `columns` the field id of its namesake in `table`, or else 0. */
void gs_columns_copy_field_ids(gs_columns *columns, const gs_columns *table);

/* The box of the positions in a file of events, by its statistics. */
gs_box gs_file_box(const gs_scan *scan, const gs_data_file *file);

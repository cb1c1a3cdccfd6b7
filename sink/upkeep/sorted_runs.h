/* The sorted runs of an external sort. They lie in $TMPDIR in chunks, which come back in the order
 * of their first rows. So whatever precedes a chunk's first row precedes all later chunks too. */
#pragma once
#include "core/batch.h"

typedef struct gs_sorted_runs gs_sorted_runs;

/* Borrows `keys`, the columns by which rows are sorted. */
gs_sorted_runs *gs_sorted_runs_new(const gs_strings *keys, size_t threads);
void gs_sorted_runs_free(gs_sorted_runs *runs);

/* Whether one more run is all that can be merged. A chunk of each must fit in a quarter of a run.
 */
bool gs_sorted_runs_are_full(const gs_sorted_runs *runs);

/* `order` sorts all of `rows`. Every run has the same columns. */
gs_status gs_sorted_runs_add(gs_sorted_runs *runs, const gs_batch *rows, const uint32_t *order,
                             gs_error *err);

/* Once every run has been added, reads the next chunks, which take about `bytes`. They get the
 * columns of `schema`, which are the runs'. The caller frees `out`, after a failure too. */
gs_status gs_sorted_runs_read(gs_sorted_runs *runs, const gs_schema *schema, size_t bytes,
                              gs_batches *out, gs_error *err);
bool gs_sorted_runs_are_read(const gs_sorted_runs *runs);

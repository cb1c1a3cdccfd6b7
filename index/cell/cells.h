/* Radio cells with their history. A gs_cells is a snapshot: it never changes, and any number of
 * threads may read it. A version's number means something only in the snapshot that gave it. */
#pragma once
#include "index/load/cell_file.h"

typedef struct gs_cells gs_cells;

/* Indexes `features`, whose shapes are points or normalised polygons. Takes the batch, leaving it
 * empty even on failure. What `options` borrows must outlast every snapshot derived from this one.
 * The caller holds one reference to `*out`. */
gs_status gs_cells_build(const gs_cell_options *options, gs_batch *features, size_t threads,
                         gs_cells **out, gs_error *err);

/* A new snapshot with the features batch `versions` added, in any order; it shares what they do not
 * touch with `cells`. A version lasts until the next of its key, and replaces one with the same key
 * and start. Attributes are matched by name and cast: a missing one is null. A null id, a value
 * that does not fit or a shape of another type is GS_BAD_INPUT, and nothing is applied. */
gs_status gs_cells_apply(const gs_cells *cells, const gs_batch *versions, gs_cells **out,
                         gs_error *err);

gs_cells *gs_cells_retain(gs_cells *cells);
void gs_cells_release(gs_cells *cells);

/* For each row of `keys`, the version valid at its time, or GS_NO_VERSION. Keys of any type match
 * by their text, and numeric parts by their value. */
void gs_cells_find(const gs_cells *cells, const gs_column *keys, const int64_t *time_us,
                   uint32_t *versions);

/* For each point, the version that serves it at its time, or GS_NO_VERSION: the smallest coverage
 * polygon around it, or else the nearest site in range whose sector faces it; then the lowest key.
 * `matched` has a column for each of the options' matches, in order, with a row for each point. */
void gs_cells_serve(const gs_cells *cells, const gs_points *points, const gs_column *const *matched,
                    uint32_t *versions);

/* The columns that a snapshot keeps, with no rows: the id first, then some of its own, then only
 * those attributes that the options match or copy. */
const gs_schema *gs_cells_schema(const gs_cells *cells);

/* Appends each version's value in the schema's column number `column` to `out`, which has that
 * column's type; a null for GS_NO_VERSION. */
void gs_cells_gather(const gs_cells *cells, size_t column, const uint32_t *versions, size_t count,
                     gs_column *out);

/* Whether the two snapshots, one derived from the other, have the same version of a cell at a time,
 * or both none. */
bool gs_cells_agree(const gs_cells *a, const gs_cells *b, gs_bytes key, int64_t time_us);

/* NaN for GS_NO_VERSION. */
gs_position gs_cells_site(const gs_cells *cells, uint32_t version);

/* All reference data as it was known at one moment: the named layers and the cells. A snapshot
 * never changes, and any number of threads may read it. Whoever gets a new one holds one reference.
 */
#pragma once
#include "index/cell/cells.h"
#include "index/load/layer_file.h"
#include "index/polygon/layer.h"

typedef struct gs_reference_snapshot gs_reference_snapshot;

/* With no layers and no cells. */
gs_reference_snapshot *gs_reference_snapshot_new(void);

/* Straight from the files, with no history. `cells` may be NULL; what it borrows must outlast the
 * snapshot. `store` is the folder of the local store, or NULL for the user's cache. */
gs_status gs_reference_snapshot_load(const gs_layer_options *layers, size_t layer_count,
                                     const gs_cell_options *cells, const char *store,
                                     size_t threads, gs_reference_snapshot **out, gs_error *err);

/* A new snapshot with one member replaced, or added at the end. It takes a reference of its own to
 * the member, and `snapshot` stays as it was. */
gs_reference_snapshot *gs_reference_snapshot_with_layer(const gs_reference_snapshot *snapshot,
                                                        const char *name, gs_layer *layer);
gs_reference_snapshot *gs_reference_snapshot_with_cells(const gs_reference_snapshot *snapshot,
                                                        gs_cells *cells);

gs_reference_snapshot *gs_reference_snapshot_retain(gs_reference_snapshot *snapshot);
void gs_reference_snapshot_release(gs_reference_snapshot *snapshot);

/* Members are borrowed from the snapshot, and NULL if absent. Names are compared without case. */
gs_layer *gs_reference_snapshot_layer(const gs_reference_snapshot *snapshot, const char *name);
gs_cells *gs_reference_snapshot_cells(const gs_reference_snapshot *snapshot);

size_t gs_reference_snapshot_layer_count(const gs_reference_snapshot *snapshot);
const char *gs_reference_snapshot_layer_name(const gs_reference_snapshot *snapshot, size_t index);

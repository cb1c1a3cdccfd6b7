/* The cells' coverage polygons: a layer for each group that has any, with encoded keys for ids. */
#pragma once
#include "index/cell/segment.h"
#include "index/polygon/layer.h"

typedef struct {
    gs_digest group;
    gs_layer *layer;
} gs_group_coverage;

/* Empty when zeroed. */
typedef GS_LIST(gs_group_coverage) gs_coverage;

gs_coverage gs_coverage_copy(const gs_coverage *coverage);
void gs_coverage_free(gs_coverage *coverage);

/* Takes in the histories of the cells in the segment's rows from `first_row` on. */
gs_status gs_coverage_update(gs_coverage *coverage, const gs_cell_segment *segment,
                             size_t first_row, const gs_cell_options *options, size_t threads,
                             gs_error *err);

/* For each point, the key of the cell of its group that covers it, or the null digest. The caller
 * frees them. */
gs_digest *gs_coverage_locate(const gs_coverage *coverage, const gs_points *points,
                              const gs_digest *groups);

/* A segment: an immutable set of cells with their whole histories, indexed by key and by site. */
#pragma once
#include "index/cell/key.h"
#include "index/cell/table.h"
#include "index/cell/tree.h"

#include <math.h>
#include <stdatomic.h>

typedef struct {
    atomic_size_t references;
    gs_batch table;
    bool timeless; /* every row is valid at all times */

    gs_digest_map latest; /* from a key to the row of its last version */
    uint32_t *earlier;    /* for each row, that of the version before, or GS_NO_VERSION */
    int64_t *until_us;    /* for each row; its own start if another replaced it */

    /* Cells that agree in every matched column are a group, and each group has a tree, so that a
     * search never meets a cell that it may not choose. */
    gs_digest_map groups;
    GS_LIST(gs_site_tree) trees;
} gs_cell_segment;

/* Takes `table`. Of rows with one key and one start, the last counts. */
gs_cell_segment *gs_cell_segment_new(gs_batch *table, const gs_cell_options *options);
gs_cell_segment *gs_cell_segment_retain(gs_cell_segment *segment);
void gs_cell_segment_release(gs_cell_segment *segment);

/* A digest for each row of a table. The caller frees them. */
gs_digest *gs_cell_keys(const gs_batch *table);
gs_digest *gs_cell_groups(const gs_batch *table, const gs_cell_options *options);

static inline int64_t gs_cell_from_us(const gs_cell_segment *segment, uint32_t row)
{
    return gs_cell_values(&segment->table, GS_CELL_VALID_FROM, int64_t)[row];
}

static inline bool gs_cell_is_replaced(const gs_cell_segment *segment, uint32_t row)
{
    return segment->until_us[row] == gs_cell_from_us(segment, row);
}

static inline bool gs_cell_is_retired(const gs_cell_segment *segment, uint32_t row)
{
    return isnan(gs_cell_site_at(&segment->table, row).lon_deg);
}

/* A segment as one snapshot sees it. */
typedef struct {
    gs_cell_segment *segment;
    uint32_t first_version; /* of row 0 */
    uint8_t *moved;         /* a bit a row, set if a later tier has taken over its cell */
} gs_cell_tier;

static inline bool gs_cell_has_moved(const gs_cell_tier *tier, uint32_t row)
{
    return tier->moved[row / 8] >> row % 8 & 1;
}

/* Gives each point whose version
 * is still GS_NO_VERSION the nearest sector of its group that is within `max_distance_m` and faces
 * it. */
void gs_cell_nearest(const gs_cell_tier *tiers, size_t tier_count, double max_distance_m,
                     const gs_points *points, const gs_digest *groups, uint32_t *versions);

#include "index/cell/segment.h"

#include "core/timestamp.h"

enum {
    PREFETCH_ROWS = 16
};

gs_digest *gs_cell_keys(const gs_batch *table)
{
    const gs_column *keys = &table->columns.items[GS_CELL_KEY];
    return gs_digest_rows(&keys, 1, table->rows);
}

gs_digest *gs_cell_groups(const gs_batch *table, const gs_cell_options *options)
{
    const gs_column **columns = gs_alloc(options->match_count, sizeof(const gs_column *));
    for (size_t i = 0; i < options->match_count; i++)
        columns[i] = gs_batch_find(table, options->matches[i].cell_column);
    gs_digest *groups = gs_digest_rows(columns, options->match_count, table->rows);
    free(columns);
    return groups;
}

/* Puts a row in its place in the history that `link` leads to, which runs from last to first. */
static void link_version(gs_cell_segment *segment, uint32_t *link, uint32_t row)
{
    int64_t from_us = gs_cell_from_us(segment, row), until_us = GS_END_OF_TIME;
    for (; *link != GS_NO_VERSION && gs_cell_from_us(segment, *link) > from_us;
         link = &segment->earlier[*link])
        until_us = gs_cell_from_us(segment, *link);

    uint32_t earlier = *link;
    if (earlier != GS_NO_VERSION) {
        segment->until_us[earlier] = from_us;
        if (gs_cell_is_replaced(segment, earlier))
            earlier = segment->earlier[earlier];
    }
    segment->timeless &=
        *link == GS_NO_VERSION && from_us == GS_START_OF_TIME && !gs_cell_is_retired(segment, row);
    segment->earlier[row] = earlier;
    segment->until_us[row] = until_us;
    *link = row;
}

static void index_keys(gs_cell_segment *segment)
{
    size_t rows = segment->table.rows;
    segment->latest = gs_digest_map_new(rows);
    segment->earlier = gs_alloc(rows, sizeof *segment->earlier);
    segment->until_us = gs_alloc(rows, sizeof *segment->until_us);
    segment->timeless = true;
    gs_digest *keys = gs_cell_keys(&segment->table);
    for (uint32_t row = 0; row < rows; row++) {
        if (row + PREFETCH_ROWS < rows)
            __builtin_prefetch(gs_digest_home(&segment->latest, keys[row + PREFETCH_ROWS]));
        link_version(segment, gs_digest_put(&segment->latest, keys[row]), row);
    }
    free(keys);
}

static gs_site_tree *tree_of(gs_cell_segment *segment, gs_digest group)
{
    uint32_t *index = gs_digest_put(&segment->groups, group);
    if (*index == GS_NO_VERSION) {
        *index = (uint32_t)segment->trees.count;
        *gs_list_add(&segment->trees) = (gs_site_tree){0};
    }
    return &segment->trees.items[*index];
}

static void index_sites(gs_cell_segment *segment, const gs_cell_options *options)
{
    const gs_batch *table = &segment->table;
    segment->groups = gs_digest_map_new(0);
    gs_digest *groups = gs_cell_groups(table, options);
    for (uint32_t row = 0; row < table->rows; row++) {
        if (gs_digest_is_null(groups[row]) || gs_cell_is_replaced(segment, row) ||
            gs_cell_is_retired(segment, row))
            continue;
        gs_site_tree_add(tree_of(segment, groups[row]), gs_cell_site_at(table, row),
                         gs_cell_values(table, GS_CELL_AZIMUTH, float)[row],
                         gs_cell_values(table, GS_CELL_BEAM_WIDTH, float)[row], row);
    }
    free(groups);
    for (size_t i = 0; i < segment->trees.count; i++)
        gs_site_tree_finish(&segment->trees.items[i]);
}

gs_cell_segment *gs_cell_segment_new(gs_batch *table, const gs_cell_options *options)
{
    gs_cell_segment *segment = gs_alloc(1, sizeof *segment);
    atomic_init(&segment->references, 1);
    segment->table = gs_batch_move(table);
    index_keys(segment);
    index_sites(segment, options);
    return segment;
}

gs_cell_segment *gs_cell_segment_retain(gs_cell_segment *segment)
{
    atomic_fetch_add(&segment->references, 1);
    return segment;
}

void gs_cell_segment_release(gs_cell_segment *segment)
{
    if (atomic_fetch_sub(&segment->references, 1) > 1)
        return;
    gs_list_free(&segment->trees, gs_site_tree_free);
    gs_digest_map_free(&segment->groups);
    gs_digest_map_free(&segment->latest);
    free(segment->earlier);
    free(segment->until_us);
    gs_batch_free(&segment->table);
    free(segment);
}

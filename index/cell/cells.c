/* A snapshot is a few tiers, each far smaller than the one before, and every cell belongs to the
 * last tier that names it. A push makes a new last tier of the cells that it touches, and takes in
 * the tiers that are not much larger. So most pushes index a few hundred rows, and the whole list
 * is indexed again only once a sixteenth of it has been pushed. */
#include "index/cell/cells.h"

#include "core/value_text.h"
#include "index/cell/coverage.h"
#include "index/cell/segment.h"

enum {
    TIER_RATIO = 16,
    SMALL_TIER_ROWS = 256,
    PREFETCH_ROWS = 16,
};

struct gs_cells {
    atomic_size_t references;
    gs_cell_options options;
    gs_schema schema;
    GS_LIST(gs_cell_tier) tiers;
    gs_coverage coverage;
};

typedef GS_LIST(uint32_t) row_list;

static size_t bitmap_size(const gs_cell_segment *segment)
{
    return segment->table.rows / 8 + 1;
}

static void free_tier(gs_cell_tier *tier)
{
    gs_cell_segment_release(tier->segment);
    free(tier->moved);
}

static gs_cell_tier *add_tier(gs_cells *cells, gs_cell_segment *segment)
{
    gs_cell_tier tier = {segment, 0, gs_alloc(bitmap_size(segment), 1)};
    for (size_t i = 0; i < cells->tiers.count; i++)
        tier.first_version += (uint32_t)cells->tiers.items[i].segment->table.rows;
    gs_cell_tier *added = gs_list_add(&cells->tiers);
    *added = tier;
    return added;
}

static gs_cells *new_cells(const gs_cell_options *options)
{
    gs_cells *cells = gs_alloc(1, sizeof *cells);
    atomic_init(&cells->references, 1);
    cells->options = *options;
    if (options->max_distance_m == 0)
        cells->options.max_distance_m = GS_CELL_DEFAULT_DISTANCE_M;
    return cells;
}

/* Takes `table`, whose rows before `first_new_row` the coverage already knows. */
static gs_status index_table(gs_cells *cells, gs_batch *table, size_t first_new_row, size_t threads,
                             gs_error *err)
{
    gs_cell_segment *segment = gs_cell_segment_new(table, &cells->options);
    add_tier(cells, segment);
    return gs_coverage_update(&cells->coverage, segment, first_new_row, &cells->options, threads,
                              err);
}

static gs_status hand_over(gs_cells *cells, gs_status status, gs_cells **out)
{
    return gs_hand_over(status, cells, gs_cells_release, out);
}

gs_status gs_cells_build(const gs_cell_options *options, gs_batch *features, size_t threads,
                         gs_cells **out, gs_error *err)
{
    gs_cells *cells = new_cells(options);
    gs_status status = gs_cell_table_new(options, features, &cells->schema, err);
    gs_batch table = gs_batch_like(&cells->schema);
    if (status == GS_OK)
        status = gs_cell_table_add(&table, &cells->options, features, err);
    gs_batch_free(features);
    if (status == GS_OK)
        status = index_table(cells, &table, 0, threads, err);
    gs_batch_free(&table);
    if (status != GS_OK && options->path)
        gs_error_prefix(err, "%s", options->path);
    return hand_over(cells, status, out);
}

static gs_cells *copy_cells(const gs_cells *cells)
{
    gs_cells *copy = new_cells(&cells->options);
    copy->schema = gs_batch_like(&cells->schema);
    copy->coverage = gs_coverage_copy(&cells->coverage);
    for (size_t i = 0; i < cells->tiers.count; i++) {
        const gs_cell_tier *tier = &cells->tiers.items[i];
        memcpy(add_tier(copy, gs_cell_segment_retain(tier->segment))->moved, tier->moved,
               bitmap_size(tier->segment));
    }
    return copy;
}

/* The tier that has the cell, or NULL; `*row` is its last version there. */
static gs_cell_tier *holder_of(const gs_cells *cells, gs_digest key, uint32_t *row)
{
    for (size_t i = cells->tiers.count; i-- > 0;) {
        *row = gs_digest_get(&cells->tiers.items[i].segment->latest, key);
        if (*row != GS_NO_VERSION)
            return &cells->tiers.items[i];
    }
    return NULL;
}

/* Moves a cell's versions to `out`, first to last, which is the order that links fastest. */
static void move_history(gs_cells *cells, gs_digest key, gs_batch *out)
{
    uint32_t row;
    gs_cell_tier *tier = holder_of(cells, key, &row);
    if (!tier || gs_cell_has_moved(tier, row))
        return;
    row_list rows = {0};
    for (; row != GS_NO_VERSION; row = tier->segment->earlier[row]) {
        tier->moved[row / 8] |= 1U << row % 8;
        *gs_list_add(&rows) = row;
    }
    while (rows.count > 0)
        gs_batch_append(out, &tier->segment->table, rows.items[--rows.count], 1);
    free(rows.items);
}

/* Drops the last tiers while they are not much larger than what is to be indexed, and returns the
 * rows of theirs that still count. */
static gs_batch dissolve_small_tiers(gs_cells *cells, size_t new_rows)
{
    gs_batch table = gs_batch_like(&cells->schema);
    while (cells->tiers.count > 0) {
        gs_cell_tier *tier = &cells->tiers.items[cells->tiers.count - 1];
        const gs_batch *from = &tier->segment->table;
        if (from->rows > GS_MAX(SMALL_TIER_ROWS, TIER_RATIO * (table.rows + new_rows)))
            break;
        row_list rows = {0};
        for (uint32_t row = 0; row < from->rows; row++)
            if (!gs_cell_has_moved(tier, row) && !gs_cell_is_replaced(tier->segment, row))
                *gs_list_add(&rows) = row;
        gs_batch_gather(&table, from, rows.items, rows.count);
        free(rows.items);
        free_tier(tier);
        cells->tiers.count--;
    }
    return table;
}

static gs_status take_in(gs_cells *cells, const gs_batch *pushed, gs_error *err)
{
    gs_batch touched = gs_batch_like(&cells->schema);
    gs_digest *keys = gs_cell_keys(pushed);
    for (size_t i = 0; i < pushed->rows; i++)
        move_history(cells, keys[i], &touched);
    free(keys);
    gs_batch_append(&touched, pushed, 0, pushed->rows);

    gs_batch table = dissolve_small_tiers(cells, touched.rows);
    size_t untouched = table.rows;
    gs_batch_append(&table, &touched, 0, touched.rows);
    gs_batch_free(&touched);
    return index_table(cells, &table, untouched, 1, err);
}

gs_status gs_cells_apply(const gs_cells *cells, const gs_batch *versions, gs_cells **out,
                         gs_error *err)
{
    gs_cells *next = copy_cells(cells);
    gs_batch pushed = gs_batch_like(&cells->schema);
    gs_status status = gs_cell_table_add(&pushed, &cells->options, versions, err);
    if (status == GS_OK && pushed.rows > 0)
        status = take_in(next, &pushed, err);
    gs_batch_free(&pushed);
    return hand_over(next, status, out);
}

gs_cells *gs_cells_retain(gs_cells *cells)
{
    atomic_fetch_add(&cells->references, 1);
    return cells;
}

void gs_cells_release(gs_cells *cells)
{
    if (!cells || atomic_fetch_sub(&cells->references, 1) > 1)
        return;
    gs_list_free(&cells->tiers, free_tier);
    gs_coverage_free(&cells->coverage);
    gs_batch_free(&cells->schema);
    free(cells);
}

static uint32_t version_at(const gs_cells *cells, gs_digest key, int64_t time_us)
{
    uint32_t row;
    const gs_cell_tier *tier = gs_digest_is_null(key) ? NULL : holder_of(cells, key, &row);
    if (!tier)
        return GS_NO_VERSION;
    const gs_cell_segment *segment = tier->segment;
    if (!segment->timeless) {
        while (row != GS_NO_VERSION && gs_cell_from_us(segment, row) > time_us)
            row = segment->earlier[row];
        if (row == GS_NO_VERSION || gs_cell_is_retired(segment, row))
            return GS_NO_VERSION;
    }
    return tier->first_version + row;
}

/* Takes `keys`. */
static void find_digests(const gs_cells *cells, gs_digest *keys, size_t count,
                         const int64_t *time_us, uint32_t *versions)
{
    const gs_digest_map *largest = &cells->tiers.items[0].segment->latest;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_ROWS < count)
            __builtin_prefetch(gs_digest_home(largest, keys[i + PREFETCH_ROWS]));
        versions[i] = version_at(cells, keys[i], time_us[i]);
    }
    free(keys);
}

static void find_none(size_t count, uint32_t *versions)
{
    for (size_t i = 0; i < count; i++)
        versions[i] = GS_NO_VERSION;
}

void gs_cells_find(const gs_cells *cells, const gs_column *keys, const int64_t *time_us,
                   uint32_t *versions)
{
    if (gs_column_value_count(keys) > 0)
        find_digests(cells, gs_digest_rows(&keys, 1, keys->rows), keys->rows, time_us, versions);
    else
        find_none(keys->rows, versions);
}

void gs_cells_serve(const gs_cells *cells, const gs_points *points, const gs_column *const *matched,
                    uint32_t *versions)
{
    gs_digest *groups = gs_digest_rows(matched, cells->options.match_count, points->rows);
    if (cells->coverage.count > 0)
        find_digests(cells, gs_coverage_locate(&cells->coverage, points, groups), points->rows,
                     points->time_us, versions);
    else
        find_none(points->rows, versions);
    gs_cell_nearest(cells->tiers.items, cells->tiers.count, cells->options.max_distance_m, points,
                    groups, versions);
    free(groups);
}

const gs_schema *gs_cells_schema(const gs_cells *cells)
{
    return &cells->schema;
}

/* NULL for GS_NO_VERSION. */
static const gs_cell_tier *tier_of(const gs_cells *cells, uint32_t version)
{
    if (version == GS_NO_VERSION)
        return NULL;
    const gs_cell_tier *tier = &cells->tiers.items[cells->tiers.count - 1];
    while (version < tier->first_version)
        tier--;
    return tier;
}

void gs_cells_gather(const gs_cells *cells, size_t column, const uint32_t *versions, size_t count,
                     gs_column *out)
{
    uint32_t rows[256];
    for (size_t done = 0, run; done < count; done += run) {
        const gs_cell_tier *tier = tier_of(cells, versions[done]);
        size_t most = GS_MIN(count - done, GS_COUNT(rows));
        for (run = 0; run < most && tier_of(cells, versions[done + run]) == tier; run++)
            rows[run] = tier ? versions[done + run] - tier->first_version : 0;
        if (tier)
            gs_column_gather(out, &tier->segment->table.columns.items[column], rows, run);
        else
            gs_column_add_nulls(out, run);
    }
}

static void describe(const gs_cells *cells, gs_digest key, int64_t time_us, gs_buffer *out)
{
    uint32_t version = version_at(cells, key, time_us);
    const gs_cell_tier *tier = tier_of(cells, version);
    for (size_t i = 0; tier && i < cells->schema.columns.count; i++) {
        gs_value_append_json(out, &tier->segment->table.columns.items[i],
                             version - tier->first_version);
        gs_buffer_append(out, ",", 1);
    }
}

bool gs_cells_agree(const gs_cells *a, const gs_cells *b, gs_bytes key, int64_t time_us)
{
    gs_column keys = gs_column_new("", gs_type_of(GS_STRING));
    gs_column_add_bytes(&keys, key);
    gs_digest *digest = gs_digest_rows(&(const gs_column *){&keys}, 1, 1);
    gs_buffer in_a = {0}, in_b = {0};
    describe(a, *digest, time_us, &in_a);
    describe(b, *digest, time_us, &in_b);
    free(digest);
    bool agree = gs_bytes_equal(gs_buffer_bytes(&in_a), gs_buffer_bytes(&in_b));
    gs_buffer_free(&in_a);
    gs_buffer_free(&in_b);
    gs_column_free(&keys);
    return agree;
}

gs_position gs_cells_site(const gs_cells *cells, uint32_t version)
{
    const gs_cell_tier *tier = tier_of(cells, version);
    return tier ? gs_cell_site_at(&tier->segment->table, version - tier->first_version)
                : (gs_position){NAN, NAN};
}

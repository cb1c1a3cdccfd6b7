#include "index/cell/coverage.h"

typedef struct {
    gs_digest group;
    gs_batch versions;
} group_change;

typedef struct {
    const gs_cell_segment *segment;
    gs_digest *keys, *groups; /* for each of its rows */
    gs_key_encoder encoder;
    gs_digest_map places; /* from a group to its change */
    GS_LIST(group_change) changes;
} update;

gs_coverage gs_coverage_copy(const gs_coverage *coverage)
{
    gs_coverage copy = {0};
    for (size_t i = 0; i < coverage->count; i++) {
        *gs_list_add(&copy) = coverage->items[i];
        gs_layer_retain(coverage->items[i].layer);
    }
    return copy;
}

void gs_coverage_free(gs_coverage *coverage)
{
    for (size_t i = 0; i < coverage->count; i++)
        gs_layer_release(coverage->items[i].layer);
    free(coverage->items);
    *coverage = (gs_coverage){0};
}

static gs_batch *versions_for(update *work, gs_digest group)
{
    uint32_t *place = gs_digest_put(&work->places, group);
    if (*place == GS_NO_VERSION) {
        const gs_column *starts = &work->segment->table.columns.items[GS_CELL_VALID_FROM];
        group_change change = {.group = group};
        gs_batch_add(&change.versions, GS_FEATURE_ID, GS_STRING);
        gs_columns_add(&change.versions.columns, gs_column_like(starts));
        gs_batch_add(&change.versions, GS_FEATURE_SHAPE, GS_BINARY);
        *place = (uint32_t)work->changes.count;
        *gs_list_add(&work->changes) = change;
    }
    return &work->changes.items[*place].versions;
}

/* To one group's layer, a cell is retired while it has no polygon or belongs to another group. */
static void add_history(update *work, gs_digest key, gs_digest group)
{
    const gs_cell_segment *segment = work->segment;
    const gs_column *table = segment->table.columns.items;
    gs_batch *versions = versions_for(work, group);
    gs_column *out = versions->columns.items;
    for (uint32_t row = gs_digest_get(&segment->latest, key); row != GS_NO_VERSION;
         row = segment->earlier[row]) {
        gs_column_add_bytes(&out[GS_ID_COLUMN],
                            gs_key_encode(&work->encoder, &table[GS_CELL_KEY], row));
        gs_column_add_int64(&out[GS_VALID_FROM_COLUMN], gs_cell_from_us(segment, row));
        if (gs_digest_equal(work->groups[row], group))
            gs_column_append(&out[GS_SHAPE_COLUMN], &table[GS_CELL_COVERAGE], row, 1);
        else
            gs_column_add_nulls(&out[GS_SHAPE_COLUMN], 1);
        versions->rows++;
    }
}

static void collect_changes(update *work, size_t first_row)
{
    const gs_column *polygons = &work->segment->table.columns.items[GS_CELL_COVERAGE];
    gs_digest_map done = gs_digest_map_new(0);
    for (size_t row = first_row; row < polygons->rows; row++) {
        if (gs_column_is_null(polygons, row) || gs_digest_is_null(work->groups[row]))
            continue;
        gs_digest pair[] = {work->keys[row], work->groups[row]};
        uint32_t *seen = gs_digest_put(&done, gs_digest_of((gs_bytes){(char *)pair, sizeof pair}));
        if (*seen == GS_NO_VERSION)
            add_history(work, work->keys[row], work->groups[row]);
        *seen = 0;
    }
    gs_digest_map_free(&done);
}

static gs_status apply_change(gs_coverage *coverage, group_change *change, size_t threads,
                              gs_error *err)
{
    gs_layer *layer;
    for (size_t i = 0; i < coverage->count; i++) {
        gs_group_coverage *known = &coverage->items[i];
        if (!gs_digest_equal(known->group, change->group))
            continue;
        gs_status status = gs_layer_apply(known->layer, &change->versions, &layer, err);
        if (status == GS_OK) {
            gs_layer_release(known->layer);
            known->layer = layer;
        }
        return status;
    }
    gs_status status = gs_layer_build(&change->versions, threads, &layer, err);
    if (status == GS_OK)
        *gs_list_add(coverage) = (gs_group_coverage){change->group, layer};
    return status;
}

gs_status gs_coverage_update(gs_coverage *coverage, const gs_cell_segment *segment,
                             size_t first_row, const gs_cell_options *options, size_t threads,
                             gs_error *err)
{
    if (segment->table.columns.items[GS_CELL_COVERAGE].null_count == segment->table.rows)
        return GS_OK;
    update work = {.segment = segment,
                   .keys = gs_cell_keys(&segment->table),
                   .groups = gs_cell_groups(&segment->table, options),
                   .places = gs_digest_map_new(0)};
    collect_changes(&work, first_row);
    gs_status status = GS_OK;
    for (size_t i = 0; i < work.changes.count; i++) {
        if (status == GS_OK)
            status = apply_change(coverage, &work.changes.items[i], threads, err);
        gs_batch_free(&work.changes.items[i].versions);
    }
    free(work.changes.items);
    gs_digest_map_free(&work.places);
    gs_key_encoder_free(&work.encoder);
    free(work.groups);
    free(work.keys);
    return status;
}

gs_digest *gs_coverage_locate(const gs_coverage *coverage, const gs_points *points,
                              const gs_digest *groups)
{
    enum {
        CHUNK_ROWS = 512
    };
    gs_digest *keys = gs_alloc(points->rows, sizeof *keys);
    gs_column ids = gs_column_new(GS_FEATURE_ID, gs_type_of(GS_STRING));
    for (size_t g = 0; g < coverage->count; g++) {
        for (size_t next = 0; next < points->rows;) {
            double lons_deg[CHUNK_ROWS], lats_deg[CHUNK_ROWS];
            int64_t times_us[CHUNK_ROWS];
            uint32_t versions[CHUNK_ROWS];
            size_t rows[CHUNK_ROWS], count = 0;
            for (; next < points->rows && count < CHUNK_ROWS; next++) {
                if (!gs_digest_equal(groups[next], coverage->items[g].group))
                    continue;
                lons_deg[count] = points->lon_deg[next];
                lats_deg[count] = points->lat_deg[next];
                times_us[count] = points->time_us[next];
                rows[count++] = next;
            }
            const gs_layer *layer = coverage->items[g].layer;
            gs_layer_locate(layer, &(gs_points){count, lons_deg, lats_deg, times_us}, versions);
            gs_column_truncate(&ids, 0);
            gs_layer_gather(layer, 0, versions, count, &ids);
            for (size_t i = 0; i < count; i++)
                if (versions[i] != GS_NO_VERSION)
                    keys[rows[i]] = gs_digest_of(gs_column_bytes(&ids, i));
        }
    }
    gs_column_free(&ids);
    return keys;
}

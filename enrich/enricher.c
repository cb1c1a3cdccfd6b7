#include "enrich/enricher.h"

#include "core/timestamp.h"
#include "enrich/columns.h"
#include "enrich/config_warnings.h"
#include "enrich/inference.h"
#include "index/grid/geosot.h"

#include <math.h>

struct gs_enricher {
    gs_enrich_options options;
    gs_enrich_columns output;
    gs_enrich_counts counts;
    uint64_t *outside;
    gs_buffer versions; /* each row's feature version, for each layer and then the cells */
    uint32_t *cell_versions;
    gs_buffer times; /* for events that have none */
};

/* The results of one batch's look-ups, from which its columns are made. */
typedef struct {
    const gs_reference_snapshot *snapshot;
    gs_points points;
    uint32_t *versions;
    gs_inference inference;
} lookups;

gs_status gs_enricher_new(const gs_enrich_options *options, gs_enricher **out, gs_error *err)
{
    gs_enricher *enricher = gs_alloc(1, sizeof *enricher);
    enricher->options = *options;
    if (options->geoid_level == 0)
        enricher->options.geoid_level = GS_GEOSOT_DEFAULT_LEVEL;
    enricher->outside = gs_alloc(options->layer_count, sizeof *enricher->outside);
    enricher->counts.outside = enricher->outside;
    gs_status status = gs_enrich_columns_make(options, &enricher->output, err);
    return gs_hand_over(status, enricher, gs_enricher_free, out);
}

void gs_enricher_free(gs_enricher *enricher)
{
    if (!enricher)
        return;
    gs_enrich_columns_free(&enricher->output);
    gs_buffer_free(&enricher->versions);
    gs_buffer_free(&enricher->times);
    free(enricher->outside);
    free(enricher);
}

const gs_enrich_counts *gs_enricher_counts(const gs_enricher *enricher)
{
    return &enricher->counts;
}

const uint32_t *gs_enricher_cell_versions(const gs_enricher *enricher)
{
    return enricher->cell_versions;
}

gs_status gs_enricher_check(const gs_enricher *enricher, const gs_schema *events, gs_error *err)
{
    const gs_cell_options *cells = enricher->options.cells;
    for (size_t i = 0; cells && i < cells->match_count; i++)
        if (!gs_batch_find(events, cells->matches[i].event_column))
            return gs_fail(err, GS_BAD_CONFIG,
                           "cells.match: the events have no column \"%s\"; write each pair as "
                           "event_column: cell_column",
                           cells->matches[i].event_column);
    return GS_OK;
}

static const gs_layer *layer_at(const gs_enricher *enricher, const gs_reference_snapshot *snapshot,
                                size_t index)
{
    return gs_reference_snapshot_layer(snapshot, enricher->options.layers[index].name);
}

/* The schema of the layer or cell list that `added` copies from; NULL if the snapshot lacks it. */
static const gs_schema *source_schema(const gs_enricher *enricher,
                                      const gs_reference_snapshot *snapshot,
                                      const gs_added_column *added)
{
    if (added->source != GS_FROM_LAYER)
        return gs_reference_snapshot_cells(snapshot)
                   ? gs_cells_schema(gs_reference_snapshot_cells(snapshot))
                   : NULL;
    const gs_layer *layer = layer_at(enricher, snapshot, added->index);
    return layer ? gs_layer_schema(layer) : NULL;
}

static gs_status check_snapshot(const gs_enricher *enricher, const gs_reference_snapshot *snapshot,
                                gs_error *err)
{
    for (size_t i = 0; i < enricher->output.columns.count; i++) {
        const gs_added_column *added = &enricher->output.columns.items[i];
        if (!added->attribute)
            continue;
        const gs_schema *schema = source_schema(enricher, snapshot, added);
        if (!schema || !gs_batch_find(schema, added->attribute))
            return gs_fail(err, GS_BAD_CONFIG, "the reference data has nothing to fill %s with",
                           added->name);
    }
    return GS_OK;
}

static const double *coordinates(gs_batch *events, const char *name)
{
    gs_column *column = gs_batch_find(events, name);
    double *values = gs_column_values(column, double);
    for (size_t row = 0; row < events->rows && column->null_count > 0; row++)
        if (gs_column_is_null(column, row))
            values[row] = NAN;
    return values;
}

/* Events with no time get the last versions. */
static const int64_t *times(gs_enricher *enricher, const gs_batch *events)
{
    const gs_column *column = gs_batch_find(events, GS_EVENT_TIME);
    if (column && column->null_count == 0)
        return gs_column_values(column, int64_t);
    enricher->times.size = 0;
    int64_t *time_us = gs_buffer_extend(&enricher->times, events->rows * sizeof *time_us);
    for (size_t row = 0; row < events->rows; row++)
        time_us[row] = column && !gs_column_is_null(column, row)
                           ? gs_column_values(column, int64_t)[row]
                           : GS_END_OF_TIME - 1;
    return time_us;
}

static uint32_t *versions_at(const lookups *found, size_t index)
{
    return found->versions + index * found->points.rows;
}

static void locate_in_layer(gs_enricher *enricher, const lookups *found, size_t index,
                            size_t unplaced)
{
    const gs_layer *layer = layer_at(enricher, found->snapshot, index);
    uint32_t *versions = versions_at(found, index);
    gs_layer_locate(layer, &found->points, versions);
    size_t misses = 0;
    for (size_t row = 0; row < found->points.rows; row++)
        misses += versions[row] == GS_NO_VERSION;
    enricher->outside[index] += misses - unplaced;
    if (2 * enricher->outside[index] > enricher->counts.positions)
        gs_warn_of_swapped_axes(layer, enricher->options.layers[index].name, &found->points,
                                versions);
}

static lookups look_up(gs_enricher *enricher, const gs_reference_snapshot *snapshot,
                       gs_batch *events)
{
    const gs_enrich_options *options = &enricher->options;
    enricher->versions.size = 0;
    lookups found = {
        .snapshot = snapshot,
        .points = {events->rows, coordinates(events, GS_LONGITUDE),
                   coordinates(events, GS_LATITUDE), times(enricher, events)},
        .versions = gs_buffer_extend(&enricher->versions,
                                     (options->layer_count + 1) * events->rows * sizeof(uint32_t)),
    };
    if (options->cells) {
        enricher->cell_versions = versions_at(&found, options->layer_count);
        found.inference = gs_infer(gs_reference_snapshot_cells(snapshot), options->cells, events,
                                   &found.points, enricher->cell_versions, &enricher->counts);
        if (enricher->counts.known_cells == 0 && options->cells->path)
            gs_warn_of_wrong_cell_key(&enricher->counts);
    }
    size_t unplaced = gs_batch_find(events, GS_LONGITUDE)->null_count;
    enricher->counts.positions += events->rows - unplaced;
    for (size_t i = 0; i < options->layer_count; i++)
        locate_in_layer(enricher, &found, i, unplaced);
    return found;
}

static gs_column geoid_column(const gs_points *points, int level)
{
    gs_column column = gs_column_new(GS_GEOID, gs_type_of(GS_INT64));
    gs_geosot_locate(points->lon_deg, points->lat_deg, points->rows, level,
                     gs_column_extend(&column, points->rows));
    for (size_t row = 0; row < points->rows; row++)
        if (isnan(points->lon_deg[row]))
            gs_column_set_null(&column, row);
    return column;
}

static gs_column copied_column(const gs_enricher *enricher, const lookups *found,
                               const gs_added_column *added)
{
    const gs_schema *schema = source_schema(enricher, found->snapshot, added);
    const gs_column *model = gs_batch_find(schema, added->attribute);
    size_t number = (size_t)(model - schema->columns.items), rows = found->points.rows;
    gs_column column = gs_column_like(model);
    gs_column_rename(&column, added->name);
    column.required = column.guessed = false;
    if (added->source == GS_FROM_LAYER)
        gs_layer_gather(layer_at(enricher, found->snapshot, added->index), number,
                        versions_at(found, added->index), rows, &column);
    else
        gs_cells_gather(gs_reference_snapshot_cells(found->snapshot), number,
                        enricher->cell_versions, rows, &column);
    return column;
}

static gs_column grid_column(gs_grid *grid, const char *name, const gs_points *points)
{
    gs_column column = gs_column_new(name, gs_grid_type(grid));
    gs_grid_append(grid, points, &column);
    return column;
}

static gs_column make_column(const gs_enricher *enricher, const lookups *found,
                             const gs_added_column *added)
{
    switch (added->source) {
    case GS_FROM_GEOSOT:
        return geoid_column(&found->points, enricher->options.geoid_level);
    case GS_FROM_CELL_KEY:
        return found->inference.ids;
    case GS_FROM_INFERENCE:
        return found->inference.inferred;
    case GS_FROM_GRID:
        return grid_column(enricher->output.grids.items[added->index], added->name, &found->points);
    default:
        return copied_column(enricher, found, added);
    }
}

static void move_column(gs_columns *to, gs_batch *from, const char *name)
{
    gs_column *column = gs_batch_find(from, name);
    if (column)
        gs_columns_add(to, gs_columns_remove(&from->columns, column));
}

gs_status gs_enricher_apply(gs_enricher *enricher, const gs_reference_snapshot *snapshot,
                            gs_batch *events, gs_error *err)
{
    gs_status status = check_snapshot(enricher, snapshot, err);
    if (status != GS_OK)
        return status;
    lookups found = look_up(enricher, snapshot, events);

    const gs_enrich_columns *output = &enricher->output;
    gs_columns columns = {0};
    move_column(&columns, events, GS_EVENT_TIME);
    move_column(&columns, events, GS_LONGITUDE);
    move_column(&columns, events, GS_LATITUDE);
    for (size_t i = 0; i < output->leading; i++)
        gs_columns_add(&columns, make_column(enricher, &found, &output->columns.items[i]));
    move_column(&columns, events, GS_CELL_ID);
    for (size_t i = 0; i < events->columns.count; i++)
        gs_columns_add(&columns, events->columns.items[i]);
    for (size_t i = output->leading; i < output->columns.count; i++)
        gs_columns_add(&columns, make_column(enricher, &found, &output->columns.items[i]));
    free(events->columns.items);
    events->columns = columns;
    return GS_OK;
}

gs_status gs_enricher_schema(gs_enricher *enricher, const gs_reference_snapshot *snapshot,
                             gs_schema *out, gs_error *err)
{
    *out = (gs_schema){0};
    gs_batch_add(out, GS_EVENT_TIME, GS_TIMESTAMP_UTC);
    gs_batch_add(out, GS_LONGITUDE, GS_FLOAT64);
    gs_batch_add(out, GS_LATITUDE, GS_FLOAT64);
    return gs_enricher_apply(enricher, snapshot, out, err);
}

void gs_enricher_strip(const gs_enricher *enricher, gs_batch *rows)
{
    if (enricher->options.cells)
        gs_forget_inferred(rows);
    for (size_t i = 0; i < enricher->output.columns.count; i++) {
        const gs_added_column *added = &enricher->output.columns.items[i];
        gs_column *column = gs_batch_find(rows, added->name);
        if (column && added->source != GS_FROM_CELL_KEY) {
            gs_column dropped = gs_columns_remove(&rows->columns, column);
            gs_column_free(&dropped);
        }
    }
}

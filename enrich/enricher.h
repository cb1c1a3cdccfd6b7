/* Gives events their region, cell and grid ids. */
#pragma once
#include "index/grid/grid.h"
#include "index/reference_snapshot.h"

/* With a cell list, the column that says which value was filled in: null, or one of these two. */
#define GS_INFERRED "inferred"
#define GS_INFERRED_POSITION "position"
#define GS_INFERRED_CELL "cell"

/* Borrows what it points to. Zeroed, it adds `geoid` alone. */
typedef struct {
    int geoid_level; /* 0 for the default */
    const gs_grid_options *grids;
    size_t grid_count;
    const gs_layer_options *layers;
    size_t layer_count;
    const gs_cell_options *cells; /* NULL without a cell list */
} gs_enrich_options;

/* Checks the options, reading no layer or cell file, and adds to `names` the columns that
 * enrichment gives a row, which an input must not take. With a cell list, `cell_id` is among them.
 */
gs_status gs_enrich_names(const gs_enrich_options *options, gs_strings *names, gs_error *err);

typedef struct gs_enricher gs_enricher;

/* What `options` borrows must outlast the enricher, which belongs to one thread at a time. */
gs_status gs_enricher_new(const gs_enrich_options *options, gs_enricher **out, gs_error *err);
void gs_enricher_free(gs_enricher *enricher);

/* GS_BAD_CONFIG if events with these columns lack one that cells are matched by. */
gs_status gs_enricher_check(const gs_enricher *enricher, const gs_schema *events, gs_error *err);

/* Enriches events, as ingest/mapping/mapping.h describes them, in place. Columns then run:
 * event_time, longitude, latitude, geoid, layer ids, cell_id, the events' others, layer names and
 * attributes, cell attributes, grids, inferred. With a cell list, cell_id is a long if both the
 * events' and the list's ids are whole numbers, and otherwise a string.
 *
 * Fails, changing nothing, only if the snapshot lacks something that the options name. */
gs_status gs_enricher_apply(gs_enricher *enricher, const gs_reference_snapshot *snapshot,
                            gs_batch *events, gs_error *err);

/* The version of each row's cell in the batch that was last enriched, or GS_NO_VERSION; NULL
 * without a cell list. They last until the next batch. */
const uint32_t *gs_enricher_cell_versions(const gs_enricher *enricher);

/* What events with no other fields come out as. The caller frees `out`. */
gs_status gs_enricher_schema(gs_enricher *enricher, const gs_reference_snapshot *snapshot,
                             gs_schema *out, gs_error *err);

/* The inverse, for rows read back from the table: drops the added columns and nulls the inferred
 * values, so that enriching them again equals a clean run. */
void gs_enricher_strip(const gs_enricher *enricher, gs_batch *rows);

/* Totals since the enricher was made. */
typedef struct {
    uint64_t known_cells,
        unknown_cells; /* events whose cell was, or was not, listed at their time */
    uint64_t inferred_positions, inferred_cells;
    uint64_t positions;      /* events that have one, inferred or not */
    const uint64_t *outside; /* for each of the options' layers, positions in no polygon */
} gs_enrich_counts;

const gs_enrich_counts *gs_enricher_counts(const gs_enricher *enricher);

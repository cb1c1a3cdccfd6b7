/* The columns that enrichment adds, worked out from its options. */
#pragma once
#include "enrich/enricher.h"

typedef enum {
    GS_FROM_GEOSOT,
    GS_FROM_LAYER,
    GS_FROM_CELL_KEY,
    GS_FROM_CELL,
    GS_FROM_GRID,
    GS_FROM_INFERENCE,
} gs_added_source;

typedef struct {
    char *name;
    gs_added_source source;
    size_t index;          /* of the layer or the grid in the options */
    const char *attribute; /* of the layer or the cell */
} gs_added_column;

typedef struct {
    GS_LIST(gs_added_column) columns; /* in the order in which rows have them */
    size_t leading;                   /* how many of them come before the events' own */
    GS_LIST(gs_grid *) grids;
} gs_enrich_columns;

/* The caller frees `output`, even on failure. */
gs_status gs_enrich_columns_make(const gs_enrich_options *options, gs_enrich_columns *output,
                                 gs_error *err);
void gs_enrich_columns_free(gs_enrich_columns *output);

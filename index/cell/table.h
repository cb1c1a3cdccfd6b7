/* The cell table: a batch with these columns, and a row for each version of a radio cell. */
#pragma once
#include "index/load/cell_file.h"

enum {
    GS_CELL_KEY,
    GS_CELL_VALID_FROM,
    GS_CELL_COVERAGE,   /* WKB, or null */
    GS_CELL_LONGITUDE,  /* a double; NaN if the version retires its cell */
    GS_CELL_LATITUDE,   /* likewise */
    GS_CELL_AZIMUTH,    /* a float, in degrees */
    GS_CELL_BEAM_WIDTH, /* likewise; 360 if the cell faces every way */
    GS_CELL_ATTRIBUTES, /* the first of those that the options match or copy */
};

#define gs_cell_values(table, column, type) gs_column_values(&(table)->columns.items[column], type)

static inline gs_position gs_cell_site_at(const gs_batch *table, size_t row)
{
    return (gs_position){gs_cell_values(table, GS_CELL_LONGITUDE, double)[row],
                         gs_cell_values(table, GS_CELL_LATITUDE, double)[row]};
}

/* A table with no rows, in the types of `features`. The caller frees it, even on failure. */
gs_status gs_cell_table_new(const gs_cell_options *options, const gs_schema *features,
                            gs_batch *table, gs_error *err);

/* Adds a row for each of a features batch. After a failure the table is fit only to be freed. */
gs_status gs_cell_table_add(gs_batch *table, const gs_cell_options *options,
                            const gs_batch *features, gs_error *err);

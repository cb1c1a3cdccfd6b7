/* A query's result, written to a file or to standard output as io/fs/output_file.h describes. */
#pragma once
#include "query/gis/geotiff.h"
#include "query/query.h"

typedef enum {
    GS_OUTPUT_TABLE,
    GS_OUTPUT_CSV,
    GS_OUTPUT_TSV,
    GS_OUTPUT_JSON,
    GS_OUTPUT_JSON_LINES,
    GS_OUTPUT_GEOJSON,
    GS_OUTPUT_PARQUET,
    GS_OUTPUT_GEOPACKAGE,
    GS_OUTPUT_GEOTIFF,
} gs_output_format;

/* By its name or, if that is NULL, by the extension of `path`; a table if that is NULL too. */
gs_status gs_output_format_of(const char *name, const char *path, gs_output_format *out,
                              gs_error *err);

/* Writes all that is left of the query. `session` bounds the threads that do so, and `grids` are
 * those that a GeoTIFF may be of. */
gs_status gs_output_write(gs_query *query, const gs_session_options *session,
                          gs_output_format format, const char *path, const gs_grid_choices *grids,
                          gs_error *err);

/* ---- Rows as a table for people to read ---- */

/* Empty when zeroed. The first rows decide how wide the columns are. */
typedef struct {
    size_t *widths;
} gs_text_table;

/* The first call appends the heading too. */
void gs_text_table_append(gs_text_table *table, const gs_batch *rows, gs_buffer *out);
void gs_text_table_free(gs_text_table *table);

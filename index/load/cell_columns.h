/* Finding and reading the columns of a cell list. */
#pragma once
#include "index/load/cell_file.h"

/* Each is NULL if the list has none. */
typedef struct {
    const gs_column *longitude, *latitude, *azimuth, *beam_width;
} gs_cell_columns;

gs_cell_columns gs_cell_columns_find(const gs_cell_options *options, const gs_batch *list);

/* The column that has the earliest of `names`, which are separated by spaces. Letter case,
 * punctuation and a unit in brackets do not count: "Beam_Width (deg)" is "beamwidth". */
gs_column *gs_cell_usual_column(const gs_batch *list, const char *names);

/* Reads a number from a column of any type. It is NaN if the column is NULL or the value missing.
 */
gs_status gs_cell_number(const gs_column *column, size_t row, double lowest, double highest,
                         double *out, gs_error *err);

/* The same with no bounds, and infinite if it is no number. `hemispheres` are as for
 * gs_degrees_parse. */
double gs_cell_coordinate(const gs_column *column, size_t row, const char *hemispheres);

/* The site that the row's attributes give, or NaN for both. */
gs_status gs_cell_position(const gs_cell_columns *columns, size_t row, gs_position *out,
                           gs_error *err);

/* Makes a string column a long one, if every value is plainly such a number. "091" is not. */
void gs_cell_ids_narrow(gs_column *ids);

/* Puts the key in row `row` of `ids` before the message. */
void gs_cell_prefix_error(const gs_column *ids, size_t row, gs_error *err);

/* A cell that faces every way has an azimuth of NaN and a width of 360. */
gs_status gs_cell_sector(const gs_cell_options *options, const gs_cell_columns *columns, size_t row,
                         double *azimuth_deg, double *width_deg, gs_error *err);

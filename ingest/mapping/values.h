/* What the settings do to values: missing markers, valid ranges, declared types, positions. */
#pragma once
#include "core/column.h"
#include "ingest/mapping/faults.h"
#include "io/gdal/crs.h"

/* The user's markers for "no value". */
typedef struct {
    const gs_strings *texts;
    GS_LIST(double) numbers; /* those that are numbers, so that -1 also matches -1.0 */
} gs_missing_markers;

/* Borrows `texts`. Free `numbers.items`. */
gs_missing_markers gs_missing_markers_of(const gs_strings *texts);

/* Makes null, at every depth, the user's markers, and the usual ones in a guessed column. */
void gs_values_clear_missing(gs_column *column, const gs_missing_markers *markers);

/* Makes null the numbers outside the range, and says how many they were. Markers are left to
 * gs_values_clear_missing. */
size_t gs_values_clear_outside(gs_column *column, double lowest, double highest,
                               const gs_missing_markers *markers);

/* Gives `column` that type. Values that do not fit it go to a new "<name>_text" among `siblings`,
 * which may move them. */
void gs_values_declare(gs_column *column, gs_type type, gs_columns *siblings);

/* Turns both columns into degrees, in place where it can: both null, both possible, or a fault. */
void gs_values_read_position(gs_column *longitude, gs_column *latitude, double scale, gs_crs crs,
                             const gs_missing_markers *markers, gs_faults *faults);

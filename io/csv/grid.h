/* Splits a run of regular lines at once, to the same fields as io/csv/split.h gives for each.
 *
 * A regular line is UTF-8, ends in LF or CRLF, is not empty, and has the expected number of fields.
 * No field has spaces around it, and a quoted one holds no quote or line break. */
#pragma once
#include "core/batch.h"

/* Borrows the text. Empty when zeroed; use it again and again, then free `starts`. */
typedef struct {
    const char *text;
    size_t width, rows;
    size_t scanned;   /* how many bytes were looked at to find them */
    uint16_t *starts; /* of each field, row by row, and of the line after the last */
} gs_csv_grid;

/* Finds some of the regular lines at the start of `text`, which lies in a gs_buffer. */
void gs_csv_grid_split(gs_bytes text, char separator, size_t width, gs_csv_grid *out);

/* The bytes that the first `rows` lines take. */
static inline size_t gs_csv_grid_size(const gs_csv_grid *grid, size_t rows)
{
    return grid->starts[rows * grid->width];
}

/* Without its line ending. */
static inline gs_bytes gs_csv_grid_line(const gs_csv_grid *grid, size_t row)
{
    size_t start = gs_csv_grid_size(grid, row), end = gs_csv_grid_size(grid, row + 1) - 1;
    return (gs_bytes){grid->text + start, end - start - (grid->text[end - 1] == '\r')};
}

/* Adds the rows to `out`, which has a string column for each field. An empty `out` is given room
 * for `expected` such grids. */
void gs_csv_grid_append(const gs_csv_grid *grid, size_t expected, gs_batch *out);

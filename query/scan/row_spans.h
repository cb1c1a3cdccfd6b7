/* Sets of a row group's rows, as spans that are in order and apart. A set may gain the rows in a
 * short gap between two spans, which are cheaper to read and drop than to skip. */
#pragma once
#include "io/parquet/file.h"

enum {
    GS_SHORT_GAP_ROWS = 16
};

/* Spans are added in order of their first rows. */
void gs_row_spans_add(gs_row_spans *spans, gs_row_span span);

void gs_row_spans_unite(gs_row_spans *spans, const gs_row_spans *more);

/* Takes `with`. */
void gs_row_spans_replace(gs_row_spans *spans, gs_row_spans with);

size_t gs_row_spans_rows(const gs_row_spans *spans);

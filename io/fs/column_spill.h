/* Rows that are written to a temporary file a few columns at a time, and read back whole. */
#pragma once
#include "core/batch.h"

typedef struct gs_column_spill gs_column_spill;

gs_status gs_column_spill_open(gs_column_spill **out, gs_error *err);
void gs_column_spill_close(gs_column_spill *spill);

/* Begins the next columns, to the right of the earlier ones and with as many rows. */
void gs_column_spill_begin(gs_column_spill *spill, const gs_schema *columns);
gs_status gs_column_spill_write(gs_column_spill *spill, const gs_batch *rows, gs_error *err);

/* Appends from 1 to `max_rows` rows to `out`, which has all the columns. Some must be left. */
gs_status gs_column_spill_read(gs_column_spill *spill, size_t max_rows, gs_batch *out,
                               gs_error *err);

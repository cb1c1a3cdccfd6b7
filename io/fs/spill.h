/* Rows set aside in a nameless file under $TMPDIR, which goes when it is closed or the process
 * dies. */
#pragma once
#include "core/batch.h"

typedef struct gs_spill gs_spill;

typedef struct {
    int64_t offset;
    size_t size;
} gs_spill_extent;

gs_status gs_spill_open(gs_spill **out, gs_error *err);
void gs_spill_close(gs_spill *spill);

int64_t gs_spill_size(const gs_spill *spill);

gs_status gs_spill_write(gs_spill *spill, const gs_batch *rows, gs_spill_extent *out,
                         gs_error *err);

/* Appends to `rows`, which has the columns that were written. Threads may read at once. */
gs_status gs_spill_read(const gs_spill *spill, gs_spill_extent extent, gs_batch *rows,
                        gs_error *err);

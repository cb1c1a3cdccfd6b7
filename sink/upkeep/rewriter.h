/* Turns any number of rows into large data files, sorted across each partition, in bounded memory.
 * What does not fit is spilled to $TMPDIR. */
#pragma once
#include "sink/upkeep/lease.h"
#include "sink/upkeep/upkeep.h"

/* How much of a table one commit rewrites, where its partitions are smaller than that. Each commit
 * copies manifests, so a commit for each small partition would be slow. */
static inline int64_t gs_rewrite_bytes(const gs_upkeep_options *options)
{
    return 2 * (int64_t)options->file_bytes;
}

typedef struct gs_rewriter gs_rewriter;

/* Borrows `lease`, and renews it while it works. */
gs_status gs_rewriter_new(const gs_table *table, const gs_upkeep_options *options, gs_lease *lease,
                          gs_rewriter **out, gs_error *err);
void gs_rewriter_free(gs_rewriter *rewriter);

/* Copies `rows`, whose columns are the table's, with their field ids. */
gs_status gs_rewriter_add(gs_rewriter *rewriter, const gs_batch *rows, gs_error *err);

/* The name tag (gs_table_layout) of the files to come, which is borrowed. Call it when nothing is
 * held. */
void gs_rewriter_set_tag(gs_rewriter *rewriter, const char *tag);

/* Writes all that it holds. Doing so after each partition saves spilling. */
gs_status gs_rewriter_flush(gs_rewriter *rewriter, gs_error *err);

/* All that it has written. */
const gs_data_files *gs_rewriter_files(const gs_rewriter *rewriter);

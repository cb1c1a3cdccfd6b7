/* Turns any number of rows into large data files, sorted across each partition, in bounded memory.
 * What does not fit is spilled to $TMPDIR. It takes one call at a time, and shares the work among
 * the options' threads. */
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

/* Takes the contents of `rows`, whose columns are the table's, with their field ids. The caller
 * still frees it. */
gs_status gs_rewriter_add(gs_rewriter *rewriter, gs_batch *rows, gs_error *err);

/* The column of `schema` that holds the rows' keys: the first sort column, if it is a long. NULL if
 * it is not, or if `partition` is not one of the table's present hours or days. */
const gs_column *gs_rewriter_key_column(const gs_rewriter *rewriter, const gs_schema *schema,
                                        gs_period partition);

/* Promises that, until the files are ended, all rows are of one such partition and no more come
 * with a key below `floor`. Rows below it can then be written instead of spilled. If more come all
 * the same, they begin another sorted set of files. */
gs_status gs_rewriter_raise_floor(gs_rewriter *rewriter, int64_t floor, gs_error *err);

/* The name tag (gs_table_layout) of the files to come, which is borrowed until they are stored.
 * Call it when nothing is held. */
void gs_rewriter_set_tag(gs_rewriter *rewriter, const char *tag);

/* Both write all that it holds. Doing so after each partition saves spilling. The first may return
 * while the last file is being stored, so call the second before a commit. */
gs_status gs_rewriter_end_files(gs_rewriter *rewriter, gs_error *err);
gs_status gs_rewriter_flush(gs_rewriter *rewriter, gs_error *err);

/* How many files it has ended. */
size_t gs_rewriter_file_count(const gs_rewriter *rewriter);

/* All that it has stored. Waits for the file that is being stored. */
const gs_data_files *gs_rewriter_files(gs_rewriter *rewriter);

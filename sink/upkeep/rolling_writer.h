/* Writes a stream of sorted rows as data files, and begins a new file whenever one is large enough.
 * With more than one thread, a file is stored while the next is encoded. */
#pragma once
#include "sink/upkeep/lease.h"

typedef struct gs_rolling_writer gs_rolling_writer;

/* Borrows `lease`, and renews it while it works. */
gs_rolling_writer *gs_rolling_writer_new(const gs_table *table, size_t file_bytes, gs_lease *lease);
void gs_rolling_writer_free(gs_rolling_writer *writer);

typedef struct {
    const gs_batch *rows;
    const uint32_t *order; /* the rows to write, which lie in one partition */
    size_t count;
    bool has_more; /* more rows are likely to follow in the same file */
} gs_sorted_rows;

/* A file keeps the `layout` that it began with. What that points to must last until the file has
 * been stored. */
gs_status gs_rolling_writer_add(gs_rolling_writer *writer, const gs_table_layout *layout,
                                gs_sorted_rows sorted, gs_error *err);

/* Ends the open file, if there is one. A failure to store it may be left to a later call. */
gs_status gs_rolling_writer_end_file(gs_rolling_writer *writer, gs_error *err);

/* Waits until the files that have been ended are stored. */
gs_status gs_rolling_writer_wait(gs_rolling_writer *writer, gs_error *err);

/* How many files have been ended, whether or not they are stored yet. */
size_t gs_rolling_writer_file_count(const gs_rolling_writer *writer);

/* Waits likewise, and gives the files that were stored. */
const gs_data_files *gs_rolling_writer_files(gs_rolling_writer *writer);

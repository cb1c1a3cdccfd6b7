/* Rows on their way to becoming data files: kept by partition, then sorted and written. */
#pragma once
#include "table/data_file.h"
#include "table/metastore/metastore.h"

typedef struct {
    gs_fs *fs;
    const char *location;
    gs_table_layout layout;
    size_t batch_bytes; /* of rows held in memory */
    size_t threads;
    gs_table_name name;
} gs_destination;

typedef struct gs_microbatch gs_microbatch;

/* Borrows `destination`. */
gs_microbatch *gs_microbatch_new(const gs_destination *destination);
void gs_microbatch_free(gs_microbatch *batch);

/* Whether `rows` may be added: the columns that both have agree, and the nulls for the others fit
 * in memory. */
bool gs_microbatch_accepts(const gs_microbatch *batch, const gs_batch *rows);

/* The columns of `rows` that are worth a place in the batch. The others are sparse (sink/sparse.h).
 */
gs_schema gs_microbatch_common_columns(const gs_microbatch *batch, const gs_batch *rows);

/* Copies `rows`, which are conformed to the table, and may change their columns. `partition_ids`
 * has a number for each row, or is NULL for all 0. The ids run along the curve. Each is
 * sorted and written by itself, or with its neighbours if it would be a tiny file. */
gs_status gs_microbatch_add(gs_microbatch *batch, gs_batch *rows, const uint8_t *partition_ids,
                            gs_error *err);

enum {
    GS_PARTITION_IDS = UINT8_MAX + 1
};

/* Puts `rows`, or all rows if that is NULL, in `ordered` by partition id, and in `ends` where each
 * id's rows end. */
void gs_order_by_partition_id(const uint8_t *partition_ids, const uint32_t *rows, size_t count,
                              uint32_t *ordered, size_t ends[GS_PARTITION_IDS + 1]);

size_t gs_microbatch_rows(const gs_microbatch *batch);

/* Whether the rows are spread so thinly over time that writing them now would make many tiny files.
 * Such a batch moves to disk when its memory is used up, and goes on filling. */
bool gs_microbatch_is_scattered(const gs_microbatch *batch);
bool gs_microbatch_is_full(const gs_microbatch *batch);

/* Gets its memory ready on another thread, once the rows have shown how it is to be shared out. */
void gs_microbatch_expect_to_fill(gs_microbatch *batch);

/* Keeps its files out of the page cache, where a backfill would displace its own input and all that
 * queries use. */
void gs_microbatch_mark_backfill(gs_microbatch *batch);

/* Adds the files that it writes to `out`. */
gs_status gs_microbatch_write(gs_microbatch *batch, gs_data_files *out, gs_error *err);

/* Empties the batch, and keeps its memory for the next rows. */
void gs_microbatch_clear(gs_microbatch *batch);

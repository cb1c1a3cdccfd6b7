/* A batch of rows, as columns of equal length. It is what the stages pass to each other. */
#pragma once
#include "core/column.h"

enum {
    GS_BATCH_ROWS = 8192,  /* enough to hide the cost of a batch, few enough to stay in cache */
    GS_MAX_COLUMNS = 2000, /* of an input */
    GS_MAX_TABLE_COLUMNS = 2500, /* of a table, and so of a data file */
    GS_MAX_NESTING = 32,
    GS_MAX_RECORD_BYTES = 16 << 20,
};

/* The columns that geosluice itself gives a row. */
#define GS_EVENT_TIME "event_time"
#define GS_LONGITUDE "longitude"
#define GS_LATITUDE "latitude"
#define GS_GEOID "geoid"
#define GS_CELL_ID "cell_id"
#define GS_HEIGHT "height"
#define GS_SOURCE "source"
#define GS_SOURCE_PARTITION "source_partition"
#define GS_SOURCE_OFFSET "source_offset"
#define GS_OTHER_FIELDS "other_fields"

/* Empty when zeroed. */
typedef struct {
    size_t rows;
    gs_columns columns;
} gs_batch;

/* A schema is a batch with no rows. */
typedef gs_batch gs_schema;

typedef GS_LIST(gs_batch) gs_batches;

static inline gs_column *gs_batch_find(const gs_batch *batch, const char *name)
{
    return gs_columns_find(&batch->columns, name);
}

/* Adds an empty column. Its address lasts until the next is added. */
static inline gs_column *gs_batch_add(gs_batch *batch, const char *name, gs_kind kind)
{
    return gs_columns_add(&batch->columns, gs_column_new(name, gs_type_of(kind)));
}

/* Leaves `batch` empty and hands its contents to the caller. */
gs_batch gs_batch_move(gs_batch *batch);

gs_schema gs_batch_like(const gs_batch *model);

/* Whether the columns agree in name, type and order, at every depth. */
bool gs_batch_same_columns(const gs_batch *a, const gs_batch *b);

/* The same, and the top-level columns have the same field ids too. */
bool gs_batch_same_fields(const gs_batch *a, const gs_batch *b);

size_t gs_batch_size(const gs_batch *batch);

/* As for a column. `from` has the same columns in the same order. */
void gs_batch_truncate(gs_batch *batch, size_t rows);
void gs_batch_append(gs_batch *batch, const gs_batch *from, size_t first, size_t count);
void gs_batch_gather(gs_batch *batch, const gs_batch *from, const uint32_t *rows, size_t count);

/* How many of `threads` are worth starting to copy that many rows. */
static inline size_t gs_threads_for_rows(size_t rows, size_t threads)
{
    return GS_MIN(threads, rows / (2 * (size_t)GS_BATCH_ROWS) + 1);
}

/* As gs_batch_gather, with the columns shared between up to `threads` threads. */
void gs_batch_gather_in_parallel(gs_batch *batch, const gs_batch *from, const uint32_t *rows,
                                 size_t count, size_t threads);

/* Drops all but the listed rows. */
void gs_batch_keep(gs_batch *batch, const uint32_t *rows, size_t count);

void gs_batch_free(gs_batch *batch);
void gs_batches_free(gs_batches *batches);

/* A batch's rows as bytes, for a reader on the same machine that knows the columns: its buffers one
 * after the other, as they are in memory. Text that is the same in every row is there once, with no
 * offsets. */
void gs_batch_encode(const gs_batch *batch, gs_buffer *out);

/* Replaces the rows of `batch`, which has the columns of the one that was encoded. */
void gs_batch_decode(gs_bytes encoded, gs_batch *batch);

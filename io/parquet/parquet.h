/* Batches to and from Parquet, through libparquet. */
#pragma once
#include "core/batch.h"
#include "io/fs/fs.h"

typedef enum {
    GS_PARQUET_PORTABLE, /* dictionary or plain encoding with snappy, which every reader knows */
    GS_PARQUET_COMPACT,  /* delta and byte-stream-split with zstd */
} gs_parquet_encoding;

typedef struct {
    gs_parquet_encoding encoding;
    const gs_strings *sorted_by; /* ascending, nulls last; may be NULL */
    size_t threads;              /* above 1, a row group's flat columns are encoded side by side */
    size_t plain_page_rows; /* for smaller pages than usual in PORTABLE's plain columns, or 0 */
} gs_parquet_options;

typedef struct gs_parquet_writer gs_parquet_writer;

/* Appends the file to `out` as it is encoded; the caller may empty `out` between calls. `options`
 * may be NULL. Field ids are stored where the schema has them. A struct with no members is left
 * out: Parquet has no way to write one. */
gs_status gs_parquet_writer_new(const gs_schema *schema, const gs_parquet_options *options,
                                gs_buffer *out, gs_parquet_writer **writer, gs_error *err);

/* Adds to the footer's key-value metadata. */
void gs_parquet_writer_add_note(gs_parquet_writer *writer, const char *key, const char *value);

/* Writes `rows`, which has the schema's columns, as one row group. */
gs_status gs_parquet_write(gs_parquet_writer *writer, const gs_batch *rows, gs_error *err);
/* The same, one column after another in the schema's order, so that only one need exist. */
gs_status gs_parquet_write_column(gs_parquet_writer *writer, const gs_column *column,
                                  gs_error *err);
/* Does most of the work of that call ahead of it, for the schema's column `index`. Threads may
 * prepare different columns at once, and while an earlier one is written. */
gs_status gs_parquet_prepare_column(gs_parquet_writer *writer, size_t index,
                                    const gs_column *column, gs_error *err);

gs_status gs_parquet_finish(gs_parquet_writer *writer, gs_error *err);
void gs_parquet_writer_free(gs_parquet_writer *writer);

/* Appends a whole file of `rows` to `out`, in row groups of `group_rows`. `order` lists every row
 * in the order to write them, or is NULL. */
gs_status gs_parquet_encode(const gs_batch *rows, const uint32_t *order, size_t group_rows,
                            const gs_parquet_options *options, gs_buffer *out, gs_error *err);

typedef struct gs_parquet_reader gs_parquet_reader;

/* Reads by byte range. `size` is the file's, or -1 to ask the file system. */
gs_status gs_parquet_open(gs_fs *fs, const char *path, int64_t size, gs_parquet_reader **out,
                          gs_error *err);
void gs_parquet_close(gs_parquet_reader *reader);

const gs_schema *gs_parquet_schema(const gs_parquet_reader *reader);
int64_t gs_parquet_row_count(const gs_parquet_reader *reader);

/* A value of the footer's key-value metadata, or NULL. */
const char *gs_parquet_note(const gs_parquet_reader *reader, const char *key);

/* The first column of type GEOMETRY or GEOGRAPHY, or NULL. `crs` gets its CRS, which may be "". */
const char *gs_parquet_geometry_column(const gs_parquet_reader *reader, const char **crs);

/* Makes text, in ISO 8601, of each column of times that has digits past the microsecond, which
 * would otherwise be refused. It reads the columns of nanoseconds, and starts again. */
gs_status gs_parquet_keep_nanoseconds(gs_parquet_reader *reader, gs_error *err);

/* Bytes read from the file so far. */
uint64_t gs_parquet_fetched(const gs_parquet_reader *reader);

/* Gives the next rows, at most GS_BATCH_ROWS or about 8 MB, and none at the end. The caller owns
 * `out`. */
gs_status gs_parquet_read(gs_parquet_reader *reader, gs_batch *out, gs_error *err);

/* The same for a loop, `for (gs_batch rows = {0}; gs_parquet_next(reader, &rows, &status, err);)`.
 * Frees the last rows first. False at the end, or once `*status` is a failure. */
bool gs_parquet_next(gs_parquet_reader *reader, gs_batch *rows, gs_status *status, gs_error *err);

/* ---- Reading part of a file ---- */

size_t gs_parquet_row_group_count(const gs_parquet_reader *reader);
int64_t gs_parquet_row_group_rows(const gs_parquet_reader *reader, size_t row_group);

/* What the footer says of one of the schema's columns. */
typedef struct {
    gs_column range;    /* the least and the greatest value, NaN aside; no rows if unknown */
    int64_t null_count; /* -1 if unknown */
} gs_parquet_statistics;

/* The caller frees `range`. */
gs_parquet_statistics gs_parquet_statistics_of(const gs_parquet_reader *reader, size_t row_group,
                                               size_t column);

/* Starts again, with a flag for each of the schema's columns and one for each row group. NULL means
 * all. Batches then hold the chosen columns in the schema's order; with none, they only count. */
void gs_parquet_select(gs_parquet_reader *reader, const bool *columns, const bool *row_groups);

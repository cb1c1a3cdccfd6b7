/* Writing one Parquet file of a table, and what a manifest says about it. */
#pragma once
#include "core/period.h"
#include "io/parquet/parquet.h"

typedef enum {
    GS_BY_HOUR,
    GS_BY_DAY,
} gs_partitioning;

static inline int64_t gs_partitioning_unit_us(gs_partitioning partitioning)
{
    return partitioning == GS_BY_HOUR ? GS_HOUR_US : GS_DAY_US;
}

static inline const char *gs_partitioning_name(gs_partitioning partitioning)
{
    return partitioning == GS_BY_HOUR ? "hour" : "day";
}

typedef struct {
    const char *time_column;
    gs_partitioning partitioning;
    gs_parquet_options parquet; /* its `sorted_by` is the table's sort order */
    gs_strings properties;      /* for a new table: names and values in turn */
    bool is_uncached;           /* files are written past the page cache */
    const char *name_tag;       /* if set, files are named UUID-TAG.parquet */
    const gs_column *sources;   /* if set, the rows' GS_SOURCE holds int32 indexes into it */
} gs_table_layout;

/* The tag of a file that holds rows with sparse columns. */
#define GS_SPARSE_TAG "sparse"

/* Whether a failure to read one of a table's files is the file's fault, and not an outage. */
static inline bool gs_is_damage(gs_status status)
{
    return status == GS_BAD_INPUT || status == GS_NOT_FOUND;
}

#define GS_CHECK_ADVICE "; run \"geosluice check\""

/* Yields `status`. If that is damage, the message then points to `geosluice check`. */
gs_status gs_advise_check(gs_status status, gs_error *err);

typedef struct gs_data_file gs_data_file;
typedef GS_LIST(gs_data_file *) gs_data_files;

const char *gs_data_file_path(const gs_data_file *file);
int64_t gs_data_file_rows(const gs_data_file *file); /* deleted ones included */
int64_t gs_data_file_size(const gs_data_file *file);

/* Whether another engine's delete files applied to it when it was scanned. */
bool gs_data_file_has_deletes(const gs_data_file *file);

/* Whether its name has GS_SPARSE_TAG. */
bool gs_data_file_is_sparse(const gs_data_file *file);

/* Its hour or day; all time if another engine did not partition it so. */
gs_period gs_data_file_partition(const gs_data_file *file);

static inline bool gs_data_files_share_partition(const gs_data_file *a, const gs_data_file *b)
{
    gs_period of_a = gs_data_file_partition(a), of_b = gs_data_file_partition(b);
    return of_a.from_us == of_b.from_us && of_a.until_us == of_b.until_us;
}

/* Of a file from a scan: the sequence number of the commit that added its newest rows, and of the
 * one that added the file itself. They differ after a compaction. */
int64_t gs_data_file_sequence_number(const gs_data_file *file);
int64_t gs_data_file_commit_number(const gs_data_file *file);

/* Gives a new file the highest sequence number of the files in its partition that it replaces. */
void gs_data_file_inherit_sequence_number(gs_data_file *file, const gs_data_files *replaced);

/* -1 if the manifest does not say, as for a column that the file lacks. */
int64_t gs_data_file_null_count(const gs_data_file *file, int32_t field_id);

/* Every value that is neither null nor NaN lies between the bounds, both included. False if the
 * manifest has none. Integers include dates and times; bytes are strings and binaries. */
bool gs_data_file_integer_bounds(const gs_data_file *file, int32_t field_id, int64_t bounds[2]);
bool gs_data_file_real_bounds(const gs_data_file *file, int32_t field_id, double bounds[2]);
bool gs_data_file_bytes_bounds(const gs_data_file *file, int32_t field_id, gs_bytes bounds[2]);

void gs_data_file_free(gs_data_file *file);
void gs_data_files_free(gs_data_files *files);

/* Deletes files that no commit has used. After a failure the rest are left to orphan cleanup. */
void gs_data_files_discard(gs_fs *fs, const gs_data_files *files);

/* Writes the `count` rows of `rows` that `order` lists, in that order, as one new file under
 * `location`. They lie in one partition, and the columns carry their field ids. Needs no table
 * handle, so any number of threads can write at once. */
gs_status gs_data_file_write(gs_fs *fs, const char *location, const gs_table_layout *layout,
                             const gs_batch *rows, const uint32_t *order, size_t count,
                             gs_data_file **out, gs_error *err);

/* Reads a Parquet file that lies under the table, and gives what a manifest would say of it. */
gs_status gs_data_file_describe(gs_fs *fs, const char *path, int64_t size,
                                const gs_table_layout *layout, gs_data_file **out, gs_error *err);

/* gs_data_file_write in steps, for a file whose rows are not all in memory at once. */
typedef struct gs_data_file_writer gs_data_file_writer;

/* Borrows `layout`. */
gs_data_file_writer *gs_data_file_writer_new(const gs_table_layout *layout,
                                             const gs_schema *schema);
void gs_data_file_writer_free(gs_data_file_writer *writer);

/* Makes room for a file of this size, which saves copying it as it grows. */
void gs_data_file_writer_reserve(gs_data_file_writer *writer, size_t bytes);

/* Encodes as many of the listed rows as make one row group. `rows` begins with the schema's
 * columns.
 */
gs_status gs_data_file_writer_add_row_group(gs_data_file_writer *writer, const gs_batch *rows,
                                            const uint32_t *order, size_t count, size_t *taken,
                                            gs_error *err);
size_t gs_data_file_writer_size(const gs_data_file_writer *writer);

/* Stores the file, which has at least one row. */
gs_status gs_data_file_writer_finish(gs_data_file_writer *writer, gs_fs *fs, const char *location,
                                     gs_data_file **out, gs_error *err);

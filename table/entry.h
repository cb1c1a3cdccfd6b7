/* A manifest's entry: one file of rows or of deletes, and how it is opened. */
#pragma once
#include "table/layout.h"

typedef enum {
    GS_CONTENT_ROWS,
    GS_CONTENT_POSITION_DELETES,
    GS_CONTENT_EQUALITY_DELETES,
} gs_file_content;

/* Field ids that Iceberg reserves for the columns of a position delete file. */
enum {
    GS_DELETED_PATH_ID = 2147483546,
    GS_DELETED_POSITION_ID = 2147483545,
};

/* What an entry can say about a column. */
typedef enum {
    GS_STAT_BYTES,
    GS_STAT_VALUES,
    GS_STAT_NULLS,
    GS_STAT_NANS,
    GS_STAT_LOWER,
    GS_STAT_UPPER,
    GS_STAT_KINDS,
} gs_stat_kind;

typedef struct {
    int32_t field_id;
    uint32_t size; /* of a bound */
    int64_t value; /* a count, or where in `bounds` a bound begins */
} gs_stat;

typedef GS_LIST(gs_stat) gs_stats;

struct gs_data_file {
    gs_file_content content;
    char *path, *format;
    int64_t rows, size;
    int64_t snapshot_id, sequence_number, file_sequence_number;

    int32_t spec_id;
    gs_period period;
    gs_buffer partition; /* its values that are not null, in a form that can be compared */
    bool unpartitioned;

    gs_stats stats[GS_STAT_KINDS];
    gs_buffer bounds;
    GS_LIST(int64_t) split_offsets;
    int32_t sort_order_id;  /* -1 if unknown */
    gs_field_ids sorted_by; /* of a file that is not committed yet, and so has no order id */
    int64_t written_us;     /* likewise */
    bool is_rewritten;      /* likewise: it has its sequence number already */

    gs_field_ids equality_ids;
    char *referenced_path; /* the only file that these position deletes apply to, or NULL */
    gs_data_files deletes; /* those that applied when it was scanned; the scan owns them */
};

gs_data_file *gs_data_file_new(void);

void gs_data_file_add_count(gs_data_file *file, gs_stat_kind kind, int32_t field_id, int64_t count);
void gs_data_file_add_bound(gs_data_file *file, gs_stat_kind kind, int32_t field_id,
                            gs_bytes bound);

static inline gs_bytes gs_stat_bound(const gs_data_file *file, const gs_stat *stat)
{
    return (gs_bytes){file->bounds.data + stat->value, stat->size};
}

/* For sorting and searching lists of pointers to files. */
int gs_data_file_compare_paths(const void *a, const void *b);

/* ---- Projecting a file's columns onto its table's current schema ---- */

/* Opens a file of rows or of deletes, if it is what its manifest says and has field ids. */
gs_status gs_data_file_open(gs_fs *fs, const gs_data_file *file, gs_parquet_reader **out,
                            gs_error *err);

/* Gives the rows of `stored` with the columns of `wanted`, matched by field id at every depth.
 * Takes their memory from `stored`, which can then only be freed. */
gs_status gs_projection_apply(gs_batch *stored, const gs_schema *wanted, gs_batch *out,
                              gs_error *err);

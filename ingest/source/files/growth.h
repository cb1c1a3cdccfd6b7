/* Tells a file that is still being written from one that is finished. Text need not end in a line
 * break, so the bytes alone cannot say whether a last value of -1 is about to become -105. */
#pragma once
#include "io/fs/fs.h"

/* How much of a file to read. What its writer adds meanwhile is left for a later run. */
typedef struct {
    int64_t bytes;       /* as stored */
    int64_t measured_ms; /* by gs_monotonic_ms */
    bool ends_its_lines; /* its writer has been seen to stop at a line break, and then go on */
    bool is_truncated;   /* it is known to be only the start of another file */
    bool ends_with_line; /* it is truncated, but where that file has a line break */
} gs_file_length;

/* True if the file is open for writing, or no longer has that length. A file that was modified a
 * moment ago is watched for a few seconds, counted from `measured_ms`. If its end `looks_cut`, it
 * counts as being written until it has been left alone for an hour. `cluster` is NULL for a local
 * file. */
gs_status gs_file_is_being_written(gs_fs *cluster, const char *path, gs_file_length length,
                                   bool looks_cut, bool *out, gs_error *err);

/* Whether a reader's failure is explained by the file's being unfinished, as that of gzip, Avro or
 * Parquet that is cut short may be. */
bool gs_file_fails_as_unfinished(gs_fs *cluster, const char *path, gs_file_length length,
                                 gs_status failure);

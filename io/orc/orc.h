/* Batches from ORC, through Arrow's adapter. */
#pragma once
#include "core/batch.h"
#include "io/fs/fs.h"

typedef struct gs_orc_reader gs_orc_reader;

/* Reads by byte range. Borrows `fs`. */
gs_status gs_orc_open(gs_fs *fs, const char *path, int64_t size, gs_orc_reader **out,
                      gs_error *err);
void gs_orc_close(gs_orc_reader *reader);

const gs_schema *gs_orc_schema(const gs_orc_reader *reader);

/* As gs_parquet_keep_nanoseconds. */
gs_status gs_orc_keep_nanoseconds(gs_orc_reader *reader, gs_error *err);

/* Bytes read from the file so far. */
uint64_t gs_orc_fetched(const gs_orc_reader *reader);

/* Gives the next rows, at most GS_BATCH_ROWS or about 8 MB, and none at the end. The caller owns
 * `out`. */
gs_status gs_orc_read(gs_orc_reader *reader, gs_batch *out, gs_error *err);

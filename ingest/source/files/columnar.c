/* Parquet and ORC, which are read by byte range and not through the stream. */
#include "ingest/source/files/reader.h"
#include "io/orc/orc.h"
#include "io/parquet/parquet.h"

typedef struct {
    gs_fs *disk; /* NULL if the file lies on a cluster */
    gs_parquet_reader *parquet;
    gs_orc_reader *orc;
} columnar_file;

static gs_fs *fs_of(columnar_file *file, const gs_input *input, gs_error *err)
{
    if (input->stream.cluster)
        return input->stream.cluster;
    gs_fs_open("/", NULL, &file->disk, err);
    return file->disk;
}

static gs_status open_parquet(void *state, gs_input *input, gs_error *err)
{
    columnar_file *file = state;
    gs_status status = gs_parquet_open(fs_of(file, input, err), input->path, input->stream.size,
                                       &file->parquet, err);
    if (status == GS_OK)
        input->schema = gs_batch_like(gs_parquet_schema(file->parquet));
    return status;
}

static gs_status open_orc(void *state, gs_input *input, gs_error *err)
{
    columnar_file *file = state;
    gs_status status =
        gs_orc_open(fs_of(file, input, err), input->path, input->stream.size, &file->orc, err);
    if (status == GS_OK)
        input->schema = gs_batch_like(gs_orc_schema(file->orc));
    return status;
}

static gs_status read_columns(void *state, gs_input *input, gs_file_chunk *chunk, gs_error *err)
{
    columnar_file *file = state;
    gs_status status = file->orc ? gs_orc_read(file->orc, &chunk->rows, err)
                                 : gs_parquet_read(file->parquet, &chunk->rows, err);
    input->fetched = file->orc ? gs_orc_fetched(file->orc) : gs_parquet_fetched(file->parquet);
    if (status != GS_OK || chunk->rows.rows == 0)
        return status;
    gs_file_chunk_accept_rows(chunk);
    return GS_OK;
}

static void close_columns(void *state)
{
    columnar_file *file = state;
    gs_parquet_close(file->parquet);
    gs_orc_close(file->orc);
    gs_fs_close(file->disk);
}

const gs_file_format gs_parquet_format = {false, sizeof(columnar_file), open_parquet, read_columns,
                                          close_columns};
const gs_file_format gs_orc_format = {false, sizeof(columnar_file), open_orc, read_columns,
                                      close_columns};

/* Parquet and ORC, which are read by byte range and not through the stream. */
#include "ingest/columnar/geoparquet.h"
#include "ingest/file_format.h"
#include "io/orc/orc.h"
#include "io/parquet/parquet.h"

enum {
    ORC_DETECT_BYTES = 32
};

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
        status = gs_parquet_keep_nanoseconds(file->parquet, err);
    if (status != GS_OK)
        return status;
    input->schema = gs_batch_like(gs_parquet_schema(file->parquet));
    input->geometry = gs_geoparquet_geometry(file->parquet);
    return GS_OK;
}

static gs_status open_orc(void *state, gs_input *input, gs_error *err)
{
    columnar_file *file = state;
    gs_status status =
        gs_orc_open(fs_of(file, input, err), input->path, input->stream.size, &file->orc, err);
    if (status == GS_OK)
        status = gs_orc_keep_nanoseconds(file->orc, err);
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

static bool is_parquet(gs_bytes start)
{
    return gs_input_starts_with(start, "PAR1");
}

/* A CSV header can start with "ORC" too, but no control character follows it. */
static bool is_orc(gs_bytes start)
{
    bool is_binary = false;
    for (size_t i = 0; i < GS_MIN(start.size, (size_t)ORC_DETECT_BYTES); i++)
        is_binary |= (uint8_t)start.data[i] < '\t';
    return is_binary && gs_input_starts_with(start, "ORC");
}

const gs_file_format gs_parquet_format = {
    .names = (const char *const[]){"parquet", "geoparquet", NULL},
    .detect = is_parquet,
    .has_random_access = true,
    .state_size = sizeof(columnar_file),
    .open = open_parquet,
    .read = read_columns,
    .close = close_columns,
};

const gs_file_format gs_orc_format = {
    .names = (const char *const[]){"orc", NULL},
    .detect = is_orc,
    .has_random_access = true,
    .state_size = sizeof(columnar_file),
    .open = open_orc,
    .read = read_columns,
    .close = close_columns,
};

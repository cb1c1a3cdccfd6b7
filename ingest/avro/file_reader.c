/* Avro container files as an input format. */
#include "ingest/avro/decoder.h"
#include "ingest/file_format.h"
#include "io/avro/container.h"

#include <inttypes.h>

typedef struct {
    gs_avro_reader *container;
    gs_avro_decoder *decoder;
    gs_avro_block block; /* what is left of it */
} avro_file;

static gs_status supply(void *context, void *out, size_t capacity, size_t *size, gs_error *err)
{
    gs_file_stream *stream = context;
    gs_status status = gs_file_stream_want(stream, 1, err);
    *size = GS_MIN(capacity, stream->unread.size);
    memcpy(out, stream->unread.data, *size);
    gs_file_stream_consume(stream, *size);
    return status;
}

static gs_status open_avro(void *state, gs_input *input, gs_error *err)
{
    avro_file *file = state;
    gs_status status = gs_avro_reader_open(supply, &input->stream, &file->container, err);
    if (status != GS_OK)
        return status;
    gs_bytes schema = gs_bytes_of(gs_avro_reader_metadata(file->container, "avro.schema"));
    status = gs_avro_decoder_new(schema, NULL, &file->decoder, err);
    if (status == GS_OK)
        input->schema = gs_batch_like(gs_avro_decoder_rows(file->decoder));
    return status;
}

static gs_status read_record(avro_file *file, gs_file_chunk *chunk, gs_error *err)
{
    gs_bytes record = file->block.data;
    gs_status status = gs_avro_decode_next(file->decoder, &file->block.data, err);
    record.size -= file->block.data.size;
    if (status != GS_OK && status != GS_BAD_INPUT)
        return gs_fail_in(err, GS_BAD_INPUT, "the file is damaged at record %" PRId64,
                          chunk->next.offset);
    if (--file->block.records == 0 && file->block.data.size > 0)
        return gs_fail(err, GS_BAD_INPUT,
                       "the file is damaged at record %" PRId64 ": its block goes on past it",
                       chunk->next.offset);
    if (status == GS_OK)
        gs_file_chunk_accept(chunk, record, 0);
    else
        gs_file_chunk_reject(chunk, record, 0, err->message);
    return GS_OK;
}

static gs_status read_avro(void *state, gs_input *input, gs_file_chunk *chunk, gs_error *err)
{
    avro_file *file = state;
    gs_status status = GS_OK;
    while (status == GS_OK && !gs_file_chunk_is_full(chunk) &&
           !gs_avro_decoder_is_full(file->decoder)) {
        if (file->block.records == 0) {
            if (gs_input_should_deliver(input, chunk))
                break;
            status = gs_avro_reader_next(file->container, &file->block, err);
        }
        if (status != GS_OK || file->block.records == 0)
            break;
        status = read_record(file, chunk, err);
    }
    chunk->rows = gs_avro_decoder_take(file->decoder);
    return status;
}

static void close_avro(void *state)
{
    avro_file *file = state;
    gs_avro_decoder_free(file->decoder);
    gs_avro_reader_close(file->container);
}

static bool is_avro(gs_bytes start)
{
    return gs_input_starts_with(start, "Obj\x01");
}

const gs_file_format gs_avro_format = {
    .names = (const char *const[]){"avro", NULL},
    .detect = is_avro,
    .state_size = sizeof(avro_file),
    .open = open_avro,
    .read = read_avro,
    .close = close_avro,
};

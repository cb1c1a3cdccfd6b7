#include "ingest/source/files/reader.h"

#include "core/clock.h"
#include "ingest/file_format.h"
#include "ingest/source/files/partition.h"

struct gs_input_reader {
    gs_input input;
    const gs_file_format *format;
    void *state;
    bool is_pipe;
    gs_spool spool;
    gs_columns folders;
    gs_schema schema; /* with the folders' columns */
};

static gs_status open_stream(gs_input_reader *reader, const char *path, gs_error *err)
{
    gs_file_stream *stream = &reader->input.stream;
    gs_file_stream_close(stream);
    reader->input.path = path;
    const gs_input_reader_options *options = reader->input.options;
    int64_t size = options->length && !reader->spool.file ? options->length->bytes : INT64_MAX;
    gs_status status = gs_file_stream_open_start(options->cluster, path, size, stream, err);
    if (status == GS_OK)
        status = gs_file_stream_want(stream, 8, err);
    if (gs_input_starts_with(stream->unread, "\xef\xbb\xbf"))
        gs_file_stream_consume(stream, 3);
    return status;
}

static bool needs_spool(const gs_input_reader *reader)
{
    const gs_file_stream *stream = &reader->input.stream;
    if (reader->format->has_random_access)
        return stream->is_pipe || stream->gunzip;
    return reader->format->is_schemaless && stream->is_pipe && reader->input.options->rewinds;
}

static void add_folder_columns(const gs_input_reader *reader, gs_batch *rows)
{
    for (size_t i = 0; rows->columns.count > 0 && i < reader->folders.count; i++) {
        const gs_column *folder = &reader->folders.items[i];
        if (gs_batch_find(rows, folder->name))
            continue;
        gs_column *column = gs_columns_add(&rows->columns, gs_column_like(folder));
        if (gs_column_is_null(folder, 0))
            gs_column_add_nulls(column, rows->rows);
        else
            gs_column_repeat_bytes(column, gs_column_bytes(folder, 0), rows->rows);
    }
}

static gs_status open_format(gs_input_reader *reader, gs_error *err)
{
    reader->state = gs_alloc(1, reader->format->state_size);
    gs_status status = reader->format->open(reader->state, &reader->input, err);
    reader->schema = gs_batch_like(&reader->input.schema);
    add_folder_columns(reader, &reader->schema);
    return status;
}

static void close_format(gs_input_reader *reader)
{
    if (reader->state)
        reader->format->close(reader->state);
    free(reader->state);
    reader->state = NULL;
    gs_batch_free(&reader->input.schema);
    gs_batch_free(&reader->schema);
}

gs_status gs_input_reader_open(const char *path, const gs_input_reader_options *options,
                               gs_input_reader **out, gs_error *err)
{
    gs_input_reader *reader = gs_alloc(1, sizeof *reader);
    reader->input.options = options;
    gs_status status = open_stream(reader, path, err);
    reader->is_pipe = reader->input.stream.is_pipe;
    if (status == GS_OK)
        status = gs_folder_columns(path, &reader->folders, err);
    if (status == GS_OK)
        status = gs_file_format_choose(&reader->input, &reader->format, err);
    if (status == GS_OK && needs_spool(reader)) {
        status = gs_file_stream_spool(&reader->input.stream, &reader->spool, err);
        if (status == GS_OK)
            status = open_stream(reader, reader->spool.path, err);
    }
    if (status == GS_OK)
        status = open_format(reader, err);
    if (status == GS_OK)
        *out = reader;
    else
        gs_input_reader_close(reader);
    return status;
}

void gs_input_reader_close(gs_input_reader *reader)
{
    if (!reader)
        return;
    close_format(reader);
    gs_file_stream_close(&reader->input.stream);
    gs_spool_close(&reader->spool);
    gs_columns_free(&reader->folders);
    free(reader);
}

const gs_schema *gs_input_reader_schema(const gs_input_reader *reader)
{
    return reader->schema.columns.count > 0 ? &reader->schema : NULL;
}

bool gs_input_reader_declares(const gs_input_reader *reader, const char *name)
{
    return gs_batch_find(&reader->input.schema, name);
}

uint64_t gs_input_reader_fetched(const gs_input_reader *reader)
{
    return (uint64_t)reader->input.stream.position + reader->input.fetched;
}

gs_tail gs_input_reader_tail(const gs_input_reader *reader)
{
    return reader->input.tail;
}

bool gs_input_reader_is_text(const gs_input_reader *reader)
{
    return reader->format->is_text;
}

bool gs_input_reader_is_pipe(const gs_input_reader *reader)
{
    return reader->is_pipe;
}

bool gs_input_reader_is_idle(const gs_input_reader *reader)
{
    const gs_file_stream *stream = &reader->input.stream;
    return reader->format->is_text && !stream->gunzip && stream->unread.size == 0 &&
           gs_file_stream_would_wait(stream);
}

gs_status gs_input_reader_read(gs_input_reader *reader, gs_file_chunk *chunk, gs_error *err)
{
    gs_file_chunk_clear(chunk);
    reader->input.chunk_began_ms = gs_monotonic_ms();
    gs_status status = reader->format->read(reader->state, &reader->input, chunk, err);
    add_folder_columns(reader, &chunk->rows);
    return status;
}

gs_status gs_input_reader_rewind(gs_input_reader *reader, gs_error *err)
{
    close_format(reader);
    gs_status status = open_stream(reader, reader->input.path, err);
    return status == GS_OK ? open_format(reader, err) : status;
}

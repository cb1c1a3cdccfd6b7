#include "ingest/source/files/reader.h"

#include "core/clock.h"
#include "core/text.h"
#include "ingest/file_format.h"
#include "ingest/source/files/partition.h"
#include "ingest/source/files/read_ahead.h"

#include <sys/stat.h>

enum {
    /* A look at the start of a file, or a small file, is not worth any threads. */
    CHUNKS_BEFORE_READING_AHEAD = 5,
    MAX_PAUSE_CHUNKS = 256,
};

struct gs_input_reader {
    gs_input input;
    const gs_file_format *format;
    void *state;
    bool is_pipe;
    gs_spool spool;
    gs_columns folders;
    gs_schema schema; /* with the folders' columns */

    gs_read_ahead *ahead;
    size_t chunks_to_wait; /* before reading ahead */
    size_t pause_chunks;   /* that wait, the next time that reading ahead stops */
};

static gs_status open_stream(gs_input_reader *reader, const char *path, gs_error *err)
{
    gs_file_stream *stream = &reader->input.stream;
    gs_file_stream_close(stream);
    reader->input.path = path;
    const gs_input_reader_options *options = reader->input.options;
    int64_t size = options->length && !reader->spool.file ? options->length->bytes : INT64_MAX;
    gs_status status = gs_file_stream_open_start(options->cluster, path, size,
                                                 gs_input_sublayer(options), stream, err);
    /* Which of an archive's files are read depends on the options. */
    if (status == GS_OK && options->observer.see && !reader->spool.file && !stream->is_pipe &&
        stream->zip == GS_ZIP_NONE)
        gs_file_stream_observe(stream, options->observer);
    return status == GS_OK ? gs_input_skip_mark(&reader->input, err) : status;
}

static gs_status reopen_from_spool(gs_input_reader *reader, gs_error *err)
{
    gs_spool spool = {0};
    gs_status status = gs_spool_stream(&reader->input.stream, NULL, &spool, err);
    gs_spool_close(&reader->spool);
    reader->spool = spool;
    return status == GS_OK ? open_stream(reader, spool.path, err) : status;
}

static char *name_of_contents(const gs_file_stream *stream, const char *path)
{
    static const char *const endings[] = {".gz", ".zst", ".zstd", ".bz2", ".xz"};
    if (stream->zip == GS_ZIP_TABLES && stream->members.count > 0)
        return gs_strdup(stream->members.items[0]);
    for (size_t i = 0; i < GS_COUNT(endings); i++)
        if (gs_text_ends_in(path, endings[i]))
            return gs_strndup(path, strlen(path) - strlen(endings[i]));
    return gs_strdup(path);
}

static gs_status open_input(gs_input_reader *reader, const char *path, gs_error *err)
{
    gs_input *input = &reader->input;
    struct stat about;
    input->path = path;
    input->is_folder =
        !input->options->mapping && stat(path, &about) == 0 && S_ISDIR(about.st_mode);
    gs_status status = input->is_folder ? GS_OK : open_stream(reader, path, err);
    reader->is_pipe = input->stream.is_pipe;
    /* A zip archive's index is at its end. */
    if (status == GS_OK && input->stream.zip == GS_ZIP_NONE && gs_is_zip(input->stream.unread))
        status = reopen_from_spool(reader, err);
    input->name = name_of_contents(&input->stream, path);
    return status;
}

static bool needs_spool(const gs_input_reader *reader)
{
    const gs_file_stream *stream = &reader->input.stream;
    if (reader->format->has_random_access)
        return stream->is_pipe || gs_file_stream_is_packed(stream);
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

gs_status gs_input_reader_describe_geometry(const gs_input_reader *reader, gs_mapping *mapping,
                                            gs_error *err)
{
    const gs_input *input = &reader->input;
    const gs_input_geometry *geometry = &input->geometry;
    return gs_mapping_set_geometry(mapping, &input->schema, geometry->column, geometry->crs,
                                   geometry->is_converted ? NULL : input->options->file.crs, err);
}

/* Other files may have been opened with the same mapping since the last call. */
static gs_status describe_geometry(const gs_input_reader *reader, gs_error *err)
{
    gs_mapping *mapping = reader->input.options->mapping;
    return mapping ? gs_input_reader_describe_geometry(reader, mapping, err) : GS_OK;
}

static gs_status open_format(gs_input_reader *reader, gs_error *err)
{
    reader->state = gs_alloc(1, reader->format->state_size);
    reader->chunks_to_wait = CHUNKS_BEFORE_READING_AHEAD;
    reader->pause_chunks = 1;
    gs_status status = reader->format->open(reader->state, &reader->input, err);
    reader->schema = gs_batch_like(&reader->input.schema);
    add_folder_columns(reader, &reader->schema);
    return status == GS_OK ? describe_geometry(reader, err) : status;
}

static void close_format(gs_input_reader *reader)
{
    gs_read_ahead_stop(reader->ahead);
    reader->ahead = NULL;
    if (reader->state)
        reader->format->close(reader->state);
    free(reader->state);
    reader->state = NULL;
    gs_batch_free(&reader->input.schema);
    gs_batch_free(&reader->schema);
    gs_input_geometry *geometry = &reader->input.geometry;
    free(geometry->column);
    free(geometry->encoding);
    free(geometry->crs);
    *geometry = (gs_input_geometry){0};
    gs_spool_close(&reader->input.copy);
}

gs_status gs_input_reader_open(const char *path, const gs_input_reader_options *options,
                               gs_input_reader **out, gs_error *err)
{
    gs_input_reader *reader = gs_alloc(1, sizeof *reader);
    reader->input.options = options;
    /* The search for a header must not go by the geometry of the file before. */
    gs_status status = describe_geometry(reader, err);
    if (status == GS_OK)
        status = open_input(reader, path, err);
    if (status == GS_OK && options->mapping && !options->table)
        status = gs_folder_columns(path, &reader->folders, err);
    if (status == GS_OK)
        status = gs_file_format_choose(&reader->input, &reader->format, err);
    if (status == GS_OK && needs_spool(reader))
        status = reopen_from_spool(reader, err);
    if (status == GS_OK && reader->format->convert)
        status = reader->format->convert(&reader->input, &reader->format, err);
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
    free(reader->input.name);
    free(reader);
}

const gs_schema *gs_input_reader_schema(const gs_input_reader *reader)
{
    return reader->schema.columns.count > 0 ? &reader->schema : NULL;
}

const gs_input_geometry *gs_input_reader_geometry(const gs_input_reader *reader)
{
    return &reader->input.geometry;
}

bool gs_input_reader_declares(const gs_input_reader *reader, const char *name)
{
    return gs_batch_find(&reader->input.schema, name);
}

uint64_t gs_input_reader_fetched(const gs_input_reader *reader)
{
    int64_t position =
        reader->ahead ? gs_read_ahead_position(reader->ahead) : reader->input.stream.position;
    return (uint64_t)position + reader->input.fetched;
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
    return stream->is_pipe && reader->format->is_text && !gs_file_stream_is_packed(stream) &&
           stream->unread.size == 0 && gs_file_stream_would_wait(stream);
}

/* Text that cannot be read ahead has been fetched and perhaps parsed in vain, so each such stop
 * doubles the wait before the next try. A pipe's records must not wait for a block to fill. */
static bool read_ahead(gs_input_reader *reader, gs_file_chunk *chunk)
{
    gs_input *input = &reader->input;
    if (!reader->format->read_lines || !input->options->mapping || input->stream.is_pipe)
        return false;
    if (reader->chunks_to_wait > 0) {
        reader->chunks_to_wait--;
        return false;
    }
    if (!reader->ahead)
        reader->ahead =
            gs_read_ahead_start(reader->format, reader->state, input, chunk->next.source);
    if (reader->ahead && gs_read_ahead_next(reader->ahead, chunk))
        return true;
    gs_read_ahead_stop(reader->ahead);
    reader->ahead = NULL;
    reader->chunks_to_wait = reader->pause_chunks;
    reader->pause_chunks = GS_MIN(2 * reader->pause_chunks, (size_t)MAX_PAUSE_CHUNKS);
    return false;
}

gs_status gs_input_reader_read(gs_input_reader *reader, gs_file_chunk *chunk, gs_error *err)
{
    gs_file_chunk_clear(chunk);
    reader->input.chunk_began_ms = gs_monotonic_ms();
    gs_status status = describe_geometry(reader, err);
    if (status == GS_OK && !read_ahead(reader, chunk))
        status = reader->format->read(reader->state, &reader->input, chunk, err);
    add_folder_columns(reader, &chunk->rows);
    return status;
}

gs_status gs_input_reader_rewind(gs_input_reader *reader, gs_error *err)
{
    close_format(reader);
    gs_status status = open_stream(reader, reader->input.path, err);
    return status == GS_OK ? open_format(reader, err) : status;
}

#include "ingest/source/files/reader.h"

#include "core/clock.h"
#include "core/text.h"
#include "ingest/source/files/partition.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    ORC_SNIFF_BYTES = 32,
    LONGEST_TRICKLE_MS = 100,
};

struct gs_input_reader {
    gs_input input;
    const gs_file_format *format;
    void *state;
    bool is_pipe;
    gs_spool spool;
    gs_columns folders;
    gs_schema schema; /* with the folders' columns */
};

static const gs_file_format *format_named(gs_bytes name)
{
    static const struct {
        const char *name;
        const gs_file_format *format;
    } formats[] = {
        {"csv", &gs_csv_format},         {"tsv", &gs_csv_format},     {"json", &gs_json_format},
        {"jsonl", &gs_json_format},      {"ndjson", &gs_json_format}, {"avro", &gs_avro_format},
        {"parquet", &gs_parquet_format}, {"orc", &gs_orc_format},
    };
    for (size_t i = 0; i < GS_COUNT(formats); i++)
        if (gs_text_is_word(name, formats[i].name))
            return formats[i].format;
    return NULL;
}

static gs_bytes extension_of(const char *path)
{
    size_t end = strlen(path) - (gs_text_ends_in(path, ".gz") ? 3 : 0);
    const char *dot = memrchr(path, '.', end);
    return dot ? (gs_bytes){dot + 1, (size_t)(path + end - dot - 1)} : gs_bytes_of("");
}

static bool starts_with(const gs_file_stream *stream, const char *prefix)
{
    size_t size = strlen(prefix);
    return stream->unread.size >= size && memcmp(stream->unread.data, prefix, size) == 0;
}

/* A header can start with "ORC" too, but no control character follows it. */
static bool is_orc(const gs_file_stream *stream)
{
    bool is_binary = false;
    for (size_t i = 0; i < GS_MIN(stream->unread.size, (size_t)ORC_SNIFF_BYTES); i++)
        is_binary |= (uint8_t)stream->unread.data[i] < '\t';
    return is_binary && starts_with(stream, "ORC");
}

static const gs_file_format *format_by_contents(const gs_file_stream *stream)
{
    if (is_orc(stream))
        return &gs_orc_format;
    if (starts_with(stream, "PAR1"))
        return &gs_parquet_format;
    if (starts_with(stream, "Obj\x01"))
        return &gs_avro_format;
    const char *at = stream->unread.data, *end = at + stream->unread.size;
    while (at < end && (isspace((uint8_t)*at) || *at == '['))
        at++;
    return at < end && *at == '{' ? &gs_json_format : &gs_csv_format;
}

static gs_status check_is_text(const gs_file_stream *stream, gs_error *err)
{
    if (starts_with(stream, "\xff\xfe") || starts_with(stream, "\xfe\xff"))
        return gs_fail(err, GS_BAD_INPUT,
                       "the text is UTF-16; save it as UTF-8, or convert it with iconv");
    if (starts_with(stream, "PK\x03\x04"))
        return gs_fail(err, GS_BAD_INPUT,
                       "this is a zip archive or a workbook; unpack it, or save it as CSV");
    return GS_OK;
}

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
    if (starts_with(stream, "\xef\xbb\xbf"))
        gs_file_stream_consume(stream, 3);
    return status;
}

static gs_status choose_format(gs_input_reader *reader, gs_error *err)
{
    gs_input *input = &reader->input;
    const char *name = input->options->format;
    reader->format = format_named(name ? gs_bytes_of(name) : extension_of(input->path));
    if (!reader->format && name)
        return gs_fail(err, GS_BAD_CONFIG,
                       "unknown format \"%s\"; files can be csv, tsv, json, parquet, orc or avro",
                       name);
    if (!reader->format)
        reader->format = format_by_contents(&input->stream);
    return reader->format->is_text ? check_is_text(&input->stream, err) : GS_OK;
}

static bool needs_spool(const gs_input_reader *reader)
{
    const gs_file_stream *stream = &reader->input.stream;
    if (reader->format == &gs_parquet_format || reader->format == &gs_orc_format)
        return stream->is_pipe || stream->gunzip;
    return reader->format == &gs_json_format && stream->is_pipe && reader->input.options->rewinds;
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
        status = choose_format(reader, err);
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

bool gs_input_should_deliver(const gs_input *input, const gs_file_chunk *chunk)
{
    return chunk->records > 0 && input->stream.is_pipe &&
           (gs_monotonic_ms() - input->chunk_began_ms >= LONGEST_TRICKLE_MS ||
            gs_file_stream_would_wait(&input->stream));
}

gs_status gs_input_judge_tail(gs_input *input, bool looks_cut, gs_error *err)
{
    const gs_file_length *length = input->options->length;
    gs_file_stream *stream = &input->stream;
    bool is_truncated = length && length->is_truncated;
    bool is_left = is_truncated && (looks_cut || !length->ends_with_line);
    gs_status status = GS_OK;
    if (length && !is_truncated && !stream->is_pipe)
        status = gs_file_is_being_written(stream->cluster, input->path, *length,
                                          looks_cut || length->ends_its_lines, &is_left, err);
    input->tail = is_left ? GS_TAIL_LEFT : GS_TAIL_TAKEN;
    if (is_left)
        gs_file_stream_consume(stream, stream->unread.size);
    return status;
}

gs_status gs_input_extend_record(gs_input *input, int64_t line, gs_error *err)
{
    if (input->stream.unread.size > GS_MAX_RECORD_BYTES)
        return gs_fail(err, GS_BAD_INPUT,
                       "line %" PRId64 ": the record is longer than the limit of %d MB", line,
                       GS_MAX_RECORD_BYTES >> 20);
    return gs_file_stream_fill(&input->stream, err);
}

/* JSON Lines; also an array of objects, and objects that each spread over several lines. */
#include "core/text.h"
#include "ingest/file_format.h"
#include "ingest/json/decoder.h"

#include <ctype.h>

typedef struct {
    gs_json_decoder *decoder;
    bool has_begun;
    bool by_brackets; /* a record ends where its brackets close, not where its line does */
    bool in_array;
} json_file;

static gs_status open_json(void *state, gs_input *input, gs_error *err)
{
    json_file *file = state;
    file->decoder = gs_json_decoder_new();
    input->line = 1;
    gs_status status = gs_input_begin_text(input, err);
    return status == GS_OK ? gs_file_stream_want(&input->stream, 1, err) : status;
}

static bool opens_indented_object(gs_bytes text)
{
    return text.size > 1 && text.data[0] == '{' && (text.data[1] == '\n' || text.data[1] == '\r');
}

static void skip_between_records(json_file *file, gs_input *input)
{
    gs_file_stream *stream = &input->stream;
    for (; stream->unread.size > 0; gs_file_stream_consume(stream, 1)) {
        char next = stream->unread.data[0];
        input->line += next == '\n';
        if (isspace((uint8_t)next))
            continue;
        if (!file->has_begun)
            file->by_brackets = next == '[' || opens_indented_object(stream->unread);
        file->has_begun = true;
        if (file->by_brackets && next == (file->in_array ? ']' : '['))
            file->in_array = !file->in_array;
        else if (!file->by_brackets || next != ',')
            return;
    }
}

/* Both give the size of the record that starts `text`, or 0 if it does not end there. */

static size_t size_by_line(gs_bytes text)
{
    const char *end = memchr(text.data, '\n', text.size);
    return end ? (size_t)(end - text.data) - (end[-1] == '\r') : 0;
}

static size_t size_by_brackets(gs_bytes text)
{
    size_t depth = 0;
    bool in_string = false;
    for (size_t at = 0; at < text.size; at++) {
        char next = text.data[at];
        if (next == '"')
            in_string = !in_string;
        else if (in_string)
            at += next == '\\';
        else if (next == '{' || next == '[')
            depth++;
        else if (depth == 0 && at > 0 && (next == ',' || next == ']' || next == '\n'))
            return at;
        else if (depth == 1 && (next == '}' || next == ']'))
            return at + 1;
        else if (depth > 1 && (next == '}' || next == ']'))
            depth--;
    }
    return 0;
}

static gs_status read_record(json_file *file, gs_input *input, size_t size, gs_file_chunk *chunk,
                             gs_error *err)
{
    gs_bytes record = {input->stream.unread.data, size};
    gs_file_stream_consume(&input->stream, size);
    gs_error reason;
    if (gs_json_decode(file->decoder, record, &reason) == GS_OK)
        gs_file_chunk_accept(chunk, record, input->line);
    else if (gs_text_is_utf8(record))
        gs_file_chunk_reject(chunk, record, input->line, reason.message);
    else
        return gs_input_fail_encoding(input->line, err);
    for (size_t i = 0; file->by_brackets && i < record.size; i++)
        input->line += record.data[i] == '\n';
    return GS_OK;
}

/* An object whose brackets close is whole, whatever its writer does next. */
static gs_status judge_tail(gs_input *input, gs_error *err)
{
    gs_bytes text = input->stream.unread;
    if (text.data[0] != '{' || size_by_brackets(text) == 0)
        return gs_input_judge_tail(input, true, err);
    input->tail = GS_TAIL_TAKEN;
    return GS_OK;
}

static bool is_full(const json_file *file, const gs_file_chunk *chunk)
{
    return gs_file_chunk_is_full(chunk) || gs_json_decoder_is_full(file->decoder);
}

/* Reads until the chunk is full, or the next record does not end within the unread text. */
static gs_status read_whole_records(json_file *file, gs_input *input, gs_file_chunk *chunk,
                                    gs_error *err)
{
    for (gs_status status = GS_OK;;) {
        skip_between_records(file, input);
        if (status != GS_OK || is_full(file, chunk))
            return status;
        gs_bytes text = input->stream.unread;
        size_t size = file->by_brackets ? size_by_brackets(text) : size_by_line(text);
        if (size == 0)
            return GS_OK;
        status = read_record(file, input, size, chunk, err);
    }
}

/* For what is left at the end of the file, if anything. */
static gs_status read_last_record(json_file *file, gs_input *input, gs_file_chunk *chunk,
                                  gs_error *err)
{
    const gs_bytes *text = &input->stream.unread;
    if (file->in_array)
        return gs_fail(err, GS_BAD_INPUT, "the JSON array never ends; is it cut short?");
    gs_status status = text->size > 0 ? judge_tail(input, err) : GS_OK;
    return status == GS_OK && text->size > 0 ? read_record(file, input, text->size, chunk, err)
                                             : status;
}

static gs_status read_json(void *state, gs_input *input, gs_file_chunk *chunk, gs_error *err)
{
    json_file *file = state;
    gs_status status = read_whole_records(file, input, chunk, err);
    while (status == GS_OK && !is_full(file, chunk)) {
        if (input->stream.at_end) {
            status = read_last_record(file, input, chunk, err);
            break;
        }
        if (gs_input_should_deliver(input, chunk))
            break;
        status = gs_input_extend_record(input, input->line, err);
        if (status == GS_OK)
            status = read_whole_records(file, input, chunk, err);
    }
    chunk->rows = gs_json_decoder_take(file->decoder);
    return status;
}

static bool read_json_lines(const void *state, gs_input *lines, gs_file_chunk *chunk)
{
    json_file file = *(const json_file *)state;
    if (file.by_brackets)
        return false;
    file.decoder = gs_json_decoder_new();
    gs_json_decoder_expect(file.decoder, chunk->origins.capacity, lines->stream.unread.size);
    gs_status status = read_whole_records(&file, lines, chunk, &(gs_error){0});
    chunk->rows = gs_json_decoder_take(file.decoder);
    gs_json_decoder_free(file.decoder);
    return status == GS_OK;
}

static void close_json(void *state)
{
    json_file *file = state;
    gs_json_decoder_free(file->decoder);
}

static bool is_json(gs_bytes start)
{
    const char *at = start.data, *end = at + start.size;
    while (at < end && (isspace((uint8_t)*at) || *at == '['))
        at++;
    return at < end && *at == '{';
}

const gs_file_format gs_json_format = {
    .names = (const char *const[]){"json", "jsonl", "ndjson", NULL},
    .detect = is_json,
    .is_text = true,
    .is_schemaless = true,
    .state_size = sizeof(json_file),
    .open = open_json,
    .read = read_json,
    .read_lines = read_json_lines,
    .close = close_json,
};

#include "ingest/source/files/input.h"

#include "core/clock.h"
#include "core/text.h"

#include <inttypes.h>

enum {
    LONGEST_TRICKLE_MS = 100
};

gs_status gs_input_skip_mark(gs_input *input, gs_error *err)
{
    gs_status status = gs_file_stream_want(&input->stream, 8, err);
    input->has_utf8_mark = gs_input_starts_with(input->stream.unread, "\xef\xbb\xbf");
    if (input->has_utf8_mark)
        gs_file_stream_consume(&input->stream, 3);
    return status;
}

gs_status gs_input_begin_text(gs_input *input, gs_error *err)
{
    const char *encoding = input->options->file.encoding;
    gs_bytes start = input->stream.unread;
    if (!encoding || gs_text_is_word(gs_bytes_of(encoding), "UTF-8")) {
        if (gs_input_starts_with(start, "\xff\xfe") || gs_input_starts_with(start, "\xfe\xff"))
            return gs_fail(err, GS_BAD_CONFIG, "the text is UTF-16; " GS_ENCODING_ADVICE);
        return GS_OK;
    }
    if (input->has_utf8_mark)
        return gs_fail(err, GS_BAD_CONFIG, "the text is marked as UTF-8, so it is not %s",
                       encoding);
    gs_status status = gs_file_stream_transcode(&input->stream, encoding, err);
    return status == GS_OK ? gs_input_skip_mark(input, err) : status;
}

gs_status gs_input_fail_encoding(int64_t line, gs_error *err)
{
    return gs_fail(err, GS_BAD_INPUT,
                   "line %" PRId64 ": the text is not UTF-8; " GS_ENCODING_ADVICE, line);
}

gs_status gs_input_as_file(gs_input *input, const char *extension, const char **path, gs_error *err)
{
    gs_file_stream *stream = &input->stream;
    bool is_as_stored = !stream->is_pipe && !stream->cluster && !stream->transcoder &&
                        !gs_file_stream_is_packed(stream);
    *path = input->path;
    if (input->is_folder || (is_as_stored && gs_text_ends_in(input->path, extension)))
        return GS_OK;
    gs_status status = gs_spool_stream(stream, extension, &input->copy, err);
    *path = input->copy.path;
    return status;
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
    if (input->stream.unread.size > gs_input_max_record_bytes(input))
        return gs_fail(err, GS_BAD_INPUT,
                       "line %" PRId64 ": the record is longer than the limit of %zu MB", line,
                       gs_input_max_record_bytes(input) >> 20);
    return gs_file_stream_fill(&input->stream, err);
}

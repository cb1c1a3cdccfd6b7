#include "ingest/source/files/input.h"

#include "core/clock.h"

#include <inttypes.h>

enum {
    LONGEST_TRICKLE_MS = 100
};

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

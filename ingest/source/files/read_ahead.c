#include "ingest/source/files/read_ahead.h"

#include "core/parallel.h"
#include "core/parallel_pipeline.h"
#include "core/thread.h"

#include <stdatomic.h>

enum {
    MAX_BLOCK_BYTES = 4 << 20,
    MAX_THREADS = 8, /* one fetches at a time, and cannot keep more than these busy */
    QUEUED_BLOCKS = 4,
};

typedef struct {
    gs_file_chunk chunk; /* its `bytes` are the block's text */
    int64_t first_line, end_line;
    int64_t position;
    bool is_read;
} block;

typedef struct {
    gs_read_ahead *ahead;
    block *block;
} worker;

struct gs_read_ahead {
    const gs_file_format *format;
    const void *state;
    gs_input *input;
    const char *source;
    gs_thread thread;
    gs_queue *blocks; /* in order, and then NULL */
    atomic_bool is_stopping;

    /* Of the block that is cut next. */
    int64_t line;
    size_t expected_bytes;

    /* The caller's. */
    block *next; /* taken from the queue, and not given */
    int64_t position;
};

static gs_status cut_block(void *context, bool *at_end, gs_error *err)
{
    (void)err;
    worker *self = context;
    gs_read_ahead *ahead = self->ahead;
    gs_file_stream *stream = &ahead->input->stream;
    gs_buffer text = {0};
    gs_buffer_reserve(&text, ahead->expected_bytes);
    size_t lines = ahead->is_stopping
                       ? 0
                       : gs_file_stream_take_lines(stream, GS_BATCH_ROWS, MAX_BLOCK_BYTES, &text);
    *at_end = lines == 0;
    if (*at_end) {
        gs_buffer_free(&text);
        return GS_OK;
    }
    self->block =
        gs_new(block, .chunk = {.next.source = ahead->source, .bytes = text, .holds_text = true},
               ahead->line, ahead->line + (int64_t)lines, stream->position);
    ahead->line += (int64_t)lines;
    ahead->expected_bytes = text.size + 2 * (size_t)GS_LINE_STEP_BYTES;
    return GS_OK;
}

static gs_status read_block(void *context, gs_error *err)
{
    (void)err;
    const worker *self = context;
    const gs_read_ahead *ahead = self->ahead;
    block *next = self->block;
    gs_input lines = {.path = ahead->input->path,
                      .options = ahead->input->options,
                      .schema = ahead->input->schema,
                      .stream.unread = gs_buffer_bytes(&next->chunk.bytes),
                      .line = next->first_line};
    gs_file_chunk_reserve(&next->chunk, (size_t)(next->end_line - next->first_line));
    next->is_read = ahead->format->read_lines(ahead->state, &lines, &next->chunk) &&
                    lines.stream.unread.size == 0 && lines.line == next->end_line &&
                    next->chunk.records > 0;
    return GS_OK;
}

static gs_status queue_block(void *context, gs_error *err)
{
    (void)err;
    const worker *self = context;
    gs_queue_push(self->ahead->blocks, self->block, GS_FOREVER_MS);
    return GS_OK;
}

static void *read_blocks(void *context)
{
    static const gs_pipeline_stage stages[] = {{read_block, .is_serial = false},
                                               {queue_block, .is_serial = true}};
    gs_read_ahead *ahead = context;
    worker workers[MAX_THREADS];
    for (size_t i = 0; i < MAX_THREADS; i++)
        workers[i] = (worker){.ahead = ahead};
    size_t count = GS_MIN(gs_processor_count(), (size_t)MAX_THREADS);
    gs_parallel_pipeline_run(&(gs_parallel_pipeline){.next = cut_block,
                                                     .stages = stages,
                                                     .stage_count = GS_COUNT(stages),
                                                     .workers = workers,
                                                     .worker_count = count,
                                                     .worker_size = sizeof *workers},
                             &(gs_error){0});
    gs_queue_push(ahead->blocks, NULL, GS_FOREVER_MS);
    return NULL;
}

/* Frees the block in hand, and takes the next. There is none once the thread has been joined. */
static void advance(gs_read_ahead *ahead)
{
    if (ahead->next)
        gs_file_chunk_free(&ahead->next->chunk);
    free(ahead->next);
    void *next;
    gs_queue_pop(ahead->blocks, &next, GS_FOREVER_MS);
    ahead->next = next;
    if (!next)
        gs_thread_join(&ahead->thread);
}

gs_read_ahead *gs_read_ahead_start(const gs_file_format *format, const void *state, gs_input *input,
                                   const char *source)
{
    gs_read_ahead *ahead =
        gs_new(gs_read_ahead, format, state, input, source, .blocks = gs_queue_new(QUEUED_BLOCKS),
               .line = input->line, .position = input->stream.position);
    if (gs_thread_start(&ahead->thread, read_blocks, ahead, &(gs_error){0}) == GS_OK)
        return ahead;
    gs_queue_free(ahead->blocks);
    free(ahead);
    return NULL;
}

bool gs_read_ahead_next(gs_read_ahead *ahead, gs_file_chunk *chunk)
{
    advance(ahead);
    block *next = ahead->next;
    if (!next || !next->is_read)
        return false;
    gs_file_chunk_take(chunk, &next->chunk);
    ahead->input->line = next->end_line;
    ahead->position = next->position;
    return true;
}

int64_t gs_read_ahead_position(const gs_read_ahead *ahead)
{
    return ahead->position;
}

void gs_read_ahead_stop(gs_read_ahead *ahead)
{
    if (!ahead)
        return;
    ahead->is_stopping = true;
    gs_buffer unread = {0};
    for (; ahead->thread.is_started; advance(ahead))
        if (ahead->next)
            gs_buffer_append(&unread, ahead->next->chunk.bytes.data, ahead->next->chunk.bytes.size);
    gs_file_stream_put_back(&ahead->input->stream, gs_buffer_bytes(&unread));
    gs_buffer_free(&unread);
    gs_queue_free(ahead->blocks);
    free(ahead);
}

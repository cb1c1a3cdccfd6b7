/* Reads the next chunks of a text file on several threads.
 *
 * The text is cut into blocks of lines, on the guess that a line break ends a record, and each
 * block becomes a chunk. Where the guess fails, as at a line break in quotes, and for the end of
 * the file or a failure to read it, the text goes back to the stream for the format's `read`. The
 * blocks depend on the text alone, and not on the number of threads. */
#pragma once
#include "ingest/file_format.h"

typedef struct gs_read_ahead gs_read_ahead;

/* Borrows its arguments; `source` is that of the chunks. Until it is stopped, the stream of `input`
 * is not the caller's to look at, and `state` must not change. NULL if no thread can be started. */
gs_read_ahead *gs_read_ahead_start(const gs_file_format *format, const void *state, gs_input *input,
                                   const char *source);

/* Gives the empty `chunk` the next records. False if those are left to the format's `read`. */
bool gs_read_ahead_next(gs_read_ahead *ahead, gs_file_chunk *chunk);

/* The stream's position when the last chunk given had been fetched. */
int64_t gs_read_ahead_position(const gs_read_ahead *ahead);

/* Leaves the input just after the last chunk given, and frees `ahead`, which may be NULL. */
void gs_read_ahead_stop(gs_read_ahead *ahead);

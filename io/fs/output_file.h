/* Where a command's result goes: standard output, or a file that appears whole or not at all. */
#pragma once
#include "core/buffer.h"

typedef struct gs_output_file gs_output_file;

/* NULL and "-" are standard output. A device or a pipe is written as it is. */
gs_status gs_output_file_open(const char *path, gs_output_file **out, gs_error *err);

/* Writes out `pending` and empties it. */
gs_status gs_output_file_drain(gs_output_file *file, gs_buffer *pending, gs_error *err);

/* Puts the file in its place. Closing it without this leaves what was there before. */
gs_status gs_output_file_finish(gs_output_file *file, gs_error *err);
void gs_output_file_close(gs_output_file *file);

/* Opens, drains, finishes and closes, for contents that are all in memory. */
gs_status gs_output_file_write(const char *path, gs_buffer *contents, gs_error *err);

/* A temporary copy of an input, for a reader that must go back or needs a file of its own. */
#pragma once
#include "ingest/source/files/stream.h"

#include <stdio.h>

/* Closed when zeroed. */
typedef struct {
    FILE *file;
    char *path;
    bool is_named;
} gs_spool;

/* Copies the rest of the stream. With no `extension`, the copy has no name on the disk, so even a
 * crash leaves nothing behind; GDAL needs one, such as ".xlsx". Close `out` whatever the result. */
gs_status gs_spool_stream(gs_file_stream *stream, const char *extension, gs_spool *out,
                          gs_error *err);
void gs_spool_close(gs_spool *spool);

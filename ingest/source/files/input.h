/* An open input file as a format's reader (ingest/file_format.h) sees it, and what such readers
 * share. */
#pragma once
#include "ingest/source/files/chunk.h"
#include "ingest/source/files/growth.h"
#include "ingest/source/files/stream.h"

typedef struct {
    const char *format;        /* NULL to go by the name, and then by the first bytes */
    const gs_mapping *mapping; /* tells a header from the titles above it */
    /* Without a mapping, any of these names does, or else its fit to the rows. They end in NULL. */
    const char *const *header_names;
    /* Leaves decimal commas alone, and makes a row of a line with too few or too many fields. Such
     * a row is among the rejects too. */
    bool as_written;
    bool rewinds;   /* a pipe of JSON is copied to disk, so that gs_input_reader_rewind works */
    gs_fs *cluster; /* of paths that are URIs; may be NULL */
    /* If set, no more is read, and a last record that its writer may not have finished is left. */
    const gs_file_length *length;
} gs_input_reader_options;

/* What became of a last record that had no line break after it. */
typedef enum {
    GS_TAIL_NONE,
    GS_TAIL_TAKEN,
    GS_TAIL_LEFT,
} gs_tail;

typedef struct {
    const char *path;
    const gs_input_reader_options *options;
    gs_file_stream stream;
    gs_schema schema;
    uint64_t fetched; /* other than through the stream */
    int64_t chunk_began_ms;
    gs_tail tail;
} gs_input;

/* Sets `tail` for the unread text, which ends the file before it ends a record. Consumes the text
 * if it is to be left. */
gs_status gs_input_judge_tail(gs_input *input, bool looks_cut, gs_error *err);

/* Whether a pipe is too slow for the records in hand to wait until `chunk` is full. */
bool gs_input_should_deliver(const gs_input *input, const gs_file_chunk *chunk);

/* Fills the stream for a record that is not whole yet, unless it is already past the limit. */
gs_status gs_input_extend_record(gs_input *input, int64_t line, gs_error *err);

static inline bool gs_input_starts_with(gs_bytes start, const char *magic)
{
    return start.size >= strlen(magic) && memcmp(start.data, magic, strlen(magic)) == 0;
}

/* What a message calls `path`. */
static inline const char *gs_input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

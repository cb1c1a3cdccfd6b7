/* Reads one file, of any format, into chunks. Messages leave it to the caller to name the file. */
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

/* What a message calls `path`. */
static inline const char *gs_input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

typedef struct gs_input_reader gs_input_reader;

/* Borrows both arguments. Folders such as dt=2024-05-17 in `path` give columns, after the file's
 * own and unless it has one of that name. */
gs_status gs_input_reader_open(const char *path, const gs_input_reader_options *options,
                               gs_input_reader **out, gs_error *err);
void gs_input_reader_close(gs_input_reader *reader);

/* NULL where the columns can differ from chunk to chunk (JSON), or the file is empty. */
const gs_schema *gs_input_reader_schema(const gs_input_reader *reader);

/* Whether the file's own header has such a column. */
bool gs_input_reader_declares(const gs_input_reader *reader, const char *name);

/* Grows whenever the file itself is read from. */
uint64_t gs_input_reader_fetched(const gs_input_reader *reader);

gs_tail gs_input_reader_tail(const gs_input_reader *reader);

/* Whether the types of its columns are guesses. */
bool gs_input_reader_is_text(const gs_input_reader *reader);

/* Whether opening the path again would not give the same records. */
bool gs_input_reader_is_pipe(const gs_input_reader *reader);

/* Whether reading would wait for the writer of a pipe of plain text. */
bool gs_input_reader_is_idle(const gs_input_reader *reader);

/* Clears `chunk` and gives it the next records: none at the end. */
gs_status gs_input_reader_read(gs_input_reader *reader, gs_file_chunk *chunk, gs_error *err);
gs_status gs_input_reader_rewind(gs_input_reader *reader, gs_error *err);

/* ---- For the formats ---- */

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

typedef struct {
    bool is_text;
    size_t state_size; /* `state` starts zeroed, and is closed even if opening fails */
    gs_status (*open)(void *state, gs_input *input, gs_error *err);
    gs_status (*read)(void *state, gs_input *input, gs_file_chunk *chunk, gs_error *err);
    void (*close)(void *state);
} gs_file_format;

extern const gs_file_format gs_csv_format, gs_json_format, gs_avro_format, gs_parquet_format,
    gs_orc_format;

/* Fills the stream for a record that is not whole yet, unless it is already past the limit. */
gs_status gs_input_extend_record(gs_input *input, int64_t line, gs_error *err);

/* An open input file as a format's reader (ingest/file_format.h) sees it, and what such readers
 * share. */
#pragma once
#include "ingest/file_options.h"
#include "ingest/source/files/chunk.h"
#include "ingest/source/files/growth.h"
#include "ingest/source/files/spool.h"
#include "ingest/source/iceberg/table_files.h"

/* The column that holds `id_field` where that is a key of the format, and no field. No field has
 * this name, since a vector file's names lose their control characters. */
#define GS_KEY_COLUMN "\tkey"

/* What the reader of a layer, a cell list or a table for SQL is looking for. Any may be NULL. */
typedef struct {
    const char *name; /* stands in for the sub-layer, if the file has one of that name */
    const char *id_field;
    const char *const *fields; /* whose text must be sound */
    size_t field_count;
    /* Tells a header from the titles above it. Failing that, its fit to the rows does. */
    bool (*is_header)(const gs_schema *row, const void *context);
    const void *context;
} gs_reference_hints;

typedef struct {
    gs_file_options file;
    /* Of events. It tells their header from the titles above, and is told their geometry. NULL for
     * reference data, which may have records of any length, and rows that stop short. */
    gs_mapping *mapping;
    gs_reference_hints reference;
    /* Leaves decimal commas alone, and makes a row of a line with too few or too many fields. Such
     * a row is among the rejects too. */
    bool as_written;
    bool rewinds;   /* a pipe of JSON is copied to disk, so that gs_input_reader_rewind works */
    gs_fs *cluster; /* of paths that are URIs; may be NULL */
    /* If set, no more is read, and a last record that its writer may not have finished is left. */
    const gs_file_length *length;
    gs_stream_observer observer; /* may be zeroed; is not shown a zip archive, or a pipe */
    const gs_table_files *table; /* if set, the file is one of these */
} gs_input_reader_options;

/* What became of a last record that had no line break after it. */
typedef enum {
    GS_TAIL_NONE,
    GS_TAIL_TAKEN,
    GS_TAIL_LEFT,
} gs_tail;

/* What is known of a file's coordinates. It owns the strings, each of which may be NULL. */
typedef struct {
    char *column;      /* that the file declares as its geometry */
    char *encoding;    /* of that column, in GeoParquet's words */
    char *crs;         /* of that column */
    bool is_converted; /* the format gives them in WGS 84, and has heeded the user's CRS */
} gs_input_geometry;

typedef struct {
    const char *path;
    char *name;     /* of the contents, for its extension: a.csv for a.csv.gz, or a zip's file */
    bool is_folder; /* and so has no stream */
    bool has_utf8_mark;
    const gs_input_reader_options *options;
    gs_file_stream stream;
    gs_spool copy;
    gs_schema schema;
    gs_input_geometry geometry;
    uint64_t fetched; /* other than through the stream */
    int64_t line;     /* of a text's unread part, from 1 */
    int64_t chunk_began_ms;
    gs_tail tail;
} gs_input;

/* Passes over a byte order mark. */
gs_status gs_input_skip_mark(gs_input *input, gs_error *err);

/* A format of text calls this first. The stream then gives the text as UTF-8. */
gs_status gs_input_begin_text(gs_input *input, gs_error *err);

/* For a library that opens files itself: the input, or a copy of what the stream gives, as a local
 * file with that extension. `path` lasts as long as the input. */
gs_status gs_input_as_file(gs_input *input, const char *extension, const char **path,
                           gs_error *err);

/* The failure for a line that is not UTF-8. It stops the whole file, since rejects would leave the
 * table with only those rows that happen to be ASCII. */
gs_status gs_input_fail_encoding(int64_t line, gs_error *err);

/* Sets `tail` for the unread text, which ends the file before it ends a record. Consumes the text
 * if it is to be left. */
gs_status gs_input_judge_tail(gs_input *input, bool looks_cut, gs_error *err);

/* Whether a pipe is too slow for the records in hand to wait until `chunk` is full. */
bool gs_input_should_deliver(const gs_input *input, const gs_file_chunk *chunk);

/* Fills the stream for a record that is not whole yet, unless it is already past the limit. */
gs_status gs_input_extend_record(gs_input *input, int64_t line, gs_error *err);

/* One shape may have millions of vertices. */
static inline size_t gs_input_max_record_bytes(const gs_input *input)
{
    return input->options->mapping ? GS_MAX_RECORD_BYTES : 32 * GS_MAX_RECORD_BYTES;
}

/* The sheet, layer or file of an archive to prefer, or NULL. */
static inline const char *gs_input_sublayer(const gs_input_reader_options *options)
{
    return options->file.sublayer ? options->file.sublayer : options->reference.name;
}

static inline bool gs_input_starts_with(gs_bytes start, const char *magic)
{
    return start.size >= strlen(magic) && memcmp(start.data, magic, strlen(magic)) == 0;
}

/* What a message calls `path`. */
static inline const char *gs_input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

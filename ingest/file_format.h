/* The formats of input files.
 *
 * docs/internals/development.md has the steps for adding one. The formats of Kafka messages are in
 * ingest/decoder.h. */
#pragma once
#include "ingest/source/files/input.h"

typedef struct gs_file_format gs_file_format;

struct gs_file_format {
    const char *const *names; /* for `format` in a config, and as extensions; ends with NULL */
    /* Whether a file's first bytes, at least 8 if it has them, are of this format. May be NULL. */
    bool (*detect)(gs_bytes start);
    bool is_text; /* its types are guesses, and it may be in any encoding */
    bool has_sublayers;
    bool is_schemaless;     /* only the records say which columns there are */
    bool has_random_access; /* it reads `input->path` by byte range, and not through the stream */

    /* In place of all that follows: makes the stream give the input in another format. */
    gs_status (*convert)(gs_input *input, const gs_file_format **format, gs_error *err);

    size_t state_size; /* `state` starts zeroed, and is closed even if opening fails */
    /* Sets `input->schema`, unless the format is schemaless. */
    gs_status (*open)(void *state, gs_input *input, gs_error *err);
    /* Gives the empty `chunk` the next records, and none at the end. */
    gs_status (*read)(void *state, gs_input *input, gs_file_chunk *chunk, gs_error *err);
    /* May be NULL. The same for a stream that has only some whole lines and cannot be filled, on
     * any thread. False if `read` might make something else of them, or would change `state`. */
    bool (*read_lines)(const void *state, gs_input *lines, gs_file_chunk *chunk);
    void (*close)(void *state);
};

extern const gs_file_format gs_csv_format, gs_json_format, gs_avro_format, gs_parquet_format,
    gs_orc_format, gs_workbook_format, gs_vector_format;

/* The data files of the options' `table`, which no name or contents choose. */
extern const gs_file_format gs_table_file_format;

/* By the options, or else the file's extension, or else its first bytes. */
gs_status gs_file_format_choose(const gs_input *input, const gs_file_format **out, gs_error *err);

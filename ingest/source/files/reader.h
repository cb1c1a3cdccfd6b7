/* Reads one file, of any format, into chunks: events, a layer, a cell list or a table for SQL.
 * Messages leave it to the caller to name the file. */
#pragma once
#include "ingest/source/files/input.h"

typedef struct gs_input_reader gs_input_reader;

/* Borrows both arguments. Folders such as dt=2024-05-17 in `path` give events columns, after the
 * file's own and unless it has one of that name. */
gs_status gs_input_reader_open(const char *path, const gs_input_reader_options *options,
                               gs_input_reader **out, gs_error *err);
void gs_input_reader_close(gs_input_reader *reader);

/* NULL where the columns can differ from chunk to chunk (JSON), or the file is empty. */
const gs_schema *gs_input_reader_schema(const gs_input_reader *reader);

const gs_input_geometry *gs_input_reader_geometry(const gs_input_reader *reader);

/* Tells `mapping` the file's geometry column and CRS, as the reader tells that of its options. */
gs_status gs_input_reader_describe_geometry(const gs_input_reader *reader, gs_mapping *mapping,
                                            gs_error *err);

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

/* Starts again a file that has no schema. */
gs_status gs_input_reader_rewind(gs_input_reader *reader, gs_error *err);

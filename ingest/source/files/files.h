/* Events from files: any format of ingest/file_format.h, packed or not. */
#pragma once
#include "ingest/source/files/fingerprint.h"
#include "ingest/source/files/reader.h"
#include "ingest/source/origin_bitmap.h"

#include <stdatomic.h>

typedef struct gs_files gs_files;

/* Prepares to read `paths` ("-" is standard input) as `options`, which may be NULL, say.
 * Text is surveyed first, so that a column has one type whichever
 * file comes first. Fails, before any row is given, if a file lacks a column that `mapping` needs.
 * Borrows the strings of `options`, `mapping`, and `cluster`, on which the paths that are URIs lie.
 */
gs_status gs_files_open(gs_fs *cluster, const gs_strings *paths, const gs_file_options *options,
                        gs_mapping *mapping, gs_files **out, gs_error *err);

/* The same for files that may still be growing. Each is read up to its item of `lengths`, and what
 * its writer has not finished is left. Once `stop` is set, the result is GS_UNAVAILABLE. The survey
 * completes each item of `contents` that lacks its hash, if it reads all of that file. Any of the
 * three may be NULL. */
gs_status gs_files_open_growing(gs_fs *cluster, const gs_strings *paths,
                                const gs_file_length *lengths, gs_fingerprint *const *contents,
                                const gs_file_options *options, gs_mapping *mapping,
                                const atomic_bool *stop, gs_files **out, gs_error *err);

/* Fails as opening them would. A preview reads only the start of each file and warns of nothing,
 * for a caller that will go on to open them. */
gs_status gs_files_check(gs_fs *cluster, const gs_strings *paths, const gs_file_length *lengths,
                         const gs_file_options *options, gs_mapping *mapping, bool is_preview,
                         gs_error *err);
void gs_files_close(gs_files *files);

/* Turns to `paths->items[index]`, whose rows will carry `source`, and passes over its first
 * `skipped` records. */
gs_status gs_files_start(gs_files *files, size_t index, const char *source, int64_t skipped,
                         gs_error *err);

/* Has gs_files_read pass over the records that `wants` refuses. It still counts them. */
void gs_files_choose(gs_files *files, gs_origin_test *wants, void *context);

/* Grows whenever the current file itself is read from. */
uint64_t gs_files_fetched(const gs_files *files);

/* Waits a moment for a quiet pipe, and says whether gs_files_read would go on waiting. */
bool gs_files_is_idle(const gs_files *files);

/* Adds the file's next records to `out` and says how many they were: none at its end. */
gs_status gs_files_read(gs_files *files, gs_decoded_batch *out, size_t *records, gs_error *err);

/* The records of the current file that have been given or passed over. */
int64_t gs_files_position(const gs_files *files);

/* Of the current file, so far. All that cannot be decoded of an unfinished file is a tail that is
 * left. */
gs_tail gs_files_tail(const gs_files *files);

/* One input file, and its entry in the ledger of the files that a table has read. */
#pragma once
#include "ingest/source/files/fingerprint.h"

#include <jansson.h>

typedef struct {
    char text[64];
} gs_file_mark;

typedef struct gs_input_file gs_input_file;

struct gs_input_file {
    gs_fs *cluster; /* NULL if it is local */
    const char *path;
    const char *name; /* in the ledger and the rows: relative to the config, if it lies below it */
    gs_file_mark stamp; /* size and times, which show cheaply that nothing has touched the file */
    gs_file_mark link;  /* a hash of its target's path, if it is a symbolic link */
    gs_file_length length;
    gs_fingerprint contents; /* within that length */

    int64_t records; /* that the table has */
    int64_t copied;  /* how many of the first of them it took from another file */
    bool is_done;
    bool is_unterminated; /* the last of those records had no line break after it */

    /* A file that begins with all of these contents, and gives the table their rows. */
    const gs_input_file *original;
    /* A copy with which this file begins, and whose original is another file, read earlier. */
    const gs_input_file *prefix;
    bool continues_prefix_line; /* so that their last records differ */
};

/* Sets `stamp`, `link` and `length`. */
gs_status gs_input_file_stamp(gs_input_file *file, gs_error *err);

gs_fingerprint_request gs_input_file_request(const gs_input_file *file, const atomic_bool *stop);

/* Reads the file for the size and hash of its contents, unless they are known. */
gs_status gs_input_file_complete_hash(gs_input_file *file, const atomic_bool *stop, gs_error *err);

bool gs_input_file_equals_original(const gs_input_file *file);

/* Notes that the table has the file's first `records` records, thanks to another file. */
void gs_input_file_skip_copied(gs_input_file *file, int64_t records);

/* The folders such as dt=2024-05-17 in a name, as "dt=2024-05-17/". The caller frees it. */
char *gs_partition_of(const char *name);

/* Gives the file all that `entry` says of its contents and progress. */
void gs_ledger_recall(const json_t *entry, gs_input_file *file);

/* Adds the file's entry to `changes`. */
void gs_ledger_note(json_t *changes, const gs_input_file *file);

/* Follows a file while it is read. Empty when zeroed. */
typedef struct {
    gs_file_mark stamp;
    int64_t bytes;
    bool has_grown_unchecked;
} gs_file_watch;

/* Fails if the contents that were planned have changed. Additions after them do no harm. */
gs_status gs_input_file_check(const gs_input_file *file, gs_file_watch *watch, bool is_at_end,
                              gs_error *err);

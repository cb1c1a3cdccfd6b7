/* Finds the input files whose rows another file of the same run holds: links, copies, and copies
 * that were made before the original grew. */
#pragma once
#include "ingest/source/files/ledger_entry.h"

/* A file to plan, with what the ledger has shown about it. */
typedef struct {
    gs_input_file file;
    gs_prefix_matches matches;
    bool is_changed; /* since the table read from it, so that it may not be read */
} gs_planned_file;

/* Values by the hash of a file's contents. Equal files in two partitions are no copies, since
 * their rows differ in the partitions' columns; a file in no partition may be a copy of any. */
typedef json_t gs_copy_index;

/* The first value for a hash and a partition stays. */
void gs_copy_index_add(gs_copy_index *index, const char *hash, const char *name, size_t value);
bool gs_copy_index_find(const gs_copy_index *index, const char *hash, const char *name,
                        size_t *value);

/* Sets `original` in the unfinished files that have one. An original is finished, or longer, or has
 * no original of its own length. Where several files begin with one copy, the first to be read is
 * its original, and the others have it as their `prefix`. */
gs_status gs_find_originals(gs_planned_file *files, size_t count, const atomic_bool *stop,
                            gs_error *err);

/* Puts each copy after its original and before the files whose `prefix` it is. Those that equal
 * their originals come last. */
void gs_sort_for_reading(gs_input_file **files, size_t count);

/* Hashes subscribers' ids in decoded records, before anything stores, sends or logs them. */
#pragma once
#include "ingest/decoded_batch.h"
#include "ingest/privacy/field_paths.h"
#include "table/table.h"

typedef struct {
    gs_strings fields;          /* to hash, each a name or names joined by dots */
    size_t needed_count;        /* the first so many must be in the input */
    const char *key;            /* NULL if the user lacks it: only commands that hash need it */
    const char *unset_variable; /* the one that would have held the key, or NULL */
} gs_privacy_options;

/* The first hashed field whose path matches `name` in that way, or NULL. `options` may be NULL. */
const char *gs_privacy_find_field(const gs_privacy_options *options, const char *name,
                                  gs_field_match match);

/* Whether a field of that name, at the top of a record, is hashed. */
bool gs_privacy_hashes(const gs_privacy_options *options, const char *name);

/* GS_BAD_CONFIG if there are options, and they lack the key. */
gs_status gs_privacy_require_key(const gs_privacy_options *options, gs_error *err);

/* The key in `options`, which may be NULL, if the table's hashes were made with it; else NULL. */
const char *gs_privacy_table_key(const gs_privacy_options *options, const gs_table *table);

/* Belongs to one thread at a time. */
typedef struct gs_privacy gs_privacy;

/* Borrows `options`. If that is NULL, nothing is hashed and `out` is NULL. Call it even so: it
 * fails if the table would mix hashes with ids, or with hashes under another key. It also redacts
 * the rejects that the table already has. */
gs_status gs_privacy_open(const gs_privacy_options *options, gs_table *table, gs_privacy **out,
                          gs_error *err);
void gs_privacy_close(gs_privacy *privacy);

/* Another that hashes as `original` does, which it borrows. NULL if that is. */
gs_privacy *gs_privacy_for_thread(gs_privacy *original);

/* Replaces clear ids by their hashes if the field is hashed. `privacy` may be NULL. */
void gs_privacy_to_stored_form(gs_privacy *privacy, const char *field, gs_strings *ids);

/* Hashes the events' ids, and drops the rejects' bytes and what their reasons quote. `privacy` may
 * be NULL. After a failure, the batch must be thrown away. */
gs_status gs_privacy_apply(gs_privacy *privacy, gs_decoded_batch *decoded, gs_error *err);

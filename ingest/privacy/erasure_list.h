/* The ids that have been erased from a table. It remembers them so that they stay out, as salted
 * hashes of the form in which the table stores them. */
#pragma once
#include "table/commit.h"

#define GS_ERASURE_FOLDER "_geosluice/erasure"

/* One field's ids. */
typedef struct {
    char *field;
    const char *salt;
    gs_strings fingerprints; /* sorted */
    GS_LIST(size_t) sizes;   /* every size that an id has, for a search of raw records */
    uint64_t seed;           /* of the quick hash */
    gs_buffer filter;        /* a bit for each quick hash, which spares most SHA-256 digests */
} gs_erased_ids;

/* Empty when zeroed. Any number of threads can search it at once. */
typedef struct {
    char *revision; /* the table's property when it was read; NULL if it had none */
    char *salt;
    GS_LIST(gs_erased_ids) fields;
} gs_erasure_list;

/* Replaces `list` by that of the handle's version, unless it is that already. If a later erasure
 * has deleted the file, it refreshes the handle. */
gs_status gs_erasure_list_load(gs_erasure_list *list, gs_table *table, gs_error *err);
void gs_erasure_list_free(gs_erasure_list *list);

/* GS_CONFLICT if ids have been erased since `list` was loaded. Each commit of new events checks
 * this, since they were sifted by that list. */
gs_status gs_erasure_list_check(const gs_erasure_list *list, const gs_table *table, gs_error *err);

bool gs_erased_ids_have(const gs_erased_ids *ids, gs_bytes id);

/* Ids of one field, as the table stores them. */
typedef struct {
    const char *field;
    gs_strings ids;
} gs_erasure_request;

/* Commits the table's list with these ids added, and leaves that in `list`. */
gs_status gs_erasure_list_extend(gs_erasure_list *list, gs_table *table,
                                 const gs_erasure_request *requests, size_t count, gs_error *err);

/* Recognises a file by its unpacked contents, whole or as the start of a longer file. */
#pragma once
#include "ingest/source/files/growth.h"
#include "ingest/source/files/stream.h"

#include <stdatomic.h>

typedef struct {
    int64_t size;
    char hash[33]; /* XXH3's 128 bits, in hexadecimal */
    /* Eight digits for each of the hashes of the first 1, 2, 16 and 128 lines that the file has.
     * Only files that share a head need to be compared. */
    char heads[33];
} gs_fingerprint;

enum {
    GS_HEAD_DIGITS = 8
};

/* False while only the heads are known, and the size is 0. */
static inline bool gs_fingerprint_is_whole(const gs_fingerprint *print)
{
    return *print->hash;
}

/* Contents to look for at the start of files. */
typedef struct {
    uint64_t head;
    int64_t size;
    const char *hash;
    void *owner;
} gs_prefix;

typedef GS_LIST(gs_prefix) gs_prefixes;

/* Borrows `hash`. Contents whose `heads` are not known, and so NULL, are found only where they end
 * at a line break. */
void gs_prefixes_add(gs_prefixes *prefixes, int64_t size, const char *hash, const char *heads,
                     void *owner);

/* Must come between the last addition and the first search. Equal contents become neighbours. */
void gs_prefixes_sort(gs_prefixes *prefixes);

/* False if none of them can be the start of this longer file. */
bool gs_prefixes_may_begin(const gs_prefixes *prefixes, const gs_fingerprint *file);

/* The prefixes from `first` up to `end`, which are equal, begin a file. */
typedef struct {
    size_t first, end;
    bool is_between_lines; /* they end at a line break, or where the file does */
} gs_prefix_match;

typedef GS_LIST(gs_prefix_match) gs_prefix_matches;

typedef struct {
    gs_fs *cluster; /* NULL if the file is local */
    const char *path;
    gs_file_length length;
    const gs_prefixes *prefixes; /* may be NULL */
    bool stops_early;            /* once the heads and matches are known; the hash is then not */
    bool may_defer_hash;         /* gives only the heads, if they rule out every prefix */
    const atomic_bool *stop;     /* may be NULL; once it is set, the result is GS_UNAVAILABLE */
} gs_fingerprint_request;

/* Reads the file once. Adds to `matches`, shortest first, which may be NULL if `prefixes` is. */
gs_status gs_fingerprint_file(const gs_fingerprint_request *request, gs_fingerprint *out,
                              gs_prefix_matches *matches, gs_error *err);

/* An observer that completes `print` if it is shown the whole file. Free it when it has been. */
gs_stream_observer gs_fingerprint_observer_new(gs_fingerprint *print);
void gs_fingerprint_observer_free(gs_stream_observer *observer);

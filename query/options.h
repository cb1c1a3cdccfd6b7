/* What a caller gives to a session and to a query. */
#pragma once
#include "core/batch.h"

#include <stdatomic.h>

typedef struct {
    int geoid_level;
    size_t threads;      /* of each query; 0 for all processors */
    size_t memory_bytes; /* of each query; 0 for half of what the process may use */
    /* For SQL from other people: exactly one SELECT over the session's tables, which can reach no
     * file, setting, secret, extension or environment variable, and never spills to disk. */
    bool locked_down;
    const char *macros; /* borrowed statements that define more functions and types; may be NULL */
    const char *hash_key; /* borrowed, for hash_id; NULL if its caller may not hash */
} gs_session_options;

/* Zeroed, it sets no limit. */
typedef struct {
    int64_t timeout_ms;      /* from the start to the last row */
    uint64_t max_rows;       /* the result is cut here, and `truncated` says so */
    uint64_t max_bytes;      /* or before the batch that would take it past this */
    const atomic_bool *stop; /* any thread, or a signal handler, sets it to interrupt the query */
    const gs_strings *grant; /* in a locked-down session, the only tables that it may name */
} gs_query_limits;

/* A view leaves out each row whose `column` is null or less than `count`. */
typedef struct {
    const char *column;
    int64_t count;
} gs_min_group;

typedef struct {
    const char *name, *select;
    const gs_min_group *min_groups;
    size_t min_group_count;
} gs_view_options;

/* Rows that are held in memory. The calls come from one thread at a time. */
typedef struct {
    /* Fills `rows`, or leaves it with no columns if what it last gave is still current. */
    gs_status (*load)(void *context, gs_batch *rows, gs_error *err);
    void (*close)(void *context);
    void *context;
} gs_row_source;

/* The state of one query's execution, which DuckDB's callbacks share: its table versions, shape
 * sets, pruning conditions and first failure. */
#pragma once
#include "io/duckdb/results.h"
#include "query/engine/engine.h"
#include "query/engine/id_set.h"
#include "query/scan/parallel_scan.h"
#include "query/shape/shape_set.h"

#include <jansson.h>

typedef struct {
    const gs_relation *relation;
    gs_relation_version *version;
} gs_pinned_relation;

/* One reference to an Iceberg table in a statement. References are numbered as DuckDB binds them,
 * which it does in the same order each time. */
typedef struct {
    const gs_relation_version *version;
    gs_condition condition;
    bool is_planned;
} gs_table_ref;

typedef struct {
    gs_shape_set *set;
    uint64_t digest[2];
} gs_cached_shape_set;

typedef struct {
    const gs_relation *relation;
    char *select; /* rewritten; NULL until that is done */
} gs_expanded_view;

struct gs_execution {
    const gs_session_options *options;
    const gs_relations *relations;     /* those that the reader may name */
    const gs_relations *all_relations; /* those that views may */
    const gs_strings *grant;           /* NULL if they are the same */
    gs_relations granted;
    gs_engine *engine;
    duckdb_connection connection;
    bool is_engine_changed; /* by a statement that is no SELECT, so no other query may have it */
    bool only_binds;        /* so the rewriting runs nothing, and tests shapes row by row */
    atomic_bool cancelled;
    gs_scan_counters counts;

    GS_LIST(gs_pinned_relation) pins;
    GS_LIST(gs_expanded_view) views;
    GS_LIST(gs_cached_shape_set) sets; /* SQL names them by number */
    GS_LIST(gs_id_set) id_lists;       /* and these too */
    size_t shape_bytes;
    size_t names_made; /* for temporary tables and hidden columns */

    GS_LIST(gs_table_ref) table_refs;
    size_t table_refs_bound;
    bool is_planning; /* the statement is being bound only to derive the conditions */
    json_t *plan;     /* the conditions borrow its text */

    pthread_mutex_t lock; /* guards the rest */
    void *per_row_sets;   /* a search tree of the shapes that differ by row */
    gs_status failure;    /* a callback's, of which DuckDB keeps only the message */
    gs_error failure_cause;
};

/* Frees all but the engine and the connection, which are the session's to close. */
void gs_execution_free(gs_execution *execution);

/* Hides from the reader every table but those so named. Borrows `grant`. */
void gs_execution_restrict(gs_execution *execution, const gs_strings *grant);

/* The relation that a name in SQL stands for, or NULL. An internal name, which the guard keeps out
 * of readers' SQL, needs no grant. */
gs_relation *gs_execution_find(const gs_execution *execution, const char *name);

/* NULL unless the expansion of that view has begun. */
const gs_expanded_view *gs_execution_view(const gs_execution *execution,
                                          const gs_relation *relation);

/* Call before a statement is bound. */
void gs_execution_clear_table_refs(gs_execution *execution);

/* The version of the relation that this query sees, however often it asks. */
gs_status gs_execution_pin(gs_execution *execution, gs_relation *relation,
                           const gs_relation_version **out, gs_error *err);

/* Keeps a callback's failure for gs_execution_fail. Safe on any thread. */
void gs_execution_note_failure(gs_execution *execution, gs_status status, const gs_error *err);

/* Turns DuckDB's error message into a status and a message of ours. */
gs_status gs_execution_fail(gs_execution *execution, const char *message, gs_error *err);

/* gs_results_append, with a failure of the query explained as by gs_execution_fail. */
gs_status gs_execution_fetch(gs_execution *execution, gs_results *results, gs_batch *out,
                             bool *more, gs_error *err);

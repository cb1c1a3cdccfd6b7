/* One query's use of an engine: its snapshots and shapes, and the statements that it takes. */
#pragma once
#include "query/engine/id_set.h"
#include "query/scan/pass.h"
#include "query/session_parts.h"
#include "query/shape/shape_set.h"

#include <jansson.h>

typedef struct {
    const gs_relation *relation;
    gs_edition *edition;
} gs_pin;

/* One mention of an Iceberg table in a statement. They are numbered as DuckDB binds them, which it
 * does in the same order each time. */
typedef struct {
    const gs_edition *edition;
    gs_condition condition;
    bool is_planned;
} gs_mention;

typedef struct {
    gs_shape_set *set;
    uint64_t digest[2];
} gs_known_set;

struct gs_job {
    gs_session *session;
    gs_engine *engine;
    duckdb_connection connection;
    bool is_engine_changed; /* by a statement that is no SELECT, so no other query may have it */
    atomic_bool cancelled;
    gs_read_counts counts;

    GS_LIST(gs_pin) pins;
    GS_LIST(gs_known_set) sets;  /* SQL names them by number */
    GS_LIST(gs_id_set) id_lists; /* and these too */
    size_t shape_bytes;
    size_t names_made; /* for temporary tables and hidden columns */

    GS_LIST(gs_mention) mentions;
    size_t mentions_bound;
    json_t *plan; /* the conditions borrow its text */

    pthread_mutex_t lock; /* for the rest */
    void *typed_sets;     /* a tree of the shapes that came row by row */
    gs_status failure;    /* a callback's, of which DuckDB keeps only the words */
    gs_error failure_cause;
};

/* The caller closes `job` whatever the result. */
gs_status gs_job_open(gs_session *session, gs_job *job, gs_error *err);
void gs_job_close(gs_job *job);

/* The edition that this query sees, however often it asks. */
gs_status gs_job_pin(gs_job *job, gs_relation *relation, const gs_edition **out, gs_error *err);

/* For callbacks, on any thread. */
void gs_job_note_failure(gs_job *job, gs_status status, const gs_error *err);

/* Turns DuckDB's message into ours. */
gs_status gs_job_fail(gs_job *job, const char *message, gs_error *err);

/* Binds a statement, and runs nothing. The caller destroys `out` whatever the result. */
gs_status gs_job_prepare(gs_job *job, const char *sql, duckdb_prepared_statement *out,
                         gs_error *err);

/* Starts the statement that was prepared last, pruned by the filters of `select`, which is the
 * statement's own text or its only query. The caller destroys `out` whatever the result. */
gs_status gs_job_start(gs_job *job, duckdb_prepared_statement statement, const char *select,
                       duckdb_result *out, gs_error *err);

/* Runs `head` followed by `select` to its end, or until it has given more than `max_rows`. `out`
 * may be NULL; the caller frees it whatever the result. */
gs_status gs_job_all(gs_job *job, const char *head, const char *select, size_t max_rows,
                     gs_batch *out, gs_error *err);

/* Appends what one of the engine's conversions makes of `text`. */
gs_status gs_job_convert(gs_job *job, duckdb_prepared_statement conversion, const char *text,
                         gs_buffer *out, gs_error *err);

/* Appends the optimised plan as JSON. */
gs_status gs_job_plan(gs_job *job, const char *select, gs_buffer *out, gs_error *err);

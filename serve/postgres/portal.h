/* A portal is a statement with its parameters' values, and the place in its result. A cursor is a
 * portal that DECLARE has made. */
#pragma once
#include "serve/postgres/connection.h"

struct gs_pg_portal {
    char *name, *sql;
    gs_pg_formats formats;
    uint64_t statement_number; /* of what it was bound from; 0 if it was not */
    bool is_held;              /* it outlives its transaction */

    gs_buffer description; /* a RowDescription, once it has started */
    gs_sql_stream *stream; /* NULL once the last part is here */
    gs_buffer part;
    gs_pg_reader unread;
    gs_status status; /* a failure that the client has yet to reach */
    gs_error failure;
};

/* Copies `name` and `sql`. The portal with the empty name replaces the last such. */
gs_status gs_pg_portal_open(gs_pg_connection *connection, const char *name, const char *sql,
                            gs_pg_portal **out, gs_pg_error *err);
gs_status gs_pg_portal_find(const gs_pg_connection *connection, const char *name,
                            gs_pg_portal **out, gs_pg_error *err);

/* Closes that portal if there is one, or with NULL all. */
void gs_pg_portals_close(gs_pg_connection *connection, const char *name);
void gs_pg_portals_end_transaction(gs_pg_connection *connection);

/* Stops the queries that have had their time, so that a client that does not read cannot keep their
 * slots. Returns whether others still run. */
bool gs_pg_portals_expire(gs_pg_connection *connection);

/* Starts the query, unless it has started. */
gs_status gs_pg_portal_start(gs_pg_connection *connection, gs_pg_portal *portal,
                             const gs_pg_formats *formats, gs_pg_error *err);

/* Sends the next rows of a portal that has started, and counts them in `*sent`. */
gs_status gs_pg_portal_send(gs_pg_connection *connection, gs_pg_portal *portal, uint64_t max_rows,
                            uint64_t *sent, gs_pg_error *err);

/* Hands SQL to a worker, as gs_pg_job_new says, and reads the first part of its answer. */
gs_status gs_pg_ask_worker(gs_pg_connection *connection, const char *sql,
                           const gs_pg_formats *formats, gs_sql_stream **stream, gs_buffer *part,
                           gs_pg_error *err);

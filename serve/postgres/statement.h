/* Prepared statements. Each is kept as text, and planned anew whenever it runs. */
#pragma once
#include "serve/postgres/connection.h"

struct gs_pg_statement {
    char *name, *sql;
    uint64_t number;            /* from 1; unlike a name, it is not used again */
    gs_pg_oids parameter_types; /* 0 where the type is open */
    gs_pg_oids column_types;    /* as the client was last told them; none before that */
};

/* Takes a Parse message. The statement with the empty name replaces the last such. */
gs_status gs_pg_statement_prepare(gs_pg_connection *connection, const gs_pg_message *parse,
                                  gs_pg_error *err);
gs_status gs_pg_statement_find(const gs_pg_connection *connection, const char *name,
                               gs_pg_statement **out, gs_pg_error *err);

/* NULL if the portal was bound from none, or that has been closed. */
gs_pg_statement *gs_pg_statement_of(const gs_pg_connection *connection, const gs_pg_portal *portal);

/* Closes that statement if there is one, or with NULL all. */
void gs_pg_statements_close(gs_pg_connection *connection, const char *name);

/* Settles the open types of the parameters, and sends them and the columns that `query` gives.
 * That is the statement's own SQL, a cursor's, or NULL if there are no rows. */
gs_status gs_pg_statement_describe(gs_pg_connection *connection, gs_pg_statement *statement,
                                   const char *query, gs_pg_error *err);

/* A client decodes rows by the RowDescription that it has kept, and a table may have gained a
 * column since. These note what it was told, and fail if that no longer holds. `statement` may be
 * NULL. */
void gs_pg_statement_note_columns(gs_pg_statement *statement, gs_bytes description);
gs_status gs_pg_statement_check_columns(const gs_pg_statement *statement, gs_bytes description,
                                        gs_pg_error *err);

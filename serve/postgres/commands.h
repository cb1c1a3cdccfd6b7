/* The statements that the server answers by itself: those of transactions, variables, cursors and
 * prepared statements. Nothing can be written, so a transaction only decides how long portals live,
 * and each query reads the newest commit, as under READ COMMITTED. */
#pragma once
#include "serve/postgres/portal.h"

/* True of an empty statement too. */
bool gs_pg_is_command(const char *sql);

/* Runs such a statement, and sends what completes it. It may close any portal. */
gs_status gs_pg_command_run(gs_pg_connection *connection, const char *sql, gs_pg_error *err);

/* Fails in a transaction that has failed, unless `sql` ends that. */
gs_status gs_pg_check_transaction(const gs_pg_connection *connection, const char *sql,
                                  gs_pg_error *err);
void gs_pg_end_transaction(gs_pg_connection *connection);

typedef struct {
    gs_pg_portal *cursor; /* NULL if the statement is no FETCH */
    uint64_t rows;
} gs_pg_fetch;

gs_status gs_pg_fetch_parse(const gs_pg_connection *connection, const char *sql, gs_pg_fetch *out,
                            gs_pg_error *err);

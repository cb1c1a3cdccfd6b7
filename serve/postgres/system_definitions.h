/* The SQL of the system catalog. It is made from gs_tables, gs_columns, gs_variables and
 * gs_types(), which system_catalog.c provides. */
#pragma once

typedef struct {
    const char *name, *sql;
} gs_pg_definition;

/* A SELECT for each table, and parameters and a body for each macro. Both end with a NULL name. */
extern const gs_pg_definition gs_pg_system_tables[], gs_pg_system_functions[];

/* Statements that create the types that clients cast to. */
extern const char gs_pg_system_types[];

/* A place in a parse tree, from which parts of the query can be tried or run on their own, and
 * the rewrites that need one. */
#pragma once
#include "query/engine/statement.h"

/* Where a spatial call stood and what replaced it, for the translation to Spark. */
typedef struct {
    size_t location;       /* of its name in the SQL */
    json_t *place, *shape; /* expressions; the shape is NULL unless it is a join's */
    json_t *geoid;         /* the column to prune by; NULL if there is none */
    size_t set;
    gs_batch shapes; /* of a join: each member's text and buffer */
} gs_call_site;

typedef GS_LIST(gs_call_site) gs_call_sites;

typedef struct {
    gs_execution *execution;
    gs_call_sites *call_sites; /* NULL unless they are wanted */
    const char *view_sql;      /* the text that is being rewritten, if it is a view's */
    bool has_changed;
    gs_error *err;
} gs_rewrite;

typedef struct gs_scope {
    gs_rewrite *rewrite;
    const struct gs_scope *outer;
    json_t *ctes;
    size_t visible_ctes;
    json_t *from; /* the tables whose columns can be named here; may be NULL */
} gs_scope;

/* These take `query`, and give it the CTEs that are visible in the scope. */

/* False if it names a column or a table that it lacks, as a correlated subquery does. */
bool gs_scope_binds(const gs_scope *scope, json_t *query);

/* As gs_statement_run. */
gs_status gs_scope_run(const gs_scope *scope, const char *head, json_t *query, size_t max_rows,
                       gs_batch *out);

/* Whether the expressions in the array can be computed from that table alone. */
bool gs_scope_table_has(const gs_scope *scope, json_t *table, json_t *expressions);

/* What its columns are qualified by. A table without a name is given one. */
const char *gs_scope_name_table(const gs_scope *scope, json_t *table);

/* Conditions that pick rows by their ids, rewritten so that they prune and are quick to test. Each
 * function leaves any other condition alone. */

/* "cell_id IN (SELECT id FROM cells ...)" prunes only once it is a list. So a subquery that reads
 * no Iceberg table is run, and its values take its place. */
gs_status gs_rewrite_id_subquery(const gs_scope *scope, json_t *condition);

/* DuckDB answers a long IN list by a hash join, which costs more than finding and reading the rows.
 * So a list of whole numbers, on an integer column of a table in `scope->from`, is kept by the
 * query and named by its number. */
void gs_rewrite_id_list(const gs_scope *scope, json_t *condition);

/* Joins of rows with shapes, turned into joins on equal numbers.
 *
 * The table of shapes is run first, into a temporary table whose rows are numbered, and they become
 * the members of a set. Each row of the other table is then repeated for each member that holds it.
 * A join that cannot be turned so stays as it is, and is tested pair by pair. `scope->from` is the
 * select's. */
gs_status gs_rewrite_joins(const gs_scope *scope, json_t *select);

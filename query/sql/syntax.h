/* DuckDB's parse trees and plans, as JSON. */
#pragma once
#include "core/json.h"

/* NULL if DuckDB's text is not JSON after all, or is nested too deep. */
json_t *gs_syntax_load(gs_bytes text);

/* Appends the tree as JSON that DuckDB reads. Constants of type double become casts of text. */
void gs_syntax_dump(json_t *tree, gs_buffer *out);

/* ---- Reading ---- */

/* Without regard to case. */
bool gs_syntax_is(const json_t *node, const char *key, const char *text);

static inline json_t *gs_syntax_child(const json_t *node, size_t number)
{
    return json_array_get(json_object_get(node, "children"), number);
}

/* Where in the SQL it was written, in bytes. */
static inline size_t gs_syntax_location(const json_t *node)
{
    return (size_t)gs_json_int(node, "query_location");
}

/* The query node inside a subquery. */
static inline json_t *gs_syntax_subquery(const json_t *node)
{
    return json_object_get(json_object_get(node, "subquery"), "node");
}

/* The value of a constant, in a parse tree or a plan; NULL for any other expression. */
static inline json_t *gs_syntax_literal(const json_t *node)
{
    return gs_syntax_is(node, "type", "VALUE_CONSTANT")
               ? json_object_get(json_object_get(node, "value"), "value")
               : NULL;
}

static inline bool gs_syntax_is_query(const json_t *node)
{
    return json_object_get(node, "cte_map") != NULL;
}

typedef enum {
    GS_WALK_INTO,
    GS_WALK_PAST,
    GS_WALK_STOP,
} gs_syntax_step;

/* Visits every object, parents first. True if a visit stopped it. */
typedef gs_syntax_step gs_syntax_visitor(json_t *node, void *context);
bool gs_syntax_walk(json_t *root, gs_syntax_visitor *visit, void *context);

/* Whether it names a column other than in a subquery. */
bool gs_syntax_names_column(json_t *expression);

/* Whether they differ only in where they were written. */
bool gs_syntax_same(json_t *a, json_t *b);

typedef GS_LIST(json_t *) gs_syntax_nodes;

/* The tables of a FROM clause that are not themselves joins, from left to right, and the parts of a
 * condition that must all hold. The caller frees the items. */
gs_syntax_nodes gs_syntax_from_tables(json_t *from);
gs_syntax_nodes gs_syntax_conjuncts(json_t *condition);

/* ---- Building. Each takes the nodes that it is given. ---- */

json_t *gs_syntax_constant(const char *type, json_t *value);
json_t *gs_syntax_cast(json_t *expression, const char *type);

/* `table` may be NULL. */
json_t *gs_syntax_column(const char *table, const char *column);

json_t *gs_syntax_function(const char *name, json_t *arguments);

/* `type` is like "CONJUNCTION_AND" or "COMPARE_IN". */
json_t *gs_syntax_operator(const char *class, const char *type, json_t *operands);
json_t *gs_syntax_equality(json_t *left, json_t *right);

json_t *gs_syntax_star(void);

/* `table` and `where` may be NULL. */
json_t *gs_syntax_select(json_t *expressions, json_t *table, json_t *where);

json_t *gs_syntax_table(const char *name);
json_t *gs_syntax_table_of(json_t *query);

/* Makes `node` into `with`, under the alias that it had. */
void gs_syntax_replace(json_t *node, json_t *with);

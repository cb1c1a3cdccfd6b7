#include "query/rewrite/guard.h"

#include "core/text.h"
#include "query/rewrite/problem_areas.h"

#include <strings.h>

/* The table functions that are allowed, since they make rows from their arguments alone, or read a
 * table by its name. */
static const char *const table_functions[] = {"range",     "generate_series", "unnest",
                                              "json_each", "json_tree",       GS_PROBLEM_AREAS};

/* Prefixes of the names that expose the engine, or that only rewritten SQL may use. */
static const char *const private_tables[] = {"duckdb_", "pg_", "pragma_", "sqlite_", "gs_"};
static const char *const private_functions[] = {"duckdb_",         "pg_",
                                                "pragma_",         "gs_",
                                                "getenv",          "getvariable",
                                                "current_setting", "current_query",
                                                "json_serialize",  "json_deserialize",
                                                "json_execute",    "write_log",
                                                "get_block_size",  "format_type",
                                                "nextval",         "currval"};

bool gs_guard_reserves(const char *table)
{
    return gs_text_any(table, gs_text_starts_with_any_case, private_tables,
                       GS_COUNT(private_tables));
}

typedef struct {
    const gs_relations *relations;
    gs_error *err;
} inspection;

static gs_syntax_step refuse(const inspection *seen, const char *name)
{
    char *tables = gs_relations_describe(seen->relations);
    gs_error_set(seen->err, "\"%s\" is not allowed here: a query may read only %s", name, tables);
    free(tables);
    return GS_WALK_STOP;
}

/* DuckDB takes an unknown name with a dot or a slash in it for a file's. */
static gs_syntax_step inspect_table(const inspection *seen, const json_t *table)
{
    const char *name = gs_json_text(table, "table_name");
    if (*gs_json_text(table, "schema_name") || *gs_json_text(table, "catalog_name"))
        return refuse(seen, gs_json_text(table, "schema_name"));
    bool is_private = gs_guard_reserves(name) ||
                      (strpbrk(name, "./") && !gs_relations_find(seen->relations, name));
    return is_private ? refuse(seen, name) : GS_WALK_INTO;
}

static gs_syntax_step inspect(json_t *node, void *context)
{
    if (gs_syntax_is(node, "type", "BASE_TABLE"))
        return inspect_table(context, node);
    /* A CTE of such a name would stand in for a table inside a view. */
    if (gs_text_starts_with_any_case(gs_json_text(node, "key"), "gs_") &&
        json_object_get(json_object_get(node, "value"), "query"))
        return refuse(context, gs_json_text(node, "key"));
    if (gs_syntax_is(node, "type", "SHOW_REF") && !json_is_object(json_object_get(node, "query")) &&
        !gs_syntax_is(node, "table_name", "\"tables\""))
        return refuse(context, "SHOW");
    if (gs_syntax_is(node, "type", "TABLE_FUNCTION")) {
        const json_t *function = json_object_get(node, "function");
        for (size_t i = 0; i < GS_COUNT(table_functions); i++)
            if (gs_syntax_is(function, "function_name", table_functions[i]))
                return GS_WALK_INTO;
        return refuse(context, gs_json_text(function, "function_name"));
    }
    const char *name = gs_json_text(node, "function_name");
    return gs_text_any(name, gs_text_starts_with_any_case, private_functions,
                       GS_COUNT(private_functions))
               ? refuse(context, name)
               : GS_WALK_INTO;
}

gs_status gs_guard_query(const gs_relations *relations, json_t *query, gs_error *err)
{
    if (!query)
        return gs_fail(err, GS_BAD_INPUT, "only one SELECT statement is allowed here");
    return gs_syntax_walk(query, inspect, &(inspection){relations, err}) ? GS_BAD_INPUT : GS_OK;
}

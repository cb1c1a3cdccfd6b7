#include "query/rewrite/scope.h"

static gs_status deparse_in(const gs_scope *scope, json_t *query, gs_buffer *sql, gs_error *err)
{
    gs_execution *execution = scope->rewrite->execution;
    for (; scope; scope = scope->outer) {
        if (scope->visible_ctes == 0)
            continue;
        query =
            gs_syntax_select(json_pack("[o]", gs_syntax_star()), gs_syntax_table_of(query), NULL);
        json_t *ctes = json_object_get(json_object_get(query, "cte_map"), "map");
        for (size_t i = 0; i < scope->visible_ctes; i++)
            json_array_append(ctes, json_array_get(scope->ctes, i));
    }
    gs_status status = gs_statement_deparse(execution, query, sql, err);
    json_decref(query);
    return status;
}

bool gs_scope_binds(const gs_scope *scope, json_t *query)
{
    gs_buffer sql = {0};
    gs_error ignored;
    duckdb_prepared_statement statement = NULL;
    bool binds = deparse_in(scope, query, &sql, &ignored) == GS_OK &&
                 gs_statement_prepare(scope->rewrite->execution, gs_buffer_text(&sql), &statement,
                                      &ignored) == GS_OK;
    duckdb_destroy_prepare(&statement);
    gs_buffer_free(&sql);
    return binds;
}

gs_status gs_scope_run(const gs_scope *scope, const char *head, json_t *query, size_t max_rows,
                       gs_batch *out)
{
    gs_rewrite *rewrite = scope->rewrite;
    gs_buffer sql = {0};
    if (out)
        *out = (gs_batch){0};
    gs_status status = deparse_in(scope, query, &sql, rewrite->err);
    if (status == GS_OK)
        status = gs_statement_run(rewrite->execution, head, gs_buffer_text(&sql), max_rows, out,
                                  rewrite->err);
    gs_buffer_free(&sql);
    return status;
}

static gs_syntax_step find_other_table(json_t *node, void *table)
{
    const json_t *names = json_object_get(node, "column_names");
    if (gs_syntax_is_query(node))
        return GS_WALK_PAST;
    return json_array_size(names) == 2 &&
                   !gs_syntax_is(table, "alias", json_string_value(json_array_get(names, 0)))
               ? GS_WALK_STOP
               : GS_WALK_INTO;
}

bool gs_scope_table_has(const gs_scope *scope, json_t *table, json_t *expressions)
{
    gs_scope_name_table(scope, table);
    /* Binding would say so too, at far greater cost. */
    if (gs_syntax_walk(expressions, find_other_table, table))
        return false;
    return gs_scope_binds(scope,
                          gs_syntax_select(json_incref(expressions), json_incref(table), NULL));
}

const char *gs_scope_name_table(const gs_scope *scope, json_t *table)
{
    if (!*gs_json_text(table, "alias")) {
        const char *own = gs_syntax_is(table, "type", "BASE_TABLE")
                              ? gs_json_text(table, "table_name")
                              : gs_json_text(json_object_get(table, "function"), "function_name");
        json_object_set_new(
            table, "alias",
            *own ? json_string(own)
                 : json_sprintf("gs_table_%zu", ++scope->rewrite->execution->names_made));
    }
    return gs_json_text(table, "alias");
}

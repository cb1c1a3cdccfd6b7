#include "query/rewrite/views.h"

#include "io/duckdb/quoting.h"
#include "query/rewrite/guard.h"
#include "query/rewrite/problem_areas.h"
#include "query/rewrite/rewrite.h"
#include "query/sql/tokens.h"

static gs_syntax_step note_table(json_t *node, void *names)
{
    const char *name = gs_json_text(node, "table_name");
    if (gs_syntax_is(node, "type", "BASE_TABLE") && !gs_strings_contain_any_case(names, name))
        gs_strings_add(names, name);
    return GS_WALK_INTO;
}

gs_status gs_view_parse(gs_execution *execution, const char *select, json_t **query, gs_error *err)
{
    gs_status status = gs_statement_parse(execution, select, query, err);
    return status == GS_OK ? gs_guard_query(execution->relations, *query, err) : status;
}

/* A CTE for each table that the view names. It reaches tables that the reader has no grant for, and
 * hides any CTE of the reader's that would otherwise stand in for the table. */
static void append_bindings(const gs_execution *execution, json_t *query, gs_buffer *sql)
{
    gs_strings names = {0};
    gs_syntax_walk(query, note_table, &names);
    for (size_t i = 0; i < names.count; i++) {
        const gs_relation *relation = gs_relations_find(execution->all_relations, names.items[i]);
        const gs_expanded_view *view = gs_execution_view(execution, relation);
        /* A view that is still being expanded can only be meant as the name of a CTE. */
        if (!relation || (view && !view->select))
            continue;
        gs_buffer_printf(sql, sql->size == 0 ? "WITH " : ", ");
        gs_sql_append_name(sql, relation->name);
        gs_buffer_printf(sql, " AS NOT MATERIALIZED (FROM ");
        gs_sql_append_internal_name(sql, relation->name);
        gs_buffer_printf(sql, ") ");
    }
    gs_strings_free(&names);
}

static gs_status compose(gs_execution *execution, const gs_view_options *view, gs_buffer *sql,
                         gs_error *err)
{
    json_t *query;
    gs_status status = gs_view_parse(execution, view->select, &query, err);
    if (status == GS_OK)
        status =
            gs_problem_areas_expand(execution, execution->all_relations, query, &(bool){0}, err);
    if (status == GS_OK) {
        append_bindings(execution, query, sql);
        gs_buffer_printf(sql, "SELECT * FROM (");
        status = gs_statement_deparse(execution, query, sql, err);
        gs_buffer_printf(sql, ") AS gs_view");
    }
    for (size_t i = 0; i < view->min_group_count; i++) {
        gs_buffer_printf(sql, " %s gs_view.", i == 0 ? "WHERE" : "AND");
        gs_sql_append_name(sql, view->min_groups[i].column);
        gs_buffer_printf(sql, " >= %lld", (long long)view->min_groups[i].count);
    }
    json_decref(query);
    return status;
}

/* A view that binds alone cannot pick up a name from the reader's query, or recur. */
static gs_status check_binding(gs_execution *execution, const char *select, gs_error *err)
{
    duckdb_prepared_statement statement;
    gs_status status = gs_statement_prepare(execution, select, &statement, err);
    duckdb_destroy_prepare(&statement);
    return status;
}

static gs_status expand(gs_execution *execution, const gs_relation *relation, gs_error *err)
{
    size_t place = execution->views.count;
    *gs_list_add(&execution->views) = (gs_expanded_view){.relation = relation};
    gs_buffer written = {0}, rewritten = {0};
    gs_status status = compose(execution, relation->view, &written, err);
    if (status == GS_OK)
        status = gs_rewrite_view(execution, gs_buffer_text(&written), &rewritten, err);
    if (status == GS_OK)
        status = check_binding(execution, gs_buffer_text(&rewritten), err);
    if (status == GS_OK)
        execution->views.items[place].select = gs_strdup(gs_buffer_text(&rewritten));
    gs_buffer_free(&written);
    gs_buffer_free(&rewritten);
    return status;
}

gs_status gs_view_expand(gs_execution *execution, const char *name, gs_error *err)
{
    const gs_relation *relation = gs_execution_find(execution, name);
    if (!relation || !relation->view || gs_execution_view(execution, relation))
        return GS_OK;
    gs_status status = expand(execution, relation, err);
    if (status == GS_OK)
        return GS_OK;
    /* The cause may name tables, columns and paths that lie behind the view. */
    return execution->grant ? gs_fail(err, status,
                                      "the view \"%s\" cannot be read now; its owner can see why "
                                      "with \"geosluice query\"",
                                      relation->name)
                            : gs_fail_in(err, status, "the view \"%s\"", relation->name);
}

gs_status gs_views_expand_in(gs_execution *execution, json_t *query, gs_error *err)
{
    gs_strings names = {0};
    gs_syntax_walk(query, note_table, &names);
    gs_status status = GS_OK;
    for (size_t i = 0; i < names.count && status == GS_OK; i++)
        status = gs_view_expand(execution, names.items[i], err);
    gs_strings_free(&names);
    return status;
}

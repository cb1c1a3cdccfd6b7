#include "query/sql/id_list.h"

enum {
    MIN_IDS = 5 /* DuckDB compares fewer one by one */
};

static bool is_cte(const gs_scope *scope, const char *name)
{
    for (; scope; scope = scope->outer)
        for (size_t i = 0; i < json_array_size(scope->ctes); i++)
            if (gs_syntax_is(json_array_get(scope->ctes, i), "key", name))
                return true;
    return false;
}

/* NULL unless it is certainly one of the session's Iceberg tables, with its own column names. */
static const gs_schema *schema_of(const gs_scope *scope, const json_t *table)
{
    gs_job *job = scope->rewrite->job;
    const char *name = gs_syntax_text(table, "table_name");
    gs_relation *relation = gs_session_find(job->session, name);
    const gs_edition *edition;
    bool is_ours = gs_syntax_is(table, "type", "BASE_TABLE") && relation && relation->location &&
                   !job->is_engine_changed && !is_cte(scope, name) &&
                   !*gs_syntax_text(table, "schema_name") &&
                   json_array_size(json_object_get(table, "column_name_alias")) == 0;
    return is_ours && gs_job_pin(job, relation, &edition, &(gs_error){0}) == GS_OK ? edition->schema
                                                                                   : NULL;
}

static bool is_called(const json_t *table, const char *name)
{
    return gs_syntax_is(table, *gs_syntax_text(table, "alias") ? "alias" : "table_name", name);
}

static bool is_integer_column(const gs_scope *scope, const json_t *expression)
{
    const json_t *names = json_object_get(expression, "column_names");
    size_t count = json_array_size(names);
    const char *first = json_string_value(json_array_get(names, 0));
    gs_syntax_nodes tables = gs_from_tables(scope->from);
    const gs_schema *schema = NULL;
    for (size_t i = 0; i < tables.count; i++)
        if (count == 2 ? is_called(tables.items[i], first) : count == 1 && tables.count == 1)
            schema = schema_of(scope, tables.items[i]);
    free(tables.items);
    const gs_column *column =
        schema ? gs_batch_find(schema, json_string_value(json_array_get(names, count - 1))) : NULL;
    return column && (column->type.kind == GS_INT32 || column->type.kind == GS_INT64);
}

/* A decimal's value is a whole number too, before it is scaled. */
static bool add_id(const json_t *expression, gs_id_set *list)
{
    const json_t *constant = json_object_get(expression, "value");
    const json_t *type = json_object_get(constant, "type"),
                 *id = json_object_get(constant, "value");
    *gs_list_add(&list->ids) = json_integer_value(id);
    return gs_syntax_is(expression, "class", "CONSTANT") && json_is_integer(id) &&
           (gs_syntax_is(type, "id", "INTEGER") || gs_syntax_is(type, "id", "BIGINT"));
}

void gs_rewrite_id_list(const gs_scope *scope, json_t *condition)
{
    json_t *column = gs_syntax_child(condition, 0);
    bool suits = gs_syntax_is(condition, "type", "COMPARE_IN") &&
                 gs_syntax_child(condition, MIN_IDS) && is_integer_column(scope, column);
    gs_id_set list = {0};
    for (size_t i = 1; suits && gs_syntax_child(condition, i); i++)
        suits = add_id(gs_syntax_child(condition, i), &list);
    if (!suits) {
        gs_id_set_free(&list);
        return;
    }
    gs_id_set_finish(&list);
    gs_job *job = scope->rewrite->job;
    json_t *number = gs_syntax_constant("BIGINT", json_integer((json_int_t)job->id_lists.count));
    *gs_list_add(&job->id_lists) = list;
    gs_syntax_replace(condition, gs_syntax_function("gs_among", json_pack("[oO]", number, column)));
    scope->rewrite->has_changed = true;
}

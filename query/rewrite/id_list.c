#include "query/rewrite/scope.h"

enum {
    MIN_IDS = 5, /* DuckDB compares fewer one by one */
    MAX_LISTED_VALUES = 10000,
};

/* ---- From a subquery to a list ---- */

static json_t *constant_at(const gs_column *values, size_t row)
{
    if (values->type.kind == GS_STRING) {
        gs_bytes text = gs_column_bytes(values, row);
        return gs_syntax_constant("VARCHAR", json_stringn(text.size ? text.data : "", text.size));
    }
    return gs_syntax_constant("BIGINT", json_integer(values->type.kind == GS_INT32
                                                         ? gs_column_values(values, int32_t)[row]
                                                         : gs_column_values(values, int64_t)[row]));
}

static gs_syntax_step find_collation(json_t *node, void *context)
{
    (void)context;
    return gs_syntax_is(node, "class", "COLLATE") ? GS_WALK_STOP : GS_WALK_INTO;
}

gs_status gs_rewrite_id_subquery(const gs_scope *scope, json_t *condition)
{
    json_t *right = json_object_get(condition, "right");
    bool is_scalar = gs_syntax_is(condition, "type", "COMPARE_EQUAL") &&
                     gs_syntax_is(right, "subquery_type", "SCALAR");
    bool is_in = gs_syntax_is(condition, "subquery_type", "ANY") &&
                 gs_syntax_is(condition, "comparison_type", "COMPARE_EQUAL");
    json_t *column = json_object_get(condition, is_in ? "child" : "left");
    json_t *query = gs_syntax_subquery(is_in ? condition : right);
    if ((!is_in && !is_scalar) || !gs_syntax_is(column, "class", "COLUMN_REF") ||
        gs_syntax_walk(query, find_collation, NULL) || !gs_scope_binds(scope, json_incref(query)) ||
        scope->rewrite->execution->table_refs.count > 0)
        return GS_OK;
    gs_batch ids;
    gs_status status = gs_scope_run(scope, "", json_incref(query), MAX_LISTED_VALUES, &ids);
    const gs_column *values = ids.columns.count == 1 ? ids.columns.items : NULL;
    if (status == GS_OK && values && ids.rows > 0 && ids.rows <= (is_in ? MAX_LISTED_VALUES : 1) &&
        values->null_count == 0 &&
        (values->type.kind == GS_STRING || values->type.kind == GS_INT32 ||
         values->type.kind == GS_INT64)) {
        json_t *operands = json_pack("[O]", column);
        for (size_t row = 0; row < ids.rows; row++)
            json_array_append_new(operands, constant_at(values, row));
        gs_syntax_replace(condition, gs_syntax_operator("OPERATOR", "COMPARE_IN", operands));
        scope->rewrite->has_changed = true;
    }
    gs_batch_free(&ids);
    return status == GS_BAD_USAGE ? GS_OK : status;
}

/* ---- From a list to a set ---- */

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
    gs_execution *execution = scope->rewrite->execution;
    const char *name = gs_json_text(table, "table_name");
    gs_relation *relation = gs_relations_find(execution->relations, name);
    const gs_relation_version *version;
    bool is_ours = gs_syntax_is(table, "type", "BASE_TABLE") && relation && relation->location &&
                   !execution->is_engine_changed && !is_cte(scope, name) &&
                   !*gs_json_text(table, "schema_name") &&
                   json_array_size(json_object_get(table, "column_name_alias")) == 0;
    return is_ours && gs_execution_pin(execution, relation, &version, &(gs_error){0}) == GS_OK
               ? version->schema
               : NULL;
}

static bool is_called(const json_t *table, const char *name)
{
    return gs_syntax_is(table, *gs_json_text(table, "alias") ? "alias" : "table_name", name);
}

static bool is_integer_column(const gs_scope *scope, const json_t *expression)
{
    const json_t *names = json_object_get(expression, "column_names");
    size_t count = json_array_size(names);
    const char *first = json_string_value(json_array_get(names, 0));
    gs_syntax_nodes tables = gs_syntax_from_tables(scope->from);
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
    const json_t *id = gs_syntax_literal(expression);
    const json_t *type = json_object_get(json_object_get(expression, "value"), "type");
    *gs_list_add(&list->ids) = json_integer_value(id);
    return json_is_integer(id) &&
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
    gs_execution *execution = scope->rewrite->execution;
    json_t *number =
        gs_syntax_constant("BIGINT", json_integer((json_int_t)execution->id_lists.count));
    *gs_list_add(&execution->id_lists) = list;
    gs_syntax_replace(condition, gs_syntax_function("gs_among", json_pack("[oO]", number, column)));
    scope->rewrite->has_changed = true;
}

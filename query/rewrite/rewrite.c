#include "query/rewrite/rewrite.h"

#include "core/json.h"
#include "core/text.h"
#include "query/engine/filters.h"
#include "query/rewrite/guard.h"
#include "query/rewrite/problem_areas.h"
#include "query/rewrite/spatial_call.h"
#include "query/rewrite/views.h"
#include "query/sql/tokens.h"

#include <math.h>

static gs_status rewrite_query(const gs_scope *outer, json_t *query);
static gs_status rewrite_within(const gs_scope *scope, json_t *node);

static gs_status parse(gs_rewrite *rewrite, const char *sql, json_t **out)
{
    gs_status status = gs_statement_parse(rewrite->execution, sql, out, rewrite->err);
    if (status == GS_OK && rewrite->execution->options->locked_down && sql != rewrite->view_sql)
        status = gs_guard_query(rewrite->execution->relations, *out, rewrite->err);
    if (status == GS_OK && *out)
        status = gs_problem_areas_expand(rewrite->execution, rewrite->execution->relations, *out,
                                         &rewrite->has_changed, rewrite->err);
    return status == GS_OK ? gs_views_expand_in(rewrite->execution, *out, rewrite->err) : status;
}

static bool starts_query(gs_token token)
{
    return gs_text_is_word(token.text, "select") || gs_text_is_word(token.text, "with");
}

/* ---- Filters ---- */

static gs_batch no_shapes(void)
{
    gs_batch shapes = {0};
    gs_batch_add(&shapes, "shape", GS_STRING);
    gs_batch_add(&shapes, "buffer", GS_FLOAT64);
    return shapes;
}

static bool is_query_text(const gs_spatial_call *call)
{
    const char *text = json_string_value(gs_syntax_literal(call->shape));
    gs_token first = gs_token_after_space(text ? text : "");
    return call->takes_query && (starts_query(first) || gs_text_is_word(first.text, "from") ||
                                 gs_token_is_symbol(first, '('));
}

/* The common case, which needs no help from DuckDB. */
static bool add_literal(const gs_spatial_call *call, gs_batch *shapes)
{
    const json_t *text = gs_syntax_literal(call->shape), *buffer = gs_syntax_literal(call->buffer);
    if (!json_is_string(text) || !json_is_number(buffer) || is_query_text(call))
        return false;
    const json_t *type = json_object_get(json_object_get(call->buffer, "value"), "type");
    double decimals =
        json_number_value(json_object_get(json_object_get(type, "type_info"), "scale"));
    gs_column_add_bytes(&shapes->columns.items[0], gs_json_bytes(text));
    gs_column_add_double(&shapes->columns.items[1], json_number_value(buffer) / pow(10, decimals));
    shapes->rows++;
    return true;
}

/* `*out` is NULL unless the shapes are the rows of a query. */
static gs_status query_of_shapes(const gs_scope *scope, const gs_spatial_call *call, json_t **out)
{
    bool is_subquery = call->takes_query && gs_syntax_is(call->shape, "subquery_type", "SCALAR");
    *out = is_subquery ? json_incref(gs_syntax_subquery(call->shape)) : NULL;
    if (!is_query_text(call))
        return GS_OK;
    gs_rewrite *rewrite = scope->rewrite;
    gs_status status = parse(rewrite, json_string_value(gs_syntax_literal(call->shape)), out);
    if (status == GS_OK && !*out)
        status = gs_fail(rewrite->err, GS_BAD_INPUT, "it must be one SELECT");
    /* Locations in the nested text are not locations in the outer query. */
    gs_call_sites *call_sites = rewrite->call_sites;
    rewrite->call_sites = NULL;
    if (status == GS_OK)
        status = rewrite_query(scope, *out);
    rewrite->call_sites = call_sites;
    return status == GS_OK ? GS_OK
                           : gs_fail_in(rewrite->err, status, "the query in %s", call->name);
}

/* Leaves `shapes` with no columns if they differ from row to row, or the call is null. */
static gs_status evaluate_shapes(const gs_scope *scope, const gs_spatial_call *call,
                                 gs_batch *shapes)
{
    *shapes = (gs_batch){0};
    if (scope->rewrite->execution->only_binds)
        return GS_OK;
    *shapes = no_shapes();
    if (add_literal(call, shapes))
        return GS_OK;
    gs_batch_free(shapes);
    if (gs_syntax_names_column(call->shape) || gs_syntax_names_column(call->buffer))
        return GS_OK;
    json_t *rows, *terms = gs_spatial_call_terms(call), *table = NULL;
    gs_status status = query_of_shapes(scope, call, &rows);
    if (rows) {
        table = gs_syntax_table_of(rows);
        gs_json_set_text(table, "alias", "gs_shapes");
        json_object_set_new(table, "column_name_alias", json_pack("[s]", "gs_shape"));
        json_array_set_new(terms, 0, gs_syntax_cast(gs_syntax_column(NULL, "gs_shape"), "VARCHAR"));
    }
    json_t *query = gs_syntax_select(terms, table, NULL);
    if (status == GS_OK && (is_query_text(call) || gs_scope_binds(scope, json_incref(query))))
        status = gs_scope_run(scope, "", json_incref(query), GS_MAX_SET_SHAPES, shapes);
    if (status == GS_OK && shapes->rows > GS_MAX_SET_SHAPES)
        status = gs_fail(scope->rewrite->err, GS_BAD_INPUT, "%s takes at most %d shapes",
                         call->name, GS_MAX_SET_SHAPES);
    if (shapes->rows > 0 && (shapes->columns.items[1].null_count > 0 ||
                             (!table && shapes->columns.items[0].null_count > 0)))
        gs_batch_free(shapes);
    json_decref(query);
    return status;
}

static gs_status replace_by_set(const gs_scope *scope, json_t *node, const gs_spatial_call *call,
                                const gs_batch *shapes)
{
    size_t set;
    gs_status status = gs_spatial_call_set(scope, call, shapes, false, &set);
    if (status != GS_OK)
        return status;
    gs_spatial_call_add_site(scope, call, node, set, NULL);
    gs_syntax_replace(node, gs_spatial_call_function(call, "gs_in", set));
    scope->rewrite->has_changed = true;
    return GS_OK;
}

static gs_status rewrite_call(const gs_scope *scope, json_t *node, const gs_spatial_call *call)
{
    gs_batch shapes;
    gs_status status = evaluate_shapes(scope, call, &shapes);
    if (status == GS_OK && shapes.columns.count > 0) {
        status = replace_by_set(scope, node, call, &shapes);
    } else if (status == GS_OK) {
        json_t *arguments = gs_spatial_call_terms(call);
        json_array_insert_new(
            arguments, 1,
            gs_syntax_constant("BIGINT", json_integer(gs_set_rules_number(call->rules))));
        json_array_extend(arguments, call->place);
        gs_syntax_replace(node, gs_syntax_function("gs_holds", arguments));
        scope->rewrite->has_changed = true;
    }
    gs_batch_free(&shapes);
    return status;
}

static bool can_share_set(const gs_spatial_call *first, const gs_spatial_call *next)
{
    return memcmp(&first->rules, &next->rules, sizeof first->rules) == 0 &&
           first->kinds == next->kinds && gs_syntax_same(first->place, next->place);
}

/* A thousand buildings with OR between them become one set, and so one look-up for each row. */
static gs_status merge_alternatives(const gs_scope *scope, json_t *alternatives)
{
    gs_batch shapes = no_shapes();
    gs_spatial_call first = {0};
    json_t *first_node = NULL, *others = json_array();
    gs_status status = GS_OK;
    for (size_t i = 0; gs_syntax_child(alternatives, i) && status == GS_OK; i++) {
        json_t *node = gs_syntax_child(alternatives, i);
        gs_spatial_call call;
        status = gs_spatial_call_read(scope, node, &call);
        bool is_merged = status == GS_OK && call.name && !call.rules.needs_all &&
                         (!first_node || can_share_set(&first, &call)) &&
                         add_literal(&call, &shapes);
        if (!is_merged || !first_node)
            json_array_append(others, node);
        if (is_merged && !first_node) {
            first_node = node;
            first = call;
        } else {
            gs_spatial_call_free(&call);
        }
    }
    if (status == GS_OK && first_node)
        status = replace_by_set(scope, first_node, &first, &shapes);
    json_object_set_new(alternatives, "children", others);
    gs_spatial_call_free(&first);
    gs_batch_free(&shapes);
    return status;
}

/* ---- SHOW TABLES ---- */

/* DuckDB knows of no table until a query names it. */
static gs_status list_tables(const gs_scope *scope, json_t *show)
{
    gs_strings names = gs_relations_names(scope->rewrite->execution->relations);
    json_t *items = json_array();
    for (size_t i = 0; i < names.count; i++)
        json_array_append_new(items, gs_syntax_constant("VARCHAR", json_string(names.items[i])));
    json_t *name =
        gs_syntax_function("unnest", json_pack("[o]", gs_syntax_function("list_value", items)));
    gs_json_set_text(name, "alias", "name");
    gs_syntax_replace(show,
                      gs_syntax_table_of(gs_syntax_select(json_pack("[o]", name), NULL, NULL)));
    scope->rewrite->has_changed = true;
    gs_strings_free(&names);
    return GS_OK;
}

/* ---- The walk ---- */

static gs_status rewrite_members(const gs_scope *scope, json_t *node)
{
    gs_status status = GS_OK;
    for (size_t i = 0; i < json_array_size(node) && status == GS_OK; i++)
        status = rewrite_within(scope, json_array_get(node, i));
    for (void *at = json_object_iter(node); at && status == GS_OK;
         at = json_object_iter_next(node, at))
        status = rewrite_within(scope, json_object_iter_value(at));
    return status;
}

/* Rewrites the calls of one query, whose subqueries are done. */
static gs_status rewrite_within(const gs_scope *scope, json_t *node)
{
    if (gs_syntax_is_query(node))
        return GS_OK;
    if (gs_syntax_is(node, "type", "SHOW_REF") && gs_syntax_is(node, "table_name", "\"tables\""))
        return list_tables(scope, node);
    gs_scope within = *scope;
    within.from = gs_syntax_is(node, "type", "JOIN") ? node : scope->from;
    gs_status status = gs_syntax_is(node, "type", "CONJUNCTION_OR") &&
                               !scope->rewrite->call_sites && !scope->rewrite->execution->only_binds
                           ? merge_alternatives(scope, node)
                           : GS_OK;
    if (status == GS_OK)
        status = rewrite_members(&within, node);
    gs_spatial_call call = {0};
    if (status == GS_OK)
        status = gs_spatial_call_read(scope, node, &call);
    if (status == GS_OK && call.name)
        status = rewrite_call(scope, node, &call);
    gs_spatial_call_free(&call);
    return status;
}

typedef struct {
    const gs_scope *scope;
    const json_t *query;
    gs_status status;
} descent;

static gs_syntax_step rewrite_subquery(json_t *node, void *context)
{
    descent *down = context;
    if (node == json_object_get(down->query, "cte_map"))
        return GS_WALK_PAST;
    if (node == down->query || !gs_syntax_is_query(node))
        return GS_WALK_INTO;
    down->status = rewrite_query(down->scope, node);
    return down->status == GS_OK ? GS_WALK_PAST : GS_WALK_STOP;
}

static gs_status rewrite_query(const gs_scope *outer, json_t *query)
{
    gs_scope scope = {outer->rewrite, outer,
                      .ctes = json_object_get(json_object_get(query, "cte_map"), "map")};
    descent down = {&scope, query, GS_OK};
    for (; scope.visible_ctes < json_array_size(scope.ctes) && down.status == GS_OK;
         scope.visible_ctes++)
        gs_syntax_walk(json_array_get(scope.ctes, scope.visible_ctes), rewrite_subquery, &down);
    if (down.status == GS_OK)
        gs_syntax_walk(query, rewrite_subquery, &down);

    scope.from = json_object_get(query, "from_table");
    bool may_run = !scope.rewrite->execution->only_binds;
    gs_status status =
        down.status == GS_OK && may_run ? gs_rewrite_joins(&scope, query) : down.status;
    if (status == GS_OK)
        status = rewrite_members(&scope, query);
    gs_syntax_nodes conditions = gs_syntax_conjuncts(json_object_get(query, "where_clause"));
    for (size_t i = 0;
         i < conditions.count && status == GS_OK && may_run && !scope.rewrite->call_sites; i++) {
        status = gs_rewrite_id_subquery(&scope, conditions.items[i]);
        gs_rewrite_id_list(&scope, conditions.items[i]);
    }
    free(conditions.items);
    return status;
}

/* ---- Statements ---- */

/* Appends nothing unless `sql` is a SELECT. */
static gs_status rewrite_select(gs_rewrite *rewrite, const char *sql, gs_buffer *out,
                                bool *is_select)
{
    json_t *query;
    rewrite->has_changed = false;
    gs_status status = parse(rewrite, sql, &query);
    *is_select = query != NULL;
    if (status == GS_OK && query)
        status = rewrite_query(&(gs_scope){.rewrite = rewrite}, query);
    if (status == GS_OK && rewrite->has_changed)
        status = gs_statement_deparse(rewrite->execution, query, out, rewrite->err);
    else if (query)
        gs_buffer_append(out, sql, strlen(sql));
    json_decref(query);
    return status;
}

static gs_status expand_view_named(gs_rewrite *rewrite, gs_token word)
{
    size_t quote = *word.text.data == '"' && word.text.size > 1;
    char *name = gs_strndup(word.text.data + quote, word.text.size - 2 * quote);
    gs_status status = gs_view_expand(rewrite->execution, name, rewrite->err);
    free(name);
    return status;
}

/* DuckDB gives no tree for COPY, CREATE TABLE, PIVOT and the like, but does for a query in them. */
static gs_status rewrite_embedded(gs_rewrite *rewrite, const char *sql, gs_buffer *out)
{
    gs_status status = GS_OK;
    for (gs_token next; status == GS_OK && (next = gs_token_at(sql)).kind != GS_TOKEN_END;) {
        bool is_select = false;
        const char *end = gs_sql_phrase_end(starts_query(next) ? sql : "");
        if (starts_query(next)) {
            char *phrase = gs_strndup(sql, (size_t)(end - sql));
            status = rewrite_select(rewrite, phrase, out, &is_select);
            status = is_select ? status : GS_OK;
            free(phrase);
        } else if (gs_is_spatial_filter(next.text) ||
                   gs_text_is_word(next.text, GS_PROBLEM_AREAS)) {
            status = gs_fail(rewrite->err, GS_BAD_INPUT, "%.*s works only inside a SELECT",
                             (int)next.text.size, next.text.data);
        } else {
            status = expand_view_named(rewrite, next);
        }
        gs_buffer_append(out, sql, is_select ? 0 : next.text.size);
        sql = is_select ? end : gs_token_end(next);
    }
    return status;
}

gs_status gs_rewrite_statement(gs_execution *execution, const char *sql, gs_call_sites *call_sites,
                               gs_buffer *out, bool *is_select, gs_error *err)
{
    gs_rewrite rewrite = {execution, call_sites, .err = err};
    gs_status status = rewrite_select(&rewrite, sql, out, is_select);
    return status == GS_OK && !*is_select ? rewrite_embedded(&rewrite, sql, out) : status;
}

gs_status gs_rewrite_view(gs_execution *execution, const char *select, gs_buffer *out,
                          gs_error *err)
{
    return rewrite_select(&(gs_rewrite){execution, .view_sql = select, .err = err}, select, out,
                          &(bool){0});
}

void gs_call_sites_free(gs_call_sites *call_sites)
{
    for (size_t i = 0; i < call_sites->count; i++) {
        json_decref(call_sites->items[i].place);
        json_decref(call_sites->items[i].shape);
        json_decref(call_sites->items[i].geoid);
        gs_batch_free(&call_sites->items[i].shapes);
    }
    free(call_sites->items);
    *call_sites = (gs_call_sites){0};
}

#include "query/rewrite/scope.h"

#include "query/rewrite/spatial_call.h"

#include <strings.h>

typedef struct {
    const gs_scope *scope;
    json_t *select;
    json_t *join; /* whose ON has the call; NULL if the WHERE has it */
    json_t *node;
    gs_spatial_call call;
    json_t *places, *shapes; /* the two tables */
} spatial_join;

static json_t *truth(void)
{
    return gs_syntax_constant("BOOLEAN", json_true());
}

/* ---- What a join does to a table's rows ---- */

/* Whether the ON clause leaves the rows of a side that match nothing. An ANTI join keeps only them.
 */
static bool keeps(const json_t *join, bool is_left)
{
    if (!join || gs_syntax_is(join, "join_type", "INNER"))
        return false;
    return gs_syntax_is(join, "join_type", "FULL") ||
           gs_syntax_is(join, "join_type", "RIGHT") != is_left;
}

static bool only_filters(const json_t *join)
{
    return gs_syntax_is(join, "join_type", "SEMI") || gs_syntax_is(join, "join_type", "ANTI");
}

typedef struct {
    bool is_found;
    bool is_left;            /* of the topmost join */
    bool may_be_null;        /* an outer join on the way makes up rows for it */
    bool is_order_sensitive; /* a join on the way minds the order or the number of its rows */
} path;

static path path_to(const json_t *from, const json_t *table)
{
    if (!gs_syntax_is(from, "type", "JOIN"))
        return (path){.is_found = from == table};
    path found = path_to(json_object_get(from, "left"), table);
    bool is_left = found.is_found;
    if (!is_left)
        found = path_to(json_object_get(from, "right"), table);
    found.is_left = is_left;
    found.may_be_null |= keeps(from, !is_left);
    found.is_order_sensitive |= gs_syntax_is(from, "ref_type", "ASOF") ||
                                gs_syntax_is(from, "ref_type", "POSITIONAL") ||
                                json_is_object(json_object_get(from, "sample"));
    return found;
}

/* As path_to, from just below the spatial join. */
static path path_below(const spatial_join *j, const json_t *table)
{
    if (!j->join)
        return path_to(j->scope->from, table);
    path whole = path_to(j->join, table);
    whole.may_be_null =
        path_to(json_object_get(j->join, whole.is_left ? "left" : "right"), table).may_be_null;
    return whole;
}

static bool is_kept(const spatial_join *j, const json_t *table)
{
    return keeps(j->join, path_below(j, table).is_left);
}

static json_t *table_with(const spatial_join *j, json_t *expressions)
{
    gs_syntax_nodes tables = gs_syntax_from_tables(j->join ? j->join : j->scope->from);
    json_t *found = NULL;
    for (size_t i = 0; i < tables.count && !found; i++)
        if (tables.items[i] != j->places &&
            gs_scope_table_has(j->scope, tables.items[i], expressions))
            found = tables.items[i];
    free(tables.items);
    return found;
}

/* ---- Hiding the columns of member numbers ---- */

/* Finds a whole-row or positional reference, which would show a column that no EXCLUDE hides. */
static gs_syntax_step find_whole_row(json_t *node, void *context)
{
    const spatial_join *j = context;
    const json_t *names = json_object_get(node, "column_names");
    const char *name =
        json_array_size(names) == 1 ? json_string_value(json_array_get(names, 0)) : NULL;
    bool is_pattern =
        gs_syntax_is(node, "class", "STAR") && json_is_object(json_object_get(node, "expr"));
    if (node == j->places || node == j->shapes)
        return GS_WALK_PAST;
    return is_pattern || gs_syntax_is(node, "class", "POSITIONAL_REFERENCE") ||
                   (name && (gs_syntax_is(j->places, "alias", name) ||
                             gs_syntax_is(j->shapes, "alias", name)))
               ? GS_WALK_STOP
               : GS_WALK_INTO;
}

typedef struct {
    const json_t *select, *table;
    const char *column;
} hidden;

static gs_syntax_step exclude_from_star(json_t *node, void *context)
{
    const hidden *hide = context;
    const char *relation = gs_json_text(node, "relation_name");
    if (gs_syntax_is(node, "class", "STAR") &&
        (!*relation || gs_syntax_is(hide->table, "alias", relation)))
        json_array_append_new(json_object_get(node, "exclude_list"), json_string(hide->column));
    return gs_syntax_is_query(node) && node != hide->select ? GS_WALK_PAST : GS_WALK_INTO;
}

/* The right side of a SEMI or ANTI join shows no column anyway. */
static bool is_visible(const json_t *from, const json_t *table)
{
    if (!gs_syntax_is(from, "type", "JOIN"))
        return from == table;
    return is_visible(json_object_get(from, "left"), table) ||
           (!only_filters(from) && is_visible(json_object_get(from, "right"), table));
}

/* Returns a query for the table's rows with one more column, which the select's stars then leave
 * out. Takes `value` and `where`. */
static json_t *with_hidden_column(const spatial_join *j, json_t *table, json_t *value,
                                  const char *column, json_t *where)
{
    if (is_visible(j->scope->from, table))
        gs_syntax_walk(j->select, exclude_from_star, &(hidden){j->select, table, column});
    gs_json_set_text(value, "alias", column);
    return gs_syntax_select(json_pack("[oo]", gs_syntax_star(), value),
                            gs_syntax_table_of(gs_syntax_select(json_pack("[o]", gs_syntax_star()),
                                                                json_copy(table), where)),
                            NULL);
}

/* ---- The shapes ---- */

static bool is_about_shapes(const spatial_join *j, json_t *condition)
{
    json_t *list = json_pack("[O]", condition);
    bool is = condition != j->node && gs_syntax_names_column(condition) &&
              gs_scope_table_has(j->scope, j->shapes, list);
    json_decref(list);
    return is;
}

/* Moves to `filters` the parts of `condition` that the shapes' table can answer alone, or with NULL
 * only looks. Returns how many others there are, the spatial one aside. */
static size_t take_filters(const spatial_join *j, json_t *condition, json_t *filters)
{
    gs_syntax_nodes parts = gs_syntax_conjuncts(condition);
    size_t others = 0;
    for (size_t i = 0; i < parts.count; i++) {
        bool moves = is_about_shapes(j, parts.items[i]);
        others += !moves && parts.items[i] != j->node;
        if (moves && filters) {
            json_array_append_new(filters, json_copy(parts.items[i]));
            gs_syntax_replace(parts.items[i], truth());
        }
    }
    free(parts.items);
    return others;
}

static json_t *filters_of_shapes(const spatial_join *j)
{
    json_t *filters = json_pack("[oo]", truth(), truth());
    if (j->join && !is_kept(j, j->shapes) && !path_below(j, j->shapes).may_be_null)
        take_filters(j, json_object_get(j->join, "condition"), filters);
    path whole = path_to(j->scope->from, j->shapes);
    if (!whole.may_be_null && !whole.is_order_sensitive)
        take_filters(j, json_object_get(j->select, "where_clause"), filters);
    return gs_syntax_operator("CONJUNCTION", "CONJUNCTION_AND", filters);
}

static json_t *row_number(void)
{
    return json_pack("{s:s,s:s,s:s,s:s,s:s,s:s}", "class", "WINDOW", "type", "WINDOW_ROW_NUMBER",
                     "function_name", "row_number", "start", "UNBOUNDED_PRECEDING", "end",
                     "CURRENT_ROW_RANGE", "exclude_clause", "NO_OTHER");
}

/* The temporary table and its column of numbers have the same name. */
static gs_status keep_shapes(const spatial_join *j, const char *name, gs_batch *shapes)
{
    json_t *number = gs_syntax_function(
        "add", json_pack("[oo]", row_number(), gs_syntax_constant("INTEGER", json_integer(-1))));
    json_t *query = with_hidden_column(j, j->shapes, number, name, filters_of_shapes(j));
    json_object_set_new(
        query, "modifiers",
        json_pack("[{s:s,s:o}]", "type", "LIMIT_MODIFIER", "limit",
                  gs_syntax_constant("INTEGER", json_integer(GS_MAX_SET_SHAPES + 1))));
    char *head = gs_format("CREATE TEMP TABLE %s AS ", name);
    gs_status status = gs_scope_run(j->scope, head, query, 1, NULL);
    free(head);
    gs_syntax_replace(j->shapes, gs_syntax_table(name));
    *shapes = (gs_batch){0};
    if (status != GS_OK)
        return status;
    /* A table gives its rows in the order in which they were put in. */
    query = gs_syntax_select(gs_spatial_call_terms(&j->call), json_incref(j->shapes), NULL);
    return gs_scope_run(j->scope, "", query, GS_MAX_SET_SHAPES, shapes);
}

/* ---- The places ---- */

/* Returns the number of a member that holds the row. */
static json_t *number_places(const spatial_join *j, size_t set, const char *name)
{
    json_t *members = gs_spatial_call_function(&j->call, "gs_members", set), *where = NULL;
    if (!is_kept(j, j->places))
        where = gs_spatial_call_function(&j->call, "gs_in", set);
    else if (only_filters(j->join))
        return gs_syntax_function("list_any_value", json_pack("[o]", members));
    else
        members = gs_syntax_function("gs_or_null", json_pack("[o]", members));
    json_t *query = with_hidden_column(
        j, j->places, gs_syntax_function("unnest", json_pack("[o]", members)), name, where);
    json_object_set(json_object_get(query, "from_table"), "alias",
                    json_object_get(j->places, "alias"));
    gs_syntax_replace(j->places, gs_syntax_table_of(query));
    return gs_syntax_column(gs_json_text(j->places, "alias"), name);
}

/* ---- Joins ---- */

static bool can_rewrite(spatial_join *j)
{
    json_t *terms = gs_spatial_call_terms(&j->call);
    j->places = gs_syntax_names_column(terms) ? table_with(j, j->call.place) : NULL;
    if (j->places)
        j->shapes = table_with(j, terms);
    json_decref(terms);
    if (!j->shapes || json_is_object(json_object_get(j->select, "sample")) ||
        gs_syntax_walk(j->select, find_whole_row, j))
        return false;
    path places = path_below(j, j->places), shapes = path_below(j, j->shapes);
    if (places.is_order_sensitive || (!gs_syntax_is(j->join, "join_type", "INNER") && j->join &&
                                      places.is_left == shapes.is_left))
        return false;
    /* A row that is kept anyway may be repeated only for members that it is sure to be joined to.
     */
    return !is_kept(j, j->places) ||
           (!is_kept(j, j->shapes) &&
            json_object_get(j->join, shapes.is_left ? "left" : "right") == j->shapes &&
            take_filters(j, json_object_get(j->join, "condition"), NULL) == 0);
}

static gs_status rewrite_join(const spatial_join *j)
{
    gs_rewrite *rewrite = j->scope->rewrite;
    char *shape_number = gs_format("gs_shape_%zu", ++rewrite->execution->names_made);
    char *member = gs_format("gs_member_%zu", rewrite->execution->names_made);
    size_t set;
    gs_batch shapes;
    gs_status status = keep_shapes(j, shape_number, &shapes);
    if (status == GS_OK)
        status = gs_spatial_call_set(j->scope, &j->call, &shapes, true, &set);
    if (status == GS_OK)
        gs_spatial_call_add_site(j->scope, &j->call, j->node, set, &shapes);
    if (status == GS_OK)
        gs_syntax_replace(
            j->node,
            gs_syntax_equality(number_places(j, set, member),
                               gs_syntax_column(gs_json_text(j->shapes, "alias"), shape_number)));
    rewrite->has_changed = true;
    gs_batch_free(&shapes);
    free(shape_number);
    free(member);
    return status;
}

static gs_status rewrite_conjuncts(const gs_scope *scope, json_t *select, json_t *join,
                                   json_t *condition)
{
    gs_scope within = *scope;
    within.from = join ? join : scope->from;
    gs_syntax_nodes parts = gs_syntax_conjuncts(condition);
    gs_status status = GS_OK;
    for (size_t i = 0; i < parts.count && status == GS_OK; i++) {
        spatial_join j = {scope, select, join, .node = parts.items[i]};
        status = gs_spatial_call_read(&within, j.node, &j.call);
        if (status == GS_OK && j.call.name && !j.call.rules.needs_all && can_rewrite(&j))
            status = rewrite_join(&j);
        gs_spatial_call_free(&j.call);
    }
    free(parts.items);
    return status;
}

static gs_status rewrite_joins_below(const gs_scope *scope, json_t *select, json_t *from)
{
    if (!gs_syntax_is(from, "type", "JOIN"))
        return GS_OK;
    gs_status status = rewrite_joins_below(scope, select, json_object_get(from, "left"));
    if (status == GS_OK)
        status = rewrite_joins_below(scope, select, json_object_get(from, "right"));
    return status == GS_OK
               ? rewrite_conjuncts(scope, select, from, json_object_get(from, "condition"))
               : status;
}

gs_status gs_rewrite_joins(const gs_scope *scope, json_t *select)
{
    if (!gs_syntax_is(scope->from, "type", "JOIN"))
        return GS_OK;
    gs_status status = rewrite_joins_below(scope, select, scope->from);
    return status == GS_OK
               ? rewrite_conjuncts(scope, select, NULL, json_object_get(select, "where_clause"))
               : status;
}

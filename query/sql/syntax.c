#include "query/sql/syntax.h"

#include "core/number.h"

#include <strings.h>

/* Jansson holds neither unsigned 64-bit numbers nor NaN, so they pass through it as text inside
 * this. No string can be mistaken for it, since there its quotes would be escaped. */
#define RAW_START "{\"raw\":\""
#define RAW_END "\"}"

/* DuckDB's way to say that there is no place or number. */
#define NO_NUMBER "18446744073709551615"

static bool needs_wrapping(gs_bytes word)
{
    gs_number number;
    int64_t value;
    if (memchr(word.data, 'N', word.size) || memchr(word.data, 'I', word.size))
        return true;
    return word.size >= 19 && gs_number_scan(word, &number) && number.is_integer &&
           !gs_number_to_int64(&number, &value);
}

json_t *gs_syntax_load(gs_bytes text)
{
    static const char nowhere[] = "\"query_location\":" NO_NUMBER ",";
    gs_buffer plain = {0};
    for (const char *at = text.data, *end = at + text.size, *start; (start = at) < end;) {
        if ((size_t)(end - at) >= strlen(nowhere) && memcmp(at, nowhere, strlen(nowhere)) == 0) {
            at += strlen(nowhere);
            continue;
        }
        if (*at == '"')
            for (at++; at < end && *at != '"';)
                at += 1 + (*at == '\\');
        else
            while (at + 1 < end && !strchr("{}[],:", *at) && !strchr("}],", at[1]))
                at++;
        at = GS_MIN(at + 1, end);
        gs_bytes word = {start, (size_t)(at - start)};
        if (*start != '"' && needs_wrapping(word))
            gs_buffer_printf(&plain, RAW_START "%.*s" RAW_END, (int)word.size, word.data);
        else
            gs_buffer_append(&plain, word.data, word.size);
    }
    json_t *tree = json_loadb(gs_buffer_text(&plain), plain.size, JSON_ALLOW_NUL, NULL);
    gs_buffer_free(&plain);
    return tree;
}

/* DuckDB would write 1e0 as 1.0, which is a decimal. */
static gs_syntax_step protect_double(json_t *node, void *context)
{
    (void)context;
    const json_t *value = gs_syntax_literal(node);
    if (!json_is_real(value))
        return GS_WALK_INTO;
    gs_buffer digits = {0};
    gs_number_append_double(&digits, json_real_value(value));
    gs_syntax_replace(
        node, gs_syntax_cast(gs_syntax_constant("VARCHAR", json_string(gs_buffer_text(&digits))),
                             "DOUBLE"));
    gs_buffer_free(&digits);
    return GS_WALK_PAST;
}

void gs_syntax_dump(json_t *tree, gs_buffer *out)
{
    gs_syntax_walk(tree, protect_double, NULL);
    char *text = json_dumps(tree, JSON_COMPACT), *at = text;
    for (char *raw; (raw = strstr(at, RAW_START));) {
        gs_buffer_append(out, at, (size_t)(raw - at));
        raw += strlen(RAW_START);
        gs_buffer_append(out, raw, strcspn(raw, "\""));
        at = raw + strcspn(raw, "\"") + strlen(RAW_END);
    }
    gs_buffer_append(out, at, strlen(at));
    free(text);
}

/* ---- Reading ---- */

bool gs_syntax_is(const json_t *node, const char *key, const char *text)
{
    return strcasecmp(gs_json_text(node, key), text) == 0;
}

bool gs_syntax_walk(json_t *root, gs_syntax_visitor *visit, void *context)
{
    gs_syntax_step next = json_is_object(root) ? visit(root, context) : GS_WALK_INTO;
    if (next != GS_WALK_INTO)
        return next == GS_WALK_STOP;
    for (size_t i = 0; i < json_array_size(root); i++)
        if (gs_syntax_walk(json_array_get(root, i), visit, context))
            return true;
    for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at))
        if (gs_syntax_walk(json_object_iter_value(at), visit, context))
            return true;
    return false;
}

static gs_syntax_step find_column(json_t *node, void *context)
{
    (void)context;
    if (gs_syntax_is(node, "class", "COLUMN_REF") ||
        gs_syntax_is(node, "class", "POSITIONAL_REFERENCE"))
        return GS_WALK_STOP;
    return gs_syntax_is_query(node) ? GS_WALK_PAST : GS_WALK_INTO;
}

bool gs_syntax_names_column(json_t *expression)
{
    return gs_syntax_walk(expression, find_column, NULL);
}

static gs_syntax_step forget_location(json_t *node, void *context)
{
    (void)context;
    json_object_del(node, "query_location");
    return GS_WALK_INTO;
}

bool gs_syntax_same(json_t *a, json_t *b)
{
    json_t *pair = json_pack("[oo]", json_deep_copy(a), json_deep_copy(b));
    gs_syntax_walk(pair, forget_location, NULL);
    bool same = json_equal(json_array_get(pair, 0), json_array_get(pair, 1));
    json_decref(pair);
    return same;
}

static void add_tables(json_t *from, gs_syntax_nodes *tables)
{
    if (gs_syntax_is(from, "type", "JOIN")) {
        add_tables(json_object_get(from, "left"), tables);
        add_tables(json_object_get(from, "right"), tables);
    } else if (from && !gs_syntax_is(from, "type", "EMPTY")) {
        *gs_list_add(tables) = from;
    }
}

gs_syntax_nodes gs_syntax_from_tables(json_t *from)
{
    gs_syntax_nodes tables = {0};
    add_tables(from, &tables);
    return tables;
}

static void add_conjuncts(json_t *condition, gs_syntax_nodes *parts)
{
    if (!gs_syntax_is(condition, "type", "CONJUNCTION_AND") && json_is_object(condition))
        *gs_list_add(parts) = condition;
    else
        for (size_t i = 0; gs_syntax_child(condition, i); i++)
            add_conjuncts(gs_syntax_child(condition, i), parts);
}

gs_syntax_nodes gs_syntax_conjuncts(json_t *condition)
{
    gs_syntax_nodes parts = {0};
    add_conjuncts(condition, &parts);
    return parts;
}

/* ---- Building ---- */

json_t *gs_syntax_constant(const char *type, json_t *value)
{
    return json_pack("{s:s,s:s,s:{s:{s:s},s:b,s:o}}", "class", "CONSTANT", "type", "VALUE_CONSTANT",
                     "value", "type", "id", type, "is_null", false, "value", value);
}

json_t *gs_syntax_cast(json_t *expression, const char *type)
{
    return json_pack("{s:s,s:s,s:o,s:{s:s}}", "class", "CAST", "type", "OPERATOR_CAST", "child",
                     expression, "cast_type", "id", type);
}

json_t *gs_syntax_column(const char *table, const char *column)
{
    return json_pack("{s:s,s:s,s:[s*s]}", "class", "COLUMN_REF", "type", "COLUMN_REF",
                     "column_names", table, column);
}

json_t *gs_syntax_function(const char *name, json_t *arguments)
{
    return json_pack("{s:s,s:s,s:s,s:o,s:{s:s}}", "class", "FUNCTION", "type", "FUNCTION",
                     "function_name", name, "children", arguments, "order_bys", "type",
                     "ORDER_MODIFIER");
}

json_t *gs_syntax_operator(const char *class, const char *type, json_t *operands)
{
    return json_pack("{s:s,s:s,s:o}", "class", class, "type", type, "children", operands);
}

json_t *gs_syntax_equality(json_t *left, json_t *right)
{
    return json_pack("{s:s,s:s,s:o,s:o}", "class", "COMPARISON", "type", "COMPARE_EQUAL", "left",
                     left, "right", right);
}

json_t *gs_syntax_star(void)
{
    return json_pack("{s:s,s:s,s:[]}", "class", "STAR", "type", "STAR", "exclude_list");
}

json_t *gs_syntax_select(json_t *expressions, json_t *table, json_t *where)
{
    return json_pack("{s:s,s:{s:[]},s:o,s:o,s:o?,s:s}", "type", "SELECT_NODE", "cte_map", "map",
                     "select_list", expressions, "from_table",
                     table ? table : json_pack("{s:s}", "type", "EMPTY"), "where_clause", where,
                     "aggregate_handling", "STANDARD_HANDLING");
}

json_t *gs_syntax_table(const char *name)
{
    return json_pack("{s:s,s:s}", "type", "BASE_TABLE", "table_name", name);
}

json_t *gs_syntax_table_of(json_t *query)
{
    return json_pack("{s:s,s:{s:o}}", "type", "SUBQUERY", "subquery", "node", query);
}

void gs_syntax_replace(json_t *node, json_t *with)
{
    json_t *alias = json_string(gs_json_text(node, "alias"));
    json_object_clear(node);
    json_object_update_new(node, with);
    json_object_set_new(node, "alias", alias);
}

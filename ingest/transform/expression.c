#include "ingest/transform/expression.h"

#include "core/json.h"
#include "core/text.h"
#include "ingest/transform/kafka_column.h"

#include <strings.h>

enum {
    LABELLED_SQL_BYTES = 300
};

typedef struct {
    gs_expression *expression;
    bool has_kafka;
    gs_strings parameters; /* of the lambdas around the node at hand */
    gs_error *err;
} tree_walk;

static bool starts_with_any(const char *name, const char *const *starts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (gs_text_starts_with_any_case(name, starts[i]))
            return true;
    return false;
}

/* A unit test checks these against DuckDB's catalog, which takes too long to read at each start. */
bool gs_function_is_forbidden(const char *name)
{
    static const char *const starts[] = {"current_", "get_current_", "pg_", "json_serialize_"};
    static const char *const names[] = {"now",
                                        "today",
                                        "transaction_timestamp",
                                        "random",
                                        "setseed",
                                        "uuid",
                                        "uuidv4",
                                        "uuidv7",
                                        "gen_random_uuid",
                                        "nextval",
                                        "currval",
                                        "txid_current",
                                        "getvariable",
                                        "in_search_path",
                                        "user",
                                        "version",
                                        "stats",
                                        "vector_type",
                                        "write_log",
                                        "format_type",
                                        "get_block_size",
                                        "unnest",
                                        "unlist",
                                        "generate_subscripts",
                                        "regexp_split_to_table"};
    return starts_with_any(name, starts, GS_COUNT(starts)) || gs_text_is_among(name, names);
}

static gs_status refuse(const tree_walk *walk, const char *what)
{
    return gs_fail(walk->err, GS_BAD_CONFIG,
                   "%s is not allowed: a replay must give the same rows, so an expression has one "
                   "value for each record, and depends on that record alone",
                   what);
}

static gs_status note_read(tree_walk *walk, const char *field, const char *member)
{
    /* SQL calls these functions without parentheses. */
    static const char *const clocks[] = {"current_date", "current_time", "current_timestamp",
                                         "localtime", "localtimestamp"};
    gs_expression *expression = walk->expression;
    if (gs_strings_contain_any_case(&walk->parameters, field))
        return GS_OK;
    for (size_t i = 0; i < GS_COUNT(clocks); i++)
        if (strcasecmp(field, clocks[i]) == 0)
            return refuse(walk, field);
    if (!gs_strings_contain_any_case(&expression->reads, field))
        gs_strings_add(&expression->reads, field);
    if (!walk->has_kafka || strcasecmp(field, GS_KAFKA_COLUMN) != 0)
        return GS_OK;
    unsigned members = member ? gs_kafka_member_named(member) : GS_KAFKA_ALL;
    expression->kafka_members |= members;
    return members ? GS_OK
                   : gs_fail(walk->err, GS_BAD_CONFIG,
                             "kafka has key, timestamp and headers, but no %s", member);
}

static const char *name_part(const json_t *column, size_t index)
{
    return json_string_value(json_array_get(json_object_get(column, "column_names"), index));
}

static bool has_class(const json_t *node, const char *class)
{
    return strcmp(gs_json_text(node, "class"), class) == 0;
}

/* As in a.member, a[1].member and a['member']. */
static void note_members(gs_expression *expression, json_t *node)
{
    for (size_t i = 1; name_part(node, i); i++)
        gs_strings_add(&expression->members, name_part(node, i));
    const char *key;
    if (gs_text_ends_in(gs_json_text(node, "type"), "_EXTRACT") &&
        json_unpack(node, "{s[{}{s{ss}}]}", "children", "value", "value", &key) == 0)
        gs_strings_add(&expression->members, key);
}

static gs_status visit(tree_walk *walk, json_t *node);

static gs_status visit_lambda(tree_walk *walk, json_t *lambda)
{
    size_t outer = walk->parameters.count;
    json_t *left = json_object_get(lambda, "lhs"), *several = json_object_get(left, "children");
    for (size_t i = 0; i < GS_MAX(json_array_size(several), 1); i++) {
        const char *name = name_part(several ? json_array_get(several, i) : left, 0);
        gs_strings_add(&walk->parameters, name ? name : "");
    }
    gs_status status = visit(walk, json_object_get(lambda, "expr"));
    while (walk->parameters.count > outer)
        free(walk->parameters.items[--walk->parameters.count]);
    return status;
}

static gs_status visit_call(tree_walk *walk, json_t *call)
{
    /* Anywhere else, an arrow takes a member of JSON. */
    static const char *const take_lambdas[] = {"list_", "array_", "apply", "filter", "reduce"};
    const char *name = gs_json_text(call, "function_name"), *schema = gs_json_text(call, "schema"),
               *catalog = gs_json_text(call, "catalog");
    json_t *arguments = json_object_get(call, "children");
    size_t count = json_array_size(arguments);
    /* age(x) is the time from x until today. */
    if (gs_function_is_forbidden(name) || (strcmp(name, "age") == 0 && count < 2))
        return refuse(walk, name);
    walk->expression->calls_error |= strcmp(name, "error") == 0;

    /* The parser takes the first argument of "field.upper()" for a schema. */
    bool is_chained = *schema && strcmp(schema, "main") != 0;
    gs_status status = !is_chained ? GS_OK
                       : *catalog  ? note_read(walk, catalog, schema)
                                   : note_read(walk, schema, NULL);
    for (size_t i = 0; status == GS_OK && i < count; i++) {
        json_t *argument = json_array_get(arguments, i);
        bool is_lambda = has_class(argument, "LAMBDA") && i + is_chained > 0 &&
                         starts_with_any(name, take_lambdas, GS_COUNT(take_lambdas));
        status = is_lambda ? visit_lambda(walk, argument) : visit(walk, argument);
    }
    return status;
}

static gs_status visit(tree_walk *walk, json_t *node)
{
    static const char *const refused[][2] = {{"SUBQUERY", "a subquery"},
                                             {"WINDOW", "a window function"},
                                             {"STAR", "a star"},
                                             {"PARAMETER", "a parameter"},
                                             {"POSITIONAL_REFERENCE", "a column's number"}};
    for (size_t i = 0; i < GS_COUNT(refused); i++)
        if (has_class(node, refused[i][0]))
            return refuse(walk, refused[i][1]);
    note_members(walk->expression, node);
    if (has_class(node, "COLUMN_REF"))
        return note_read(walk, name_part(node, 0), name_part(node, 1));
    if (has_class(node, "FUNCTION"))
        return visit_call(walk, node);

    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < json_array_size(node); i++)
        status = visit(walk, json_array_get(node, i));
    for (void *at = json_object_iter(node); status == GS_OK && at;
         at = json_object_iter_next(node, at))
        status = visit(walk, json_object_iter_value(at));
    return status;
}

/* Takes `select`. The caller owns `out`, the tree of its one column. */
static gs_status parse_select(gs_evaluator *evaluator, char *select, json_t **out, gs_error *err)
{
    gs_batch input = {.rows = 1}, parsed;
    gs_column_add_bytes(gs_batch_add(&input, "text", GS_STRING), gs_bytes_of(select));
    free(select);
    gs_status status =
        gs_evaluator_run(evaluator, "SELECT json_serialize_sql(text) FROM " GS_EVALUATOR_INPUT,
                         &input, &parsed, err);
    gs_batch_free(&input);
    if (status != GS_OK)
        return GS_BAD_CONFIG;
    gs_bytes text = gs_column_bytes(parsed.columns.items, 0);
    json_t *tree = json_loadb(text.data, text.size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    if (json_unpack(tree, "{s[{s{s[o!]}}!]}", "statements", "node", "select_list", out) == 0) {
        json_incref(*out);
    } else {
        const char *cause = gs_json_text_or_null(tree, "error_message");
        status = gs_fail(err, GS_BAD_CONFIG, "%s", cause ? cause : "expected one expression");
        *out = NULL;
    }
    json_decref(tree);
    gs_batch_free(&parsed);
    return status;
}

/* Double quotes in a reject's reason mark a record's values (table/rejects/redaction.h). */
static char *label_of(const gs_expression *expression)
{
    char *label =
        gs_format("%s.%s%s (%.*s%s)", expression->section ? expression->section : "transform",
                  expression->field ? "set." : "where", expression->field ? expression->field : "",
                  LABELLED_SQL_BYTES, expression->sql,
                  strlen(expression->sql) > LABELLED_SQL_BYTES ? "..." : "");
    for (char *at = label; *at; at++)
        *at = (char)(*at == '"' ? '`' : *at == '\n' ? ' ' : *at);
    return label;
}

gs_status gs_expression_parse(gs_expression *expression, gs_evaluator *evaluator, bool has_kafka,
                              gs_error *err)
{
    expression->label = label_of(expression);
    /* Text that parses both bare and in parentheses can neither close them nor hold a clause. */
    json_t *bare = NULL, *tree = NULL;
    gs_status status = parse_select(evaluator, gs_format("SELECT %s", expression->sql), &bare, err);
    if (status == GS_OK)
        status = parse_select(evaluator, gs_format("SELECT (%s\n)", expression->sql), &tree, err);
    tree_walk walk = {expression, has_kafka, .err = err};
    if (status == GS_OK)
        status = visit(&walk, tree);
    expression->is_cast = has_class(tree, "CAST");
    gs_strings_free(&walk.parameters);
    json_decref(bare);
    json_decref(tree);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "%s", expression->label);
}

void gs_expression_free(gs_expression *expression)
{
    gs_strings_free(&expression->reads);
    gs_strings_free(&expression->members);
    free(expression->label);
}

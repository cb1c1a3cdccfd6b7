#include "query/spark/spark.h"

#include "core/text.h"
#include "io/csv/text_writer.h"
#include "io/duckdb/quoting.h"
#include "query/rewrite/rewrite.h"
#include "query/rewrite/spatial_call.h"
#include "query/sql/tokens.h"

#include <strings.h>

enum {
    MAX_WRITTEN_ROWS = 20000
};

typedef struct {
    size_t location;
    const gs_relation *relation;
} table_name;

typedef struct {
    gs_execution execution;
    gs_call_sites calls;
    GS_LIST(table_name) tables;
    GS_LIST(const gs_relation *) declared;
    gs_buffer comments, ctes, body;
    gs_error *err;
} translation;

static gs_syntax_step note_table(json_t *node, void *context)
{
    translation *t = context;
    const gs_relation *relation =
        gs_syntax_is(node, "type", "BASE_TABLE")
            ? gs_relations_find(t->execution.relations, gs_json_text(node, "table_name"))
            : NULL;
    if (relation)
        *gs_list_add(&t->tables) = (table_name){gs_syntax_location(node), relation};
    return GS_WALK_INTO;
}

/* ---- Tables ---- */

static void append_name(gs_buffer *out, const char *name)
{
    gs_buffer quoted = {0};
    gs_sql_append_name(&quoted, name);
    gs_spark_append_sql(out, gs_bytes_of(gs_buffer_text(&quoted)));
    gs_buffer_free(&quoted);
}

static void append_rows(gs_buffer *out, const gs_batch *rows)
{
    static const char *const types[GS_MAP + 1] = {[GS_BOOL] = "boolean",
                                                  [GS_INT32] = "int",
                                                  [GS_INT64] = "bigint",
                                                  [GS_FLOAT32] = "float",
                                                  [GS_FLOAT64] = "double",
                                                  [GS_DATE] = "date",
                                                  [GS_TIMESTAMP] = "timestamp_ntz",
                                                  [GS_TIMESTAMP_UTC] = "timestamp"};
    gs_buffer json = {0}, type = {0};
    gs_json_append_array(&json, rows);
    for (size_t i = 0; i < rows->columns.count; i++) {
        const char *known = types[rows->columns.items[i].type.kind];
        gs_buffer_printf(&type, i == 0 ? "array<struct<" : ",");
        append_name(&type, rows->columns.items[i].name);
        gs_buffer_printf(&type, ":%s", known ? known : "string");
    }
    gs_buffer_printf(&type, ">>");
    gs_buffer_printf(out, "SELECT inline(from_json(");
    gs_spark_append_string(out, gs_buffer_bytes(&json));
    gs_buffer_printf(out, ", ");
    gs_spark_append_string(out, gs_buffer_bytes(&type));
    gs_buffer_printf(out, "))");
    gs_buffer_free(&json);
    gs_buffer_free(&type);
}

static gs_status inline_table(translation *t, const char *name)
{
    gs_buffer select = {0};
    gs_batch rows;
    gs_buffer_printf(&select, "FROM ");
    gs_sql_append_name(&select, name);
    gs_status status = gs_statement_run(&t->execution, "", gs_buffer_text(&select),
                                        MAX_WRITTEN_ROWS, &rows, t->err);
    if (status == GS_OK && rows.rows > MAX_WRITTEN_ROWS)
        status = gs_fail(t->err, GS_BAD_INPUT,
                         "\"%s\" must be written into a query for Spark, and has over %d rows; "
                         "save those that you need with -o, and name that file with --with",
                         name, MAX_WRITTEN_ROWS);
    if (status == GS_OK) {
        gs_buffer_printf(&t->ctes, t->ctes.size > 0 ? ",\n" : "");
        append_name(&t->ctes, name);
        gs_buffer_printf(&t->ctes, " AS (");
        append_rows(&t->ctes, &rows);
        gs_buffer_printf(&t->ctes, ")");
    }
    gs_batch_free(&rows);
    gs_buffer_free(&select);
    return status;
}

static gs_status declare_table(translation *t, const gs_relation *relation)
{
    for (size_t i = 0; i < t->declared.count; i++)
        if (t->declared.items[i] == relation)
            return GS_OK;
    *gs_list_add(&t->declared) = relation;
    if (!relation->location)
        return inline_table(t, relation->name);
    gs_buffer line = {0};
    gs_buffer_printf(&line, "-- First: CREATE TEMPORARY VIEW ");
    append_name(&line, relation->name);
    gs_buffer_printf(&line, " USING iceberg OPTIONS (path ");
    gs_spark_append_string(&line, gs_bytes_of(relation->location));
    gs_text_append_printable(&t->comments, gs_buffer_bytes(&line));
    gs_buffer_printf(&t->comments, ")\n");
    gs_buffer_free(&line);
    return GS_OK;
}

/* ---- The text ---- */

static bool is_unknown_to_spark(gs_bytes name)
{
    static const char *const starts[] = {
        "st_", "latlngtogeoid", "geoidto", "toupperlayergeoid", "torangelist", "to_floor"};
    for (size_t i = 0; i < GS_COUNT(starts); i++)
        if (strncasecmp(name.data, starts[i], strlen(starts[i])) == 0)
            return true;
    return gs_is_spatial_filter(name);
}

static const gs_call_site *call_at(const translation *t, size_t location)
{
    for (size_t i = 0; i < t->calls.count; i++)
        if (t->calls.items[i].location == location)
            return &t->calls.items[i];
    return NULL;
}

static gs_status translate_from(translation *t, const char *sql, const char *at)
{
    gs_status status = GS_OK;
    for (gs_token next; status == GS_OK && (next = gs_token_at(at)).kind != GS_TOKEN_END;) {
        size_t location = (size_t)(at - sql);
        at = gs_token_end(next);
        gs_token after = next.kind == GS_TOKEN_WORD ? gs_token_after_space(at) : (gs_token){0};
        if (gs_token_is_symbol(after, '(') && is_unknown_to_spark(next.text)) {
            const gs_call_site *call = call_at(t, location);
            if (!call)
                return gs_fail(t->err, GS_BAD_INPUT,
                               "Spark has no %.*s, and it can be spelt out only as a filter with "
                               "fixed shapes, or as a join with a column of shapes",
                               (int)next.text.size, next.text.data);
            status = gs_spark_append_predicate(&t->execution, call, &t->body, t->err);
            at = gs_sql_phrase_end(gs_token_end(after)) + 1;
            continue;
        }
        for (size_t i = 0; i < t->tables.count && status == GS_OK; i++)
            if (t->tables.items[i].location == location)
                status = declare_table(t, t->tables.items[i].relation);
        gs_spark_append_sql(&t->body, next.text);
    }
    return status;
}

/* Returns the keywords that open the query's own CTEs, or NULL, and moves `*at` past them. */
static const char *take_with(const char **at)
{
    gs_token first = gs_token_after_space(*at);
    if (!gs_text_is_word(first.text, "with"))
        return NULL;
    gs_token second = gs_token_after_space(gs_token_end(first)),
             third = gs_token_after_space(gs_token_end(second));
    /* The word is not reserved, so it may be a CTE's name. */
    bool is_recursive = gs_text_is_word(second.text, "recursive") &&
                        !gs_text_is_word(third.text, "as") && !gs_token_is_symbol(third, '(');
    *at = gs_token_end(is_recursive ? second : first);
    return is_recursive ? "WITH RECURSIVE" : "WITH";
}

static gs_status translate(translation *t, const char *sql, gs_buffer *out)
{
    json_t *query;
    gs_status status = gs_statement_parse(&t->execution, sql, &query, t->err);
    gs_syntax_walk(query, note_table, t);
    json_decref(query);
    bool is_select = query != NULL;
    if (status == GS_OK && !is_select)
        status = gs_fail(t->err, GS_BAD_INPUT, "only a SELECT can be written for Spark");
    if (status == GS_OK)
        status = gs_rewrite_statement(&t->execution, sql, &t->calls, &t->body, &is_select, t->err);
    t->body.size = 0;

    const char *rest = sql, *with = take_with(&rest);
    if (status == GS_OK)
        status = translate_from(t, sql, rest);
    gs_buffer_printf(out, "%s%s", gs_buffer_text(&t->comments), with ? with : "");
    if (t->ctes.size > 0)
        gs_buffer_printf(out, with ? " %s,\n" : "WITH %s\n", gs_buffer_text(&t->ctes));
    gs_buffer_printf(out, "%s\n", gs_buffer_text(&t->body));
    return status;
}

gs_status gs_spark_append_query(gs_session *session, const char *sql, gs_buffer *out, gs_error *err)
{
    translation t = {.err = err};
    gs_strings statements = gs_sql_statements(sql);
    gs_status status = gs_session_begin(session, &t.execution, err);
    if (status == GS_OK)
        status = statements.count == 1
                     ? translate(&t, statements.items[0], out)
                     : gs_fail(err, GS_BAD_INPUT, "only one statement can be written for Spark");
    gs_session_end(session, &t.execution);
    gs_call_sites_free(&t.calls);
    gs_strings_free(&statements);
    free(t.tables.items);
    free(t.declared.items);
    gs_buffer_free(&t.comments);
    gs_buffer_free(&t.ctes);
    gs_buffer_free(&t.body);
    return status;
}

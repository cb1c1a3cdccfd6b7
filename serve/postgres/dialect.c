#include "serve/postgres/dialect.h"

#include "core/text.h"
#include "io/duckdb/quoting.h"
#include "serve/postgres/system_catalog.h"
#include "serve/postgres/words.h"

enum {
    MAX_DEPTH = 64 /* deeper parentheses share the last level */
};

/* The text inside one pair of parentheses. */
typedef struct {
    enum {
        OUTSIDE_SELECT,
        IN_SELECT_LIST,
        IN_FROM,
        IN_OTHER_CLAUSE
    } clause;
    enum {
        NO_CALL,
        TABLE_CALL,
        SCALAR_CALL
    } call; /* of a function that stands as a table */
} level;

typedef struct {
    const gs_pg_identity *identity;
    bool is_for_catalog;
    const char *at;
    gs_buffer *out;
    bool starts_item; /* of the select list or of FROM */
    size_t depth;
    level levels[MAX_DEPTH];
} translation;

static level *current(translation *t)
{
    return &t->levels[GS_MIN(t->depth, MAX_DEPTH - 1)];
}

static bool comes_next(const char *at, const char *phrase)
{
    return gs_sql_take(&at, phrase);
}

static bool take_any(const char **at, const char *const *phrases)
{
    while (*phrases && !gs_sql_take(at, *phrases))
        phrases++;
    return *phrases != NULL;
}

/* ---- Every statement ---- */

static bool drop_schema(translation *t)
{
    return take_any(&t->at, (const char *[]){"public .", "pg_catalog .", NULL}) ||
           (t->is_for_catalog && gs_sql_take(&t->at, "information_schema ."));
}

/* A string, which a parameter leaves in parentheses and perhaps with a cast; or an empty token. */
static gs_token take_string(const char **at)
{
    const char *end = *at;
    bool is_wrapped = gs_sql_take(&end, "(");
    gs_token string = gs_token_after_space(end);
    end = gs_token_end(string);
    if (!gs_token_is_string(string) || (is_wrapped && !gs_sql_take(&end, ")")))
        return (gs_token){0};
    take_any(&end, (const char *[]){": : varchar", ": : text", NULL});
    *at = end;
    return string;
}

static const char *take_setting(translation *t)
{
    const char *at = t->at;
    const char *quoted = gs_sql_take(&at, "current_setting (") ? take_string(&at).text.data : NULL;
    char *name = quoted ? gs_sql_take_name(&quoted) : NULL;
    const char *value = name && take_any(&at, (const char *[]){")", ", true )", ", false )", NULL})
                            ? gs_pg_variables_get(&t->identity->variables, name)
                            : NULL;
    t->at = value ? at : t->at;
    free(name);
    return value;
}

static const char *take_session_text(translation *t)
{
    const struct {
        const char *call, *value;
    } functions[] = {
        {"version ( )", "PostgreSQL " GS_PG_VERSION " (geosluice), 64-bit"},
        {"current_schema ( )", "public"},
        {"current_schema", "public"},
        {"current_database ( )", t->identity->database},
        {"current_catalog", t->identity->database},
        {"current_user", t->identity->user},
        {"current_role", t->identity->user},
        {"session_user", t->identity->user},
    };
    for (size_t i = 0; i < GS_COUNT(functions); i++)
        if (gs_sql_take(&t->at, functions[i].call))
            return functions[i].value;
    return take_setting(t);
}

static bool replace_session_value(translation *t, gs_token name)
{
    const char *text = name.kind == GS_TOKEN_WORD ? take_session_text(t) : NULL;
    if (text)
        gs_sql_append_string(t->out, gs_bytes_of(text));
    else if (gs_sql_take(&t->at, "pg_backend_pid ( )"))
        gs_buffer_printf(t->out, "%u", t->identity->process_id);
    else
        return false;
    if (t->starts_item && current(t)->clause == IN_SELECT_LIST &&
        (gs_sql_is_at_end(t->at) || comes_next(t->at, ",") || comes_next(t->at, "from")))
        gs_buffer_printf(t->out, " AS \"%.*s\"", (int)name.text.size, name.text.data);
    return true;
}

static bool replace_show(const gs_pg_identity *identity, const char *at, gs_buffer *out)
{
    if (!gs_sql_take(&at, "show"))
        return false;
    char *name = gs_sql_take(&at, "time zone") ? gs_strdup("TimeZone")
                 : gs_sql_take(&at, "transaction isolation level")
                     ? gs_strdup("transaction_isolation")
                     : gs_sql_take_name(&at);
    const char *value =
        name && gs_sql_is_at_end(at) ? gs_pg_variables_get(&identity->variables, name) : NULL;
    if (value) {
        gs_buffer_printf(out, "SELECT ");
        gs_sql_append_string(out, gs_bytes_of(value));
        gs_buffer_printf(out, " AS ");
        gs_sql_append_name(out, name);
    }
    free(name);
    return value != NULL;
}

/* ---- Statements for the system catalog ---- */

static bool names_catalog(const char *at)
{
    for (gs_token next; (next = gs_token_after_space(at)).kind != GS_TOKEN_END;
         at = gs_token_end(next))
        if (gs_pg_catalog_defines(next) || comes_next(at, "information_schema ."))
            return true;
    return false;
}

/* In DuckDB, ~ must match the whole text. */
static bool replace_match(translation *t)
{
    const char *at = t->at;
    if (!take_any(&at, (const char *[]){"operator ( pg_catalog . ~ )", "~", NULL}))
        return false;
    gs_token pattern = take_string(&at);
    if (pattern.text.size == 0)
        return false;
    gs_buffer_printf(t->out, "~ ('.*(?:' || %.*s || ').*')", (int)pattern.text.size,
                     pattern.text.data);
    t->at = at;
    return true;
}

/* DuckDB makes a subquery of "= ANY(i.indkey)", and can have none in an outer join. */
static bool replace_membership(translation *t)
{
    const char *at = t->at;
    if (!gs_sql_take(&at, "= any ("))
        return false;
    const char *column = at;
    do
        free(gs_sql_take_name(&at));
    while (gs_sql_take(&at, "."));
    int size = (int)(at - column);
    if (gs_token_after_space(column).kind != GS_TOKEN_WORD || !gs_sql_take(&at, ")"))
        return false;
    gs_buffer_printf(t->out, " IN %.*s ", size, column);
    t->at = at;
    return true;
}

static bool drop_collation(translation *t, gs_token token)
{
    if (token.kind != GS_TOKEN_WORD || !gs_sql_take(&t->at, "collate"))
        return false;
    drop_schema(t);
    free(gs_sql_take_name(&t->at));
    return true;
}

/* 'events'::regclass looks a name up. */
static bool replace_lookup(translation *t)
{
    const char *at = t->at;
    gs_token name = take_string(&at);
    if (name.text.size == 0 || !gs_sql_take(&at, ": :"))
        return false;
    gs_sql_take(&at, "pg_catalog .");
    const char *kind = gs_sql_take(&at, "regclass")  ? "regclass"
                       : gs_sql_take(&at, "regtype") ? "regtype"
                                                     : NULL;
    if (kind) {
        gs_buffer_printf(t->out, "(" GS_PG_CATALOG_PREFIX "to_%s(%.*s))", kind, (int)name.text.size,
                         name.text.data);
        t->at = at;
    }
    return kind != NULL;
}

/* In PostgreSQL any function can stand as a table. */
static bool open_table_call(translation *t, gs_token name)
{
    const char *at = gs_token_end(name);
    if (!t->starts_item || current(t)->clause != IN_FROM || name.kind != GS_TOKEN_WORD ||
        gs_text_is_word(name.text, "lateral") || !gs_sql_take(&at, "("))
        return false;
    bool gives_rows =
        gs_text_is_word(name.text, "unnest") || gs_text_is_word(name.text, "generate_series");
    gs_buffer_printf(t->out, "%s%s%.*s(", gives_rows ? "" : "unnest([",
                     gs_pg_catalog_defines(name) ? GS_PG_CATALOG_PREFIX : "", (int)name.text.size,
                     name.text.data);
    t->at = at;
    t->depth++;
    *current(t) = (level){.call = gives_rows ? TABLE_CALL : SCALAR_CALL};
    return true;
}

/* And the table's alias names its one column too. */
static void close_table_call(translation *t, const level *call)
{
    static const char *const keywords[] = {"where", "join",  "left",  "cross", "inner", "on",
                                           "with",  "group", "order", "limit", "union", NULL};
    gs_buffer_printf(t->out, "%s", call->call == SCALAR_CALL ? "])" : "");
    const char *at = t->at;
    gs_sql_take(&at, "as");
    char *alias = take_any(&at, keywords) ? NULL : gs_sql_take_name(&at);
    if (alias && !comes_next(at, "(")) {
        gs_buffer_printf(t->out, " AS ");
        gs_sql_append_name(t->out, alias);
        gs_buffer_printf(t->out, "(");
        gs_sql_append_name(t->out, alias);
        gs_buffer_printf(t->out, ")");
        t->at = at;
    }
    free(alias);
}

static bool rename_definition(translation *t, gs_token name)
{
    /* A macro cannot take any number of arguments. */
    if (gs_sql_take(&t->at, "json_build_object")) {
        gs_buffer_printf(t->out, "json_object");
        return true;
    }
    if (!gs_pg_catalog_defines(name))
        return false;
    char *plain = gs_sql_take_name(&t->at);
    gs_buffer_printf(t->out, GS_PG_CATALOG_PREFIX "%s", plain);
    free(plain);
    return true;
}

/* ---- The walk ---- */

/* Returns whether an item of the clause comes next. */
static bool follow_clause(level *within, gs_token token)
{
    static const char *const others[] = {"where", "group", "order", "having", "limit", NULL};
    const char *at = token.text.data;
    if (token.kind != GS_TOKEN_WORD)
        return gs_token_is_symbol(token, ',');
    if (gs_text_is_word(token.text, "select"))
        within->clause = IN_SELECT_LIST;
    else if (gs_text_is_word(token.text, "from") && within->clause == IN_SELECT_LIST)
        within->clause = IN_FROM;
    else if (take_any(&at, others))
        within->clause = IN_OTHER_CLAUSE;
    else
        return gs_text_is_word(token.text, "join") || gs_text_is_word(token.text, "lateral");
    return true;
}

static void copy_token(translation *t, gs_token token)
{
    gs_buffer_append(t->out, token.text.data, token.text.size);
    t->at = gs_token_end(token);
    if (token.kind != GS_TOKEN_SPACE)
        t->starts_item = follow_clause(current(t), token);
    if (gs_token_is_symbol(token, '(')) {
        t->depth++;
        *current(t) = (level){0};
    } else if (gs_token_is_symbol(token, ')') && t->depth > 0) {
        if (current(t)->call != NO_CALL)
            close_table_call(t, current(t));
        t->depth--;
    }
}

static bool replace(translation *t, gs_token token)
{
    return replace_session_value(t, token) ||
           (t->is_for_catalog &&
            (replace_match(t) || replace_membership(t) || drop_collation(t, token) ||
             replace_lookup(t) || open_table_call(t, token) || rename_definition(t, token)));
}

bool gs_pg_translate(const gs_pg_identity *identity, const char *sql, gs_buffer *out)
{
    if (replace_show(identity, sql, out))
        return false;
    translation t = {identity, names_catalog(sql), .at = sql, .out = out};
    for (gs_token next; (next = gs_token_at(t.at)).kind != GS_TOKEN_END;) {
        bool is_space = next.kind == GS_TOKEN_SPACE;
        if (!is_space && drop_schema(&t))
            continue;
        if (!is_space && replace(&t, next))
            t.starts_item = false;
        else
            copy_token(&t, next);
    }
    return t.is_for_catalog;
}

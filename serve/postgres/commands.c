#include "serve/postgres/commands.h"

#include "core/text.h"
#include "serve/postgres/statement.h"
#include "serve/postgres/words.h"

/* `at` is what follows the first words. */
typedef gs_status command_handler(gs_pg_connection *connection, const char *at, gs_pg_error *err);

/* ---- Transactions ---- */

void gs_pg_end_transaction(gs_pg_connection *connection)
{
    connection->transaction = GS_PG_IDLE;
    gs_pg_portals_end_transaction(connection);
    gs_pg_variables_end_transaction(&connection->identity.variables);
}

static gs_status set_modes(gs_pg_connection *connection, const char *at, gs_pg_error *err)
{
    (void)err;
    for (; !gs_sql_is_at_end(at); at = gs_token_end(gs_token_after_space(at)))
        if (gs_sql_take(&at, "serializable") || gs_sql_take(&at, "repeatable"))
            gs_pg_put_error(&connection->wire.out, "WARNING", GS_PG_NOT_SUPPORTED,
                            "each query reads the newest commit, as under READ COMMITTED");
    return GS_OK;
}

static gs_status begin(gs_pg_connection *connection, const char *at, gs_pg_error *err)
{
    connection->transaction = GS_PG_IN_TRANSACTION;
    return set_modes(connection, at, err);
}

static gs_status use_savepoint(gs_pg_connection *connection, const char *at, gs_pg_error *err)
{
    (void)at;
    if (connection->transaction == GS_PG_IDLE)
        return gs_pg_fail(err, GS_PG_NO_TRANSACTION, "a savepoint needs a transaction");
    connection->transaction = GS_PG_IN_TRANSACTION;
    return GS_OK;
}

static gs_status end(gs_pg_connection *connection, const char *at, gs_pg_error *err)
{
    if (!gs_sql_take(&at, "work"))
        gs_sql_take(&at, "transaction");
    if (gs_sql_take(&at, "to"))
        return use_savepoint(connection, at, err);
    gs_pg_end_transaction(connection);
    return gs_sql_take(&at, "and chain") ? begin(connection, at, err) : GS_OK;
}

/* ---- Variables ---- */

/* All the rest, with strings and names out of their quotes. */
static char *take_value(const char *at)
{
    gs_buffer value = {0};
    while (!gs_sql_is_at_end(at)) {
        gs_token next = gs_token_after_space(at);
        char *word = gs_sql_take_name(&at);
        gs_buffer_append(&value, word ? word : next.text.data,
                         word ? strlen(word) : next.text.size);
        at = gs_token_end(next);
        free(word);
    }
    return gs_buffer_text(&value);
}

static gs_status set(gs_pg_connection *connection, const char *at, gs_pg_error *err)
{
    bool is_local = gs_sql_take(&at, "local");
    gs_sql_take(&at, "session");
    if (gs_sql_take(&at, "transaction") || gs_sql_take(&at, "characteristics"))
        return set_modes(connection, at, err);
    char *name = gs_sql_take(&at, "time zone") ? gs_strdup("TimeZone")
                 : gs_sql_take(&at, "names")   ? gs_strdup("client_encoding")
                                               : gs_sql_take_name(&at);
    if (!gs_sql_take(&at, "to"))
        gs_sql_take(&at, "=");
    char *value = gs_sql_take(&at, "default") ? NULL : take_value(at);
    gs_status status = gs_pg_variables_set(&connection->identity.variables, name ? name : "", value,
                                           is_local, err);
    gs_pg_variables_report(&connection->identity.variables, &connection->wire.out);
    free(name);
    free(value);
    return status;
}

static gs_status reset(gs_pg_connection *connection, const char *at, gs_pg_error *err)
{
    if (gs_sql_take(&at, "all")) {
        gs_pg_variables_reset(&connection->identity.variables);
        return GS_OK;
    }
    char *assignment = gs_format("%s\nTO DEFAULT", at);
    gs_status status = set(connection, assignment, err);
    free(assignment);
    return status;
}

/* ---- Cursors and prepared statements ---- */

static gs_status declare(gs_pg_connection *connection, const char *at, gs_pg_error *err)
{
    char *name = gs_sql_take_name(&at);
    gs_sql_take(&at, "no scroll");
    bool is_cursor = name && *name && gs_sql_take(&at, "cursor");
    bool is_held = gs_sql_take(&at, "with hold");
    gs_sql_take(&at, "without hold");
    gs_pg_portal *cursor;
    gs_status status;
    if (!is_cursor || !gs_sql_take(&at, "for"))
        status = gs_pg_fail(err, GS_PG_NOT_SUPPORTED,
                            "write DECLARE name [NO SCROLL] CURSOR [WITH HOLD] FOR query");
    else if (!is_held && connection->transaction == GS_PG_IDLE)
        status =
            gs_pg_fail(err, GS_PG_NO_TRANSACTION, "a cursor needs a transaction, or WITH HOLD");
    else
        status = gs_pg_portal_open(connection, name, at, &cursor, err);
    if (status == GS_OK)
        cursor->is_held = is_held;
    free(name);
    return status;
}

gs_status gs_pg_fetch_parse(const gs_pg_connection *connection, const char *sql, gs_pg_fetch *out,
                            gs_pg_error *err)
{
    *out = (gs_pg_fetch){.rows = 1};
    if (!gs_sql_take(&sql, "fetch"))
        return GS_OK;
    if (!gs_sql_take(&sql, "next"))
        gs_sql_take(&sql, "forward");
    const char *count = gs_token_after_space(sql).text.data;
    if (gs_sql_take(&sql, "all"))
        out->rows = UINT64_MAX;
    else if (gs_is_digit(*count))
        out->rows = strtoull(count, (char **)&sql, 10);
    if (!gs_sql_take(&sql, "from"))
        gs_sql_take(&sql, "in");
    char *name = gs_sql_take_name(&sql);
    gs_status status =
        name && gs_sql_is_at_end(sql)
            ? gs_pg_portal_find(connection, name, &out->cursor, err)
            : gs_pg_fail(err, GS_PG_NOT_SUPPORTED,
                         "a cursor only goes forward: FETCH [count | ALL] FROM name");
    free(name);
    return status;
}

static gs_status close_cursor(gs_pg_connection *connection, const char *at, gs_pg_error *err)
{
    (void)err;
    char *name = gs_sql_take(&at, "all") ? NULL : take_value(at);
    gs_pg_portals_close(connection, name);
    free(name);
    return GS_OK;
}

static gs_status deallocate(gs_pg_connection *connection, const char *at, gs_pg_error *err)
{
    (void)err;
    gs_sql_take(&at, "prepare");
    char *name = gs_sql_take(&at, "all") ? NULL : take_value(at);
    gs_pg_statements_close(connection, name);
    free(name);
    return GS_OK;
}

static gs_status discard(gs_pg_connection *connection, const char *at, gs_pg_error *err)
{
    (void)at, (void)err;
    gs_pg_portals_close(connection, NULL);
    gs_pg_statements_close(connection, NULL);
    gs_pg_variables_reset(&connection->identity.variables);
    return GS_OK;
}

/* ---- Dispatch ---- */

typedef struct {
    const char *words, *tag;
    command_handler *run;
} command;

static const command *take_command(const char **sql)
{
    static const command commands[] = {
        {"begin", "BEGIN", begin},
        {"start transaction", "START TRANSACTION", begin},
        {"commit", "COMMIT", end},
        {"end", "COMMIT", end},
        {"rollback", "ROLLBACK", end},
        {"abort", "ROLLBACK", end},
        {"savepoint", "SAVEPOINT", use_savepoint},
        {"release", "RELEASE", use_savepoint},
        {"set", "SET", set},
        {"reset", "RESET", reset},
        {"declare", "DECLARE CURSOR", declare},
        {"close", "CLOSE CURSOR", close_cursor},
        {"deallocate", "DEALLOCATE", deallocate},
        {"discard all", "DISCARD ALL", discard},
    };
    for (size_t i = 0; i < GS_COUNT(commands); i++)
        if (gs_sql_take(sql, commands[i].words))
            return &commands[i];
    return NULL;
}

bool gs_pg_is_command(const char *sql)
{
    return gs_sql_is_at_end(sql) || take_command(&sql);
}

gs_status gs_pg_check_transaction(const gs_pg_connection *connection, const char *sql,
                                  gs_pg_error *err)
{
    if (connection->transaction != GS_PG_IN_FAILED_TRANSACTION || gs_sql_is_at_end(sql))
        return GS_OK;
    const command *found = take_command(&sql);
    return found && found->run == end
               ? GS_OK
               : gs_pg_fail(err, GS_PG_FAILED_TRANSACTION,
                            "the transaction has failed, and takes nothing more until ROLLBACK");
}

gs_status gs_pg_command_run(gs_pg_connection *connection, const char *sql, gs_pg_error *err)
{
    const command *found = take_command(&sql);
    if (!found) {
        gs_pg_put_message(&connection->wire.out, 'I', (gs_bytes){0});
        return GS_OK;
    }
    const char *tag =
        connection->transaction == GS_PG_IN_FAILED_TRANSACTION ? "ROLLBACK" : found->tag;
    char *rest = gs_strdup(sql); /* since `sql` may go with its portal */
    gs_status status = found->run(connection, rest, err);
    if (status == GS_OK)
        gs_pg_put_message(&connection->wire.out, 'C', (gs_bytes){tag, strlen(tag) + 1});
    free(rest);
    return status;
}

/* The simple and the extended query protocol. */
#include "core/clock.h"
#include "core/text.h"
#include "query/sql/tokens.h"
#include "serve/postgres/commands.h"
#include "serve/postgres/parameters.h"
#include "serve/postgres/rows.h"
#include "serve/postgres/statement.h"

#include <inttypes.h>

enum {
    FLUSH_BYTES = 64 << 10
};

static gs_status acknowledge(gs_pg_connection *connection, gs_status status, char type)
{
    if (status == GS_OK)
        gs_pg_put_message(&connection->wire.out, type, (gs_bytes){0});
    return status;
}

/* ---- Portals ---- */

static bool has_formats(const gs_pg_portal *cursor, const gs_pg_formats *formats)
{
    gs_pg_reader fields = gs_pg_fields_of(gs_buffer_bytes(&cursor->description));
    gs_pg_field field;
    for (size_t i = 0; gs_pg_take_field(&fields, &field); i++)
        if (field.is_binary != gs_pg_is_binary(formats, i))
            return false;
    return true;
}

/* Starts what gives the portal's rows: the cursor that it fetches from, or else itself. */
static gs_status start_rows(gs_pg_connection *connection, gs_pg_portal *portal, gs_pg_fetch *fetch,
                            gs_pg_error *err)
{
    gs_status status = gs_pg_fetch_parse(connection, portal->sql, fetch, err);
    if (status != GS_OK)
        return status;
    if (!fetch->cursor)
        *fetch = (gs_pg_fetch){portal, UINT64_MAX};
    status = gs_pg_portal_start(connection, fetch->cursor, &portal->formats, err);
    if (status == GS_OK && fetch->cursor != portal && !has_formats(fetch->cursor, &portal->formats))
        return gs_pg_fail(err, GS_PG_NOT_SUPPORTED,
                          "a cursor cannot change between text and binary values");
    return status;
}

static gs_status describe_portal(gs_pg_connection *connection, gs_pg_portal *portal,
                                 gs_pg_error *err)
{
    gs_status status = gs_pg_check_transaction(connection, portal->sql, err);
    if (status != GS_OK || gs_pg_is_command(portal->sql))
        return acknowledge(connection, status, 'n');
    gs_pg_fetch fetch;
    status = start_rows(connection, portal, &fetch, err);
    if (status != GS_OK)
        return status;
    gs_bytes description = gs_buffer_bytes(&fetch.cursor->description);
    gs_buffer_append(&connection->wire.out, description.data, description.size);
    gs_pg_statement_note_columns(gs_pg_statement_of(connection, portal), description);
    return GS_OK;
}

static gs_status execute_portal(gs_pg_connection *connection, gs_pg_portal *portal,
                                uint64_t max_rows, gs_pg_error *err)
{
    gs_status status = gs_pg_check_transaction(connection, portal->sql, err);
    if (status != GS_OK)
        return status;
    if (gs_pg_is_command(portal->sql))
        return gs_pg_command_run(connection, portal->sql, err);
    gs_pg_fetch fetch;
    uint64_t sent;
    status = start_rows(connection, portal, &fetch, err);
    if (status == GS_OK)
        status = gs_pg_statement_check_columns(gs_pg_statement_of(connection, portal),
                                               gs_buffer_bytes(&fetch.cursor->description), err);
    bool is_fetch = fetch.cursor != portal;
    if (status == GS_OK)
        status = gs_pg_portal_send(connection, fetch.cursor, is_fetch ? fetch.rows : max_rows,
                                   &sent, err);
    if (status != GS_OK || (!is_fetch && sent == max_rows))
        return acknowledge(connection, status, 's');
    gs_buffer *out = &connection->wire.out;
    size_t start = gs_pg_begin_message(out, 'C');
    gs_buffer_printf(out, "%s %" PRIu64 "%c", is_fetch ? "FETCH" : "SELECT", sent, 0);
    gs_pg_end_message(out, start);
    return GS_OK;
}

/* ---- Messages ---- */

static void start_timeout(gs_pg_connection *connection)
{
    int64_t timeout_ms = gs_pg_statement_timeout_ms(&connection->identity.variables);
    connection->timeout_at_ms = timeout_ms > 0 ? gs_monotonic_ms() + timeout_ms : 0;
}

static gs_status run_simple(gs_pg_connection *connection, const char *sql, gs_pg_error *err)
{
    start_timeout(connection);
    gs_pg_portal *portal;
    gs_status status = gs_pg_portal_open(connection, "", sql, &portal, err);
    if (status == GS_OK && !gs_pg_is_command(sql))
        status = describe_portal(connection, portal, err);
    if (status == GS_OK)
        status = execute_portal(connection, portal, UINT64_MAX, err);
    gs_pg_portals_close(connection, "");
    return status;
}

static gs_status on_query(gs_pg_connection *connection, const char *sql, gs_pg_error *err)
{
    gs_strings statements = gs_sql_statements(sql);
    gs_status status = statements.count == 0 ? run_simple(connection, "", err) : GS_OK;
    for (size_t i = 0; i < statements.count && status == GS_OK; i++) {
        status = run_simple(connection, statements.items[i], err);
        if (connection->wire.out.size >= FLUSH_BYTES)
            gs_pg_wire_flush(&connection->wire);
    }
    gs_strings_free(&statements);
    return status;
}

static gs_status on_bind(gs_pg_connection *connection, const gs_pg_message *bind, gs_pg_error *err)
{
    gs_pg_statement *statement;
    gs_pg_portal *portal;
    gs_buffer sql = {0};
    gs_status status = gs_pg_statement_find(connection, bind->statement, &statement, err);
    if (status == GS_OK)
        status = gs_pg_bind_parameters(statement->sql, &statement->parameter_types, bind,
                                       connection->server->settings->body_bytes, &sql, err);
    if (status == GS_OK)
        status = gs_pg_portal_open(connection, bind->portal, gs_buffer_text(&sql), &portal, err);
    if (status == GS_OK) {
        portal->statement_number = statement->number;
        for (size_t i = 0; i < bind->result_formats.count; i++)
            *gs_list_add(&portal->formats) = bind->result_formats.items[i];
    }
    gs_buffer_free(&sql);
    return acknowledge(connection, status, '2');
}

static gs_status describe_statement(gs_pg_connection *connection, const char *name,
                                    gs_pg_error *err)
{
    gs_pg_statement *statement;
    gs_pg_fetch fetch;
    gs_status status = gs_pg_statement_find(connection, name, &statement, err);
    if (status == GS_OK)
        status = gs_pg_fetch_parse(connection, statement->sql, &fetch, err);
    if (status != GS_OK)
        return status;
    const char *query = fetch.cursor                       ? fetch.cursor->sql
                        : gs_pg_is_command(statement->sql) ? NULL
                                                           : statement->sql;
    return gs_pg_statement_describe(connection, statement, query, err);
}

static gs_status on_portal(gs_pg_connection *connection, const gs_pg_message *message,
                           gs_pg_error *err)
{
    gs_pg_portal *portal;
    gs_status status = gs_pg_portal_find(connection, message->portal, &portal, err);
    if (status != GS_OK)
        return status;
    return message->type == 'D' ? describe_portal(connection, portal, err)
                                : execute_portal(connection, portal, message->max_rows, err);
}

static gs_status on_close(gs_pg_connection *connection, const gs_pg_message *message)
{
    if (message->statement)
        gs_pg_statements_close(connection, message->statement);
    else
        gs_pg_portals_close(connection, message->portal);
    return acknowledge(connection, GS_OK, '3');
}

static gs_status handle(gs_pg_connection *connection, const gs_pg_message *message,
                        gs_pg_error *err)
{
    if (message->sql && !gs_text_is_utf8(gs_bytes_of(message->sql)))
        return gs_pg_fail(err, GS_PG_BAD_ENCODING, "the query is not UTF-8");
    switch (message->type) {
    case 'Q':
        return on_query(connection, message->sql, err);
    case 'P':
        return acknowledge(connection, gs_pg_statement_prepare(connection, message, err), '1');
    case 'B':
        return on_bind(connection, message, err);
    case 'D':
        return message->statement ? describe_statement(connection, message->statement, err)
                                  : on_portal(connection, message, err);
    case 'E':
        return on_portal(connection, message, err);
    case 'C':
        return on_close(connection, message);
    default:
        return GS_OK;
    }
}

/* ---- The loop ---- */

static bool expire_portals(void *connection)
{
    return gs_pg_portals_expire(connection);
}

/* False when the conversation is over. The caller frees `out` whatever the result. */
static bool read_message(gs_pg_connection *connection, gs_buffer *body, gs_pg_message *out)
{
    char type;
    *out = (gs_pg_message){0};
    if (!gs_pg_wire_read_message(&connection->wire, connection->server->settings->body_bytes, &type,
                                 body))
        return false;
    if (gs_pg_message_parse(type, gs_buffer_bytes(body), out))
        return type != 'X';
    gs_pg_put_error(&connection->wire.out, "FATAL", GS_PG_PROTOCOL_VIOLATION,
                    "a message is malformed, or of a type that this server does not take");
    return false;
}

static bool answer(gs_pg_connection *connection, const gs_pg_message *message)
{
    start_timeout(connection);
    gs_pg_error err = {0};
    if (handle(connection, message, &err) == GS_OK)
        return true;
    gs_pg_put_error(&connection->wire.out, "ERROR", err.sqlstate, err.cause.message);
    if (connection->transaction == GS_PG_IN_TRANSACTION)
        connection->transaction = GS_PG_IN_FAILED_TRANSACTION;
    return false;
}

/* Answers the messages up to a Sync, or one Query. After a failure the rest of them are skipped. */
static bool answer_batch(gs_pg_connection *connection)
{
    gs_buffer body = {0};
    bool goes_on = true, is_sound = true;
    for (char type = 0; goes_on && type != 'S' && type != 'Q';) {
        gs_pg_message message;
        goes_on = read_message(connection, &body, &message);
        /* A request to cancel that came while the connection was idle was for an earlier query. */
        if (type == 0)
            connection->is_cancelled = false;
        type = message.type;
        gs_pg_portals_expire(connection);
        if (goes_on && is_sound)
            is_sound = answer(connection, &message);
        if (type == 'H' || !is_sound || connection->wire.out.size >= FLUSH_BYTES)
            gs_pg_wire_flush(&connection->wire);
        gs_pg_message_free(&message);
    }
    gs_buffer_free(&body);
    return goes_on;
}

void gs_pg_converse(gs_pg_connection *connection)
{
    static const char transaction_codes[] = {
        [GS_PG_IDLE] = 'I', [GS_PG_IN_TRANSACTION] = 'T', [GS_PG_IN_FAILED_TRANSACTION] = 'E'};
    connection->wire.on_wait = expire_portals;
    connection->wire.context = connection;
    do {
        if (connection->transaction == GS_PG_IDLE)
            gs_pg_end_transaction(connection);
        gs_pg_put_message(&connection->wire.out, 'Z',
                          (gs_bytes){&transaction_codes[connection->transaction], 1});
    } while (gs_pg_wire_flush(&connection->wire) && answer_batch(connection));
    gs_pg_portals_close(connection, NULL);
    gs_pg_statements_close(connection, NULL);
    free(connection->statements.items);
    free(connection->portals.items);
    connection->wire.on_wait = NULL;
}

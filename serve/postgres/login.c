/* The start of a connection: TLS, the startup message, and the password. */
#include "core/clock.h"
#include "core/text.h"
#include "serve/postgres/connection.h"

enum {
    LOGIN_TIME_MS = 30000,
    MAX_MESSAGE_BYTES = 10000,

    /* A first message starts with one of these. */
    VERSION_3 = 3 << 16,
    CANCEL_REQUEST = 80877102,
    TLS_REQUEST = 80877103,
    GSS_REQUEST = 80877104,

    /* An Authentication message with one of these. */
    AUTHENTICATED = 0,
    SASL = 10,
    SASL_CONTINUE = 11,
    SASL_FINAL = 12,
};

/* Answers requests for encryption, and leaves in `message` what follows them. */
static bool read_startup(gs_pg_connection *connection, gs_buffer *message)
{
    gs_pg_wire *wire = &connection->wire;
    while (gs_pg_wire_read_message(wire, MAX_MESSAGE_BYTES, NULL, message)) {
        int64_t code = gs_pg_take_integer(&(gs_pg_reader){.rest = gs_buffer_bytes(message)}, 4);
        if (code != TLS_REQUEST && code != GSS_REQUEST)
            return true;
        bool agrees = code == TLS_REQUEST && connection->server->tls && !wire->tls;
        gs_buffer_append(&wire->out, agrees ? "S" : "N", 1);
        if (gs_pg_wire_flush(wire) && agrees)
            gs_pg_wire_start_tls(wire, connection->server->tls);
    }
    return false;
}

static void replace_text(char **kept, const char *text)
{
    free(*kept);
    *kept = gs_strdup(text);
}

/* A variable that cannot be set is no reason to refuse the client: JDBC always sends its machine's
 * time zone. The client is told the values that hold. */
static gs_status read_options(gs_pg_connection *connection, int64_t version, gs_pg_reader *startup,
                              gs_pg_error *err)
{
    gs_pg_identity *identity = &connection->identity;
    gs_buffer extensions = {0}, *out = &connection->wire.out;
    int64_t extension_count = 0;
    bool is_text = gs_text_is_utf8(startup->rest);
    for (const char *name; *(name = gs_pg_take_text(startup));) {
        const char *value = gs_pg_take_text(startup);
        if (strcmp(name, "user") == 0) {
            replace_text(&identity->user, value);
        } else if (strcmp(name, "database") == 0) {
            replace_text(&identity->database, value);
        } else if (gs_text_starts_with(name, "_pq_.")) {
            gs_pg_put_text(&extensions, name);
            extension_count++;
        } else {
            gs_pg_variables_set(&identity->variables, name, value, false, err);
        }
    }
    if (version > VERSION_3 || extension_count > 0) {
        size_t start = gs_pg_begin_message(out, 'v');
        gs_pg_put_int32(out, VERSION_3);
        gs_pg_put_int32(out, extension_count);
        gs_buffer_append(out, extensions.data, extensions.size);
        gs_pg_end_message(out, start);
    }
    gs_buffer_free(&extensions);
    if (!is_text || startup->is_short || !identity->user)
        return gs_pg_fail(err, GS_PG_PROTOCOL_VIOLATION,
                          "the startup message must be UTF-8, and name a user");
    if (!identity->database)
        identity->database = gs_strdup(identity->user);
    return GS_OK;
}

static void put_authentication(gs_buffer *out, int step, gs_bytes data)
{
    size_t start = gs_pg_begin_message(out, 'R');
    gs_pg_put_int32(out, step);
    gs_buffer_append(out, data.data, data.size);
    gs_pg_end_message(out, start);
}

/* Sends `text`, and replaces it by the client's answer. */
static bool exchange(gs_pg_wire *wire, int step, gs_buffer *text)
{
    char type;
    put_authentication(&wire->out, step, gs_buffer_bytes(text));
    return gs_pg_wire_flush(wire) &&
           gs_pg_wire_read_message(wire, MAX_MESSAGE_BYTES, &type, text) && type == 'p';
}

static bool challenge(gs_scram *scram, gs_buffer *initial_response, gs_buffer *out)
{
    gs_pg_reader reader = {.rest = {gs_buffer_text(initial_response), initial_response->size}};
    bool is_scram = strcmp(gs_pg_take_text(&reader), GS_SCRAM_MECHANISM) == 0;
    gs_bytes client_first = gs_pg_take_value(&reader);
    return is_scram && client_first.size > 0 && gs_scram_challenge(scram, client_first.data, out);
}

static bool proves_password(gs_pg_wire *wire, gs_scram_verifier verifier)
{
    gs_scram scram = {.verifier = verifier};
    gs_buffer first = {0}, second = {0}, last = {0};
    gs_buffer_append(&first, GS_SCRAM_MECHANISM "\0", sizeof GS_SCRAM_MECHANISM + 1);
    bool is_proved = exchange(wire, SASL, &first) && challenge(&scram, &first, &second) &&
                     exchange(wire, SASL_CONTINUE, &second) &&
                     gs_scram_verify(&scram, gs_buffer_text(&second), &last);
    if (is_proved)
        put_authentication(&wire->out, SASL_FINAL, gs_buffer_bytes(&last));
    gs_buffer_free(&first);
    gs_buffer_free(&second);
    gs_buffer_free(&last);
    gs_scram_free(&scram);
    return is_proved;
}

/* A user who does not exist is asked for a password all the same. */
static gs_status authenticate(gs_pg_connection *connection, gs_pg_error *err)
{
    const gs_pg_server *server = connection->server;
    const gs_server_settings *settings = server->settings;
    const char *user = connection->identity.user;
    if (!gs_rate_limit_take(server->rates, connection->rate_slot))
        return gs_pg_fail(err, GS_PG_TOO_MANY_CONNECTIONS,
                          "more than %u logins a second (server.limits.requests_per_second)",
                          settings->requests_per_second);
    size_t i = 0;
    while (i < settings->token_count && strcmp(settings->tokens[i].name, user) != 0)
        i++;
    gs_bytes seed = {server->seed, sizeof server->seed};
    if (!proves_password(&connection->wire, i < settings->token_count
                                                ? server->verifiers[i]
                                                : gs_scram_verifier_of(seed, user, NULL)))
        return gs_pg_fail(err, GS_PG_BAD_PASSWORD,
                          "password authentication failed for user \"%s\"; give a token's name as "
                          "the user, and the token as the password",
                          user);
    if (!gs_has_right(settings->tokens[i].rights, GS_QUERY))
        return gs_pg_fail(err, GS_PG_NOT_AUTHORISED,
                          "this needs the read right, which \"%s\" lacks", user);
    connection->grant = settings->tokens[i].grant;
    connection->rate_slot = i;
    return GS_OK;
}

static gs_status admit(gs_pg_connection *connection, int64_t version, gs_pg_reader *startup,
                       gs_pg_error *err)
{
    const gs_pg_server *server = connection->server;
    if (version < VERSION_3 || version > VERSION_3 + UINT16_MAX)
        return gs_pg_fail(err, GS_PG_NOT_SUPPORTED,
                          "this port speaks version 3 of PostgreSQL's protocol");
    if (server->tls && !connection->wire.tls)
        return gs_pg_fail(err, GS_PG_NOT_AUTHORISED, "this server needs TLS; set sslmode=require");
    if (connection->is_surplus)
        return gs_pg_fail(err, GS_PG_TOO_MANY_CONNECTIONS,
                          "too many connections (server.limits.connections)");
    gs_status status = read_options(connection, version, startup, err);
    return status == GS_OK && server->settings->token_count > 0 ? authenticate(connection, err)
                                                                : status;
}

static void welcome(gs_pg_connection *connection)
{
    gs_buffer *out = &connection->wire.out;
    put_authentication(out, AUTHENTICATED, (gs_bytes){0});
    gs_pg_variables_report(&connection->identity.variables, out);
    size_t start = gs_pg_begin_message(out, 'K');
    gs_pg_put_int32(out, connection->key.process_id);
    gs_pg_put_int32(out, connection->key.secret);
    gs_pg_end_message(out, start);
    connection->identity.process_id = connection->key.process_id;
    connection->wire.deadline_ms = 0;
}

static bool answer_startup(gs_pg_connection *connection, gs_bytes message, gs_pg_cancel_key *cancel)
{
    gs_pg_reader startup = {.rest = message};
    int64_t code = gs_pg_take_integer(&startup, 4);
    if (code == CANCEL_REQUEST) {
        cancel->process_id = (uint32_t)gs_pg_take_integer(&startup, 4);
        cancel->secret = (uint32_t)gs_pg_take_integer(&startup, 4);
        return false;
    }
    gs_pg_error err;
    if (admit(connection, code, &startup, &err) != GS_OK) {
        gs_pg_put_error(&connection->wire.out, "FATAL", err.sqlstate, err.cause.message);
        return false;
    }
    welcome(connection);
    return true;
}

bool gs_pg_log_in(gs_pg_connection *connection, gs_pg_cancel_key *cancel)
{
    gs_buffer message = {0};
    connection->wire.deadline_ms = gs_monotonic_ms() + LOGIN_TIME_MS;
    bool is_in = read_startup(connection, &message) &&
                 answer_startup(connection, gs_buffer_bytes(&message), cancel);
    gs_buffer_free(&message);
    return is_in;
}

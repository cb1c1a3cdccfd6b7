/* One client's connection, which has a thread of its own, and what all connections share. */
#pragma once
#include "serve/postgres/dialect.h"
#include "serve/postgres/message.h"
#include "serve/postgres/scram.h"
#include "serve/postgres/wire.h"
#include "serve/rate_limit.h"
#include "serve/tables.h"

/* It does not change while the server runs. */
typedef struct {
    const gs_server_settings *settings;
    const gs_tables *tables;
    SSL_CTX *tls; /* NULL without TLS */
    gs_rate_limit *rates;
    char seed[GS_SCRAM_KEY_BYTES]; /* of the salts */
    gs_scram_verifier *verifiers;  /* one for each token */
} gs_pg_server;

/* What a client must know to cancel a connection's query. */
typedef struct {
    uint32_t process_id, secret;
} gs_pg_cancel_key;

/* Their own headers define them. */
typedef struct gs_pg_statement gs_pg_statement;
typedef struct gs_pg_portal gs_pg_portal;

typedef struct {
    const gs_pg_server *server;
    gs_pg_wire wire;
    gs_pg_cancel_key key;
    bool is_surplus;  /* past the limit on connections, so it may only cancel */
    size_t rate_slot; /* its address's, and after the login its token's */

    gs_pg_identity identity;
    const gs_strings *grant;
    enum {
        GS_PG_IDLE,
        GS_PG_IN_TRANSACTION,
        GS_PG_IN_FAILED_TRANSACTION
    } transaction;
    GS_LIST(gs_pg_statement *) statements;
    uint64_t statements_made;
    GS_LIST(gs_pg_portal *) portals;

    /* Other threads use these. */
    atomic_bool is_cancelled;
    _Atomic int64_t timeout_at_ms; /* by statement_timeout; 0 for never */
} gs_pg_connection;

/* In login.c. False if the client is refused, or has come only to cancel the query that `*cancel`
 * then names. */
bool gs_pg_log_in(gs_pg_connection *connection, gs_pg_cancel_key *cancel);

/* In conversation.c. Answers a client that has logged in, until it leaves. */
void gs_pg_converse(gs_pg_connection *connection);

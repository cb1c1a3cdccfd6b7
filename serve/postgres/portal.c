#include "serve/postgres/portal.h"

#include "core/clock.h"
#include "serve/postgres/answer.h"

enum {
    MAX_PORTALS = 32,
    FLUSH_BYTES = 64 << 10,
    RATE_WAIT_MS = 5,
};

/* ---- A connection's portals ---- */

gs_status gs_pg_portal_find(const gs_pg_connection *connection, const char *name,
                            gs_pg_portal **out, gs_pg_error *err)
{
    for (size_t i = 0; i < connection->portals.count; i++)
        if (strcmp(connection->portals.items[i]->name, name) == 0) {
            *out = connection->portals.items[i];
            return GS_OK;
        }
    return gs_pg_fail(err, GS_PG_NO_SUCH_PORTAL, "there is no portal or cursor \"%s\"", name);
}

gs_status gs_pg_portal_open(gs_pg_connection *connection, const char *name, const char *sql,
                            gs_pg_portal **out, gs_pg_error *err)
{
    if (!*name)
        gs_pg_portals_close(connection, name);
    if (gs_pg_portal_find(connection, name, out, err) == GS_OK)
        return gs_pg_fail(err, GS_PG_DUPLICATE_PORTAL, "there is a portal or cursor \"%s\" already",
                          name);
    if (*name && connection->portals.count >= MAX_PORTALS)
        return gs_pg_fail(err, GS_PG_PAST_LIMIT,
                          "a connection may have %d portals and cursors; close some", MAX_PORTALS);
    *out = *gs_list_add(&connection->portals) = gs_alloc(1, sizeof **out);
    (*out)->name = gs_strdup(name);
    (*out)->sql = gs_strdup(sql);
    return GS_OK;
}

static void close_at(gs_pg_connection *connection, size_t place)
{
    gs_pg_portal *portal = connection->portals.items[place];
    connection->portals.items[place] = connection->portals.items[--connection->portals.count];
    gs_sql_stream_close(&portal->stream);
    gs_buffer_free(&portal->description);
    gs_buffer_free(&portal->part);
    free(portal->formats.items);
    free(portal->name);
    free(portal->sql);
    free(portal);
}

void gs_pg_portals_close(gs_pg_connection *connection, const char *name)
{
    for (size_t i = connection->portals.count; i-- > 0;)
        if (!name || strcmp(connection->portals.items[i]->name, name) == 0)
            close_at(connection, i);
}

void gs_pg_portals_end_transaction(gs_pg_connection *connection)
{
    for (size_t i = connection->portals.count; i-- > 0;)
        if (!connection->portals.items[i]->is_held)
            close_at(connection, i);
}

bool gs_pg_portals_expire(gs_pg_connection *connection)
{
    bool any_runs = false;
    for (size_t i = 0; i < connection->portals.count; i++) {
        gs_pg_portal *portal = connection->portals.items[i];
        if (portal->stream)
            portal->status = gs_sql_stream_expire(&portal->stream, &portal->failure);
        any_runs |= portal->stream != NULL;
    }
    return any_runs;
}

/* ---- Running ---- */

static bool has_left(const void *context)
{
    const gs_pg_connection *connection = context;
    int64_t timeout_at_ms = connection->timeout_at_ms;
    return connection->is_cancelled || (timeout_at_ms > 0 && gs_monotonic_ms() > timeout_at_ms) ||
           gs_pg_wire_has_ended(&connection->wire);
}

gs_status gs_pg_ask_worker(gs_pg_connection *connection, const char *sql,
                           const gs_pg_formats *formats, gs_sql_stream **stream, gs_buffer *part,
                           gs_pg_error *err)
{
    const gs_pg_server *server = connection->server;
    /* The protocol has no "429", and a client would not try again, so it is slowed down instead. */
    while (!gs_rate_limit_take(server->rates, connection->rate_slot) && !has_left(connection))
        gs_sleep_ms(RATE_WAIT_MS);
    json_t *job = gs_pg_job_new(&connection->identity, sql, connection->grant, formats);
    gs_status status = gs_tables_check_for(server->tables, connection->grant, &err->cause);
    if (status == GS_OK)
        status = gs_sql_stream_open(server->tables->sql, (gs_sql_client){has_left, connection}, job,
                                    stream, &err->cause);
    if (status == GS_OK)
        status = gs_sql_stream_read(stream, part, &err->cause);
    json_decref(job);
    return gs_pg_classify(err, status);
}

gs_status gs_pg_portal_start(gs_pg_connection *connection, gs_pg_portal *portal,
                             const gs_pg_formats *formats, gs_pg_error *err)
{
    if (portal->description.size > 0)
        return GS_OK;
    gs_status status =
        gs_pg_ask_worker(connection, portal->sql, formats, &portal->stream, &portal->part, err);
    if (status != GS_OK)
        return status;
    portal->unread = (gs_pg_reader){.rest = gs_buffer_bytes(&portal->part)};
    gs_bytes description = gs_pg_take_message(&portal->unread);
    gs_buffer_append(&portal->description, description.data, description.size);
    return GS_OK;
}

static void read_next_part(gs_pg_portal *portal)
{
    portal->status = gs_sql_stream_read(&portal->stream, &portal->part, &portal->failure);
    if (portal->status == GS_OK)
        portal->unread = (gs_pg_reader){.rest = gs_buffer_bytes(&portal->part)};
}

gs_status gs_pg_portal_send(gs_pg_connection *connection, gs_pg_portal *portal, uint64_t max_rows,
                            uint64_t *sent, gs_pg_error *err)
{
    gs_pg_wire *wire = &connection->wire;
    gs_pg_reader *unread = &portal->unread;
    for (*sent = 0; *sent < max_rows && (unread->rest.size > 0 || portal->stream);) {
        if (unread->rest.size == 0)
            read_next_part(portal);
        gs_bytes rows = unread->rest;
        for (; *sent < max_rows && unread->rest.size > 0; ++*sent)
            gs_pg_take_message(unread);
        gs_buffer_append(&wire->out, rows.data, rows.size - unread->rest.size);
        if (wire->out.size >= FLUSH_BYTES && !gs_pg_wire_flush(wire))
            return gs_pg_fail(err, GS_PG_PROTOCOL_VIOLATION, "the client has gone");
    }
    if (*sent == max_rows || portal->status == GS_OK)
        return GS_OK;
    err->cause = portal->failure;
    return gs_pg_classify(err, portal->status);
}

#include "serve/postgres/statement.h"

#include "query/sql/tokens.h"
#include "serve/postgres/parameters.h"
#include "serve/postgres/portal.h"
#include "serve/postgres/rows.h"
#include "serve/postgres/types.h"

enum {
    MAX_STATEMENTS = 4096,
    MAX_KEPT_BYTES = 16 << 20, /* besides the newest statement */
};

gs_status gs_pg_statement_find(const gs_pg_connection *connection, const char *name,
                               gs_pg_statement **out, gs_pg_error *err)
{
    for (size_t i = 0; i < connection->statements.count; i++)
        if (strcmp(connection->statements.items[i]->name, name) == 0) {
            *out = connection->statements.items[i];
            return GS_OK;
        }
    return gs_pg_fail(err, GS_PG_NO_SUCH_STATEMENT, "prepared statement \"%s\" does not exist",
                      name);
}

gs_pg_statement *gs_pg_statement_of(const gs_pg_connection *connection, const gs_pg_portal *portal)
{
    for (size_t i = 0; i < connection->statements.count; i++)
        if (connection->statements.items[i]->number == portal->statement_number)
            return connection->statements.items[i];
    return NULL;
}

void gs_pg_statements_close(gs_pg_connection *connection, const char *name)
{
    for (size_t i = connection->statements.count; i-- > 0;) {
        gs_pg_statement *statement = connection->statements.items[i];
        if (name && strcmp(statement->name, name) != 0)
            continue;
        connection->statements.items[i] =
            connection->statements.items[--connection->statements.count];
        free(statement->name);
        free(statement->sql);
        free(statement->parameter_types.items);
        free(statement->column_types.items);
        free(statement);
    }
}

static gs_status check_room(const gs_pg_connection *connection, const char *name, gs_pg_error *err)
{
    size_t bytes = 0;
    for (size_t i = 0; i < connection->statements.count; i++) {
        const gs_pg_statement *kept = connection->statements.items[i];
        if (strcmp(kept->name, name) == 0)
            return gs_pg_fail(err, GS_PG_DUPLICATE_STATEMENT,
                              "prepared statement \"%s\" already exists", name);
        bytes += strlen(kept->name) + strlen(kept->sql) +
                 sizeof(uint32_t) * (kept->parameter_types.count + kept->column_types.count);
    }
    if (*name && (connection->statements.count >= MAX_STATEMENTS || bytes > MAX_KEPT_BYTES))
        return gs_pg_fail(err, GS_PG_PAST_LIMIT,
                          "a connection may keep %d prepared statements, of %d MB together",
                          MAX_STATEMENTS, MAX_KEPT_BYTES >> 20);
    return GS_OK;
}

gs_status gs_pg_statement_prepare(gs_pg_connection *connection, const gs_pg_message *parse,
                                  gs_pg_error *err)
{
    if (!*parse->statement)
        gs_pg_statements_close(connection, "");
    gs_pg_oids types = {0};
    for (size_t i = 0; i < parse->parameter_types.count; i++)
        *gs_list_add(&types) = parse->parameter_types.items[i];
    gs_strings parts = gs_sql_statements(parse->sql);
    gs_status status = parts.count > 1 ? gs_pg_fail(err, GS_PG_SYNTAX_ERROR,
                                                    "a prepared statement must be one statement")
                                       : check_room(connection, parse->statement, err);
    if (status == GS_OK)
        status = gs_pg_count_parameters(parse->sql, &types, err);
    if (status == GS_OK) {
        gs_pg_statement *statement =
            gs_new(gs_pg_statement, gs_strdup(parse->statement),
                   gs_strdup(parts.count > 0 ? parts.items[0] : ""), ++connection->statements_made,
                   .parameter_types = types);
        *gs_list_add(&connection->statements) = statement;
    } else {
        free(types.items);
    }
    gs_strings_free(&parts);
    return status;
}

/* ---- Describing ---- */

void gs_pg_statement_note_columns(gs_pg_statement *statement, gs_bytes description)
{
    if (!statement)
        return;
    statement->column_types.count = 0;
    gs_pg_reader fields = gs_pg_fields_of(description);
    for (gs_pg_field field; gs_pg_take_field(&fields, &field);)
        *gs_list_add(&statement->column_types) = field.type;
}

gs_status gs_pg_statement_check_columns(const gs_pg_statement *statement, gs_bytes description,
                                        gs_pg_error *err)
{
    if (!statement || statement->column_types.count == 0)
        return GS_OK;
    const gs_pg_oids *told = &statement->column_types;
    gs_pg_reader fields = gs_pg_fields_of(description);
    gs_pg_field field;
    size_t same = 0;
    while (same < told->count && gs_pg_take_field(&fields, &field) &&
           field.type == told->items[same])
        same++;
    /* Drivers know this message of PostgreSQL's, and prepare the statement again. */
    return same == told->count && fields.rest.size == 0
               ? GS_OK
               : gs_pg_fail(err, GS_PG_NOT_SUPPORTED, "cached plan must not change result type");
}

/* A parameter that `description` lacks is text. */
static void settle_types(gs_pg_oids *types, gs_bytes description)
{
    gs_pg_reader fields = gs_pg_fields_of(description);
    for (gs_pg_field field; gs_pg_take_field(&fields, &field);)
        gs_pg_settle_parameter(types, field.name, field.type);
    for (size_t i = 0; i < types->count; i++)
        types->items[i] = types->items[i] ? types->items[i] : GS_PG_TEXT;
}

/* Leaves the RowDescription in `answer`. */
static gs_status ask(gs_pg_connection *connection, const char *query, gs_pg_oids *types,
                     gs_buffer *answer, gs_pg_error *err)
{
    gs_buffer sql = {0};
    gs_sql_stream *stream;
    gs_pg_sample_parameters(query, types, &sql);
    gs_status status =
        gs_pg_ask_worker(connection, gs_buffer_text(&sql), NULL, &stream, answer, err);
    if (status == GS_OK) {
        gs_pg_reader reader = {.rest = gs_buffer_bytes(answer)};
        answer->size = gs_pg_take_message(&reader).size;
        settle_types(types, reader.rest);
    }
    gs_buffer_free(&sql);
    return status;
}

static bool has_open_type(const gs_pg_oids *types)
{
    for (size_t i = 0; i < types->count; i++)
        if (types->items[i] == 0)
            return true;
    return false;
}

static void put_parameter_description(gs_buffer *out, const gs_pg_oids *types)
{
    size_t start = gs_pg_begin_message(out, 't');
    gs_pg_put_int16(out, (int64_t)types->count);
    for (size_t i = 0; i < types->count; i++)
        gs_pg_put_int32(out, types->items[i]);
    gs_pg_end_message(out, start);
}

gs_status gs_pg_statement_describe(gs_pg_connection *connection, gs_pg_statement *statement,
                                   const char *query, gs_pg_error *err)
{
    gs_pg_oids *types = &statement->parameter_types;
    gs_buffer columns = {0};
    gs_status status = GS_OK;
    /* The columns' types may depend on those of the parameters, so those are settled first. */
    if (query && has_open_type(types))
        status = ask(connection, query, types, &columns, err);
    if (query && status == GS_OK)
        status = ask(connection, query, types, &columns, err);
    if (!query) {
        settle_types(types, (gs_bytes){0});
        gs_pg_put_message(&columns, 'n', (gs_bytes){0});
    }
    if (status == GS_OK) {
        put_parameter_description(&connection->wire.out, types);
        gs_buffer_append(&connection->wire.out, columns.data, columns.size);
        gs_pg_statement_note_columns(statement, gs_buffer_bytes(&columns));
    }
    gs_buffer_free(&columns);
    return status;
}

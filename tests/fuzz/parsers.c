/* libFuzzer's way into the parsers that are ours. GEOSLUICE_PARSER says which; see scripts/fuzz. */
#include "catalog/formats/convert.h"
#include "catalog/search/cql.h"
#include "core/text.h"
#include "ingest/avro/decoder.h"
#include "ingest/decoder.h"
#include "ingest/mapping/time_text.h"
#include "ingest/source/files/files.h"
#include "io/csv/text_writer.h"
#include "query/shape/wkt.h"
#include "query/sql/tokens.h"
#include "serve/postgres/commands.h"
#include "serve/postgres/parameters.h"
#include "serve/postgres/statement.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

static gs_error ignored;

/* Reads every value, so that a column with a wrong offset is caught where it was made. */
static void touch(const gs_batch *rows)
{
    gs_buffer text = {0};
    gs_json_append_lines(&text, rows);
    assert(gs_text_is_utf8(gs_buffer_bytes(&text)));
    gs_buffer_free(&text);
}

static size_t count_and_free(gs_decoded_batch *decoded)
{
    size_t count = decoded->rejects.rows;
    touch(&decoded->rejects);
    for (size_t i = 0; i < decoded->events.count; i++) {
        touch(&decoded->events.items[i]);
        count += decoded->events.items[i].rows;
    }
    gs_decoded_batch_free(decoded);
    return count;
}

static gs_mapping *usual_mapping(void)
{
    static const gs_mapping_options usual;
    gs_mapping *mapping = NULL;
    gs_mapping_new(&usual, &mapping, &ignored);
    return mapping;
}

static void parse_file(gs_bytes input)
{
    int file = memfd_create("input", 0);
    if (write(file, input.data, input.size) != (ssize_t)input.size)
        abort();
    gs_strings paths = {0};
    *gs_list_add(&paths) = gs_format("/proc/self/fd/%d", file);
    gs_mapping *mapping = usual_mapping();
    gs_files *files = NULL;
    gs_status status = gs_files_open(NULL, &paths, NULL, mapping, &files, &ignored);
    if (status == GS_OK)
        status = gs_files_start(files, 0, "input", 0, &ignored);
    for (size_t records = 1; status == GS_OK && records > 0;) {
        gs_decoded_batch decoded = {0};
        status = gs_files_read(files, &decoded, &records, &ignored);
        size_t kept = count_and_free(&decoded);
        assert(status != GS_OK || kept == records);
    }
    gs_files_close(files);
    gs_mapping_free(mapping);
    gs_strings_free(&paths);
    close(file);
}

/* A message a line. */
static void parse_json(gs_bytes input)
{
    GS_LIST(gs_message) messages = {0};
    for (size_t at = 0, size; at < input.size; at += size + 1) {
        const char *end = memchr(input.data + at, '\n', input.size - at);
        size = end ? (size_t)(end - input.data) - at : input.size - at;
        *gs_list_add(&messages) =
            (gs_message){.origin = {"topic", 0, (int64_t)at}, .value = {input.data + at, size}};
    }
    gs_mapping *mapping = usual_mapping();
    gs_decoder *decoder = NULL;
    gs_decoded_batch decoded = {0};
    gs_decoder_new(&(gs_decoder_options){.format = GS_MESSAGES_JSON}, mapping, &decoder, &ignored);
    if (messages.count > 0)
        gs_decoder_decode(decoder, messages.items, messages.count, &decoded, &ignored);
    size_t kept = count_and_free(&decoded);
    assert(kept == messages.count);
    gs_decoder_free(decoder);
    gs_mapping_free(mapping);
    free(messages.items);
}

/* A schema, a zero byte, and a record. */
static void parse_avro(gs_bytes input)
{
    size_t size = strnlen(input.data, input.size);
    gs_avro_decoder *decoder = NULL;
    if (size < input.size &&
        gs_avro_decoder_new((gs_bytes){input.data, size}, NULL, &decoder, &ignored) == GS_OK) {
        gs_avro_decode(decoder, (gs_bytes){input.data + size + 1, input.size - size - 1}, &ignored);
        touch(gs_avro_decoder_rows(decoder));
    }
    gs_avro_decoder_free(decoder);
}

static void parse_scene(gs_bytes input)
{
    gs_converted_list records = {0};
    gs_convert(NULL, input, &records);
    for (size_t i = 0; i < records.count; i++)
        assert(!records.items[i].stac != !records.items[i].fault);
    gs_converted_list_free(&records);
}

/* The parsers of what people type. */
static void parse_text(gs_bytes input)
{
    gs_time_scan(input, GS_ORDER_UNKNOWN, &(gs_written_time){0});
    gs_geometries shapes = {0};
    gs_wkt_read_list(input, &shapes, &ignored);
    gs_geometries_free(&shapes);

    char *text = gs_strndup(input.data, input.size);
    gs_strings statements = gs_sql_statements(text);
    gs_strings_free(&statements);
    json_t *filter = NULL;
    gs_cql_from_text(text, &filter, &ignored);
    json_decref(filter);
    free(text);
}

/* All that the server does with a client's SQL before a worker gets it. */
static void parse_postgres_sql(gs_pg_connection *connection, const char *sql)
{
    gs_pg_error err;
    gs_buffer translated = {0};
    gs_pg_translate(&connection->identity, sql, &translated);
    assert(!gs_text_is_utf8(gs_bytes_of(sql)) || gs_text_is_utf8(gs_buffer_bytes(&translated)));
    gs_buffer_free(&translated);
    gs_pg_fetch_parse(connection, sql, &(gs_pg_fetch){0}, &err);
    if (gs_pg_is_command(sql))
        gs_pg_command_run(connection, sql, &err);
}

static void parse_postgres_message(gs_pg_connection *connection, const gs_pg_message *message)
{
    gs_pg_error err;
    gs_pg_statement *statement;
    gs_buffer sql = {0};
    if (message->type == 'Q')
        parse_postgres_sql(connection, message->sql);
    if (message->type == 'P')
        gs_pg_statement_prepare(connection, message, &err);
    if (message->statement &&
        gs_pg_statement_find(connection, message->statement, &statement, &err) == GS_OK) {
        if (message->type == 'B')
            gs_pg_bind_parameters(statement->sql, &statement->parameter_types, message, 1 << 16,
                                  &sql, &err);
        else
            gs_pg_sample_parameters(statement->sql, &statement->parameter_types, &sql);
        parse_postgres_sql(connection, gs_buffer_text(&sql));
    }
    gs_buffer_free(&sql);
}

static void parse_scram(gs_scram *scram, gs_bytes body)
{
    char *text = gs_strndup(body.data, body.size);
    gs_buffer answer = {0};
    if (scram->transcript.size == 0)
        gs_scram_challenge(scram, text, &answer);
    else if (gs_scram_verify(scram, text, &answer))
        abort();
    gs_buffer_free(&answer);
    free(text);
}

/* What a client of PostgreSQL's protocol sends after its startup message. */
static void parse_postgres(gs_bytes input)
{
    gs_pg_connection connection = {.identity = {.user = "me", .database = "mine"}};
    gs_scram scram = {0};
    gs_pg_reader reader = {.rest = input};
    for (gs_bytes whole; (whole = gs_pg_take_message(&reader)).size >= 5;) {
        gs_bytes body = {whole.data + 5, whole.size - 5};
        gs_pg_message message;
        if (gs_pg_message_parse(*whole.data, body, &message))
            parse_postgres_message(&connection, &message);
        else if (*whole.data == 'p')
            parse_scram(&scram, body);
        gs_pg_message_free(&message);
    }
    gs_pg_command_run(&connection, "discard all", &(gs_pg_error){0});
    free(connection.statements.items);
    free(connection.portals.items);
    gs_buffer_free(&connection.wire.out);
    gs_scram_free(&scram);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct {
        const char *name;
        void (*parse)(gs_bytes input);
    } parsers[] = {{"file", parse_file},   {"json", parse_json}, {"avro", parse_avro},
                   {"scene", parse_scene}, {"text", parse_text}, {"postgres", parse_postgres}};
    const char *wanted = getenv("GEOSLUICE_PARSER");
    for (size_t i = 0; wanted && i < GS_COUNT(parsers); i++) {
        if (strcmp(parsers[i].name, wanted) == 0) {
            parsers[i].parse((gs_bytes){(const char *)data, size});
            return 0;
        }
    }
    abort();
}

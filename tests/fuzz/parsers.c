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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct {
        const char *name;
        void (*parse)(gs_bytes input);
    } parsers[] = {{"file", parse_file},
                   {"json", parse_json},
                   {"avro", parse_avro},
                   {"scene", parse_scene},
                   {"text", parse_text}};
    const char *wanted = getenv("GEOSLUICE_PARSER");
    for (size_t i = 0; wanted && i < GS_COUNT(parsers); i++) {
        if (strcmp(parsers[i].name, wanted) == 0) {
            parsers[i].parse((gs_bytes){(const char *)data, size});
            return 0;
        }
    }
    abort();
}

#include "ingest/decoder.h"
#include "ingest/registry/client.h"
#include "io/avro/encoder.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/rows_text.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define BYTES(literal) ((gs_bytes){literal, sizeof(literal) - 1})
#define FIELDS                                                                                \
    "{'type':'record','name':'E','fields':[{'name':'ts','type':{'type':'long','logicalType':" \
    "'timestamp-millis'}},{'name':'lon','type':'int'},{'name':'lat','type':'int'}"
/* A time in 2020, and a latitude of 1 after a longitude of one byte. */
#define EVENT(longitude) "\x80\x80\xf4\xf6\x90\x5d" longitude "\2"
#define GUID \
    "\1"     \
    "0123456789abcdef"

/* The linker puts this clock in the place of gs_monotonic_ms. It moves only when a test says so. */
static _Atomic int64_t clock_ms;
int64_t read_test_clock_ms(void) __asm__("__wrap_gs_monotonic_ms");

int64_t read_test_clock_ms(void)
{
    return clock_ms;
}

/* ---- A registry on loopback. In a reply, ` stands for " and ' for \" ---- */

static const struct {
    const char *request, *reply;
    int code;
} replies[] = {
    {"GET /schemas/ids/1?subject=events-value ", "{`schema`:`" FIELDS "]}`}", 200},
    {"GET /schemas/guids/30313233-3435-3637-3839-616263646566 ", "{`schema`:`" FIELDS "]}`}", 200},
    {"GET /schemas/ids/2?subject=events-value ",
     "{`schema`:`" FIELDS ",{'name':'site','type':'net.Site'}]}`,`references`:["
     "{`subject`:`a/site`,`version`:3},{`subject`:`kind`,`version`:1}]}",
     200},
    {"GET /subjects/a%2Fsite/versions/3?",
     "{`schema`:`{'type':'record','name':'net.Site','fields':[{'name':'kind','type':'Kind'}]}`,"
     "`references`:[{`subject`:`kind`,`version`:1}]}",
     200},
    {"GET /subjects/kind/versions/1?",
     "{`schema`:`{'type':'enum','name':'net.Kind','symbols':['macro']}`}", 200},
    {"GET /schemas/ids/3?subject=events-value ",
     "{`schema`:`message E {}`,`schemaType`:`PROTOBUF`}", 200},
    {"GET /schemas/ids/4?subject=events-value ",
     "{`schema`:`'T'`,`references`:[{`subject`:`lost`,`version`:1}]}", 200},
    {"GET /schemas/ids/5?subject=events-value ", "{`schema`:`'int'`}", 200},
    {"GET /schemas/", "{`error_code`:40403,`message`:`Schema not found`}", 404},
    {"GET /subjects/", "{`error_code`:40403,`message`:`Schema not found`}", 404},
    {"POST /subjects/feed-value/versions ", "{`id`:77}", 200},
    {"POST /subjects/", "{`error_code`:409,`message`:`incompatible with an earlier schema`}", 409},
    {"GET /page/", "<html></html>", 200},
    {"", "{`error_code`:404,`message`:`HTTP 404 Not Found`}", 404},
};

static struct {
    int socket, port;
    pthread_t thread;
    atomic_int requests;
    atomic_bool down;
} server;

static char *requoted(const char *text, const char *apostrophe)
{
    gs_buffer out = {0};
    for (; *text; text++)
        if (*text == '`' || *text == '\'')
            gs_buffer_printf(&out, "%s", *text == '`' ? "\"" : apostrophe);
        else
            gs_buffer_append(&out, text, 1);
    return gs_buffer_text(&out);
}

static void answer(int connection)
{
    char request[4096] = "";
    size_t size = 0, match = 0;
    for (ssize_t got = 1; got > 0 && !strstr(request, *request == 'P' ? "}" : "\r\n\r\n");
         size += (size_t)got)
        got = read(connection, request + size, sizeof request - 1 - size);
    while (strncmp(request, replies[match].request, strlen(replies[match].request)) != 0)
        match++;
    bool known = strstr(request, "Authorization: Basic bWU6c0BjcmV0\r\n");
    char *body = requoted(replies[match].reply, "\\\"");
    server.requests++;
    dprintf(connection, "HTTP/1.1 %d -\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n%s",
            server.down ? 503
            : known     ? replies[match].code
                        : 401,
            strlen(body), body);
    free(body);
    close(connection);
}

static void *serve(void *unused)
{
    for (int connection; (connection = accept(server.socket, NULL, NULL)) >= 0;)
        answer(connection);
    return unused;
}

static int start_registry(void **state __attribute__((unused)))
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    server.socket = socket(AF_INET, SOCK_STREAM, 0);
    if (server.socket < 0 || bind(server.socket, (struct sockaddr *)&address, size) != 0 ||
        getsockname(server.socket, (struct sockaddr *)&address, &size) != 0 ||
        listen(server.socket, 8) != 0)
        return -1;
    server.port = ntohs(address.sin_port);
    return pthread_create(&server.thread, NULL, serve, NULL);
}

static int stop_registry(void **state __attribute__((unused)))
{
    shutdown(server.socket, SHUT_RDWR);
    pthread_join(server.thread, NULL);
    return close(server.socket);
}

static char *registry_url(const char *password, const char *path)
{
    static char url[100];
    snprintf(url, sizeof url, "http://me:%s@127.0.0.1:%d%s", password, server.port, path);
    server.requests = 0;
    return url;
}

/* ---- The decoder under test ---- */

static gs_mapping *mapping;
static gs_decoder *decoder;
static gs_decoded_batch decoded;

static void finish(void)
{
    gs_decoded_batch_free(&decoded);
    gs_decoder_free(decoder);
    gs_mapping_free(mapping);
}

static gs_status start(gs_decoder_options options, gs_error *err)
{
    static const gs_mapping_options usual = {0};
    gs_status status = gs_mapping_new(&usual, &mapping, err);
    return status == GS_OK ? gs_decoder_new(&options, mapping, &decoder, err) : status;
}

static gs_status start_bare(const char *schema, gs_error *err)
{
    char *text = requoted(schema, "\"");
    gs_decoder_options options = {.schema_path = (char *)scratch_file("event.avsc", text)};
    free(text);
    return start(options, err);
}

static gs_status decode(gs_message *messages, size_t count, gs_error *err)
{
    gs_decoded_batch_free(&decoded);
    for (size_t i = 0; i < count; i++)
        messages[i].origin = (gs_origin){"events", 3, (int64_t)i};
    return gs_decoder_decode(decoder, messages, count, &decoded, err);
}

static const char *values_of(size_t batch, const char *name)
{
    assert_true(batch < decoded.events.count);
    const gs_column *column = gs_batch_find(&decoded.events.items[batch], name);
    assert_non_null(column);
    return column_values_text(column);
}

static void assert_rejected(const gs_message *message, const char *words)
{
    const gs_column *offsets = gs_batch_find(&decoded.rejects, GS_SOURCE_OFFSET);
    size_t row = 0;
    while (row < decoded.rejects.rows &&
           gs_column_values(offsets, int64_t)[row] != message->origin.offset)
        row++;
    assert_true(row < decoded.rejects.rows);
    gs_bytes reason = gs_column_bytes(gs_batch_find(&decoded.rejects, "reason"), row);
    if (!memmem(reason.data, reason.size, words, strlen(words)))
        fail_msg("\"%.*s\" lacks \"%s\"", (int)reason.size, reason.data, words);
    assert_true(gs_bytes_equal(gs_column_bytes(gs_batch_find(&decoded.rejects, "bytes"), row),
                               message->value));
}

TEST(bare_avro)
{
    gs_error err;
    assert_ok(start_bare("\xef\xbb\xbf" FIELDS "]}", &err));
    char *huge = gs_alloc(GS_MAX_RECORD_BYTES + 1, 1);
    gs_message messages[] = {
        {.value = BYTES(EVENT("\4"))},
        {.value = {0}},
        {.value = BYTES("\0\0\0\0\1" EVENT("\4"))},
        {.value = BYTES("{\"ts\":1}")},
        {.value = BYTES(EVENT("\xf0\x7f"))},
        {.value = {huge, GS_MAX_RECORD_BYTES + 1}},
        {.value = BYTES(EVENT("\6"))},
    };
    assert_ok(decode(messages, GS_COUNT(messages), &err));
    assert_string_equal(values_of(0, GS_LONGITUDE), "[2,3]");
    assert_string_equal(values_of(0, GS_SOURCE_OFFSET), "[0,6]");
    assert_int_equal(decoded.rejects.rows, 5);
    assert_rejected(&messages[1], "tombstone");
    assert_rejected(&messages[2], "needs \"registry\" instead");
    assert_rejected(&messages[3], "format: json");
    assert_rejected(&messages[4], "8184");
    assert_rejected(&messages[5], "16 MiB");
    free(huge);
    finish();
}

TEST(wrong_settings_are_refused_at_the_start)
{
    gs_error err;
    assert_fails(
        start_bare("{'type':'record','name':'E','fields':[{'name':'x','type':'int'}]}", &err),
        GS_BAD_CONFIG, "event.avsc");
    finish();
    assert_fails(start((gs_decoder_options){.schema_path = (char *)scratch_path("absent")}, &err),
                 GS_BAD_CONFIG, "No such file");
    finish();
    assert_fails(start((gs_decoder_options){0}, &err), GS_BAD_CONFIG, "either");
    finish();
    assert_fails(start((gs_decoder_options){.registry_url = "registry"}, &err), GS_BAD_CONFIG,
                 "malformed");
    finish();
}

TEST(json_with_and_without_framing)
{
    gs_error err;
    assert_ok(start((gs_decoder_options){.format = GS_MESSAGES_JSON}, &err));
    gs_message messages[] = {
        {.value = BYTES("{\"ts\":1600000000,\"lon\":1.5,\"lat\":2}")},
        {.value = BYTES("\0\0\0\0\1" EVENT("\4"))},
        {.value = BYTES("\0\0\0\0\x09{\"lat\":2,\"lon\":3,\"ts\":1600000001,\"kpi\":\"x\"}")},
        {.value = BYTES("{\"lon\":1,\"lat\":2}")},
        {.value = {0}},
    };
    assert_ok(decode(messages, GS_COUNT(messages), &err));
    assert_string_equal(values_of(0, GS_LONGITUDE), "[1.5,3]");
    assert_string_equal(values_of(0, "kpi"), "[null,\"x\"]");
    assert_rejected(&messages[1], "format: avro");
    assert_rejected(&messages[3], "time");
    assert_rejected(&messages[4], "tombstone");
    finish();
}

TEST(each_writer_schema_gives_a_batch_and_is_fetched_once)
{
    gs_error err;
    assert_ok(start((gs_decoder_options){.registry_url = registry_url("s%40cret", "/")}, &err));
    gs_message messages[] = {
        {.value = BYTES("\0\0\0\0\1" EVENT("\2"))},
        {.value = BYTES("\0\0\0\0\2" EVENT("\4") "\0")},
        {.value = BYTES("\0\0\0\0\1" EVENT("\6"))},
        {.value = BYTES(EVENT("\x08")), .schema_id = BYTES(GUID)},
        {.value = BYTES(EVENT("\2"))},
        {.value = BYTES("\0\0\0\0\3\0")},
        {.value = BYTES("\0\0\0\0\2" EVENT("\4"))},
        {.value = BYTES(EVENT("\2")), .schema_id = BYTES("\1short")},
        {.value = BYTES("\0\xff\0\0\0")},
        {.value = BYTES("\0\0\0\0\5\0")},
    };
    for (int round = 0; round < 2; round++) {
        assert_ok(decode(messages, GS_COUNT(messages), &err));
        assert_int_equal(server.requests, 7);
        assert_string_equal(values_of(0, GS_SOURCE_OFFSET), "[0,2]");
        assert_string_equal(values_of(0, GS_LONGITUDE), "[1,3]");
        assert_string_equal(values_of(1, "site"), "[{\"kind\":\"macro\"}]");
        assert_string_equal(values_of(2, GS_LONGITUDE), "[4]");
        assert_int_equal(decoded.rejects.rows, 6);
        assert_rejected(&messages[4], "with no framing, set \"schema\"");
        assert_rejected(&messages[5], "schema 3: its type is PROTOBUF");
        assert_rejected(&messages[6], "site.kind");
        assert_rejected(&messages[7], "__value_schema_id");
        assert_rejected(&messages[8], "not in Confluent's framing");
        assert_rejected(&messages[9], "must be a record");
    }
    finish();
}

TEST(an_unknown_id_is_asked_about_once_and_again_later)
{
    gs_error err;
    assert_ok(start((gs_decoder_options){.registry_url = registry_url("s%40cret", "")}, &err));
    gs_message messages[100];
    for (size_t i = 0; i < GS_COUNT(messages); i++)
        messages[i] = (gs_message){.value = BYTES("\0\0\0\1\0 noise")};
    assert_ok(decode(messages, GS_COUNT(messages), &err));
    assert_int_equal(server.requests, 1);
    assert_int_equal(decoded.rejects.rows, GS_COUNT(messages));
    assert_rejected(&messages[99], "schema 256: the schema registry at http://127.0.0.1");
    clock_ms += 999;
    assert_ok(decode(messages, 1, &err));
    assert_int_equal(server.requests, 1);
    clock_ms += 1;
    assert_ok(decode(messages, 1, &err));
    assert_int_equal(server.requests, 2);
    finish();
}

static void assert_stops(char *url, gs_bytes value, gs_status status, const char *words)
{
    gs_error err;
    assert_ok(start((gs_decoder_options){.registry_url = url}, &err));
    gs_message messages[] = {{.value = {0}}, {.value = value}};
    assert_fails(decode(messages, GS_COUNT(messages), &err), status, words);
    assert_null(strstr(err.message, "cret"));
    assert_int_equal(decoded.events.count + decoded.rejects.rows, 0);
    if (atomic_exchange(&server.down, false)) {
        assert_ok(decode(messages, GS_COUNT(messages), &err));
        assert_string_equal(values_of(0, GS_SOURCE_OFFSET), "[1]");
    }
    finish();
}

TEST(no_fault_of_the_registry_makes_a_reject)
{
    gs_bytes good = BYTES("\0\0\0\0\1" EVENT("\2"));
    assert_stops(registry_url("secret", ""), good, GS_BAD_CONFIG, "refused access");
    assert_stops(registry_url("s%40cret", "/wrong"), good, GS_BAD_CONFIG, "check the URL");
    assert_stops(registry_url("s%40cret", "/page"), good, GS_BAD_CONFIG, "check the URL");
    assert_stops(registry_url("s%40cret", ""), BYTES("\0\0\0\0\4"), GS_BAD_CONFIG, "\"lost\"");
    server.down = true;
    assert_stops(registry_url("s%40cret", ""), good, GS_UNAVAILABLE, "503");
}

TEST(registering)
{
    gs_error err;
    gs_registry *registry;
    int32_t id;
    assert_ok(gs_registry_new(registry_url("s%40cret", ""), &registry, &err));
    assert_fails(gs_registry_register(registry, "other", "\"int\"", &id, &err), GS_BAD_CONFIG,
                 "incompatible");
    assert_ok(gs_registry_register(registry, "feed-value", "\"int\"", &id, &err));
    gs_buffer framing = {0};
    gs_avro_frame(&framing, id);
    assert_true(gs_bytes_equal(gs_buffer_bytes(&framing), BYTES("\0\0\0\0\x4d")));
    gs_buffer_free(&framing);
    gs_registry_free(registry);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bare_avro),
        cmocka_unit_test(wrong_settings_are_refused_at_the_start),
        cmocka_unit_test(json_with_and_without_framing),
        cmocka_unit_test(each_writer_schema_gives_a_batch_and_is_fetched_once),
        cmocka_unit_test(an_unknown_id_is_asked_about_once_and_again_later),
        cmocka_unit_test(no_fault_of_the_registry_makes_a_reject),
        cmocka_unit_test(registering),
    };
    return cmocka_run_group_tests(tests, start_registry, stop_registry);
}

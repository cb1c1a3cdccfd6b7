#include "ingest/registry/client.h"

#include "core/json.h"
#include "core/text.h"
#include "io/http.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum {
    SCHEMA_NOT_FOUND = 40403,
    MAX_REPLY_BYTES = 16 << 20,
    MAX_REFERENCES = 500,
    SILENCE_LIMIT_S = 10,
};

struct gs_registry {
    gs_http *http;
    char *url;    /* secret */
    char *origin; /* safe to show */
};

bool gs_schema_id_read(gs_bytes *in, gs_schema_id *out)
{
    if (in->size == 0 || (uint8_t)in->data[0] > 1)
        return false;
    size_t size = in->data[0] == 0 ? 1 + sizeof(int32_t) : sizeof out->bytes;
    if (in->size < size)
        return false;
    *out = (gs_schema_id){0};
    memcpy(out->bytes, in->data, size);
    *in = (gs_bytes){in->data + size, in->size - size};
    return true;
}

gs_schema_id_text gs_schema_id_format(const gs_schema_id *id)
{
    gs_schema_id_text out;
    if (id->bytes[0] == 0) {
        uint32_t number;
        memcpy(&number, id->bytes + 1, sizeof number);
        snprintf(out.text, sizeof out.text, "%" PRId32, (int32_t)be32toh(number));
        return out;
    }
    char *next = out.text;
    for (size_t i = 0; i < 16; i++)
        next +=
            sprintf(next, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", id->bytes[i + 1]);
    return out;
}

gs_status gs_registry_new(const char *url, gs_registry **out, gs_error *err)
{
    char *origin;
    *out = NULL;
    if (strpbrk(url, "?#"))
        return gs_fail(err, GS_BAD_CONFIG,
                       "the schema registry's URL holds \"?\" or \"#\"; in a password, write them "
                       "as %%3F and %%23");
    gs_status status = gs_http_origin(url, &origin, err);
    if (status != GS_OK)
        return gs_fail_in(err, status, "schema registry");
    size_t size = strlen(url);
    while (url[size - 1] == '/')
        size--;
    *out = gs_alloc(1, sizeof **out);
    **out = (gs_registry){gs_http_new(), gs_strndup(url, size), origin};
    return GS_OK;
}

void gs_registry_free(gs_registry *registry)
{
    if (!registry)
        return;
    gs_http_free(registry->http);
    free(registry->url);
    free(registry->origin);
    free(registry);
}

static gs_status not_a_registry(const gs_registry *registry, long code, gs_error *err)
{
    return gs_fail(err, GS_BAD_CONFIG,
                   "%s does not answer as a schema registry does (HTTP %ld); check the URL and "
                   "its path",
                   registry->origin, code);
}

static gs_status status_of(const gs_registry *registry, long code, const json_t *body,
                           gs_error *err)
{
    json_int_t error_code = gs_json_int(body, "error_code");
    const char *message = gs_json_text_or_null(body, "message");
    if (code == 200 && json_is_object(body))
        return GS_OK;
    if (code == 401 || code == 403)
        return gs_fail(err, GS_BAD_CONFIG,
                       "the schema registry at %s refused access (HTTP %ld); give its URL a "
                       "\"user:password@\" that it accepts",
                       registry->origin, code);
    if (code >= 500 || code == 408 || code == 429)
        return gs_fail(err, GS_UNAVAILABLE, "the schema registry at %s answered HTTP %ld",
                       registry->origin, code);
    if (code == 404 && error_code == SCHEMA_NOT_FOUND)
        return gs_fail(err, GS_NOT_FOUND, "the schema registry at %s does not have it",
                       registry->origin);
    if (!message || error_code == 0 || error_code == 404)
        return not_a_registry(registry, code, err);
    return gs_fail(err, GS_BAD_CONFIG, "the schema registry at %s answered error %lld: %.500s",
                   registry->origin, (long long)error_code, message);
}

/* A GET, or with a `body` a POST. The caller releases `out` whatever the status. */
static gs_status ask(gs_registry *registry, const char *path, const char *body, json_t **out,
                     gs_error *err)
{
    static const char *const headers[] = {
        "Accept: application/vnd.schemaregistry.v1+json, application/json",
        "Content-Type: application/vnd.schemaregistry.v1+json", NULL};
    char *url = gs_format("%s%s", registry->url, path);
    gs_http_request request = {.method = body ? "POST" : NULL,
                               .url = url,
                               .headers = headers,
                               .body = body ? gs_bytes_of(body) : (gs_bytes){0},
                               .max_reply_bytes = MAX_REPLY_BYTES,
                               .silence_limit_s = SILENCE_LIMIT_S};
    gs_http_reply reply = {0};
    *out = NULL;
    gs_status status = gs_http_send(registry->http, &request, &reply, err);
    if (status == GS_OK) {
        *out = json_loadb(gs_buffer_text(&reply.body), reply.body.size, 0, NULL);
        status = status_of(registry, reply.code, *out, err);
    } else {
        /* A reply that is too long may come from anything, so it is no fault of a record. */
        status =
            gs_fail_in(err, status == GS_UNAVAILABLE ? status : GS_BAD_CONFIG, "schema registry");
    }
    gs_http_reply_free(&reply);
    free(url);
    return gs_name_outage(err, status, GS_OUTAGE_REGISTRY);
}

static gs_buffer versions_path(const char *subject)
{
    gs_buffer path = {0};
    gs_buffer_printf(&path, "/subjects/");
    gs_http_append_escaped(&path, gs_bytes_of(subject));
    gs_buffer_printf(&path, "/versions");
    return path;
}

void gs_registered_schemas_free(gs_registered_schemas *schemas)
{
    for (size_t i = 0; i < schemas->count; i++) {
        free(schemas->items[i].name);
        free(schemas->items[i].text);
    }
    free(schemas->items);
    *schemas = (gs_registered_schemas){0};
}

typedef struct {
    gs_registry *registry;
    gs_message_format format;
    json_t *visited; /* a set of paths */
    gs_registered_schemas *schemas;
    size_t bytes;
} collection;

static gs_status collect(collection *c, const char *path, const char *name, gs_error *err);

/* A subject in a context is written ":.CONTEXT:SUBJECT". One that names none is in its parent's. */
static char *qualify(const char *subject, const char *parent)
{
    bool inherits = !gs_text_starts_with(subject, ":.") && gs_text_starts_with(parent, ":.");
    return inherits ? gs_format(":%.*s:%s", (int)strcspn(parent + 1, ":"), parent + 1, subject)
                    : gs_strdup(subject);
}

static gs_status collect_reference(collection *c, const json_t *reference, const char *parent,
                                   gs_error *err)
{
    const char *subject = gs_json_text_or_null(reference, "subject");
    long long version = gs_json_int(reference, "version");
    if (!subject)
        return not_a_registry(c->registry, 200, err);
    char *qualified = qualify(subject, parent);
    gs_buffer path = versions_path(qualified);
    gs_buffer_printf(&path, "/%lld?deleted=true", version);
    gs_status status = GS_OK;
    if (!json_object_get(c->visited, gs_buffer_text(&path))) {
        json_object_set_new(c->visited, path.data, json_true());
        status = collect(c, path.data, gs_json_text(reference, "name"), err);
    }
    gs_buffer_free(&path);
    free(qualified);
    if (status == GS_OK)
        return GS_OK;
    /* The record's own schema exists, so what is missing is the registry's fault. */
    return gs_fail_in(err, status == GS_NOT_FOUND ? GS_BAD_CONFIG : status,
                      "version %lld of subject \"%.100s\"", version, subject);
}

static gs_status check_type(const json_t *reply, gs_message_format wanted, gs_error *err)
{
    const char *type = gs_json_text_or_null(reply, "schemaType");
    for (gs_message_format format = 0; gs_message_format_names[format]; format++) {
        const char *name = gs_message_format_names[format];
        if (strcasecmp(type ? type : "AVRO", name) == 0)
            return format == wanted
                       ? GS_OK
                       : gs_fail(err, GS_BAD_INPUT, "its type is %s, which needs \"format: %s\"",
                                 type ? type : "AVRO", name);
    }
    return gs_fail(err, GS_BAD_INPUT, "its type is %.20s, which is not supported", type);
}

static gs_status collect_from(collection *c, const json_t *reply, const char *name, gs_error *err)
{
    const char *schema = gs_json_text_or_null(reply, "schema");
    const json_t *references = json_object_get(reply, "references");
    if (!schema)
        return not_a_registry(c->registry, 200, err);
    c->bytes += strlen(schema);
    if (c->bytes > MAX_REPLY_BYTES || json_object_size(c->visited) > MAX_REFERENCES)
        return gs_fail(err, GS_BAD_INPUT, "it has over %d references, or over %d MiB with them",
                       MAX_REFERENCES, MAX_REPLY_BYTES >> 20);
    gs_status status = check_type(reply, c->format, err);
    for (size_t i = 0; status == GS_OK && i < json_array_size(references); i++)
        status = collect_reference(c, json_array_get(references, i), gs_json_text(reply, "subject"),
                                   err);
    if (status == GS_OK)
        *gs_list_add(c->schemas) = (gs_registered_schema){gs_strdup(name), gs_strdup(schema)};
    return status;
}

static gs_status collect(collection *c, const char *path, const char *name, gs_error *err)
{
    json_t *reply;
    gs_status status = ask(c->registry, path, NULL, &reply, err);
    if (status == GS_OK)
        status = collect_from(c, reply, name, err);
    json_decref(reply);
    return status;
}

gs_status gs_registry_fetch(gs_registry *registry, gs_message_format format, const char *topic,
                            const gs_schema_id *id, gs_registered_schemas *out, gs_error *err)
{
    gs_schema_id_text name = gs_schema_id_format(id);
    char *path = id->bytes[0] == 0 ? gs_format("/schemas/ids/%s?subject=%s-value", name.text, topic)
                                   : gs_format("/schemas/guids/%s", name.text);
    collection c = {registry, format, .visited = json_object(), .schemas = out};
    gs_status status = collect(&c, path, "the schema", err);
    json_decref(c.visited);
    free(path);
    return status;
}

gs_status gs_registry_register(gs_registry *registry, const char *subject, const char *schema,
                               int32_t *id, gs_error *err)
{
    json_t *request = json_pack("{ss}", "schema", schema), *reply = NULL;
    char *body = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    if (!body)
        return gs_fail(err, GS_BAD_INPUT, "the schema to register is not UTF-8");
    gs_buffer path = versions_path(subject);
    gs_status status = ask(registry, gs_buffer_text(&path), body, &reply, err);
    if (status == GS_OK && json_unpack(reply, "{si}", "id", id) != 0)
        status = not_a_registry(registry, 200, err);
    if (status != GS_OK)
        gs_error_prefix(err, "registering a schema under \"%.200s\"", subject);
    json_decref(reply);
    gs_buffer_free(&path);
    free(body);
    return status;
}

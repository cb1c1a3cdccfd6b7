#include "sink/feed/message.h"

#include "core/backoff.h"
#include "ingest/registry/client.h"
#include "io/avro/encoder.h"

#include <inttypes.h>
#include <jansson.h>

#define SINGLE_OBJECT_MARKER "\xc3\x01"
#define RABIN_POLYNOMIAL UINT64_C(0xc15d213aa4d7a795)

/* Avro's Parsing Canonical Form, of a schema whose names are full ones already. */
static json_t *canonical(json_t *schema)
{
    static const char *const kept[] = {"name", "type", "fields", "items", "values", "size"};
    if (!json_is_array(schema) && !json_is_object(schema))
        return json_incref(schema);
    json_t *form = json_is_array(schema) ? json_array() : json_object();
    for (size_t i = 0; i < json_array_size(schema); i++)
        json_array_append_new(form, canonical(json_array_get(schema, i)));
    for (size_t i = 0; i < GS_COUNT(kept); i++)
        if (json_object_get(schema, kept[i]))
            json_object_set_new(form, kept[i], canonical(json_object_get(schema, kept[i])));
    if (json_object_size(form) != 1)
        return form;
    json_decref(form);
    return json_incref(json_object_get(schema, "type"));
}

/* CRC-64-AVRO, which Avro C lacks. */
static uint64_t fingerprint_of(const char *schema)
{
    json_t *parsed = json_loads(schema, 0, NULL), *form = canonical(parsed);
    char *text = json_dumps(form, JSON_COMPACT);
    uint64_t fingerprint = RABIN_POLYNOMIAL;
    for (const char *at = text; *at; at++) {
        fingerprint ^= (uint8_t)*at;
        for (int bit = 0; bit < 8; bit++)
            fingerprint = fingerprint >> 1U ^ (RABIN_POLYNOMIAL & -(fingerprint & 1U));
    }
    free(text);
    json_decref(form);
    json_decref(parsed);
    return fingerprint;
}

static gs_status put_beside_table(const gs_feed_options *options, const char *schema,
                                  gs_buffer *prefix, gs_error *err)
{
    uint64_t fingerprint = fingerprint_of(schema);
    /* The name spells the bytes in the order in which a message has them. */
    char *path = gs_format("%s/_geosluice/feed/%016" PRIx64 ".avsc", options->table_location,
                           __builtin_bswap64(fingerprint));
    gs_fs *fs = NULL;
    gs_status status = gs_fs_open(options->table_location, options->table_fs, &fs, err);
    if (status == GS_OK)
        status = gs_fs_publish(fs, path, gs_bytes_of(schema), err);
    gs_fs_close(fs);
    free(path);
    if (status != GS_OK && status != GS_CONFLICT)
        return status;
    gs_buffer_append(prefix, SINGLE_OBJECT_MARKER, strlen(SINGLE_OBJECT_MARKER));
    gs_buffer_append(prefix, &fingerprint, sizeof fingerprint);
    return GS_OK;
}

static gs_status put_in_registry(const gs_feed_options *options, const char *schema,
                                 gs_buffer *prefix, gs_error *err)
{
    char *subject = gs_format("%s-value", options->topic);
    gs_registry *registry = NULL;
    int32_t id = 0;
    gs_status status = gs_registry_new(options->registry_url, &registry, err);
    if (status == GS_OK)
        status = gs_registry_register(registry, subject, schema, &id, err);
    if (status == GS_OK)
        gs_avro_frame(prefix, id);
    gs_registry_free(registry);
    free(subject);
    return status;
}

gs_status gs_feed_register_schema(const gs_feed_options *options, const gs_schema *columns,
                                  gs_buffer *prefix, gs_error *err)
{
    char *schema = gs_avro_schema_of(columns, "event");
    gs_status status;
    gs_backoff backoff = {0};
    do
        status = options->registry_url ? put_in_registry(options, schema, prefix, err)
                                       : put_beside_table(options, schema, prefix, err);
    while (gs_backoff_retry(&backoff, status, err));
    free(schema);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "the feed's schema");
}

/* A client of Confluent's Schema Registry. Every call tries once: GS_UNAVAILABLE is an outage, and
 * GS_BAD_CONFIG a wrong address or refused credentials. Messages never show the credentials. */
#pragma once
#include "ingest/schema_decoder.h"

typedef struct gs_registry gs_registry;

/* As Confluent's framing has it: 0 and a big-endian id, or 1 and a GUID. The rest is zero. */
typedef struct {
    uint8_t bytes[17];
} gs_schema_id;

typedef struct {
    char text[48];
} gs_schema_id_text;

/* Reads an id and moves `in` past it. */
bool gs_schema_id_read(gs_bytes *in, gs_schema_id *out);
gs_schema_id_text gs_schema_id_format(const gs_schema_id *id);

/* `url` may hold "user:password@". Contacts no server. */
gs_status gs_registry_new(const char *url, gs_registry **out, gs_error *err);
void gs_registry_free(gs_registry *registry);

typedef struct {
    char *name; /* by which another schema refers to it */
    char *text;
} gs_registered_schema;

/* Empty when zeroed. */
typedef GS_LIST(gs_registered_schema) gs_registered_schemas;

void gs_registered_schemas_free(gs_registered_schemas *schemas);

/* Adds to `out` the schemas that this one refers to, each after those it needs, and then itself.
 * Each of a registry's contexts counts its own ids, and the subject of `topic`'s values tells which
 * is meant. GS_NOT_FOUND only if the registry says that it has no such id, and GS_BAD_INPUT if what
 * it has is of another format or is past a limit. */
gs_status gs_registry_fetch(gs_registry *registry, gs_message_format format, const char *topic,
                            const gs_schema_id *id, gs_registered_schemas *out, gs_error *err);

/* Registers an Avro schema under `subject`, or finds it there, and gives its id. */
gs_status gs_registry_register(gs_registry *registry, const char *subject, const char *schema,
                               int32_t *id, gs_error *err);

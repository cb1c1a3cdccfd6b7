/* The schemas that a registry has given, for any number of threads. A schema that one thread has
 * fetched then serves the others too, even while the registry is down. */
#pragma once
#include "ingest/registry/client.h"

typedef struct gs_registry_schemas gs_registry_schemas;

/* Counts references, of which the caller gets the first. Contacts no server. */
gs_status gs_registry_schemas_new(const char *url, gs_message_format format,
                                  gs_registry_schemas **out, gs_error *err);
gs_registry_schemas *gs_registry_schemas_retain(gs_registry_schemas *known);
void gs_registry_schemas_release(gs_registry_schemas *known);

enum {
    GS_MAX_REGISTRY_SCHEMAS = 1000 /* past these, the oldest are forgotten */
};

/* As gs_registry_fetch, which it calls for a schema that it lacks. */
gs_status gs_registry_schemas_get(gs_registry_schemas *known, const char *topic,
                                  const gs_schema_id *id, gs_registered_schemas *out,
                                  gs_error *err);

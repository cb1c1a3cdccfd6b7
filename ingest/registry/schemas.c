#include "ingest/registry/schemas.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    char *topic; /* NULL if the entry is empty */
    gs_schema_id id;
    gs_registered_schemas schemas;
} entry;

struct gs_registry_schemas {
    gs_registry *registry;
    gs_message_format format;
    atomic_size_t references;
    pthread_mutex_t lock; /* guards the registry's client too */
    size_t fetched;
    atomic_size_t outages; /* fetches that found the registry down */
    gs_error outage;       /* the last one's */
    entry ring[GS_MAX_REGISTRY_SCHEMAS];
};

gs_status gs_registry_schemas_new(const char *url, gs_message_format format,
                                  gs_registry_schemas **out, gs_error *err)
{
    gs_registry_schemas *known = gs_alloc(1, sizeof *known);
    known->format = format;
    known->references = 1;
    pthread_mutex_init(&known->lock, NULL);
    gs_status status = gs_registry_new(url, &known->registry, err);
    return gs_hand_over(status, known, gs_registry_schemas_release, out);
}

gs_registry_schemas *gs_registry_schemas_retain(gs_registry_schemas *known)
{
    known->references++;
    return known;
}

static void free_entry(entry *kept)
{
    free(kept->topic);
    gs_registered_schemas_free(&kept->schemas);
}

void gs_registry_schemas_release(gs_registry_schemas *known)
{
    if (!known || --known->references > 0)
        return;
    for (size_t i = 0; i < GS_COUNT(known->ring); i++)
        free_entry(&known->ring[i]);
    pthread_mutex_destroy(&known->lock);
    gs_registry_free(known->registry);
    free(known);
}

/* `outages` is the count from before the wait for the lock. A fetch that failed meanwhile speaks
 * for this one, or else each waiting thread would sit out a timeout of its own. */
static gs_status find_or_fetch(gs_registry_schemas *known, size_t outages, const char *topic,
                               const gs_schema_id *id, entry **out, gs_error *err)
{
    for (size_t i = 0; i < GS_MIN(known->fetched, GS_COUNT(known->ring)); i++) {
        *out = &known->ring[i];
        if (memcmp(&(*out)->id, id, sizeof *id) == 0 && strcmp((*out)->topic, topic) == 0)
            return GS_OK;
    }
    if (known->outages != outages) {
        *err = known->outage;
        return GS_UNAVAILABLE;
    }
    gs_registered_schemas schemas = {0};
    gs_status status = gs_registry_fetch(known->registry, known->format, topic, id, &schemas, err);
    if (status == GS_UNAVAILABLE) {
        known->outage = *err;
        known->outages++;
    }
    if (status != GS_OK) {
        gs_registered_schemas_free(&schemas);
        return status;
    }
    *out = &known->ring[known->fetched++ % GS_COUNT(known->ring)];
    free_entry(*out);
    **out = (entry){gs_strdup(topic), *id, schemas};
    return GS_OK;
}

gs_status gs_registry_schemas_get(gs_registry_schemas *known, const char *topic,
                                  const gs_schema_id *id, gs_registered_schemas *out, gs_error *err)
{
    entry *kept;
    size_t outages = known->outages;
    pthread_mutex_lock(&known->lock);
    gs_status status = find_or_fetch(known, outages, topic, id, &kept, err);
    for (size_t i = 0; status == GS_OK && i < kept->schemas.count; i++) {
        const gs_registered_schema *schema = &kept->schemas.items[i];
        *gs_list_add(out) =
            (gs_registered_schema){gs_strdup(schema->name), gs_strdup(schema->text)};
    }
    pthread_mutex_unlock(&known->lock);
    return status;
}

/* Intake brings providers' records into the catalog, by push or by pull. All that it remembers is
 * state in the catalog's table, committed together with the records that it concerns. */
#pragma once
#include "catalog/catalog.h"
#include "catalog/formats/convert.h"
#include "io/http.h"

typedef struct {
    int64_t first_wait_ms, longest_wait_ms, attempts;
} gs_retry_policy;

/* Borrows what it points to. Threads may share one. */
typedef struct {
    gs_catalog *catalog;
    const gs_conversion *conversion;
    const char *location;
    gs_fs *fs;
    gs_http *http;
    gs_retry_policy retry;
    int64_t quicklook_cache_bytes;
    const atomic_bool *stop;
} gs_catalog_intake;

enum {
    GS_INTAKE_VERSION = 1 /* of each document of state */
};

/* Kinds of state. Those that end in ":" go on with a provider's name. */
#define GS_PROVIDER "provider"
#define GS_PULL "pull"               /* by provider: how far it has come, and when it is due */
#define GS_PUSH_OFFSET "push-offset" /* by topic and partition */
#define GS_PULLED "pulled:"          /* by address: the edition of a document that was read */
#define GS_RETRY "retry:"            /* by address */
#define GS_REJECT "reject:"

enum {
    GS_MAX_PROVIDER_NAME = 64
};

typedef struct {
    char text[GS_MAX_PROVIDER_NAME + 16];
} gs_state_kind;

gs_state_kind gs_state_kind_of(const char *prefix, const char *provider);

/* `*out` is NULL if there is none. State of a newer version is refused. */
gs_status gs_state_get(gs_catalog *catalog, const char *kind, const char *id, json_t **out,
                       gs_error *err);

/* Times in state are RFC 3339. One that is absent reads as 0. */
int64_t gs_state_time(const json_t *state, const char *key);
void gs_state_set_time(json_t *state, const char *key, int64_t time_us);

/* Text from outside as a JSON string that is safe to show. */
json_t *gs_state_text(const char *text);

/* When to try again after so many failures in a row: the wait doubles each time. */
int64_t gs_retry_due_us(gs_retry_policy policy, int64_t failures);

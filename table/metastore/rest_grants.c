/* The keys to S3 that a catalog vends, each for the folder of one table. They are fetched when a
 * file there is first touched. */
#include "core/clock.h"
#include "core/json.h"
#include "core/text.h"
#include "table/metastore/rest.h"

#include <pthread.h>

enum {
    /* Keys are renewed halfway through their life, or this often if that is not stated. */
    UNDATED_RENEWAL_MS = 5 * 60 * 1000,
    /* A catalog may go on giving the keys that it has cached, until they are about to expire. */
    SHORTEST_RENEWAL_MS = 10 * 1000,
};

struct gs_rest_grants {
    pthread_mutex_t lock;
    /* {"location", "config", "renewal-ms"}, which is replaced and never changed. The last two are
     * absent until they have been fetched. */
    json_t *by_name;
};

gs_rest_grants *gs_rest_grants_new(void)
{
    gs_rest_grants *grants = gs_alloc(1, sizeof *grants);
    pthread_mutex_init(&grants->lock, NULL);
    grants->by_name = json_object();
    return grants;
}

void gs_rest_grants_free(gs_rest_grants *grants)
{
    if (!grants)
        return;
    pthread_mutex_destroy(&grants->lock);
    json_decref(grants->by_name);
    free(grants);
}

/* ---- Answers ---- */

/* `storage-credentials` is the newer form, and its longest prefix overrides `config`. */
static json_t *config_of(const json_t *answer)
{
    const json_t *all = json_object_get(answer, "storage-credentials"), *best = NULL;
    char *folder = gs_format("%s/", gs_rest_location(answer));
    for (size_t i = 0; i < json_array_size(all); i++) {
        const char *prefix = gs_json_text(json_array_get(all, i), "prefix");
        if (gs_text_starts_with(folder, prefix) &&
            strlen(prefix) >= strlen(gs_json_text(best, "prefix")))
            best = json_array_get(all, i);
    }
    free(folder);
    json_t *config = json_object();
    json_object_update(config, json_object_get(answer, "config"));
    json_object_update(config, json_object_get(best, "config"));
    return config;
}

static int64_t renewal_ms_of(const json_t *config)
{
    int64_t expiry_ms = strtoll(gs_json_text(config, "s3.session-token-expires-at-ms"), NULL, 10);
    int64_t wait_ms = expiry_ms > 0 ? (expiry_ms - gs_now_us() / 1000) / 2 : UNDATED_RENEWAL_MS;
    return gs_monotonic_ms() + GS_MAX(wait_ms, (int64_t)SHORTEST_RENEWAL_MS);
}

void gs_rest_note_location(gs_table_name name, const json_t *answer)
{
    gs_rest_grants *grants = name.metastore->grants;
    const char *location = gs_rest_location(answer);
    pthread_mutex_lock(&grants->lock);
    if (strcmp(gs_json_text(json_object_get(grants->by_name, name.text), "location"), location) !=
        0)
        json_object_set_new(grants->by_name, name.text, json_pack("{s:s}", "location", location));
    pthread_mutex_unlock(&grants->lock);
}

void gs_rest_note_grant(gs_table_name name, const json_t *answer)
{
    gs_rest_grants *grants = name.metastore->grants;
    json_t *config = config_of(answer);
    json_t *entry = json_pack("{s:s, s:o, s:I}", "location", gs_rest_location(answer), "config",
                              config, "renewal-ms", (json_int_t)renewal_ms_of(config));
    pthread_mutex_lock(&grants->lock);
    json_object_set_new(grants->by_name, name.text, entry);
    pthread_mutex_unlock(&grants->lock);
}

/* ---- Vending ---- */

/* The table with the innermost folder that holds `key`, or else `fallback`. The caller frees it. */
static char *holder_of(gs_rest_grants *grants, const char *key, const char *fallback)
{
    json_t *all = grants->by_name;
    const char *holder = fallback;
    size_t longest = 0;
    pthread_mutex_lock(&grants->lock);
    for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at)) {
        const char *folder = gs_fs_plain_path(gs_json_text(json_object_iter_value(at), "location"));
        folder += *folder == '/';
        size_t size = strlen(folder) - gs_text_ends_in(folder, "/");
        if (size > longest && strncmp(key, folder, size) == 0 && (key[size] == '/' || !key[size])) {
            holder = json_object_iter_key(at);
            longest = size;
        }
    }
    char *copy = gs_strdup(holder);
    pthread_mutex_unlock(&grants->lock);
    return copy;
}

/* The caller releases it. NULL for a table that has not been seen. */
static json_t *entry_of(gs_table_name name)
{
    gs_rest_grants *grants = name.metastore->grants;
    pthread_mutex_lock(&grants->lock);
    json_t *entry = json_incref(json_object_get(grants->by_name, name.text));
    pthread_mutex_unlock(&grants->lock);
    return entry;
}

/* A table that does not exist yet keeps the keys of its staging, if it has any. */
static gs_status fetch(gs_table_name name, gs_error *err)
{
    json_t *answer;
    gs_status status = gs_rest_load_with_keys(name, &answer, err);
    if (status == GS_OK)
        gs_rest_note_grant(name, answer);
    json_decref(answer);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

static const char *setting(const json_t *config, const char *key)
{
    return *gs_json_text(config, key) ? gs_json_text(config, key) : NULL;
}

static gs_s3_options options_of(const json_t *config)
{
    const char *region = setting(config, "s3.region");
    return (gs_s3_options){
        .endpoint = setting(config, "s3.endpoint"),
        .region = region ? region : setting(config, "client.region"),
        .access_key = setting(config, "s3.access-key-id"),
        .secret_key = setting(config, "s3.secret-access-key"),
        .session_token = setting(config, "s3.session-token"),
    };
}

gs_status gs_rest_grant(void *events_name, const char *key, bool renews, gs_s3_grant *out,
                        gs_error *err)
{
    gs_table_name name = *(const gs_table_name *)events_name;
    char *holder = holder_of(name.metastore->grants, key, name.text);
    name.text = holder;
    gs_status status = GS_OK;
    json_t *entry = entry_of(name);
    if (renews || gs_monotonic_ms() >= gs_json_int(entry, "renewal-ms")) {
        json_decref(entry);
        status = fetch(name, err);
        entry = entry_of(name);
    }
    *out = (gs_s3_grant){options_of(json_object_get(entry, "config")), entry};
    free(holder);
    return status;
}

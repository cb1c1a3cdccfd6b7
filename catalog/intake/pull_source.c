#include "catalog/intake/pull_source.h"

#include "catalog/intake/provider.h"
#include "catalog/json.h"
#include "core/clock.h"

#include <stdlib.h>
#include <string.h>

enum {
    SAVE_EVERY_MS = 2000
};

static gs_status check_rules_unchanged(const gs_pull *pull, gs_error *err)
{
    json_t *current;
    gs_status status = gs_provider_get(pull->intake->catalog, pull->name, &current, err);
    if (status == GS_OK && !json_equal(json_object_get(current, "edition"),
                                       json_object_get(pull->provider, "edition")))
        status = gs_fail(err, GS_CONFLICT, "its rules were changed meanwhile");
    json_decref(current);
    return status;
}

gs_status gs_pull_commit(gs_pull *pull, gs_error *err)
{
    gs_intake_batch_set(&pull->batch, GS_PULL, pull->name, json_incref(pull->state));
    pull->saved_ms = gs_monotonic_ms();
    gs_status status = pull->lookup_status;
    if (status == GS_OK)
        status = check_rules_unchanged(pull, err);
    else
        *err = pull->lookup_fault;
    if (status == GS_OK)
        status = gs_intake_batch_commit(&pull->batch, err);
    pull->is_lost |= status != GS_OK;
    return status;
}

gs_status gs_pull_save(gs_pull *pull, gs_error *err)
{
    gs_status status = gs_pull_commit(pull, err);
    return status == GS_OK && *pull->intake->stop ? gs_fail(err, GS_UNAVAILABLE, "stopped")
                                                  : status;
}

gs_status gs_pull_save_if_due(gs_pull *pull, gs_error *err)
{
    bool is_time =
        pull->batch.edits.count > 0 && gs_monotonic_ms() - pull->saved_ms >= SAVE_EVERY_MS;
    return is_time || gs_intake_batch_is_full(&pull->batch) || *pull->intake->stop
               ? gs_pull_save(pull, err)
               : GS_OK;
}

gs_status gs_pull_fetch(gs_pull *pull, const char *url, const json_t *headers, const json_t *body,
                        gs_fetched *out, gs_error *err)
{
    gs_fetch_request request = {
        .home = pull->address,
        .auth_env = gs_json_text(json_object_get(pull->provider, "pull"), "auth_env"),
        .url = url,
        .headers = headers,
        .body = body,
        .max_bytes = GS_MAX_DOCUMENT_BYTES,
    };
    gs_status status = gs_fetch(pull->intake, &request, out, err);
    gs_state_set_time(pull->state, "not_before", out->not_before_us);
    return status;
}

static void make_absolute(json_t *link, const char *base)
{
    const char *href = gs_json_text(link, "href");
    char *absolute = strstr(href, "://") ? NULL : gs_http_resolve(base, href);
    if (absolute)
        gs_json_set_text(link, "href", absolute);
    free(absolute);
}

/* A Collection's links to its contents are dropped: they may be millions, and we serve our own. */
static void detach(json_t *stac, const char *base)
{
    json_t *kept = json_array(), *link;
    const char *key;
    size_t i;
    json_object_foreach(json_object_get(stac, "assets"), key, link) make_absolute(link, base);
    json_array_foreach(json_object_get(stac, "links"), i, link)
    {
        const char *rel = gs_json_text(link, "rel");
        if (strcmp(rel, "item") != 0 && strcmp(rel, "child") != 0) {
            make_absolute(link, base);
            json_array_append(kept, link);
        }
    }
    json_object_set_new(stac, "links", kept);
}

size_t gs_pull_add_reply(gs_pull *pull, const gs_fetched *fetched, int64_t *newest_us)
{
    gs_converted_list records = {0};
    gs_convert(pull->intake->conversion, gs_buffer_bytes(&fetched->reply.body), &records);
    for (size_t i = 0; i < records.count; i++) {
        const gs_converted *record = &records.items[i];
        if (record->stac && strcmp(record->format, "stac") == 0)
            detach(record->stac, fetched->url);
        if (newest_us)
            *newest_us = GS_MAX(*newest_us, record->revised_us);
    }
    gs_intake_batch_add(&pull->batch, (gs_submitter){pull->provider, fetched->url}, &records);
    size_t count = records.count;
    gs_converted_list_free(&records);
    return count;
}

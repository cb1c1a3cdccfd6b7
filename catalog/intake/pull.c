#include "catalog/intake/pull.h"

#include "catalog/intake/pull_source.h"
#include "catalog/json.h"
#include "core/clock.h"
#include "core/log.h"
#include "core/timestamp.h"

static const gs_pull_source *const sources[] = {&gs_folder_source, &gs_static_source,
                                                &gs_stac_api_source, &gs_cmr_source};

/* Stored progress is dropped when the provider's rules or address have changed. */
static gs_status load_state(gs_catalog *catalog, const json_t *provider, bool is_afresh,
                            json_t **out, gs_error *err)
{
    json_t *stored, *edition = json_object_get(provider, "edition");
    gs_status status = gs_state_get(catalog, GS_PULL, gs_json_text(provider, "name"), &stored, err);
    *out = !is_afresh && json_equal(json_object_get(stored, "edition"), edition)
               ? json_incref(stored)
               : json_pack("{sO sO*}", "edition", edition, "not_before",
                           json_object_get(stored, "not_before"));
    json_decref(stored);
    return status;
}

bool gs_pull_is_due(gs_catalog *catalog, const json_t *provider)
{
    if (!json_object_get(provider, "pull"))
        return false;
    json_t *state;
    gs_status status = load_state(catalog, provider, false, &state, &(gs_error){0});
    int64_t now_us = gs_now_us(), retry_us = gs_state_time(state, "retry_due");
    bool is_due = gs_state_time(state, "not_before") <= now_us &&
                  (gs_state_time(state, "due") <= now_us || (retry_us && retry_us <= now_us));
    json_decref(state);
    return is_due || status != GS_OK;
}

static gs_status list_retries(gs_pull *pull, json_t **out, gs_error *err)
{
    *out = NULL;
    return gs_catalog_list(pull->intake->catalog, gs_state_kind_of(GS_RETRY, pull->name).text, out,
                           err);
}

static gs_status run_retries(gs_pull *pull, const gs_pull_source *source, int64_t until_us,
                             gs_error *err)
{
    json_t *retries, *retry;
    const char *address;
    gs_status status = list_retries(pull, &retries, err);
    json_object_foreach(retries, address, retry)
    {
        if (status != GS_OK || gs_state_time(retry, "due") > until_us)
            continue;
        json_object_set_new(pull->tried, address, json_true());
        if (source->retry)
            status = source->retry(pull, address, err);
        else
            gs_intake_batch_set(&pull->batch, gs_state_kind_of(GS_RETRY, pull->name).text, address,
                                NULL);
        if (status == GS_OK)
            status = gs_pull_save_if_due(pull, err);
    }
    json_decref(retries);
    return status;
}

static gs_status run_pass(gs_pull *pull, const gs_pull_source *source, gs_error *err)
{
    int64_t started_us = gs_now_us();
    json_object_del(pull->state, "due");
    gs_status status = source->pass(pull, err);
    if (status == GS_OK) {
        int64_t every_s = gs_json_int(json_object_get(pull->provider, "pull"), "every_s");
        json_object_del(pull->state, "cursor");
        gs_state_set_time(pull->state, "finished", gs_now_us());
        gs_state_set_time(pull->state, "due", started_us + every_s * GS_SECOND_US);
    }
    return status;
}

static void note_result(gs_pull *pull, gs_status status, const gs_error *err)
{
    if (status == GS_OK) {
        json_object_del(pull->state, "error");
        json_object_del(pull->state, "failures");
        return;
    }
    json_int_t failures = gs_json_int(pull->state, "failures") + 1;
    int64_t due_us = gs_retry_due_us(pull->intake->retry, failures);
    int64_t not_before_us = gs_state_time(pull->state, "not_before");
    json_object_set_new(pull->state, "error", gs_state_text(err->message));
    gs_json_set_int(pull->state, "failures", failures);
    gs_state_set_time(pull->state, "due", GS_MAX(due_us, not_before_us));
}

/* The queue is read back once it is committed, to learn when it is next due. After a failure it
 * waits for the pass. */
static gs_status conclude(gs_pull *pull, size_t *queued, gs_error *err)
{
    json_t *retries = NULL, *retry;
    const char *address;
    gs_status status = gs_pull_commit(pull, err);
    if (status == GS_OK)
        status = list_retries(pull, &retries, err);
    int64_t first_us = GS_END_OF_TIME;
    json_object_foreach(retries, address, retry)
    {
        first_us = GS_MIN(first_us, gs_state_time(retry, "due"));
    }
    gs_state_set_time(pull->state, "retry_due",
                      json_object_get(pull->state, "error") ? 0 : first_us);
    *queued = json_object_size(retries);
    json_decref(retries);
    return status == GS_OK ? gs_pull_commit(pull, err) : status;
}

static gs_status run(gs_pull *pull, const gs_pull_source *source, gs_pull_mode mode, gs_error *err)
{
    int64_t now_us = gs_now_us(), until_us = mode == GS_PULL_DUE ? now_us : GS_END_OF_TIME;
    if (gs_state_time(pull->state, "not_before") > now_us)
        return gs_fail(err, GS_UNAVAILABLE, "its server has asked us to wait until %s",
                       gs_json_text(pull->state, "not_before"));
    gs_status status = run_retries(pull, source, until_us, err);
    if (status == GS_OK && gs_state_time(pull->state, "due") <= until_us)
        status = run_pass(pull, source, err);
    if (pull->is_lost)
        return status;
    if (*pull->intake->stop)
        status = GS_OK;
    else
        note_result(pull, status, err);

    size_t queued = 0;
    gs_status saved = conclude(pull, &queued, status == GS_OK ? err : &(gs_error){0});
    const size_t *counts = pull->batch.counts.outcomes, rejected = pull->batch.counts.rejected;
    if (mode != GS_PULL_DUE || counts[GS_ADDED] + counts[GS_REPLACED] + rejected + queued > 0)
        gs_log(GS_LOG_INFO,
               "%s: %zu added, %zu replaced, %zu unchanged, %zu rejected, %zu to retry", pull->name,
               counts[GS_ADDED], counts[GS_REPLACED], counts[GS_UNCHANGED] + counts[GS_OUTDATED],
               rejected, queued);
    return status == GS_OK ? saved : status;
}

gs_status gs_pull_provider(const gs_catalog_intake *intake, const json_t *provider,
                           gs_pull_mode mode, gs_error *err)
{
    const json_t *settings = json_object_get(provider, "pull");
    gs_pull pull = {
        .intake = intake,
        .provider = provider,
        .name = gs_json_text(provider, "name"),
        .address = gs_json_text(settings, "address"),
        .is_afresh = mode == GS_PULL_AFRESH,
        .batch = {.intake = intake},
        .saved_ms = gs_monotonic_ms(),
        .tried = json_object(),
    };
    const gs_pull_source *source = NULL;
    for (size_t i = 0; i < GS_COUNT(sources); i++)
        if (strcmp(sources[i]->name, gs_json_text(settings, "from")) == 0)
            source = sources[i];
    gs_status status = load_state(intake->catalog, provider, pull.is_afresh, &pull.state, err);
    if (status == GS_OK)
        status = source ? run(&pull, source, mode, err)
                        : gs_fail(err, GS_BAD_USAGE, "it has nothing to pull from");
    gs_intake_batch_free(&pull.batch);
    json_decref(pull.state);
    json_decref(pull.tried);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "pulling %s", pull.name);
}

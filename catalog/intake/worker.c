#include "catalog/intake/worker.h"

#include "catalog/intake/pull.h"
#include "catalog/json.h"
#include "core/clock.h"
#include "core/log.h"
#include "core/thread.h"

enum {
    MAX_PULLS_AT_ONCE = 8,
    LOOK_EVERY_MS = 500,
    NAP_MS = 50,
    REST_AFTER_FAULT_MS = 1000,
    COMPLAIN_EVERY_MS = 30000,
};

typedef struct {
    const gs_catalog_intake *intake;
    json_t *provider; /* NULL while the slot is free */
    gs_thread thread;
    atomic_bool is_over;
} job;

struct gs_intake_worker {
    const gs_catalog_intake *intake;
    gs_intake_topic *topic;
    gs_thread thread;
    job jobs[MAX_PULLS_AT_ONCE];
    char last_started[GS_MAX_PROVIDER_NAME + 1];
};

static void rest(const gs_catalog_intake *intake, int64_t duration_ms)
{
    for (int64_t until_ms = gs_monotonic_ms() + duration_ms;
         !*intake->stop && gs_monotonic_ms() < until_ms;)
        gs_sleep_ms(NAP_MS);
}

static void *run_job(void *context)
{
    job *self = context;
    gs_error err;
    if (gs_pull_provider(self->intake, self->provider, GS_PULL_DUE, &err) != GS_OK) {
        gs_log(GS_LOG_WARNING, "%s", err.message);

        /* The fault may be that the back-off could not be stored. */
        if (gs_pull_is_due(self->intake->catalog, self->provider))
            rest(self->intake, self->intake->retry.first_wait_ms);
    }
    self->is_over = true;
    return NULL;
}

static void reap(gs_intake_worker *worker, bool waits)
{
    for (job *slot = worker->jobs; slot < worker->jobs + MAX_PULLS_AT_ONCE; slot++)
        if (slot->provider && (waits || slot->is_over)) {
            gs_thread_join(&slot->thread);
            json_decref(slot->provider);
            slot->provider = NULL;
        }
}

static void start_if_due(gs_intake_worker *worker, const char *name, const json_t *provider)
{
    job *free_slot = NULL;
    for (job *slot = worker->jobs; slot < worker->jobs + MAX_PULLS_AT_ONCE; slot++)
        if (!slot->provider)
            free_slot = slot;
        else if (strcmp(gs_json_text(slot->provider, "name"), name) == 0)
            return;
    if (!free_slot || (worker->topic && !gs_intake_topic_holds(worker->topic, name)) ||
        !gs_pull_is_due(worker->intake->catalog, provider))
        return;
    free_slot->intake = worker->intake;
    free_slot->provider = json_deep_copy(provider);
    free_slot->is_over = false;
    gs_error err;
    if (gs_thread_start(&free_slot->thread, run_job, free_slot, &err) != GS_OK) {
        gs_log(GS_LOG_WARNING, "provider %s: %s", name, err.message);
        free_slot->is_over = true;
    }
    snprintf(worker->last_started, sizeof worker->last_started, "%s", name);
}

/* Begins after the provider that was started last, so that all get their turn. */
static gs_status start_pulls(gs_intake_worker *worker, gs_error *err)
{
    json_t *providers = NULL, *provider;
    const char *name;
    char *last = gs_strdup(worker->last_started);
    reap(worker, false);
    gs_status status = gs_catalog_refresh(worker->intake->catalog, err);
    if (status == GS_OK)
        status = gs_catalog_list(worker->intake->catalog, GS_PROVIDER, &providers, err);
    for (int lap = 0; lap < 2; lap++)
        json_object_foreach(providers, name, provider)
        {
            if ((strcmp(name, last) <= 0) == lap)
                start_if_due(worker, name, provider);
        }
    json_decref(providers);
    free(last);
    return status;
}

static void *work(void *context)
{
    gs_intake_worker *worker = context;
    int64_t look_at_ms = 0, complain_at_ms = 0;
    while (!*worker->intake->stop) {
        gs_error err;
        gs_status status = GS_OK;
        if (worker->topic)
            status = gs_intake_topic_step(worker->topic, &err);
        else
            gs_sleep_ms(NAP_MS);
        if (status == GS_OK && gs_monotonic_ms() >= look_at_ms) {
            status = start_pulls(worker, &err);
            look_at_ms = gs_monotonic_ms() + LOOK_EVERY_MS;
        }
        if (status != GS_OK && gs_monotonic_ms() >= complain_at_ms) {
            gs_log(GS_LOG_WARNING, "intake is held up: %s", err.message);
            complain_at_ms = gs_monotonic_ms() + COMPLAIN_EVERY_MS;
        }
        if (status != GS_OK)
            rest(worker->intake, REST_AFTER_FAULT_MS);
    }
    reap(worker, true);
    return NULL;
}

gs_status gs_intake_worker_start(const gs_catalog_intake *intake,
                                 const gs_intake_topic_options *topic, gs_intake_worker **out,
                                 gs_error *err)
{
    gs_intake_worker *worker = gs_alloc(1, sizeof *worker);
    worker->intake = intake;
    gs_status status =
        topic->name ? gs_intake_topic_open(intake, topic, &worker->topic, err) : GS_OK;
    if (status == GS_OK)
        status = gs_thread_start(&worker->thread, work, worker, err);
    if (status != GS_OK) {
        gs_intake_topic_close(worker->topic);
        free(worker);
    }
    *out = status == GS_OK ? worker : NULL;
    return status;
}

void gs_intake_worker_finish(gs_intake_worker *worker)
{
    if (!worker)
        return;
    gs_thread_join(&worker->thread);
    gs_intake_topic_close(worker->topic);
    free(worker);
}

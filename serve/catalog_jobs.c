/* Each job has a thread, so that a long backup or a broker's outage never delays following. */
#include "serve/catalog_jobs.h"

#include "catalog/backup.h"
#include "catalog/saved.h"
#include "core/clock.h"
#include "core/log.h"
#include "core/thread.h"
#include "pipeline/maintain.h"

#include <stdatomic.h>

enum {
    PROMPT_MS = 500,
    TIDY_MS = 10 * 1000,
};

typedef enum {
    FOLLOW,
    TIDY,
    PUBLISH,
    BACK_UP,
    CHECK,
    JOBS,
} job_kind;

typedef struct {
    const char *name;
    gs_status (*run)(gs_catalog_jobs *jobs, gs_error *err);
    int64_t interval_ms; /* 0 for never */

    gs_catalog_jobs *jobs;
    gs_periodic *thread;
    atomic_bool is_failing;
    gs_error logged;
} job;

struct gs_catalog_jobs {
    gs_catalog *catalog;
    const gs_catalog_settings *settings;
    gs_producer *matches;
    json_t *looked;
    job all[JOBS];
    gs_upkeep_thread *upkeep_thread;
    atomic_bool is_stopping;
};

static gs_status follow(gs_catalog_jobs *jobs, gs_error *err)
{
    return gs_catalog_follow(jobs->catalog, err);
}

static gs_status tidy(gs_catalog_jobs *jobs, gs_error *err)
{
    gs_status status = GS_OK;
    /* The pause lets writers in. */
    for (bool done = false; status == GS_OK && !done && !jobs->is_stopping; gs_sleep_ms(10))
        status = gs_catalog_tidy(jobs->catalog, &done, err);
    return status;
}

static gs_status publish(gs_catalog_jobs *jobs, gs_error *err)
{
    const gs_catalog_settings *settings = jobs->settings;
    gs_status status = jobs->matches ? GS_OK
                                     : gs_producer_open(&settings->kafka, settings->matches_topic,
                                                        &jobs->matches, err);
    return status == GS_OK ? gs_saved_publish(jobs->catalog, jobs->matches, jobs->looked, err)
                           : status;
}

static gs_status back_up(gs_catalog_jobs *jobs, gs_error *err)
{
    return gs_catalog_back_up(jobs->catalog, jobs->settings->backup_location,
                              &(gs_catalog_tally){0}, err);
}

static gs_status check(gs_catalog_jobs *jobs, gs_error *err)
{
    return gs_catalog_check(jobs->catalog, &(gs_catalog_tally){0}, err);
}

/* Runs fall on multiples of the interval since 1970, so that restarts do not put them off. */
static int64_t ms_until_due(const job *self)
{
    return self->interval_ms - gs_now_us() / 1000 % self->interval_ms;
}

static int64_t run_job(void *context)
{
    job *self = context;
    if (self->jobs->is_stopping)
        return GS_FOREVER_MS;
    gs_error err;
    bool has_failed = self->run(self->jobs, &err) != GS_OK;
    if (has_failed && (!self->is_failing || strcmp(err.message, self->logged.message) != 0)) {
        gs_log(GS_LOG_ERROR, "the catalog's job \"%s\" failed: %s", self->name, err.message);
        self->logged = err;
    }
    self->is_failing = has_failed;
    return ms_until_due(self);
}

gs_status gs_catalog_jobs_start(const gs_catalog_context *catalog_context, gs_catalog_jobs **out,
                                gs_error *err)
{
    const gs_catalog_settings *settings = catalog_context->settings->catalog;
    gs_catalog_jobs *jobs = *out = gs_alloc(1, sizeof *jobs);
    *jobs = (gs_catalog_jobs){
        .catalog = catalog_context->catalog,
        .settings = settings,
        .looked = json_object(),
        .all =
            {
                [FOLLOW] = {"follow", follow, .interval_ms = PROMPT_MS},
                [TIDY] = {"tidy", tidy, .interval_ms = TIDY_MS},
                [PUBLISH] = {"publish", publish,
                             .interval_ms = settings->matches_topic ? PROMPT_MS : 0},
                [BACK_UP] = {"backup", back_up, .interval_ms = settings->backup_interval_ms},
                [CHECK] = {"check", check, .interval_ms = settings->check_interval_ms},
            },
    };
    for (job *each = jobs->all; each < jobs->all + JOBS; each++) {
        each->jobs = jobs;
        if (each->interval_ms > 0 &&
            gs_periodic_start(run_job, each, ms_until_due(each), &each->thread, err) != GS_OK)
            return GS_FAILED;
    }
    gs_upkeep_thread_options upkeep = {&catalog_context->settings->upkeep, gs_maintain_catalog,
                                       catalog_context->settings, .stop = &jobs->is_stopping};
    return gs_upkeep_thread_start(upkeep, &jobs->upkeep_thread, err);
}

void gs_catalog_jobs_stop(gs_catalog_jobs *jobs)
{
    if (!jobs)
        return;
    jobs->is_stopping = true;
    for (size_t i = 0; i < JOBS; i++)
        gs_periodic_stop(jobs->all[i].thread);
    gs_upkeep_thread_close(jobs->upkeep_thread);
    gs_producer_close(jobs->matches);
    json_decref(jobs->looked);
    free(jobs);
}

gs_status gs_catalog_jobs_check(gs_catalog_jobs *jobs, gs_error *err)
{
    return jobs->all[FOLLOW].is_failing
               ? gs_fail(err, GS_UNAVAILABLE, "the catalog's table cannot be followed")
               : GS_OK;
}

void gs_catalog_jobs_append_metrics(gs_catalog_jobs *jobs, gs_buffer *out)
{
    gs_buffer_printf(out, "# HELP gs_catalog_job_failing Whether a job's last run failed.\n"
                          "# TYPE gs_catalog_job_failing gauge\n");
    for (const job *each = jobs->all; each < jobs->all + JOBS; each++)
        if (each->interval_ms > 0)
            gs_buffer_printf(out, "gs_catalog_job_failing{task=\"%s\"} %d\n", each->name,
                             each->is_failing ? 1 : 0);
}

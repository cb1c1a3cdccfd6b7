/* What a server does for its catalog in the background: it follows the table, compacts it, tidies
 * the index, publishes the matches of saved searches, and backs up and checks on the config's
 * schedule. Each job has a thread, so that a long backup or a broker's outage delays no other. */
#include "catalog/search/saved_search.h"
#include "catalog/store/backup.h"
#include "core/clock.h"
#include "core/log.h"
#include "core/thread.h"
#include "pipeline/catalog_context.h"
#include "pipeline/maintain.h"
#include "serve/metrics.h"
#include "serve/services.h"

#include <stdatomic.h>

enum {
    FOLLOW_MS = 500,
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

typedef struct catalog_jobs catalog_jobs;

typedef struct {
    const char *name;
    gs_status (*run)(catalog_jobs *jobs, gs_error *err);
    int64_t interval_ms; /* 0 for never */

    catalog_jobs *jobs;
    gs_periodic *thread;
    atomic_bool is_failing;
    gs_error logged;
} job;

struct catalog_jobs {
    gs_catalog *catalog;
    const gs_catalog_settings *settings;
    gs_kafka_producer *matches;
    json_t *looked;
    job all[JOBS];
    gs_upkeep_thread *upkeep_thread;
    atomic_bool is_stopping;
};

static gs_status follow(catalog_jobs *jobs, gs_error *err)
{
    return gs_catalog_refresh(jobs->catalog, err);
}

static gs_status tidy(catalog_jobs *jobs, gs_error *err)
{
    gs_status status = GS_OK;
    /* The pause lets writers in. */
    for (bool done = false; status == GS_OK && !done && !jobs->is_stopping; gs_sleep_ms(10))
        status = gs_catalog_merge_step(jobs->catalog, &done, err);
    return status;
}

static gs_status publish(catalog_jobs *jobs, gs_error *err)
{
    const gs_catalog_settings *settings = jobs->settings;
    gs_status status = jobs->matches
                           ? GS_OK
                           : gs_kafka_producer_open(&settings->kafka, settings->matches_topic,
                                                    &jobs->matches, err);
    return status == GS_OK
               ? gs_saved_search_publish(jobs->catalog, jobs->matches, jobs->looked, err)
               : status;
}

static gs_status back_up(catalog_jobs *jobs, gs_error *err)
{
    return gs_catalog_back_up(jobs->catalog, jobs->settings->backup_location,
                              &(gs_catalog_totals){0}, err);
}

static gs_status check(catalog_jobs *jobs, gs_error *err)
{
    return gs_catalog_check(jobs->catalog, &(gs_catalog_totals){0}, err);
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

static gs_status start_jobs(const gs_settings *config, void *base, void **context, gs_error *err)
{
    const gs_catalog_context *catalog_context = base;
    const gs_catalog_settings *settings = config->catalog;
    catalog_jobs *jobs = *context = gs_alloc(1, sizeof *jobs);
    *jobs = (catalog_jobs){
        .catalog = catalog_context->catalog,
        .settings = settings,
        .looked = json_object(),
        .all =
            {
                [FOLLOW] = {"follow", follow, .interval_ms = FOLLOW_MS},
                [TIDY] = {"tidy", tidy, .interval_ms = TIDY_MS},
                [PUBLISH] = {"publish", publish,
                             .interval_ms = settings->matches_topic ? FOLLOW_MS : 0},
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
    gs_upkeep_thread_options upkeep = {&config->upkeep, gs_maintain_catalog, config,
                                       .stop = &jobs->is_stopping};
    return gs_upkeep_thread_start(upkeep, &jobs->upkeep_thread, err);
}

/* Waits for the work in hand. */
static void stop_jobs(void *context)
{
    catalog_jobs *jobs = context;
    jobs->is_stopping = true;
    for (size_t i = 0; i < JOBS; i++)
        gs_periodic_stop(jobs->all[i].thread);
    gs_upkeep_thread_close(jobs->upkeep_thread);
    gs_kafka_producer_close(jobs->matches);
    json_decref(jobs->looked);
    free(jobs);
}

/* Answers and grants may be stale while the table cannot be followed. */
static gs_status check_following(void *context, gs_error *err)
{
    const catalog_jobs *jobs = context;
    return jobs->all[FOLLOW].is_failing
               ? gs_fail(err, GS_UNAVAILABLE, "the catalog's table cannot be followed")
               : GS_OK;
}

static void append_metrics(void *context, gs_buffer *out)
{
    const catalog_jobs *jobs = context;
    gs_metric_describe(out, "gs_catalog_job_failing", "Whether a job's last run failed.");
    for (const job *each = jobs->all; each < jobs->all + JOBS; each++)
        if (each->interval_ms > 0)
            gs_buffer_printf(out, "gs_catalog_job_failing{task=\"%s\"} %d\n", each->name,
                             each->is_failing ? 1 : 0);
}

const gs_service gs_catalog_jobs_service = {
    .routes = (const gs_route[]){{0}},
    .base = &gs_stac_service,
    .open = start_jobs,
    .close = stop_jobs,
    .check = check_following,
    .append_metrics = append_metrics,
};

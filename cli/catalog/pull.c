#include "catalog/intake/pull.h"
#include "catalog/intake/provider.h"
#include "catalog/intake/worker.h"
#include "cli/catalog/commands.h"
#include "cli/stopping.h"
#include "core/clock.h"
#include "core/log.h"
#include "pipeline/catalog_context.h"

static gs_status choose_providers(const gs_arguments *arguments, gs_catalog *catalog, json_t *out,
                                  gs_error *err)
{
    json_t *all = NULL, *provider = NULL;
    const char *name;
    gs_status status =
        arguments->operands.count == 1 ? gs_catalog_list(catalog, GS_PROVIDER, &all, err) : GS_OK;
    json_object_foreach(all, name, provider)
    {
        if (json_object_get(provider, "pull"))
            json_array_append(out, provider);
    }
    json_decref(all);
    for (size_t i = 1; i < arguments->operands.count && status == GS_OK; i++) {
        status = gs_provider_get(catalog, arguments->operands.items[i], &provider, err);
        json_array_append_new(out, provider);
    }
    if (status == GS_OK && json_array_size(out) == 0)
        return gs_fail(
            err, GS_FAILED,
            "no provider has anything to pull from; see \"geosluice catalog provider add --help\"");
    return status;
}

/* One provider's failure does not keep the others from their turn. */
static gs_status pull_once(const gs_arguments *arguments, const gs_catalog_intake *intake,
                           gs_error *err)
{
    gs_pull_mode mode = gs_arguments_text(arguments, "all") ? GS_PULL_AFRESH : GS_PULL_NOW;
    json_t *providers = json_array();
    gs_status status = choose_providers(arguments, intake->catalog, providers, err);
    size_t count = status == GS_OK ? json_array_size(providers) : 0;
    for (size_t i = 0; i < count && !*intake->stop; i++) {
        gs_error failure;
        if (gs_pull_provider(intake, json_array_get(providers, i), mode, &failure) == GS_OK)
            continue;
        if (status != GS_OK)
            gs_log(GS_LOG_ERROR, "%s", err->message);
        status = gs_fail(err, GS_FAILED, "%s", failure.message);
    }
    json_decref(providers);
    return status;
}

static gs_status follow(const gs_catalog_intake *intake, const gs_intake_settings *settings,
                        gs_error *err)
{
    gs_intake_worker *worker;
    gs_status status = gs_intake_worker_start(intake, &settings->topic, &worker, err);
    if (status == GS_OK)
        gs_log(GS_LOG_INFO, "taking records in until stopped");
    while (status == GS_OK && !*intake->stop)
        gs_sleep_ms(50);
    gs_intake_worker_finish(worker);
    return status;
}

static gs_status pull(const gs_arguments *arguments, gs_catalog_context *context, gs_error *err)
{
    gs_catalog_intake intake;
    gs_status status = gs_catalog_intake_open(context, gs_stop_on_signal(), &intake, err);
    if (status == GS_OK)
        status = gs_arguments_text(arguments, "follow")
                     ? follow(&intake, context->settings->catalog->intake, err)
                     : pull_once(arguments, &intake, err);
    gs_catalog_intake_close(&intake);
    return status;
}

static gs_status run(const gs_arguments *arguments, gs_error *err)
{
    if (gs_arguments_text(arguments, "follow") &&
        (arguments->operands.count > 1 || gs_arguments_text(arguments, "all")))
        return gs_fail(err, GS_BAD_USAGE, "--follow takes neither providers nor --all");
    return gs_command_run_on_catalog(arguments, GS_CATALOG_OR_NEW, pull, err);
}

const gs_command gs_catalog_pull_command = {
    .name = "catalog pull",
    .operands = "CONFIG [PROVIDER...]",
    .summary = "Fetch what is new from providers, now or on their schedules",
    .example = "geosluice catalog pull pipeline.yaml usgs",
    .options =
        (const gs_option[]){
            {"all", NULL, "read everything again, not only what has changed", 0},
            {"follow", NULL,
             "keep running, as \"serve\" does: pull on schedule and read the push topic", 0},
            {0},
        },
    .run = run,
};

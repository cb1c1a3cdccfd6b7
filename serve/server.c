#include "serve/server.h"

#include "core/backoff.h"
#include "serve/http/listener.h"
#include "serve/metrics.h"
#include "serve/services.h"
#include "sink/upkeep/thread.h"

#include <inttypes.h>

/* A service must come after its base. */
static const gs_service *const services[] = {
    &gs_page_service,         &gs_tables_service,   &gs_sql_service,      &gs_layers_service,
    &gs_coverage_service,     &gs_pipeline_service, &gs_rejects_service,  &gs_stac_service,
    &gs_catalog_jobs_service, &gs_provider_service, &gs_postgres_service,
};

struct gs_server {
    gs_listener *listener;
    gs_mounts mounts;
};

static gs_status get_health(void *context, gs_request *request, gs_error *err)
{
    (void)context, (void)err;
    return gs_reply_json(request, 200, NULL, json_pack("{ss}", "status", "ok"));
}

static gs_status get_readiness(void *context, gs_request *request, gs_error *err)
{
    const gs_server *server = context;
    for (size_t i = 0; i < server->mounts.count; i++) {
        const gs_mount *mount = &server->mounts.items[i];
        if (!mount->service->check || mount->service->check(mount->context, err) == GS_OK)
            continue;
        if (gs_has_right(gs_request_caller(request)->rights, GS_READ))
            return GS_UNAVAILABLE;
        /* The message may name hosts and paths, which an anonymous caller must not see. */
        return err->outage == GS_OUTAGE_OTHER
                   ? gs_fail(err, GS_UNAVAILABLE, "not ready")
                   : gs_fail(err, GS_UNAVAILABLE, "not ready: %s", gs_outage_name(err->outage));
    }
    return get_health(context, request, err);
}

static void append_waits(gs_buffer *out)
{
    gs_metric_describe(out, "gs_wait_seconds", "How long this process has waited for an outage.");
    for (gs_outage outage = 0; outage < GS_OUTAGES; outage++)
        gs_buffer_printf(out, "gs_wait_seconds{cause=\"%s\"} %.3f\n", gs_outage_name(outage),
                         (double)gs_backoff_longest_for(outage).duration_ms / 1000);
}

static gs_status get_metrics(void *context, gs_request *request, gs_error *err)
{
    (void)err;
    const gs_server *server = context;
    gs_buffer text = {0};
    gs_metric_describe(&text, "gs_http_replies_total", "HTTP replies by class of status.");
    for (unsigned digit = 2; digit <= 5; digit++)
        gs_buffer_printf(&text, "gs_http_replies_total{class=\"%uxx\"} %" PRIu64 "\n", digit,
                         gs_listener_replies(server->listener, digit));
    append_waits(&text);
    gs_metric_append(&text, "gs_upkeep_failures_total", "Rounds of upkeep that left work undone.",
                     (double)gs_upkeep_failed_rounds());
    for (size_t i = 0; i < server->mounts.count; i++) {
        const gs_mount *mount = &server->mounts.items[i];
        if (mount->service->append_metrics)
            mount->service->append_metrics(mount->context, &text);
    }
    return gs_reply_bytes(request, 200, "text/plain; version=0.0.4; charset=utf-8", &text);
}

static const gs_service probes = {
    .routes =
        (const gs_route[]){
            {"GET", "/healthz", GS_ANYONE, get_health},
            {"GET", "/readyz", GS_ANYONE, get_readiness},
            {"GET", "/metrics", GS_READ, get_metrics},
            {0},
        },
};

static gs_status mount_service(gs_mounts *mounts, const gs_service *service,
                               const gs_settings *settings, gs_error *err)
{
    void *base = NULL, *context = NULL;
    for (size_t i = 0; i < mounts->count; i++)
        if (mounts->items[i].service == service->base)
            base = mounts->items[i].context;
    if (service->base && !base)
        return GS_OK;
    gs_status status = service->open ? service->open(settings, base, &context, err) : GS_OK;
    if (context || !service->open)
        *gs_list_add(mounts) = (gs_mount){service, context ? context : base};
    return status;
}

gs_status gs_server_start(const gs_settings *settings, const char *address, gs_run *run,
                          gs_server **out, gs_error *err)
{
    gs_server *server = *out = gs_alloc(1, sizeof *server);
    *gs_list_add(&server->mounts) = (gs_mount){&probes, server};
    if (run)
        *gs_list_add(&server->mounts) = (gs_mount){&gs_run_service, run};
    gs_status status = gs_listener_open(
        settings->server, address ? address : settings->server->listen, &server->listener, err);
    for (size_t i = 0; status == GS_OK && i < GS_COUNT(services); i++)
        status = mount_service(&server->mounts, services[i], settings, err);
    return status == GS_OK ? gs_listener_start(server->listener, &server->mounts, err) : status;
}

void gs_server_stop(gs_server *server)
{
    if (!server)
        return;
    gs_listener_close(server->listener);
    for (size_t i = server->mounts.count; i-- > 0;)
        if (server->mounts.items[i].service->close)
            server->mounts.items[i].service->close(server->mounts.items[i].context);
    free(server->mounts.items);
    free(server);
}

#include "io/s3/runtime.h"

#include <aws/io/event_loop.h>
#include <aws/io/host_resolver.h>
#include <aws/s3/s3.h>
#include <pthread.h>

enum {
    THREADS = 2,
    CACHED_HOSTS = 16,
};

static gs_aws_runtime runtime;

static struct aws_tls_ctx *new_tls_context(void)
{
    const char *authorities = getenv("SSL_CERT_FILE");
    struct aws_tls_ctx_options options;
    aws_tls_ctx_options_init_default_client(&options, runtime.allocator);
    struct aws_tls_ctx *tls = NULL;
    if (!authorities || aws_tls_ctx_options_override_default_trust_store_from_path(
                            &options, NULL, authorities) == AWS_OP_SUCCESS)
        tls = aws_tls_client_ctx_new(runtime.allocator, &options);
    aws_tls_ctx_options_clean_up(&options);
    return tls;
}

static void start(void)
{
    struct aws_allocator *allocator = runtime.allocator = aws_default_allocator();
    aws_s3_library_init(allocator);
    struct aws_event_loop_group *loops =
        gs_aws_made(aws_event_loop_group_new_default(allocator, THREADS, NULL));
    struct aws_host_resolver_default_options resolving = {.max_entries = CACHED_HOSTS,
                                                          .el_group = loops};
    struct aws_client_bootstrap_options options = {
        .event_loop_group = loops,
        .host_resolver = gs_aws_made(aws_host_resolver_new_default(allocator, &resolving)),
    };
    runtime.bootstrap = gs_aws_made(aws_client_bootstrap_new(allocator, &options));
    runtime.tls = new_tls_context();
}

gs_status gs_aws_runtime_get(const gs_aws_runtime **out, gs_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    *out = &runtime;
    if (!runtime.tls)
        return gs_fail(err, GS_BAD_CONFIG,
                       "cannot read the authorities to trust; name them in security.ca_file or "
                       "SSL_CERT_FILE");
    return GS_OK;
}

/* What AWS's C libraries need once in a process: their threads, and the authorities that they
 * trust. It is made by the first request to S3, and lasts. */
#pragma once
#include "core/status.h"

#include <aws/io/channel_bootstrap.h>
#include <aws/io/tls_channel_handler.h>
#include <semaphore.h>
#include <stdlib.h>

typedef struct {
    struct aws_allocator *allocator;
    struct aws_client_bootstrap *bootstrap;
    struct aws_tls_ctx *tls;
} gs_aws_runtime;

/* GS_BAD_CONFIG if the authorities in SSL_CERT_FILE cannot be read. */
gs_status gs_aws_runtime_get(const gs_aws_runtime **out, gs_error *err);

/* For a constructor that fails only for want of memory or threads. */
static inline void *gs_aws_made(void *object)
{
    if (!object)
        abort();
    return object;
}

/* Waits for a callback to post, whatever signals come meanwhile. */
static inline void gs_aws_await(sem_t *posted)
{
    while (sem_wait(posted) != 0)
        continue;
}

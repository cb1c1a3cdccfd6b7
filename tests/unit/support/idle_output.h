/* The callbacks of an output that never commits and never fails. */
#pragma once
#include "core/queue.h"
#include "sink/output.h"

static inline int64_t never_due(gs_output *output)
{
    (void)output;
    return GS_FOREVER_MS;
}

static inline gs_status always_well(const gs_output *output)
{
    (void)output;
    return GS_OK;
}

static inline gs_status flush_nothing(gs_output *output, gs_error *err)
{
    (void)output, (void)err;
    return GS_OK;
}

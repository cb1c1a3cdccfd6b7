/* What the benchmarks share. */
#pragma once
#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* One JSON object a line. `bound` is "at_least", "at_most" or NULL; no text may need escaping. */
GS_PRINTF(5)
static inline void report(const char *measure, double value, const char *bound, double target,
                          const char *detail_format, ...)
{
    printf("{\"measure\": \"%s\", \"value\": %.4g, ", measure, value);
    if (bound)
        printf("\"%s\": %g, ", bound, target);
    printf("\"detail\": \"");
    va_list arguments;
    va_start(arguments, detail_format);
    vprintf(detail_format, arguments);
    va_end(arguments);
    puts("\"}");
    fflush(stdout);
}

static inline void or_exit(gs_status status, const gs_error *err)
{
    if (status != GS_OK) {
        fprintf(stderr, "%s\n", err->message);
        exit(1);
    }
}

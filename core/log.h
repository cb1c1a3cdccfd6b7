/* Messages for the operator. They go nowhere until the program says where. */
#pragma once
#include "core/status.h"

typedef enum {
    GS_LOG_INFO,
    GS_LOG_WARNING,
    GS_LOG_ERROR,
} gs_log_level;

/* Called from any thread. */
typedef void gs_log_handler(gs_log_level level, const char *message);

/* Call before any thread starts. */
void gs_log_set_handler(gs_log_handler *handler);

typedef void gs_log_listener(void *context, gs_log_level level, const char *message);

/* From now on `listener` too gets the messages of the calling thread. NULL ends that. */
void gs_log_listen(gs_log_listener *listener, void *context);

/* Never pass a secret, or a URL that may carry one. */
void gs_log(gs_log_level level, const char *format, ...) GS_PRINTF(2);

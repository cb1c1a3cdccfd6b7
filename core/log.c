#include "core/log.h"

#include <stdarg.h>
#include <stdio.h>

static gs_log_handler *current_handler;
static _Thread_local gs_log_listener *current_listener;
static _Thread_local void *listener_context;

void gs_log_set_handler(gs_log_handler *handler)
{
    current_handler = handler;
}

void gs_log_listen(gs_log_listener *listener, void *context)
{
    current_listener = listener;
    listener_context = context;
}

void gs_log(gs_log_level level, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (current_listener)
        current_listener(listener_context, level, message);
    if (current_handler)
        current_handler(level, message);
}

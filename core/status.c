#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>

void gs_error_set(gs_error *err, const char *format, ...)
{
    /* Formatted aside, because an argument may be the old message. */
    gs_error fresh;
    fresh.outage = GS_OUTAGE_OTHER;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *err = fresh;
}

void gs_error_prefix(gs_error *err, const char *format, ...)
{
    gs_error place;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place.message, sizeof place.message, format, arguments);
    va_end(arguments);
    gs_outage outage = err->outage;
    gs_error_set(err, "%s: %s", place.message, err->message);
    err->outage = outage;
}

gs_status gs_name_outage(gs_error *err, gs_status status, gs_outage outage)
{
    if (status == GS_UNAVAILABLE && err->outage == GS_OUTAGE_OTHER)
        err->outage = outage;
    return status;
}

bool gs_is_out_of_space(gs_status status, const gs_error *err)
{
    return status == GS_UNAVAILABLE && err->outage == GS_OUTAGE_NO_SPACE;
}

/* Tells an outage from a permanent error, where a server reports both alike: Hive as a
 * MetaException, and a REST catalog as HTTP 500. Such an error is an outage if its text names one,
 * or if the server cannot read its database either. Otherwise it is a refusal once it has kept
 * recurring. */
#pragma once
#include "core/status.h"

/* The errors that each request has had in a row. Threads may share it. */
typedef struct gs_server_errors gs_server_errors;

gs_server_errors *gs_server_errors_new(void);
void gs_server_errors_free(gs_server_errors *errors);

/* Counts an error that is not known to be an outage. `request` names the operation and the table.
 * GS_UNAVAILABLE while the request is worth repeating, and then GS_FAILED, with advice added to
 * `err`. The server may have acted on the request in either case. */
gs_status gs_server_errors_add(gs_server_errors *errors, const char *request, gs_error *err);

/* Call when the request has succeeded, or has met an outage. */
void gs_server_errors_clear(gs_server_errors *errors, const char *request);

/* `report` is all that the server said, which may include a Java stack trace. */
bool gs_server_error_is_outage(const char *report);

/* Sets `err` to the report's first line and its root cause. */
void gs_server_error_summarise(const char *report, gs_error *err);

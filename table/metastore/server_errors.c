#include "table/metastore/server_errors.h"

#include "core/clock.h"
#include "core/text.h"

#include <jansson.h>
#include <pthread.h>

#define CAUSE_PREFIX "Caused by: "

enum {
    REFUSAL_ATTEMPTS = 3,
    REFUSAL_AFTER_MS = 8000, /* less than a command waits, so that it too gives the advice */
    QUOTED_BYTES = 300,
};

/* ---- What a server says ---- */

/* Whole phrases and class names, since a report also quotes the names of tables and columns. */
static const char *const OUTAGE_PHRASES[] = {
    /* The network behind the server */
    "ConnectException",
    "ConnectTimeoutException",
    "NoRouteToHostException",
    "SocketException",
    "SocketTimeoutException",
    "UnknownHostException",
    "Connection refused",
    "Connection reset",
    /* Its database is away, busy, read-only during a failover, or full */
    "Communications link failure",
    "Database Connection ",
    "SQLNonTransientConnectionException",
    "SQLRecoverableException",
    "SQLTimeoutException",
    "SQLTransient",
    "TransactionRollbackException",
    "Too many connections",
    "too many clients",
    "Deadlock found",
    "deadlock detected",
    "Lock wait timeout",
    "could not serialize access",
    "SQLITE_BUSY",
    "--read-only option",
    "read-only transaction",
    "No space left on device",
    /* HDFS */
    "BlockMissingException",
    "QuotaExceededException",
    "RetriableException",
    "SafeModeException",
    "StandbyException",
    "in safe mode",
    "could only be replicated",
    "could only be written",
    /* AWS's client */
    "Rate exceeded",
    "Status Code: 500",
    "Status Code: 503",
    "Unable to execute HTTP request",
};

bool gs_server_error_is_outage(const char *report)
{
    return gs_text_any(report, gs_text_contains, OUTAGE_PHRASES, GS_COUNT(OUTAGE_PHRASES));
}

static void append_line(gs_buffer *out, const char *line)
{
    gs_text_append_printable(out,
                             (gs_bytes){line, GS_MIN(strcspn(line, "\n"), (size_t)QUOTED_BYTES)});
}

void gs_server_error_summarise(const char *report, gs_error *err)
{
    const char *root = NULL;
    for (const char *at = report; (at = strstr(at, "\n" CAUSE_PREFIX));)
        root = at += strlen("\n" CAUSE_PREFIX);
    gs_buffer text = {0};
    append_line(&text, report);
    if (root) {
        gs_buffer_printf(&text, ", caused by ");
        append_line(&text, root);
    }
    gs_error_set(err, "%s", gs_buffer_text(&text));
    gs_buffer_free(&text);
}

/* ---- Errors that recur ---- */

/* The counts outlast a commit, which starts afresh whenever another writer gets in first. */
struct gs_server_errors {
    pthread_mutex_t lock;
    json_t *by_request; /* [attempts, monotonic time of the first in ms] */
};

gs_server_errors *gs_server_errors_new(void)
{
    gs_server_errors *errors = gs_alloc(1, sizeof *errors);
    pthread_mutex_init(&errors->lock, NULL);
    errors->by_request = json_object();
    return errors;
}

void gs_server_errors_free(gs_server_errors *errors)
{
    if (!errors)
        return;
    pthread_mutex_destroy(&errors->lock);
    json_decref(errors->by_request);
    free(errors);
}

gs_status gs_server_errors_add(gs_server_errors *errors, const char *request, gs_error *err)
{
    json_int_t attempts = 0, now_ms = gs_monotonic_ms(), since_ms = now_ms;
    pthread_mutex_lock(&errors->lock);
    json_unpack(json_object_get(errors->by_request, request), "[II]", &attempts, &since_ms);
    json_object_set_new(errors->by_request, request, json_pack("[II]", ++attempts, since_ms));
    pthread_mutex_unlock(&errors->lock);
    if (attempts < REFUSAL_ATTEMPTS || now_ms - since_ms < REFUSAL_AFTER_MS)
        return GS_UNAVAILABLE;
    gs_error cause = *err;
    return gs_fail(err, GS_FAILED,
                   "%s. It has failed so %d times in a row while it answered other requests, so "
                   "waiting will not help. Mend that cause, of which the server's log says more, "
                   "and start again; no event is lost or doubled",
                   cause.message, (int)attempts);
}

void gs_server_errors_clear(gs_server_errors *errors, const char *request)
{
    pthread_mutex_lock(&errors->lock);
    json_object_del(errors->by_request, request);
    pthread_mutex_unlock(&errors->lock);
}

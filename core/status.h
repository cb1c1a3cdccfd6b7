/* Status codes and error messages. Code branches on the status; people read the message. */
#pragma once
#include <stdbool.h>

#define GS_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

typedef enum {
    GS_OK,
    GS_BAD_INPUT,   /* a record or a file is malformed, or past a limit */
    GS_BAD_CONFIG,  /* only a change of settings helps */
    GS_BAD_USAGE,   /* the command line is wrong */
    GS_NOT_FOUND,   /* no such file, table or schema */
    GS_CONFLICT,    /* another writer got there first */
    GS_UNAVAILABLE, /* an outage: the same call may work later */
    GS_FAILED,      /* anything else */
} gs_status;

/* What a GS_UNAVAILABLE is waiting for. */
typedef enum {
    GS_OUTAGE_OTHER,
    GS_OUTAGE_STORAGE,   /* a file system, for any cause but the next two */
    GS_OUTAGE_SAFE_MODE, /* HDFS is read-only */
    GS_OUTAGE_NO_SPACE,  /* a disk or a quota is full */
    GS_OUTAGE_METASTORE,
    GS_OUTAGE_KAFKA,
    GS_OUTAGE_REGISTRY,
    GS_OUTAGES,
} gs_outage;

typedef struct {
    char message[1024];
    gs_outage outage;
} gs_error;

/* The first resets `outage`, and the second keeps it. */
void gs_error_set(gs_error *err, const char *format, ...) GS_PRINTF(2);
void gs_error_prefix(gs_error *err, const char *format, ...) GS_PRINTF(2);

/* Writes the message and yields `status`. A macro, so that static analysis sees which. */
#define gs_fail(err, status, ...) (gs_error_set(err, __VA_ARGS__), (gs_status)(status))

/* Says where a failure happened, by putting "<text>: " before its message. */
#define gs_fail_in(err, status, ...) (gs_error_prefix(err, __VA_ARGS__), (gs_status)(status))

/* The end of a constructor: yields `status`, and gives `made` to the caller in `*out`. After a
 * failure it releases `made` instead, and `*out` is NULL. */
#define gs_hand_over(status, made, release, out) \
    (*(out) = (status) == GS_OK ? (made) : (release(made), NULL), (status))

/* Yields `status`. If that is an outage whose kind is not known yet, `outage` becomes its kind. */
gs_status gs_name_outage(gs_error *err, gs_status status, gs_outage outage);

bool gs_is_out_of_space(gs_status status, const gs_error *err);

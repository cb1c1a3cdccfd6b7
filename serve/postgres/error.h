/* Failures as PostgreSQL reports them, with a SQLSTATE that clients branch on. */
#pragma once
#include "core/buffer.h"

#define GS_PG_NOT_SUPPORTED "0A000"
#define GS_PG_PROTOCOL_VIOLATION "08P01"
#define GS_PG_BAD_ENCODING "22021"
#define GS_PG_BAD_VALUE "22023"
#define GS_PG_NO_TRANSACTION "25P01"
#define GS_PG_FAILED_TRANSACTION "25P02"
#define GS_PG_NO_SUCH_STATEMENT "26000"
#define GS_PG_NOT_AUTHORISED "28000"
#define GS_PG_BAD_PASSWORD "28P01"
#define GS_PG_NO_SUCH_PORTAL "34000"
#define GS_PG_SYNTAX_ERROR "42601"
#define GS_PG_NO_SUCH_OBJECT "42704"
#define GS_PG_NO_SUCH_PARAMETER "42P02"
#define GS_PG_DUPLICATE_PORTAL "42P03"
#define GS_PG_DUPLICATE_STATEMENT "42P05"
#define GS_PG_TOO_MANY_CONNECTIONS "53300"
#define GS_PG_PAST_LIMIT "54000"

typedef struct {
    const char *sqlstate;
    gs_error cause;
} gs_pg_error;

/* As gs_fail. */
#define gs_pg_fail(err, code, ...) \
    ((err)->sqlstate = (code), gs_fail(&(err)->cause, GS_BAD_INPUT, __VA_ARGS__))

/* Yields the status of a query that may have written `err->cause`, and finds the SQLSTATE for it.
 */
gs_status gs_pg_classify(gs_pg_error *err, gs_status status);

/* An ErrorResponse for "ERROR" or "FATAL", or a NoticeResponse for "WARNING". */
void gs_pg_put_error(gs_buffer *out, const char *severity, const char *sqlstate,
                     const char *message);

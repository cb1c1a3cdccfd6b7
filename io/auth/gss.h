/* Authenticating to one server through GSS-API, with the process's Kerberos ticket
 * (io/auth/kerberos.h). */
#pragma once
#include "core/buffer.h"

typedef struct gs_gss gs_gss;

typedef enum {
    GS_GSS_KERBEROS,
    GS_GSS_SPNEGO, /* the same, in the wrapping that HTTP wants */
} gs_gss_mechanism;

/* `principal` is the server's: SERVICE/HOST or SERVICE/HOST@REALM, where "_HOST" stands for `host`.
 * Free `*out` whatever the result. */
gs_status gs_gss_new(const char *principal, const char *host, gs_gss_mechanism mechanism,
                     gs_gss **out, gs_error *err);
void gs_gss_free(gs_gss *session);

/* These three replace the contents of `out`. */

/* Answers the server's last token, which is empty at first. Any failure is GS_UNAVAILABLE. */
gs_status gs_gss_step(gs_gss *session, gs_bytes token, gs_buffer *out, bool *done, gs_error *err);

/* Signs a message, and with `is_private` encrypts it too. */
gs_status gs_gss_wrap(gs_gss *session, bool is_private, gs_bytes message, gs_buffer *out,
                      gs_error *err);
gs_status gs_gss_unwrap(gs_gss *session, bool is_private, gs_bytes wrapped, gs_buffer *out,
                        gs_error *err);

/* What is left of the ticket in the default cache. GS_BAD_CONFIG if there is none. */
gs_status gs_gss_ticket_life(int64_t *out_s, gs_error *err);

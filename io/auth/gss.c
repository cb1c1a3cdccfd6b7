#include "io/auth/gss.h"

#include <ctype.h>
#include <gssapi/gssapi_krb5.h>

struct gs_gss {
    char *principal;
    gss_name_t server;
    gss_OID mechanism;
    gss_ctx_id_t context;
};

typedef struct {
    OM_uint32 major, minor;
} result;

static gss_OID_desc spnego = {6, "\x2b\x06\x01\x05\x05\x02"}; /* 1.3.6.1.5.5.2 */

static gs_status explain(result cause, gs_status status, gs_error *err)
{
    OM_uint32 ignored, position = 0;
    gss_buffer_desc text = GSS_C_EMPTY_BUFFER;
    gss_display_status(&ignored, cause.minor ? cause.minor : cause.major,
                       cause.minor ? GSS_C_MECH_CODE : GSS_C_GSS_CODE, GSS_C_NO_OID, &position,
                       &text);
    gs_error_set(err, "%.*s", (int)text.length, (const char *)text.value);
    gss_release_buffer(&ignored, &text);
    return status;
}

static gss_buffer_desc lend(gs_bytes bytes)
{
    return (gss_buffer_desc){bytes.size, (void *)bytes.data};
}

static void take(gss_buffer_desc *from, gs_buffer *to)
{
    to->size = 0;
    gs_buffer_append(to, from->value, from->length);
    gss_release_buffer(&(OM_uint32){0}, from);
}

/* In lower case, as Hadoop does it. */
static char *fill_in_host(const char *principal, const char *host)
{
    const char *mark = strstr(principal, "/_HOST");
    if (!mark)
        return gs_strdup(principal);
    int before = (int)(mark + 1 - principal);
    char *name = gs_format("%.*s%s%s", before, principal, host, mark + strlen("/_HOST"));
    for (char *letter = name + before; *host; host++)
        *letter++ = (char)tolower((unsigned char)*host);
    return name;
}

gs_status gs_gss_new(const char *principal, const char *host, gs_gss_mechanism mechanism,
                     gs_gss **out, gs_error *err)
{
    gs_gss *session = *out = gs_alloc(1, sizeof *session);
    session->principal = fill_in_host(principal, host);
    session->mechanism = mechanism == GS_GSS_SPNEGO ? &spnego : gss_mech_krb5;

    /* Given SERVICE@HOST, Kerberos finds the host's proper name and realm by krb5.conf. */
    char *name = gs_strdup(session->principal), *slash = strchr(name, '/');
    bool lacks_realm = slash && !strchr(name, '@');
    if (lacks_realm)
        *slash = '@';
    result got;
    gss_buffer_desc text = lend(gs_bytes_of(name));
    got.major = gss_import_name(
        &got.minor, &text, lacks_realm ? GSS_C_NT_HOSTBASED_SERVICE : GSS_KRB5_NT_PRINCIPAL_NAME,
        &session->server);
    free(name);
    return GSS_ERROR(got.major) ? explain(got, GS_BAD_CONFIG, err) : GS_OK;
}

void gs_gss_free(gs_gss *session)
{
    if (!session)
        return;
    gss_delete_sec_context(&(OM_uint32){0}, &session->context, GSS_C_NO_BUFFER);
    gss_release_name(&(OM_uint32){0}, &session->server);
    free(session->principal);
    free(session);
}

gs_status gs_gss_step(gs_gss *session, gs_bytes token, gs_buffer *out, bool *done, gs_error *err)
{
    /* No delegation: the server learns who we are, and cannot act as us. */
    OM_uint32 wishes = GSS_C_MUTUAL_FLAG | GSS_C_SEQUENCE_FLAG | GSS_C_INTEG_FLAG | GSS_C_CONF_FLAG;
    result got;
    gss_buffer_desc heard = lend(token), answer = GSS_C_EMPTY_BUFFER;
    got.major = gss_init_sec_context(&got.minor, GSS_C_NO_CREDENTIAL, &session->context,
                                     session->server, session->mechanism, wishes, 0,
                                     GSS_C_NO_CHANNEL_BINDINGS, &heard, NULL, &answer, NULL, NULL);
    take(&answer, out);
    *done = got.major == GSS_S_COMPLETE;
    if (!GSS_ERROR(got.major))
        return GS_OK;
    gs_status status = explain(got, GS_UNAVAILABLE, err);
    return gs_fail_in(err, status, "no Kerberos ticket for %s", session->principal);
}

gs_status gs_gss_wrap(gs_gss *session, bool is_private, gs_bytes message, gs_buffer *out,
                      gs_error *err)
{
    result got;
    gss_buffer_desc plain = lend(message), wrapped = GSS_C_EMPTY_BUFFER;
    got.major = gss_wrap(&got.minor, session->context, is_private, GSS_C_QOP_DEFAULT, &plain, NULL,
                         &wrapped);
    take(&wrapped, out);
    return got.major == GSS_S_COMPLETE ? GS_OK : explain(got, GS_UNAVAILABLE, err);
}

gs_status gs_gss_unwrap(gs_gss *session, bool is_private, gs_bytes wrapped, gs_buffer *out,
                        gs_error *err)
{
    result got;
    int was_private = 0;
    gss_buffer_desc heard = lend(wrapped), plain = GSS_C_EMPTY_BUFFER;
    got.major = gss_unwrap(&got.minor, session->context, &heard, &plain, &was_private, NULL);
    take(&plain, out);
    /* A message that is repeated or out of turn is no error to GSS, but is not "complete". */
    if (got.major != GSS_S_COMPLETE)
        return explain(got, GS_UNAVAILABLE, err);
    return is_private && !was_private
               ? gs_fail(err, GS_UNAVAILABLE, "a message came without the agreed encryption")
               : GS_OK;
}

gs_status gs_gss_ticket_life(int64_t *out_s, gs_error *err)
{
    result got;
    OM_uint32 left_s = 0;
    gss_cred_id_t ticket = GSS_C_NO_CREDENTIAL;
    got.major = gss_acquire_cred(&got.minor, GSS_C_NO_NAME, GSS_C_INDEFINITE, gss_mech_set_krb5,
                                 GSS_C_INITIATE, &ticket, NULL, &left_s);
    gss_release_cred(&(OM_uint32){0}, &ticket);
    *out_s = left_s;
    return GSS_ERROR(got.major) && got.major != GSS_S_CREDENTIALS_EXPIRED
               ? explain(got, GS_BAD_CONFIG, err)
               : GS_OK;
}

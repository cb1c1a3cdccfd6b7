#include "io/auth/kerberos.h"

#include "core/log.h"
#include "core/timestamp.h"
#include "io/auth/gss.h"

#include <krb5.h>
#include <pthread.h>
#include <time.h>

#define CACHE "MEMORY:geosluice"

enum {
    LONGEST_RETRY_S = 60
};

static struct {
    pthread_mutex_t lock;
    char *keytab, *principal;
    int64_t expires_s;  /* 0 until there has been a ticket */
    int64_t next_try_s; /* when to ask the KDC again */
    gs_status outcome;  /* of the last time that it was asked */
    gs_error failure;
} login = {.lock = PTHREAD_MUTEX_INITIALIZER};

void gs_kerberos_use_keytab(const char *keytab, const char *principal)
{
    free(login.keytab);
    free(login.principal);
    login.keytab = gs_strdup(keytab);
    login.principal = gs_strdup(principal);
    /* librdkafka looks nowhere but in the default cache. */
    setenv("KRB5CCNAME", CACHE, 1);
}

bool gs_kerberos_has_keytab(void)
{
    return login.keytab;
}

/* ---- From a keytab. It is read each time, so it may be replaced while we run ---- */

static krb5_error_code choose_principal(krb5_context context, krb5_keytab keytab,
                                        krb5_principal *out)
{
    krb5_kt_cursor cursor;
    krb5_keytab_entry first;
    if (login.principal)
        return krb5_parse_name(context, login.principal, out);
    krb5_error_code code = krb5_kt_start_seq_get(context, keytab, &cursor);
    if (code)
        return code;
    code = krb5_kt_next_entry(context, keytab, &first, &cursor);
    krb5_kt_end_seq_get(context, keytab, &cursor);
    if (code)
        return code;
    code = krb5_copy_principal(context, first.principal, out);
    krb5_free_keytab_entry_contents(context, &first);
    return code;
}

/* The cache keeps its old ticket unless a new one comes. */
static krb5_error_code fetch_ticket(krb5_context context, krb5_keytab keytab, krb5_principal client,
                                    krb5_creds *out)
{
    krb5_ccache cache;
    krb5_get_init_creds_opt *options = NULL;
    krb5_error_code code = krb5_cc_resolve(context, CACHE, &cache);
    if (code)
        return code;
    code = krb5_get_init_creds_opt_alloc(context, &options);
    if (!code)
        code = krb5_get_init_creds_opt_set_out_ccache(context, options, cache);
    if (!code)
        code = krb5_get_init_creds_keytab(context, out, client, keytab, 0, NULL, options);
    krb5_get_init_creds_opt_free(context, options);
    krb5_cc_close(context, cache);
    return code;
}

static gs_status explain(krb5_context context, krb5_error_code code, gs_error *err)
{
    const char *cause = krb5_get_error_message(context, code);
    bool is_outdated = code == KRB5KDC_ERR_PREAUTH_FAILED || code == KRB5KRB_AP_ERR_BAD_INTEGRITY;
    gs_error_set(err, "cannot log in to Kerberos with the keytab %s: %s%s", login.keytab, cause,
                 is_outdated ? "; the principal's keys may have been changed since" : "");
    krb5_free_error_message(context, cause);
    bool may_pass = code == KRB5_KDC_UNREACH || code == KRB5_REALM_CANT_RESOLVE ||
                    code == KRB5KDC_ERR_SVC_UNAVAILABLE;
    return may_pass || login.expires_s > 0 ? GS_UNAVAILABLE : GS_BAD_CONFIG;
}

static gs_status ask_kdc(gs_error *err)
{
    krb5_context context;
    krb5_keytab keytab = NULL;
    krb5_principal client = NULL;
    krb5_creds ticket = {0};
    krb5_error_code code = krb5_init_context(&context);
    if (code)
        return explain(NULL, code, err);
    code = krb5_kt_resolve(context, login.keytab, &keytab);
    if (!code)
        code = choose_principal(context, keytab, &client);
    if (!code)
        code = fetch_ticket(context, keytab, client, &ticket);
    gs_status status = code ? explain(context, code, err) : GS_OK;
    /* The field is declared as signed, but counts on past 2038. */
    if (status == GS_OK)
        login.expires_s = (uint32_t)ticket.times.endtime;
    krb5_free_cred_contents(context, &ticket);
    krb5_free_principal(context, client);
    if (keytab)
        krb5_kt_close(context, keytab);
    krb5_free_context(context);
    return status;
}

static void renew(void)
{
    login.outcome = ask_kdc(&login.failure);
    int64_t now_s = time(NULL), left_s = login.expires_s - now_s;
    int64_t wait_s = login.outcome == GS_OK ? left_s / 2 : GS_MIN(left_s / 2, LONGEST_RETRY_S);
    login.next_try_s = now_s + GS_MAX(wait_s, 1);
    if (login.outcome != GS_OK && left_s > 0)
        gs_log(GS_LOG_WARNING, "%s; the ticket lasts until %s", login.failure.message,
               gs_timestamp_format(login.expires_s * GS_SECOND_US).text);
}

static gs_status use_keytab(gs_error *err)
{
    if (time(NULL) >= login.next_try_s)
        renew();
    if (login.outcome == GS_OK || time(NULL) < login.expires_s)
        return GS_OK;
    *err = login.failure;
    return login.expires_s > 0 ? gs_fail_in(err, login.outcome, "the Kerberos ticket has expired")
                               : login.outcome;
}

/* ---- From kinit ---- */

static gs_status use_cache(gs_error *err)
{
    int64_t left_s;
    gs_status status = gs_gss_ticket_life(&left_s, err);
    if (status == GS_OK && left_s > 0) {
        login.expires_s = login.next_try_s = time(NULL) + left_s;
        return GS_OK;
    }
    if (status == GS_OK)
        status = gs_fail(err, GS_UNAVAILABLE, "the Kerberos ticket has expired");
    gs_error_set(err, "%s; run kinit, or name a keytab in security.keytab or --keytab",
                 err->message);
    return login.expires_s > 0 ? GS_UNAVAILABLE : status;
}

gs_status gs_kerberos_log_in(gs_error *err)
{
    pthread_mutex_lock(&login.lock);
    gs_status status = login.keytab ? use_keytab(err) : use_cache(err);
    pthread_mutex_unlock(&login.lock);
    return status;
}

int64_t gs_kerberos_good_until_s(void)
{
    pthread_mutex_lock(&login.lock);
    int64_t until_s = login.next_try_s;
    pthread_mutex_unlock(&login.lock);
    return until_s;
}

#include "serve/http/auth.h"

#include "core/text.h"
#include "serve/listen.h"
#include "serve/rate_limit.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <strings.h>

struct gs_auth {
    const gs_server_settings *settings;
    const gs_mounts *mounts;
    gs_rate_limit *rates;
};

gs_auth *gs_auth_new(const gs_server_settings *settings, const gs_mounts *mounts)
{
    gs_auth *auth = gs_alloc(1, sizeof *auth);
    *auth = (gs_auth){settings, mounts, gs_rate_limit_new(settings)};
    return auth;
}

void gs_auth_free(gs_auth *auth)
{
    if (auth)
        gs_rate_limit_free(auth->rates);
    free(auth);
}

static bool names_this_machine(const char *host)
{
    char *name = gs_strndup(host, strcspn(host, ":"));
    struct in_addr address;
    bool is_local =
        strcasecmp(name, "localhost") == 0 || gs_text_starts_with(host, "[::1]") ||
        (inet_pton(AF_INET, name, &address) == 1 && ntohl(address.s_addr) >> 24U == IN_LOOPBACKNET);
    free(name);
    return is_local;
}

/* Without tokens, the Host is all that stops a site whose name has been pointed at 127.0.0.1. */
static bool check_host(const gs_server_settings *settings, gs_request *request)
{
    const char *host = gs_request_header(request, MHD_HTTP_HEADER_HOST);
    if (!host || !gs_is_host(host) || (settings->token_count == 0 && !names_this_machine(host))) {
        gs_reply_error(
            request, MHD_HTTP_FORBIDDEN,
            "this server does not answer to that Host; use localhost, or give it tokens");
        return false;
    }
    request->origin = gs_format("%s://%s", settings->key_path ? "https" : "http", host);
    return true;
}

static bool header_is(const gs_request *request, const char *name, const char *value)
{
    const char *sent = gs_request_header(request, name);
    return sent && value && strcasecmp(sent, value) == 0;
}

/* Browsers send no Origin for images and scripts, but say there too which site is asking. A link
 * that someone follows is let through, since the site that it was on sees nothing. */
static bool check_origin(const gs_server_settings *settings, gs_request *request)
{
    bool is_foreign;
    if (gs_request_header(request, "Origin"))
        is_foreign = !header_is(request, "Origin", request->origin) &&
                     !header_is(request, "Origin", settings->url);
    else
        is_foreign = (header_is(request, "Sec-Fetch-Site", "cross-site") ||
                      header_is(request, "Sec-Fetch-Site", "same-site")) &&
                     !header_is(request, "Sec-Fetch-Dest", "document");
    if (is_foreign)
        gs_reply_error(request, MHD_HTTP_FORBIDDEN, "pages of other sites may not use this server");
    if (settings->url) {
        free(request->origin);
        request->origin = gs_strdup(settings->url);
    }
    return !is_foreign;
}

/* Comparing digests takes the same time whatever the lengths and contents. */
static bool same_secret(const char *a, const char *b)
{
    unsigned char digests[2][SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)a, strlen(a), digests[0]);
    SHA256((const unsigned char *)b, strlen(b), digests[1]);
    return CRYPTO_memcmp(digests[0], digests[1], SHA256_DIGEST_LENGTH) == 0;
}

static size_t address_slot(const gs_auth *auth, const gs_request *request)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
    return gs_rate_limit_slot(auth->rates, gs_host_of(info->client_addr).text);
}

/* Returns the caller's slot. */
static size_t identify(const gs_auth *auth, gs_request *request)
{
    const gs_server_settings *settings = auth->settings;
    const char *header = gs_request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!header && settings->token_count == 0)
        request->caller = (gs_caller){"local", GS_READ | GS_PUSH | GS_ADMIN, false, NULL};
    if (!header || !gs_text_starts_with_any_case(header, "Bearer "))
        return address_slot(auth, request);

    const char *token = header + 7;
    for (size_t i = 0; i < settings->token_count; i++)
        if (same_secret(token, settings->tokens[i].secret)) {
            request->caller = (gs_caller){settings->tokens[i].name, settings->tokens[i].rights,
                                          false, settings->tokens[i].grant};
            return i;
        }
    for (size_t i = 0; i < auth->mounts->count; i++) {
        const gs_mount *mount = &auth->mounts->items[i];
        /* The cause may name hosts, which a caller who is not yet known must not see. */
        if (mount->service->identify &&
            mount->service->identify(mount->context, token, &request->provider_name,
                                     &(gs_error){0}) != GS_OK)
            gs_reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE,
                           "the token cannot be checked now; send the request again");
        if (request->provider_name) {
            request->caller = (gs_caller){request->provider_name, GS_PUSH, true, NULL};
            return gs_rate_limit_slot(auth->rates, request->provider_name);
        }
    }
    return address_slot(auth, request);
}

static bool check_rate(gs_auth *auth, size_t slot, gs_request *request)
{
    bool is_within = gs_rate_limit_take(auth->rates, slot);
    if (!is_within)
        gs_reply_error(request, MHD_HTTP_TOO_MANY_REQUESTS,
                       "more than %u requests a second (server.limits.requests_per_second)",
                       auth->settings->requests_per_second);
    return is_within;
}

bool gs_auth_admit(gs_auth *auth, gs_request *request)
{
    return check_host(auth->settings, request) && check_origin(auth->settings, request) &&
           check_rate(auth, identify(auth, request), request) && request->code == 0;
}

bool gs_auth_authorise(gs_request *request, gs_right needed)
{
    static const char *const names[] = {
        [GS_QUERY] = "read", [GS_READ] = "read", [GS_PUSH] = "push", [GS_ADMIN] = "admin"};
    if (gs_has_right(request->caller.rights, needed))
        return true;
    if (request->caller.grant && needed == GS_READ)
        gs_reply_error(request, MHD_HTTP_FORBIDDEN,
                       "\"%s\" is limited to its tables, which it can read with POST /api/query",
                       request->caller.name);
    else if (request->caller.name)
        gs_reply_error(request, MHD_HTTP_FORBIDDEN, "this needs the %s right, which \"%s\" lacks",
                       names[needed], request->caller.name);
    else
        gs_reply_error(request, MHD_HTTP_UNAUTHORIZED,
                       "send a valid token, as \"Authorization: Bearer TOKEN\"");
    return false;
}

#include "serve/listen.h"

#include "core/log.h"

#include <netdb.h>
#include <unistd.h>

gs_host_text gs_host_of(const struct sockaddr *address)
{
    gs_host_text host = {""};
    getnameinfo(address, sizeof(struct sockaddr_in6), host.text, sizeof host.text, NULL, 0,
                NI_NUMERICHOST);
    return host;
}

gs_status gs_listen(const gs_server_settings *settings, const char *address,
                    const char *how_to_change, gs_listen_socket *out, gs_error *err)
{
    *out = (gs_listen_socket){.descriptor = -1};
    gs_listen_address parsed;
    gs_status status = gs_listen_address_parse(settings, address, &parsed, err);
    if (status != GS_OK)
        return status;
    struct sockaddr *own = (struct sockaddr *)&parsed.socket;
    int fd = out->descriptor =
        socket(own->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, own, parsed.size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, own, &parsed.size) != 0)
        return gs_fail(err, GS_FAILED, "cannot listen on %s: %m; choose another %s", address,
                       how_to_change);

    char port[NI_MAXSERV];
    getnameinfo(own, parsed.size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    out->text =
        gs_format(own->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", gs_host_of(own).text, port);
    out->is_loopback = parsed.is_loopback;
    if (!parsed.is_loopback && !settings->key_path)
        gs_log(GS_LOG_WARNING,
               "tokens and positions cross the network unencrypted; set server.tls");
    return GS_OK;
}

void gs_listen_socket_close(gs_listen_socket *listening)
{
    if (listening->descriptor >= 0)
        close(listening->descriptor);
    free(listening->text);
}

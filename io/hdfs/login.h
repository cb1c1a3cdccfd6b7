/* Authentication to one WebHDFS server: by a user name, a delegation token or, once it has asked
 * for that, by Kerberos. Threads may share a login. */
#pragma once
#include "io/http.h"

typedef struct gs_webhdfs_login gs_webhdfs_login;

/* `query` is what the server's URL has after its "?", and may be empty. `user` and `token` may be
 * NULL. */
gs_webhdfs_login *gs_webhdfs_login_new(const char *origin, const char *query, const char *user,
                                       const char *token);
void gs_webhdfs_login_free(gs_webhdfs_login *login);

/* Sends a request without a body to that server. `url` has a query. */
gs_status gs_webhdfs_login_ask(gs_webhdfs_login *login, gs_http *http, const char *method,
                               const char *url, gs_http_reply *reply, gs_error *err);

/* Sends a request on to where that server has redirected it, which must be to itself. */
gs_status gs_webhdfs_login_follow(gs_webhdfs_login *login, gs_http *http,
                                  const gs_http_request *request, gs_http_reply *reply,
                                  gs_error *err);

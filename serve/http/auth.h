/* Authentication, authorisation and rate limits. Each check that fails sets the reply. */
#pragma once
#include "serve/http/request.h"

typedef struct {
    const gs_service *service;
    void *context;
} gs_mount;

typedef GS_LIST(gs_mount) gs_mounts;

typedef struct gs_auth gs_auth;

/* Borrows both. */
gs_auth *gs_auth_new(const gs_server_settings *settings, const gs_mounts *mounts);
void gs_auth_free(gs_auth *auth);

/* Checks Host and Origin, then the token and the rate. Sets the request's origin and caller. */
bool gs_auth_admit(gs_auth *auth, gs_request *request);

bool gs_auth_authorise(gs_request *request, gs_right needed);

/* One request to S3 through aws-c-s3, which signs it, and sends a large upload in parts. */
#pragma once
#include "io/http.h"

typedef struct {
    const char *name, *value;
} gs_s3_header;

typedef struct {
    const char *method;      /* NULL for GET */
    const char *key;         /* of the object, or the prefix that is listed */
    const char *query;       /* a listing's, escaped; NULL for an object */
    gs_s3_header headers[2]; /* either may be zeroed */
    gs_bytes body;
} gs_s3_request;

typedef struct {
    const char *url, *origin, *region;
    const struct aws_credentials *credentials;
} gs_s3_target;

/* As gs_http_send: GS_OK for a reply of any code. Fills a zeroed `reply`. */
gs_status gs_s3_transfer(const gs_s3_target *target, const gs_s3_request *request,
                         gs_http_reply *reply, gs_error *err);

/* A source of short-lived keys to parts of a bucket, as a REST catalog is for its tables. */
#pragma once
#include "io/fs/fs.h"

#include <jansson.h>

typedef struct {
    gs_s3_options options; /* NULL for what the vendor does not say */
    json_t *owner;         /* holds their text; the receiver releases it */
} gs_s3_grant;

typedef struct gs_s3_vendor {
    /* One attempt, on any thread. `renews` says that the store has refused the last grant. */
    gs_status (*grant)(void *context, const char *key, bool renews, gs_s3_grant *out,
                       gs_error *err);
    void *context;
} gs_s3_vendor;

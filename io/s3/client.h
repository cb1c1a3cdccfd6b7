/* One signed request to a bucket of Amazon's S3, or of a store that speaks its protocol. */
#pragma once
#include "io/fs/fs.h"
#include "io/s3/transfer.h"

#include <libxml/tree.h>

typedef struct gs_s3 gs_s3;

/* Borrows what `options` points to. What it leaves out comes from its vendor, or as it does for
 * AWS's own tools. */
gs_status gs_s3_new(gs_bytes bucket, const gs_fs_options *options, gs_s3 **out, gs_error *err);
void gs_s3_free(gs_s3 *client);

/* Tries once, follows no redirect, and turns a refusal into a status: GS_CONFLICT for a condition
 * that does not hold, GS_BAD_INPUT for a range past the end. Free `reply` whatever the result. */
gs_status gs_s3_call(gs_s3 *client, const gs_s3_request *request, gs_http_reply *reply,
                     gs_error *err);

/* NULL unless the body is XML whose root has that name. Release it with xmlFreeDoc. */
xmlDoc *gs_s3_parse(const gs_http_reply *reply, const char *root);

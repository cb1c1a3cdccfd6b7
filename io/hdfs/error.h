/* What a WebHDFS refusal means. The HTTP code says little: a standby, safe mode, a file that
 * exists, a full quota and a missing permission are all 403. */
#pragma once
#include "io/http.h"

/* The server's own words are left out if they repeat one of `secrets`. */
gs_status gs_webhdfs_explain(const gs_http_reply *reply, const gs_strings *secrets, gs_error *err);

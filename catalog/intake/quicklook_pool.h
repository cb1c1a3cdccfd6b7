/* Quick-looks for a server's requests, fetched on threads of their own. A browser opens only six
 * connections to a server, so requests that waited for a hung host would block a page's others. */
#pragma once
#include "catalog/intake/quicklook.h"

typedef struct gs_quicklook_pool gs_quicklook_pool;

/* Borrows `intake`. */
gs_quicklook_pool *gs_quicklook_pool_new(const gs_catalog_intake *intake);

/* Waits for the downloads in progress, which the intake's `stop` cuts short. */
void gs_quicklook_pool_free(gs_quicklook_pool *pool);

/* Fills `image`, which is empty. GS_NOT_FOUND if the Item has none that may be fetched. Waits at
 * most 2 s for a download, and not at all if its host has just been slower than that. The result is
 * then GS_UNAVAILABLE, and the download goes on for a later call. Any thread may call it. */
gs_status gs_quicklook_pool_get(gs_quicklook_pool *pool, const json_t *item, gs_buffer *image,
                                gs_error *err);

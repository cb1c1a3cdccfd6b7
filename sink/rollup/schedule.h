/* When a running worker publishes a rollup. Publishing rewrites stored rows, and until then each
 * query has to merge the backlog, so it waits until the two are about as much work. */
#pragma once
#include "sink/rollup/publication.h"

/* Whether it rewrites so little that it can follow every commit. */
bool gs_publication_is_small(const gs_publication *publication);

/* How many more events make it worth its cost; 0 if it is already. */
int64_t gs_publication_events_to_wait_for(const gs_publication *publication);

/* Into how many shares to divide it among `workers`. */
size_t gs_publication_share_count(const gs_publication *publication, size_t workers);

/* Shares one publication among workers, by range of keys.
 *
 * A worker announces it in a property of the rollup's table. Each worker then claims a share there,
 * writes its files, and records the manifest that lists them. Whoever finds every share done makes
 * the commit. A share whose worker has gone quiet is claimed again, and the first result counts. */
#pragma once
#include "sink/rollup/publication.h"

/* GS_CONFLICT if another worker has announced or published first. */
gs_status gs_sharing_announce(const gs_publication *publication, size_t share_count, gs_error *err);

bool gs_sharing_is_announced(const gs_table *table);

/* Works on the announced publication, which starts at `from`, until it has been committed.
 * GS_CONFLICT if another worker ended it, or it could not be completed and has been withdrawn. */
gs_status gs_sharing_help(gs_publisher *publisher, const gs_watermark *from,
                          const atomic_bool *stop, gs_error *err);

/* The remote-sensing catalog as SQL views over its Iceberg table. */
#pragma once
#include "query/session.h"

/* Adds `catalog` and `catalog_collections`, the latest revision of each record. In a session that
 * is `locked_down` they hold no link. Borrows `fs`. */
void gs_sql_add_catalog(gs_session *session, gs_fs *fs, const char *location, bool locked_down);

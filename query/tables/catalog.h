#pragma once
#include "pipeline/config/settings.h"
#include "query/session.h"

/* Adds `catalog` and `catalog_collections`, the latest revision of each record, if the config has a
 * catalog. In a session that is `locked_down` they hold no link. Borrows `settings`. */
void gs_sql_add_catalog(gs_session *session, const gs_settings *settings, bool locked_down);

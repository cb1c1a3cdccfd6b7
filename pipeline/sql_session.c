#include "pipeline/sql_session.h"

#include "pipeline/settings_rollups.h"
#include "pipeline/sql_catalog.h"
#include "pipeline/sql_features.h"

gs_session *gs_sql_session_open(const gs_site *site, gs_session_options options)
{
    const gs_settings *settings = site->settings;
    /* Pruning by another level than the table's would lose rows, whatever the config says now. */
    int stored_level = site->table ? gs_site_geoid_level(site) : 0;
    options.geoid_level = stored_level > 0 ? stored_level : settings->enrich.geoid_level;
    gs_session *session = gs_session_new(&options);

    gs_sql_add_catalog(session, settings, options.locked_down);
    if (!settings->table.location)
        return session;
    gs_sql_add_reference(session, site);
    for (size_t i = 0; i < settings->rollups->count; i++)
        gs_session_add_iceberg(session, settings->rollups->items[i].name, site->fs,
                               settings->rollups->items[i].location,
                               settings->rollups->items[i].table_name);
    gs_session_add_iceberg(session, "events", site->fs, settings->table.location,
                           settings->table.name);
    return session;
}

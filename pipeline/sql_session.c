#include "pipeline/sql_session.h"

#include "pipeline/config/catalog.h"
#include "pipeline/sql_rejects.h"
#include "query/tables/catalog.h"
#include "query/tables/features.h"

gs_session *gs_sql_session_open(const gs_table_context *table_context, gs_session_options options)
{
    const gs_settings *settings = table_context->settings;
    /* Pruning by another level than the table's would lose rows, whatever the config says now. */
    int stored_level = table_context->table ? gs_table_context_geoid_level(table_context) : 0;
    options.geoid_level = stored_level > 0 ? stored_level : settings->enrich.geoid_level;
    /* Through a server, a reader could hash any number and so find its owner's trail. */
    if (table_context->table && !options.locked_down)
        options.hash_key = gs_privacy_table_key(settings->privacy, table_context->table);
    gs_session *session = gs_session_new(&options);

    for (size_t i = 0; i < settings->view_count; i++)
        gs_session_add_config_view(session, &settings->views[i]);
    if (settings->catalog)
        gs_sql_add_catalog(session, settings->catalog->opened_fs, settings->catalog->location,
                           options.locked_down);
    if (!settings->table.location)
        return session;
    gs_sql_add_rejects(session, table_context);
    gs_sql_add_reference(session, gs_table_context_reference_options(table_context));
    gs_session_add_rollups(session, &settings->rollups, table_context->fs, settings->table.location,
                           settings->table.name);
    gs_session_add_iceberg(session, "events", table_context->fs, settings->table.location,
                           settings->table.name);
    return session;
}

/* Where the table lies, if the config leaves that to the metastore. */
#include "pipeline/config/sections.h"
#include "table/table.h"

void gs_settings_place_table(gs_settings *settings, const char *location)
{
    settings->table.location = settings->feed.table_location =
        gs_config_keep(settings->config, gs_strdup(location));
    gs_place_rollups(settings);
}

gs_status gs_settings_find_table(gs_settings *settings, gs_error *err)
{
    gs_table_name *name = &settings->table.name;
    if (name->placement == GS_PLACED_EXACTLY)
        return GS_OK;
    char *location;
    gs_status status = gs_table_locate(*name, &location, err);
    if (status == GS_OK) {
        name->placement = GS_PLACED_EXACTLY;
        gs_settings_place_table(settings, location);
    }
    free(location);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

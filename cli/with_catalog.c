#include "cli/with_catalog.h"

gs_status gs_with_catalog(const gs_arguments *arguments, gs_catalog_opening opening,
                          gs_catalog_action *action, gs_error *err)
{
    gs_settings *settings;
    gs_catalog_context catalog_context = {0};
    gs_status status = gs_settings_load(arguments->operands.items[0], &settings, err);
    if (status == GS_OK)
        status = gs_catalog_context_open(settings, opening, &catalog_context, err);
    if (status == GS_OK)
        status = action(arguments, &catalog_context, err);
    gs_catalog_context_close(&catalog_context);
    gs_settings_free(settings);
    return status;
}

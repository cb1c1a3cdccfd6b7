#include "cli/with_table.h"

gs_status gs_with_table(const gs_arguments *arguments, gs_table_context_action *action,
                        gs_error *err)
{
    gs_settings *settings;
    gs_table_context table_context = {0};
    gs_status status = gs_settings_load(arguments->operands.items[0], &settings, err);
    if (status == GS_OK)
        status = gs_table_context_open(settings, &table_context, err);
    if (status == GS_OK)
        status = action(arguments, &table_context, err);
    gs_table_context_close(&table_context);
    gs_settings_free(settings);
    return status;
}

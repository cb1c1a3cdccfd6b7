#include "cli/command.h"

#include <string.h>

static bool operands_fit(const char *usage, size_t count)
{
    size_t required = 0, optional = 0;
    for (const char *c = usage; *c; c++)
        if (*c == '[')
            optional++;
        else if (c == usage || c[-1] == ' ')
            required++;
    return count >= required && (count <= required + optional || strstr(usage, "..."));
}

static gs_status run_on_table(const gs_arguments *arguments, const gs_settings *settings,
                              gs_error *err)
{
    gs_table_context context = {0};
    gs_status status = gs_table_context_open(settings, &context, err);
    if (status == GS_OK)
        status = arguments->command->run_on_table(arguments, &context, err);
    gs_table_context_close(&context);
    return status;
}

static gs_status run_on_config(const gs_arguments *arguments, gs_config_action *action,
                               gs_error *err)
{
    gs_settings *settings;
    gs_status status = gs_settings_load(arguments->operands.items[0], &settings, err);
    if (status == GS_OK)
        status = action(arguments, settings, err);
    gs_settings_free(settings);
    return status;
}

gs_status gs_command_run_on_catalog(const gs_arguments *arguments, gs_catalog_opening opening,
                                    gs_catalog_action *action, gs_error *err)
{
    gs_settings *settings;
    gs_catalog_context context = {0};
    gs_status status = gs_settings_load(arguments->operands.items[0], &settings, err);
    if (status == GS_OK)
        status = gs_catalog_context_open(settings, opening, &context, err);
    if (status == GS_OK)
        status = action(arguments, &context, err);
    gs_catalog_context_close(&context);
    gs_settings_free(settings);
    return status;
}

gs_status gs_command_run(const gs_arguments *arguments, gs_error *err)
{
    const gs_command *command = arguments->command;
    if (!operands_fit(command->operands, arguments->operands.count))
        return gs_fail(err, GS_BAD_USAGE, "usage: geosluice %s %s", command->name,
                       command->operands);
    if (command->run_on_catalog)
        return gs_command_run_on_catalog(arguments, command->opening, command->run_on_catalog, err);
    if (command->run_on_table)
        return run_on_config(arguments, run_on_table, err);
    if (command->run_on_config)
        return run_on_config(arguments, command->run_on_config, err);
    return command->run(arguments, err);
}

const char *gs_command_word(const gs_command *command)
{
    const char *space = strrchr(command->name, ' ');
    return space ? space + 1 : command->name;
}

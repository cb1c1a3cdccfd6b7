#include "cli/command.h"

#include <string.h>

char *gs_help_form_of(const gs_option *option)
{
    char letter[] = {'-', option->letter, ',', ' ', '\0'};
    return gs_format("%s--%s%s%s", option->letter ? letter : "", option->name,
                     option->value ? " " : "", option->value ? option->value : "");
}

static void print_option(const gs_option *option, FILE *out)
{
    char *form = gs_help_form_of(option);
    int indent = option->letter ? 2 : 6;
    fprintf(out, "%*s%-*s %s\n", indent, "", 34 - indent, form, option->help);
    free(form);
}

static void print_group(const gs_command *group, FILE *out)
{
    int width = 0;
    for (const gs_command *const *command = group->subcommands; *command; command++)
        width = GS_MAX(width, (int)strlen((*command)->name));
    fputs("Commands:\n", out);
    for (const gs_command *const *command = group->subcommands; *command; command++)
        fprintf(out, "  %-*s  %s\n", width, (*command)->name, (*command)->summary);
    fputs("\n\"geosluice COMMAND --help\" gives an example and the options.\n", out);
}

void gs_help_print(const gs_command *command, FILE *out)
{
    fprintf(out, "%s.\n\n", command->summary);
    if (command->example)
        fprintf(out, "Example:\n  %s\n\n", command->example);
    if (command->subcommands) {
        print_group(command, out);
        return;
    }
    fprintf(out, "Usage:\n  geosluice %s %s [OPTION...]\n\nOptions:\n", command->name,
            command->operands);
    for (const gs_option *option = command->options; option && option->name; option++)
        print_option(option, out);
    print_option(&(gs_option){GS_JSON_LOG_OPTION, NULL, "log JSON objects, one a line", 0}, out);
}

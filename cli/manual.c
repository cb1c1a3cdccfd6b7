/* The man page, made from the tables that --help reads. */
#include "cli/command.h"

/* One line of text, with nothing in it that roff would act on or turn into another character. */
static void print_text(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text++) {
        const char *escape = *text == '\\'   ? "\\e"
                             : *text == '-'  ? "\\-"
                             : *text == '\'' ? "\\(aq"
                             : *text == '\n' ? "\n\\&"
                                             : NULL;
        fputs(escape ? escape : (char[]){*text, '\0'}, stdout);
    }
    putchar('\n');
}

static void print_entry(const char *term, const char *meaning)
{
    puts(".TP\n.B");
    print_text(term);
    print_text(meaning);
}

static void print_command(const gs_command *command)
{
    if (command->subcommands) {
        for (const gs_command *const *member = command->subcommands; *member; member++)
            print_command(*member);
        return;
    }
    printf(".SS %s %s\n", command->name, command->operands);
    print_text(command->summary);
    puts(".IP\n.EX");
    print_text(command->example);
    puts(".EE");
    for (const gs_option *option = command->options; option && option->name; option++) {
        char *form = gs_help_form_of(option);
        print_entry(form, option->help);
        free(form);
    }
}

static gs_status print_manual(const gs_arguments *arguments, gs_error *err)
{
    (void)err;
    puts(".TH GEOSLUICE 1 \"\" \"geosluice " GS_VERSION "\"\n"
         ".SH NAME\ngeosluice \\- tag located events with region, cell and grid ids\n"
         ".SH SYNOPSIS\n.B geosluice\n.IR \"COMMAND \" [ OPERAND \"...] [\" OPTION ...]\n"
         ".SH DESCRIPTION");
    printf("%s.\n", arguments->program->summary);
    print_text("Data goes to standard output, and the log to standard error. Every command takes "
               "--help, and --" GS_JSON_LOG_OPTION " for a log of JSON objects.");
    puts(".SH COMMANDS");
    print_command(arguments->program);
    puts(".SH EXIT STATUS");
    print_entry("0", "finished, or stopped cleanly");
    print_entry("1", "the command failed");
    print_entry("2", "the command line is wrong");
    print_entry("78", "the config is wrong");
    puts(".SH SEE ALSO");
    print_text(
        "The manual in share/doc/geosluice/docs, where reference/config.md lists every key.");
    return GS_OK;
}

const gs_command gs_manual_command = {
    .name = "manual",
    .operands = "",
    .summary = "Print the man page",
    .example = "geosluice manual | man -l -",
    .run = print_manual,
};

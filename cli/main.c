#include "cli/command.h"
#include "cli/terminal.h"

#include <stdio.h>
#include <string.h>
#include <sysexits.h>

enum {
    EXIT_BAD_USAGE = 2
};

static const gs_command *const commands[] = {
    &gs_init_command,     &gs_run_command,      &gs_enrich_command,
    &gs_query_command,    &gs_replay_command,   &gs_serve_command,
    &gs_catalog_command,  &gs_validate_command, &gs_status_command,
    &gs_layers_command,   &gs_rejects_command,  &gs_maintain_command,
    &gs_check_command,    &gs_erase_command,    &gs_register_command,
    &gs_generate_command, &gs_manual_command,   NULL,
};

static const gs_command program = {
    .name = "",
    .summary = "geosluice tags located events with region, cell and grid ids and commits them to "
               "an Iceberg table",
    .subcommands = commands,
};

static int run_command(const gs_command *command, int count, char **words)
{
    gs_error err;
    gs_arguments arguments;
    gs_status status = gs_arguments_parse(command->options, count, words, &arguments, &err);
    arguments.program = &program;
    arguments.command = command;
    if (arguments.wants_json_log)
        gs_terminal_use_json();
    if (status == GS_OK && arguments.wants_help)
        gs_help_print(command, stdout);
    else if (status == GS_OK)
        status = gs_command_run(&arguments, &err);
    gs_arguments_free(&arguments);
    gs_terminal_end_progress();

    if (status == GS_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = gs_fail(&err, GS_FAILED, "cannot write to standard output");
    if (status == GS_OK)
        return EXIT_SUCCESS;
    gs_log(GS_LOG_ERROR, "%s", err.message);
    if (status == GS_BAD_USAGE) {
        gs_log(GS_LOG_INFO, "See \"geosluice %s --help\".", command->name);
        return EXIT_BAD_USAGE;
    }
    return status == GS_BAD_CONFIG ? EX_CONFIG : EXIT_FAILURE;
}

/* `words` starts with the name of `group`. */
static int dispatch(const gs_command *group, int count, char **words)
{
    if (!group->subcommands)
        return run_command(group, count, words);
    const char *word = count > 1 ? words[1] : "";
    for (const gs_command *const *command = group->subcommands; *command; command++)
        if (strcmp(gs_command_word(*command), word) == 0)
            return dispatch(*command, count - 1, words + 1);

    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        gs_help_print(group, stdout);
        return EXIT_SUCCESS;
    }
    if (*word)
        gs_log(GS_LOG_ERROR, "unknown command \"%s\"", word);
    gs_help_print(group, stderr);
    return EXIT_BAD_USAGE;
}

int main(int count, char **words)
{
    gs_log_set_handler(gs_terminal_log);
    if (count > 1 && strcmp(words[1], "--version") == 0) {
        puts("geosluice " GS_VERSION);
        return EXIT_SUCCESS;
    }
    return dispatch(&program, count, words);
}

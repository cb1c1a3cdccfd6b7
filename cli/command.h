/* A command is a table: its operands and options, its help, and the function that runs it. */
#pragma once
#include "cli/arguments.h"
#include "pipeline/catalog_context.h"
#include <stdio.h>

typedef gs_status gs_config_action(const gs_arguments *arguments, const gs_settings *settings,
                                   gs_error *err);
typedef gs_status gs_table_action(const gs_arguments *arguments, gs_table_context *context,
                                  gs_error *err);
typedef gs_status gs_catalog_action(const gs_arguments *arguments, gs_catalog_context *context,
                                    gs_error *err);

struct gs_command {
    const char *name;     /* of a subcommand, with its group's: "catalog add" */
    const char *operands; /* as --help shows them: [OPTIONAL] and REPEATED... are enforced */
    const char *summary;
    const char *example;
    const gs_option *options; /* NULL, or ends with a NULL name */

    /* Exactly one of these five is set. The last three get the config that the first operand names,
     * its existing table, or its catalog. */
    const gs_command *const *subcommands; /* ends with NULL */
    gs_status (*run)(const gs_arguments *arguments, gs_error *err);
    gs_config_action *run_on_config;
    gs_table_action *run_on_table;
    gs_catalog_action *run_on_catalog;

    gs_catalog_opening opening; /* for `run_on_catalog` */
};

/* Checks the number of operands, opens what `arguments->command` asks for, and runs it. */
gs_status gs_command_run(const gs_arguments *arguments, gs_error *err);

/* For a `run` that has work to do before the catalog is opened. */
gs_status gs_command_run_on_catalog(const gs_arguments *arguments, gs_catalog_opening opening,
                                    gs_catalog_action *action, gs_error *err);

/* The last word of a command's name. */
const char *gs_command_word(const gs_command *command);

/* ---- The text of --help ---- */

/* A command's example and options, or a group's commands. */
void gs_help_print(const gs_command *command, FILE *out);

/* "-o, --output FILE". The caller frees it. */
char *gs_help_form_of(const gs_option *option);

/* The top-level commands. Each is defined in the file of its name. */
extern const gs_command gs_catalog_command, gs_check_command, gs_enrich_command, gs_erase_command,
    gs_generate_command, gs_init_command, gs_layers_command, gs_maintain_command, gs_manual_command,
    gs_query_command, gs_register_command, gs_rejects_command, gs_replay_command, gs_run_command,
    gs_serve_command, gs_status_command, gs_validate_command;

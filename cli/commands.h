/* Each is defined in the file of its name. */
#pragma once
#include "cli/arguments.h"

extern const gs_command gs_run_command;
extern const gs_command gs_validate_command;
extern const gs_command gs_status_command;
extern const gs_command gs_rejects_command;
extern const gs_command gs_layers_command;
extern const gs_command gs_enrich_command;
extern const gs_command gs_generate_command;
extern const gs_command gs_query_command;
extern const gs_command gs_replay_command;
extern const gs_command gs_maintain_command;
extern const gs_command gs_check_command;
extern const gs_command gs_register_command;
extern const gs_command gs_serve_command;
extern const gs_command gs_catalog_command;
extern const gs_command gs_init_command;
extern const gs_command gs_manual_command;

/* The group of them all, defined in main.c. */
extern const gs_command gs_program;

/* The top-level commands. Each is defined in the file of its name. */
#pragma once
#include "cli/command.h"

extern const gs_command gs_catalog_command, gs_check_command, gs_enrich_command,
    gs_generate_command, gs_init_command, gs_layers_command, gs_maintain_command, gs_manual_command,
    gs_query_command, gs_register_command, gs_rejects_command, gs_replay_command, gs_run_command,
    gs_serve_command, gs_status_command, gs_validate_command;

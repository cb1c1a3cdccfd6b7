/* The text of --help. */
#pragma once
#include "cli/command.h"

#include <stdio.h>

/* A command's example and options, or a group's commands. */
void gs_help_print(const gs_command *command, FILE *out);

/* "-o, --output FILE". The caller frees it. */
char *gs_help_form_of(const gs_option *option);

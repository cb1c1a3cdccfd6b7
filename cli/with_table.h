#pragma once
#include "cli/arguments.h"
#include "pipeline/table_context.h"

typedef gs_status gs_table_context_action(const gs_arguments *arguments,
                                          gs_table_context *table_context, gs_error *err);

/* Runs `action` on the existing table of the config that is the command's first operand. */
gs_status gs_with_table(const gs_arguments *arguments, gs_table_context_action *action,
                        gs_error *err);

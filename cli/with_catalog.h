#pragma once
#include "cli/arguments.h"
#include "pipeline/catalog_context.h"

typedef gs_status gs_catalog_action(const gs_arguments *arguments,
                                    gs_catalog_context *catalog_context, gs_error *err);

/* Runs `action` on the catalog of the config that is the command's first operand. */
gs_status gs_with_catalog(const gs_arguments *arguments, gs_catalog_opening opening,
                          gs_catalog_action *action, gs_error *err);

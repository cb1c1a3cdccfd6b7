/* The subcommands of "catalog". */
#pragma once
#include "cli/command.h"

extern const gs_command gs_catalog_add_command, gs_catalog_delete_command;
extern const gs_command gs_catalog_search_command;
extern const gs_command gs_catalog_restrict_command, gs_catalog_grant_command,
    gs_catalog_grants_command;
extern const gs_command gs_catalog_backup_command, gs_catalog_restore_command,
    gs_catalog_check_command, gs_catalog_reindex_command;
extern const gs_command gs_catalog_convert_command;
extern const gs_command gs_catalog_provider_command, gs_catalog_pull_command,
    gs_catalog_rejects_command;

/* Appends the file of metadata that a command line names, or for "-"
 * standard input. Stops once it is past the converter's limit, which the converter then reports. */
gs_status gs_read_document(const char *path, gs_buffer *out, gs_error *err);

#include "cli/catalog/commands.h"
#include "cli/command.h"

const gs_command gs_catalog_command = {
    .name = "catalog",
    .summary = "Keep and search a catalog of remote-sensing records",
    .subcommands =
        (const gs_command *const[]){
            &gs_catalog_add_command,
            &gs_catalog_search_command,
            &gs_catalog_convert_command,
            &gs_catalog_provider_command,
            &gs_catalog_pull_command,
            &gs_catalog_rejects_command,
            &gs_catalog_delete_command,
            &gs_catalog_restrict_command,
            &gs_catalog_grants_command,
            &gs_catalog_grant_command,
            &gs_catalog_backup_command,
            &gs_catalog_restore_command,
            &gs_catalog_check_command,
            &gs_catalog_reindex_command,
            NULL,
        },
};

#include "cli/command.h"
#include "pipeline/config/settings.h"
#include "table/table.h"

#include <stdio.h>

static gs_status move(gs_fs *fs, const char *location, gs_table_name name, gs_error *err)
{
    gs_status status = gs_table_register(fs, location, name, err);
    if (status != GS_OK && status != GS_CONFLICT)
        return status;
    printf("%s %s in the metastore\n", name.text, status == GS_OK ? "is now" : "was already");
    return GS_OK;
}

static gs_status move_all(const gs_arguments *arguments, const gs_settings *settings, gs_error *err)
{
    (void)arguments;
    const gs_table_settings *table = &settings->table;
    if (!table->name.text || !table->has_own_location)
        return gs_fail(
            err, GS_BAD_CONFIG,
            "this needs table.name and table.metastore in %s, and the folder as table.location",
            settings->path);
    gs_fs *fs;
    gs_status status = gs_fs_open(table->location, &table->fs, &fs, err);
    if (status == GS_OK)
        status = move(fs, table->location, table->name, err);
    for (size_t i = 0; status == GS_OK && i < settings->rollups.count; i++) {
        const gs_rollup_options *rollup = &settings->rollups.items[i];
        status = move(fs, rollup->nested_location, rollup->table_name, err);
        if (status == GS_NOT_FOUND) /* the next run makes it */
            status = GS_OK;
    }
    gs_fs_close(fs);
    return status;
}

const gs_command gs_register_command = {
    .name = "register",
    .operands = "CONFIG",
    .summary = "Move a table and its rollups from their folder into the config's metastore",
    .example = "geosluice register pipeline.yaml",
    .run_on_config = move_all,
};

/* catalog backup, restore, check and reindex. */
#include "catalog/store/backup.h"
#include "cli/catalog/commands.h"
#include "core/log.h"
#include "table/location.h"

#include <inttypes.h>

/* The caller frees `*out`. */
static gs_status find_folder(const gs_arguments *arguments, const gs_settings *settings, char **out,
                             gs_error *err)
{
    const char *location = arguments->operands.count > 1 ? arguments->operands.items[1]
                                                         : settings->catalog->backup_location;
    *out = location ? gs_location_uri(location) : NULL;
    return location ? GS_OK
                    : gs_fail(err, GS_BAD_USAGE, "name a folder, or set catalog.backup.location");
}

static gs_status back_up(const gs_arguments *arguments, gs_catalog_context *context, gs_error *err)
{
    char *folder;
    gs_catalog_totals totals;
    gs_status status = find_folder(arguments, context->settings, &folder, err);
    if (status == GS_OK)
        status = gs_catalog_back_up(context->catalog, folder, &totals, err);
    if (status == GS_OK)
        gs_log(GS_LOG_INFO, "%s holds %" PRId64 " revisions, %" PRId64 " of them new", folder,
               totals.revision, totals.rows);
    free(folder);
    return status;
}

const gs_command gs_catalog_backup_command = {
    .name = "catalog backup",
    .operands = "CONFIG [FOLDER]",
    .summary = "Copy to a folder the revisions that it lacks",
    .example = "geosluice catalog backup pipeline.yaml /backups/catalog",
    .run_on_catalog = back_up,
};

static gs_status merge_index(const gs_arguments *arguments, gs_catalog_context *context,
                             gs_error *err)
{
    (void)arguments;
    return gs_catalog_merge_index(context->catalog, err);
}

const gs_command gs_catalog_reindex_command = {
    .name = "catalog reindex",
    .operands = "CONFIG",
    .summary = "Rebuild the search index from the table",
    .example = "geosluice catalog reindex pipeline.yaml",
    .run_on_catalog = merge_index,
    .opening = GS_CATALOG_REINDEXED,
};

static gs_status run_restore(const gs_arguments *arguments, gs_error *err)
{
    gs_settings *settings;
    gs_catalog_options options;
    gs_catalog_totals totals;
    char *folder = NULL;
    gs_status status = gs_settings_load(arguments->operands.items[0], &settings, err);
    if (status == GS_OK)
        status = gs_catalog_context_options(settings, &options, err);
    if (status == GS_OK)
        status = find_folder(arguments, settings, &folder, err);
    if (status == GS_OK)
        status = gs_catalog_restore(&options, folder, &totals, err);
    if (status == GS_OK)
        gs_log(GS_LOG_INFO, "restored %" PRId64 " revisions to %s", totals.rows, options.location);
    free(folder);
    gs_settings_free(settings);
    return status == GS_OK
               ? gs_command_run_on_catalog(arguments, GS_CATALOG_REINDEXED, merge_index, err)
               : status;
}

const gs_command gs_catalog_restore_command = {
    .name = "catalog restore",
    .operands = "CONFIG [FOLDER]",
    .summary = "Make the catalog anew from a backup",
    .example = "geosluice catalog restore pipeline.yaml /backups/catalog",
    .run = run_restore,
};

static gs_status check(const gs_arguments *arguments, gs_catalog_context *context, gs_error *err)
{
    (void)arguments;
    gs_catalog_totals totals;
    gs_status status = gs_catalog_check(context->catalog, &totals, err);
    if (status == GS_OK)
        gs_log(GS_LOG_INFO, "all %" PRId64 " revisions are whole, and the index agrees",
               totals.rows);
    return status;
}

const gs_command gs_catalog_check_command = {
    .name = "catalog check",
    .operands = "CONFIG",
    .summary = "Check that the table is whole and the index agrees with it",
    .example = "geosluice catalog check pipeline.yaml",
    .run_on_catalog = check,
};

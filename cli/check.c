#include "sink/check/check.h"
#include "cli/command.h"
#include "cli/figures.h"
#include "cli/stopping.h"
#include "pipeline/config/catalog.h"
#include "pipeline/maintain.h"

#include <stdio.h>

static void print_finding(void *context, gs_finding kind, const char *text)
{
    (void)context;
    static const char *const labels[] = {
        [GS_FINDING_DAMAGED] = "damaged",
        [GS_FINDING_REPAIRED] = "repaired",
        [GS_FINDING_UNRESTORABLE] = "cannot restore",
        [GS_FINDING_DROPPED] = "dropped",
    };
    printf("%-14s %s\n", labels[kind], text);
    fflush(stdout);
}

static void print_report(const gs_check_report *report)
{
    printf("%-14s %s manifests and %s files, %s\n", "checked",
           gs_figure_count(report->manifests).text, gs_figure_count(report->files).text,
           gs_figure_bytes(report->bytes).text);
    if (report->without_checksums > 0)
        printf("%-14s %s files, which were decoded instead; that finds only some damage\n",
               "no checksums", gs_figure_count(report->without_checksums).text);
    fflush(stdout);
}

static gs_status check_rewritable(const void *context, gs_error *err)
{
    return gs_table_context_check_rewritable(context, err);
}

static gs_status check_events(const gs_checker *checker, const gs_settings *settings, gs_error *err)
{
    gs_table_context context;
    gs_status status = gs_table_context_open(settings, &context, err);
    gs_restore_options restore = {
        .source = gs_settings_source_reader(settings),
        .enrich = &settings->enrich,
        .reference = gs_table_context_reference_options(&context),
        .upkeep = &settings->upkeep,
        .check_rewritable = check_rewritable,
        .context = &context,
    };
    if (status == GS_OK)
        status = gs_check_events(checker, context.table, &restore, &settings->rollups, err);
    gs_table_context_close(&context);
    return status;
}

static gs_status check_catalog(const gs_checker *checker, const gs_settings *settings,
                               gs_error *err)
{
    const gs_catalog_settings *catalog = settings->catalog;
    gs_table *table;
    gs_status status = gs_table_open(catalog->opened_fs, catalog->location, &table, err);
    if (status == GS_OK)
        status = gs_check_catalog(checker, table, err);
    else if (status == GS_NOT_FOUND && settings->table.location)
        status = GS_OK;
    gs_table_close(table);
    return status;
}

static gs_status check(const gs_settings *settings, gs_check_options *options, gs_error *err)
{
    gs_check_report report = {0};
    gs_checker checker = {options, &report};
    options->threads = settings->threads;
    gs_status status =
        settings->is_for_catalog_alone ? GS_OK : check_events(&checker, settings, err);
    if (status == GS_OK && settings->catalog)
        status = check_catalog(&checker, settings, err);
    if (status != GS_OK)
        return gs_settings_blame(settings, status, err);
    print_report(&report);
    uint64_t left = report.damaged - report.repaired;
    if (left == 0)
        return GS_OK;
    const char *way_on = !options->repair ? "--repair restores what it can"
                         : options->accept_loss
                             ? "restore them from a backup"
                             : "restore them from a backup, or add --accept-loss to go on without "
                               "what is lost";
    return gs_fail(err, GS_FAILED, "damaged files: %s; %s", gs_figure_count(left).text, way_on);
}

static gs_status run(const gs_arguments *arguments, gs_error *err)
{
    gs_check_options options = {.repair = gs_arguments_text(arguments, "repair"),
                                .accept_loss = gs_arguments_text(arguments, "accept-loss"),
                                .stop = gs_stop_on_signal(),
                                .on_finding = print_finding};
    if (options.accept_loss && !options.repair)
        return gs_fail(err, GS_BAD_USAGE, "--accept-loss goes with --repair");
    gs_settings *settings;
    gs_status status = gs_settings_load(arguments->operands.items[0], &settings, err);
    if (status == GS_OK)
        status = check(settings, &options, err);
    gs_settings_free(settings);
    return status;
}

const gs_command gs_check_command = {
    .name = "check",
    .operands = "CONFIG",
    .summary = "Verify the tables' manifests, files and checksums, and repair damage",
    .example = "geosluice check pipeline.yaml --repair",
    .options =
        (const gs_option[]){
            {"repair", NULL, "read damaged rows again from the source, and rebuild manifests", 0},
            {"accept-loss", NULL, "with --repair, remove what cannot be restored", 0},
            {0},
        },
    .run = run,
};

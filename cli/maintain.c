#include "pipeline/maintain.h"
#include "cli/command.h"
#include "cli/figures.h"
#include "cli/stopping.h"
#include "core/backoff.h"
#include "core/log.h"

#include <stdio.h>

static void print_files(const char *verb, gs_file_tally tally, const char *remark)
{
    printf("%-14s %s files, %s%s\n", verb, gs_figure_count(tally.files).text,
           gs_figure_bytes(tally.bytes).text, remark);
}

static void print_report(const gs_upkeep_report *report, const gs_upkeep_options *options)
{
    bool would = options->dry_run;
    if (options->retention_ms > 0)
        print_files(would ? "would drop" : "dropped", report->dropped, ", past their retention");
    print_files(would ? "would compact" : "compacted", report->compacted, "");
    if (report->written.files > 0)
        print_files("into", report->written, "");
    if (report->purged.files > 0)
        print_files(would ? "would rewrite" : "rewrote", report->purged,
                    ", without their deleted rows");
    if (report->busy.files > 0)
        print_files("left", report->busy, ", where someone else was at work");
    if (report->no_room.files > 0) {
        print_files("skipped", report->no_room, ", for lack of room to merge them");
        gs_log(GS_LOG_WARNING, "%s", report->no_room_cause.message);
    }
    printf("%-14s %s snapshots\n", would ? "would expire" : "expired",
           gs_figure_count(report->expired_snapshots).text);
    print_files(would ? "would delete" : "deleted", report->deleted, ", which nothing uses");
    if (report->waiting.files > 0)
        print_files("waiting", report->waiting, ", unused but within their grace period");
}

static gs_status maintain(const gs_arguments *arguments, const gs_settings *settings, gs_error *err)
{
    gs_upkeep_round round = {.options = settings->upkeep};
    round.options.dry_run = gs_arguments_text(arguments, "dry-run");
    round.options.stop = gs_stop_on_signal();
    round.options.quiet_ms = 0;
    if (gs_arguments_text(arguments, "reclaim-now"))
        round.options.grace_ms = round.options.history_ms = 0;
    gs_backoff_set_frees_space(true);

    gs_status status = settings->table.location
                           ? gs_maintain_events(settings, &round, err)
                           : gs_fail(err, GS_NOT_FOUND, "the catalog has no table yet");
    if (settings->catalog && (status == GS_OK || status == GS_NOT_FOUND)) {
        gs_error cause;
        gs_status of_catalog = gs_maintain_catalog(settings, &round, &cause);
        if (of_catalog != GS_NOT_FOUND)
            status = of_catalog;
        if (of_catalog != GS_NOT_FOUND && of_catalog != GS_OK)
            *err = cause;
    }
    if (status != GS_NOT_FOUND)
        print_report(&round.report, &round.options);
    return gs_settings_blame(settings, status, err);
}

const gs_command gs_maintain_command = {
    .name = "maintain",
    .operands = "CONFIG",
    .summary = "Compact the table, expire its history and delete the files that nothing uses",
    .example = "geosluice maintain pipeline.yaml --dry-run",
    .options =
        (const gs_option[]){
            {"dry-run", NULL, "say what would be done, and change nothing", 0},
            {"reclaim-now", NULL, "keep no history and give no grace; running queries may fail", 0},
            {0},
        },
    .run_on_config = maintain,
};

#include "pipeline/run.h"
#include "cli/command.h"
#include "cli/figures.h"
#include "cli/file_change.h"
#include "cli/stopping.h"
#include "cli/terminal.h"
#include "core/clock.h"
#include "serve/server.h"

enum {
    REDRAW_EVERY_MS = 200
};

typedef struct {
    gs_run_progress latest;
    int64_t first_read_ms, drawn_ms;
} meter;

static double seconds_reading(const meter *gauge)
{
    return (double)GS_MAX(gs_monotonic_ms() - gauge->first_read_ms, 1) / 1000;
}

static void show_progress(void *context, const gs_run_progress *progress)
{
    meter *gauge = context;
    int64_t now_ms = gs_monotonic_ms();
    if (progress->read == 0)
        gauge->first_read_ms = now_ms;
    gauge->latest = *progress;
    if (now_ms - gauge->drawn_ms < REDRAW_EVERY_MS)
        return;
    gauge->drawn_ms = now_ms;

    double rate = (double)progress->read / seconds_reading(gauge);
    gs_buffer line = {0};
    gs_buffer_printf(&line, "read %s (%s/s), committed %s", gs_figure_count(progress->read).text,
                     gs_figure_count((uint64_t)rate).text,
                     gs_figure_count(progress->committed->rows).text);
    if (progress->backlog > 0 && rate > 0)
        gs_buffer_printf(&line, ", %s behind, %s left",
                         gs_figure_count((uint64_t)progress->backlog).text,
                         gs_figure_duration((double)progress->backlog / rate).text);
    gs_terminal_progress(gs_buffer_text(&line));
    gs_buffer_free(&line);
}

static void log_totals(const meter *gauge)
{
    const gs_sink_totals *committed = gauge->latest.committed;
    double seconds = seconds_reading(gauge);
    gs_buffer skipped = {0};
    for (gs_skip_kind kind = 0; kind < GS_SKIP_KINDS; kind++)
        if (committed->skipped[kind] > 0)
            gs_buffer_printf(&skipped, ", %s %s", gs_skip_kind_names[kind],
                             gs_figure_count(committed->skipped[kind]).text);
    gs_log(GS_LOG_INFO, "read %s, written %s, rejected %s%s in %s (%s rows/s); files: %s, %s",
           gs_figure_count(gauge->latest.read).text, gs_figure_count(committed->rows).text,
           gs_figure_count(committed->rejects).text, gs_buffer_text(&skipped),
           gs_figure_duration(seconds).text,
           gs_figure_count((uint64_t)((double)committed->rows / seconds)).text,
           gs_figure_count(committed->files).text, gs_figure_bytes(committed->bytes).text);
    gs_buffer_free(&skipped);
}

static gs_status read_options(const gs_arguments *arguments, gs_run_options *out, gs_error *err)
{
    out->source = (gs_source_flags){
        .until_end = gs_arguments_text(arguments, "until-end"),
        .skip_gaps = gs_arguments_text(arguments, "skip-gap"),
        .keep_offsets = gs_arguments_text(arguments, "keep-offsets"),
        .skip_changed_files = gs_arguments_text(arguments, "skip-changed-files"),
    };
    out->keep_rejects = gs_arguments_text(arguments, "keep-rejects");
    out->confirm_changes = gs_arguments_text(arguments, "confirm-changes");
    const char *rollback = gs_arguments_text(arguments, "after-rollback");
    if (rollback && strcmp(rollback, "reingest") != 0 && strcmp(rollback, "skip") != 0)
        return gs_fail(err, GS_BAD_USAGE, "--after-rollback is reingest or skip, not \"%s\"",
                       rollback);
    if (rollback)
        out->after_rollback =
            strcmp(rollback, "skip") == 0 ? GS_ROLLBACK_SKIP : GS_ROLLBACK_REINGEST;

    return gs_read_file_change(arguments, &out->changed_layers, &out->changed_from_us, err);
}

static gs_status run_pipeline(const gs_arguments *arguments, gs_error *err)
{
    meter gauge = {0};
    gs_run_options options = {.on_progress = show_progress, .context = &gauge};
    gs_settings *settings = NULL;
    gs_run *run = NULL;
    gs_server *server = NULL;
    const char *address = gs_arguments_text(arguments, "listen");
    gs_status status = read_options(arguments, &options, err);
    if (status == GS_OK)
        status = gs_settings_load_to_run(arguments->operands.items[0], &settings, err);
    if (status == GS_OK) {
        options.stop = gs_stop_on_signal();
        status = gs_run_open(settings, &options, &run, err);
    }
    if (status == GS_OK && address)
        status = gs_server_start(settings, address, run, &server, err);
    if (status == GS_OK) {
        gauge.first_read_ms = gs_monotonic_ms();
        status = gs_settings_blame(settings, gs_run_execute(run, err), err);
        gs_run_log_findings(run);
        if (status == GS_OK || gauge.latest.read > 0)
            log_totals(&gauge);
    }
    if (status == GS_OK && server && !options.source.until_end && !*options.stop) {
        gs_log(GS_LOG_INFO, "the input has ended; serving until stopped");
        gs_wait_for_stop();
    }
    /* Stop background work now, or the error would be reported only after upkeep or an outage ends.
     */
    if (status != GS_OK)
        gs_stop_now();
    gs_server_stop(server);
    gs_run_close(run);
    gs_settings_free(settings);
    return status;
}

const gs_command gs_run_command = {
    .name = "run",
    .operands = "CONFIG",
    .summary = "Enrich events from Kafka or files and commit them to the table",
    .example = "geosluice run pipeline.yaml --until-end",
    .options =
        (const gs_option[]){
            {"until-end", NULL, "end a Kafka run once it has caught up", 0},
            {"listen", "HOST:PORT", "serve the dashboard and the API too, as \"serve\" does", 0},
            GS_FILE_CHANGE_OPTIONS,
            {"skip-gap", NULL, "go on though the source has lost records that were not yet read",
             0},
            {"keep-offsets", NULL, "go on at the same offsets in a topic that was migrated", 0},
            {"keep-rejects", NULL, "go on though a table's first records are all rejects", 0},
            {"confirm-changes", NULL, "accept changed fields, layers, cells, grids or rollups", 0},
            {"skip-changed-files", NULL, "leave out files, or last records, that changed once read",
             0},
            {"after-rollback", "HOW", "reingest or skip the rows that a rollback removed", 0},
            {0},
        },
    .run = run_pipeline,
};

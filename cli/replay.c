#include "pipeline/replay/replay.h"
#include "cli/command.h"
#include "cli/figures.h"
#include "cli/file_change.h"
#include "cli/stopping.h"
#include "cli/terminal.h"
#include "core/clock.h"

enum {
    REDRAW_EVERY_MS = 200
};

typedef struct {
    int64_t first_row_ms, drawn_ms;
} meter;

static void show_progress(void *context, const gs_replay_progress *progress)
{
    meter *gauge = context;
    int64_t now_ms = gs_monotonic_ms();
    if (!gauge->first_row_ms)
        gauge->first_row_ms = gauge->drawn_ms = now_ms;
    if (now_ms - gauge->drawn_ms < REDRAW_EVERY_MS)
        return;
    gauge->drawn_ms = now_ms;

    uint64_t done = progress->rows_read, all = GS_MAX(progress->rows_to_read, done);
    double rate = (double)done * 1000 / (double)(now_ms - gauge->first_row_ms);
    char *line = gs_format("%s of %s rows (%s/s), %s left", gs_figure_count(done).text,
                           gs_figure_count(all).text, gs_figure_count((uint64_t)rate).text,
                           gs_figure_duration((double)(all - done) / rate).text);
    gs_terminal_progress(line);
    free(line);
}

static gs_status read_range(const gs_arguments *arguments, gs_period *out, gs_error *err)
{
    if (!gs_arguments_text(arguments, "from") || !gs_arguments_text(arguments, "to"))
        return gs_fail(
            err, GS_BAD_USAGE,
            "give --from and --to; \"geosluice status\" names the ranges that are stale");
    gs_status status = gs_arguments_time(arguments, "from", &out->from_us, err);
    if (status == GS_OK)
        status = gs_arguments_time(arguments, "to", &out->until_us, err);
    if (status == GS_OK && gs_period_is_empty(*out))
        return gs_fail(err, GS_BAD_USAGE,
                       "--to must be after --from; the range ends just before it");
    return status;
}

static gs_status read_options(const gs_arguments *arguments, gs_replay_options *out, gs_error *err)
{
    const char *source = gs_arguments_text(arguments, "source");
    out->from_topic = source && strcmp(source, "topic") == 0;
    if (source && !out->from_topic && strcmp(source, "table") != 0)
        return gs_fail(err, GS_BAD_USAGE, "--source is table or topic, not \"%s\"", source);
    out->confirm_changes = gs_arguments_text(arguments, "confirm-changes");
    gs_status status = read_range(arguments, &out->range, err);
    if (status != GS_OK)
        return status;
    return gs_read_file_change(arguments, &out->changed_layers, &out->changed_from_us, err);
}

static gs_status replay(const gs_arguments *arguments, gs_table_context *table_context,
                        gs_error *err)
{
    meter gauge = {0};
    gs_replay_options options = {.on_progress = show_progress, .context = &gauge};
    gs_status status = read_options(arguments, &options, err);
    if (status != GS_OK)
        return status;
    options.stop = gs_stop_on_signal();
    int64_t started_ms = gs_monotonic_ms();
    gs_replay_progress progress;
    status = gs_replay(table_context, &options, &progress, err);
    gs_terminal_end_progress();
    if (progress.removed > 0)
        gs_log(GS_LOG_INFO, "removed %s rows that the config now leaves out",
               gs_figure_count(progress.removed).text);
    if (status == GS_OK)
        gs_log(GS_LOG_INFO, "replayed %s rows in %s", gs_figure_count(progress.replayed).text,
               gs_figure_duration((double)(gs_monotonic_ms() - started_ms) / 1000).text);
    else if (progress.reached_us > options.range.from_us &&
             progress.reached_us < options.range.until_us)
        gs_log(GS_LOG_INFO, "replayed %s rows; go on with --from %s",
               gs_figure_count(progress.replayed).text,
               gs_timestamp_format(progress.reached_us).text);
    return gs_settings_blame(table_context->settings, status, err);
}

const gs_command gs_replay_command = {
    .name = "replay",
    .operands = "CONFIG",
    .summary = "Enrich a range of the table again, with the reference data as it is known now",
    .example = "geosluice replay pipeline.yaml --from 2025-07-14 --to 2025-07-21",
    .options =
        (const gs_option[]){
            {"from", "TIME", "the first event time; UTC unless it has a zone", 0},
            {"to", "TIME", "the event time that the range ends before", 0},
            {"source", "WHERE", "table (the default), or topic to decode the messages again", 0},
            {"confirm-changes", NULL, "accept changed fields, layers, cells, grids or rollups", 0},
            GS_FILE_CHANGE_OPTIONS,
            {0},
        },
    .run_on_table = replay,
};

#include "table/rejects/rejects.h"
#include "cli/command.h"
#include "cli/figures.h"
#include "cli/stopping.h"
#include "core/log.h"
#include "core/text.h"
#include "core/value_text.h"
#include "pipeline/retry/retry.h"
#include "table/rejects/redaction.h"

#include <stdio.h>

enum {
    SHOWN_BYTES = 160
};

static void append_for_people(gs_buffer *out, const gs_batch *rejects, size_t row)
{
    gs_error line;
    gs_rejects_describe(rejects, row, &line);
    gs_text_append_printable(out, gs_bytes_of(line.message));
    gs_bytes record = gs_column_bytes(gs_batch_find(rejects, "bytes"), row);
    gs_buffer_printf(out, "\n    ");
    gs_text_append_printable(out, (gs_bytes){record.data, GS_MIN(record.size, SHOWN_BYTES)});
    if (record.size > SHOWN_BYTES)
        gs_buffer_printf(out, "... (%zu bytes)", record.size);
}

static void print_batch(const gs_batch *rejects, bool as_json)
{
    gs_buffer text = {0};
    for (size_t row = 0; row < rejects->rows; row++) {
        text.size = 0;
        if (as_json)
            gs_row_append_json(&text, &rejects->columns, row);
        else
            append_for_people(&text, rejects, row);
        puts(gs_buffer_text(&text));
    }
    gs_buffer_free(&text);
}

typedef struct {
    bool as_json, redacts;
} print_options;

static void print_rejects(void *context, const gs_batch *rejects)
{
    const print_options *options = context;
    gs_batch shown = gs_batch_like(rejects);
    gs_batch_append(&shown, rejects, 0, rejects->rows);
    if (options->redacts)
        gs_rejects_redact(&shown);
    print_batch(&shown, options->as_json);
    gs_batch_free(&shown);
}

static gs_status list_rejects(const gs_arguments *arguments, gs_table_context *context,
                              gs_error *err)
{
    print_options options = {gs_arguments_text(arguments, "json"),
                             gs_table_context_redacts_rejects(context)};
    gs_batch pushes = {0};
    gs_status status = gs_rejects_visit(context->table, print_rejects, &options, err);
    if (status == GS_OK)
        status = gs_reference_rejects(context->fs, context->settings->table.location, &pushes, err);
    if (pushes.rows > 0)
        print_rejects(&options, &pushes);
    gs_batch_free(&pushes);
    return status;
}

static gs_status retry_rejects(gs_table_context *context, gs_error *err)
{
    gs_retry_totals totals;
    gs_status status = gs_retry_rejects(context, gs_stop_on_signal(), &totals, err);
    if (status == GS_OK && totals.unreadable > 0)
        gs_log(GS_LOG_WARNING,
               "rejects that cannot be retried, since the source no longer has their records: %s",
               gs_figure_count(totals.unreadable).text);
    if (status == GS_OK || totals.written + totals.skipped > 0)
        gs_log(GS_LOG_INFO, "written %s, skipped %s, still rejected %s",
               gs_figure_count(totals.written).text, gs_figure_count(totals.skipped).text,
               gs_figure_count(totals.rejected + totals.unreadable).text);
    return gs_settings_blame(context->settings, status, err);
}

static gs_status list_or_retry(const gs_arguments *arguments, gs_table_context *context,
                               gs_error *err)
{
    gs_status status =
        gs_arguments_check_pairs(arguments, &(gs_option_pair){"retry", "json", false}, 1, err);
    if (status != GS_OK)
        return status;
    return gs_arguments_text(arguments, "retry") ? retry_rejects(context, err)
                                                 : list_rejects(arguments, context, err);
}

const gs_command gs_rejects_command = {
    .name = "rejects",
    .operands = "CONFIG",
    .summary = "List the rejected records, each with its origin and reason, or retry them",
    .example = "geosluice rejects pipeline.yaml --json",
    .options =
        (const gs_option[]){
            {"json", NULL, "one JSON object a line, with the whole record in hexadecimal", 0},
            {"retry", NULL, "run them through this config, and store those that now pass", 0},
            {0},
        },
    .run_on_table = list_or_retry,
};

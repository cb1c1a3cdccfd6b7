#include "sink/erase/erase.h"
#include "cli/command.h"
#include "cli/figures.h"
#include "cli/stopping.h"
#include "core/log.h"
#include "ingest/privacy/id_file.h"
#include "ingest/privacy/pseudonyms.h"
#include "pipeline/maintain.h"

#include <stdio.h>

typedef GS_LIST(gs_erasure_request) request_list;

/* The message does not repeat the option's value, which may be an id. */
static gs_status read_option(const gs_arguments *arguments, const char *option, bool names_files,
                             request_list *out, gs_error *err)
{
    const gs_strings *given = gs_arguments_all(arguments, option);
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < given->count; i++) {
        char *field = given->items[i], *value = strchr(field, '=');
        gs_bytes id = gs_id_plain(gs_bytes_of(value ? value + 1 : ""));
        if (!value || value == field || id.size == 0)
            return gs_fail(err, GS_BAD_USAGE, "--%s is FIELD=%s", option,
                           names_files ? "FILE" : "VALUE");
        *value++ = '\0';
        gs_erasure_request *request = gs_list_add(out);
        *request = (gs_erasure_request){.field = field};
        if (names_files)
            status = gs_id_file_read(value, field, &request->ids, err);
        else
            *gs_list_add(&request->ids) = gs_strndup(id.data, id.size);
    }
    return status;
}

static void print_report(const request_list *requests, const gs_erase_report *report)
{
    size_t ids = 0;
    for (size_t i = 0; i < requests->count; i++)
        ids += requests->items[i].ids.count;
    printf("%-14s %s\n", "ids", gs_figure_count(ids).text);
    printf("%-14s %s removed\n", "events", gs_figure_count(report->events).text);
    printf("%-14s counted again; %s rows removed whose events were gone\n", "rollups",
           gs_figure_count(report->rollup_rows).text);
    printf("%-14s %s redacted\n", "rejects", gs_figure_count(report->rejects).text);
    printf("%-14s %s rewritten, %s deleted\n", "files",
           gs_figure_count(report->rewritten.files).text,
           gs_figure_count(report->deleted.files).text);
    printf("%-14s no file of the table holds these ids, of %s searched\n", "verified",
           gs_figure_count(report->verified_files).text);
}

static void print_unreached(const gs_settings *settings)
{
    printf("%-14s %s%s%s, exports, backups, and the file system's snapshots or old versions\n",
           "not reached", settings->source.topics.count > 0 ? "the source's topics" : "the input",
           settings->exchange.is_enabled ? ", the exchange's topic" : "",
           settings->feed.topic ? ", the feed's topic" : "");
}

static gs_status erase_requested(gs_table_context *context, request_list *requests, gs_error *err)
{
    const gs_settings *settings = context->settings;
    gs_erase_options options = {requests->items, requests->count, settings->privacy,
                                &settings->rollups, settings->upkeep};
    options.upkeep.stop = gs_stop_on_signal();
    gs_erase_report report;
    gs_status status = gs_table_context_check_rewritable(context, err);
    if (status == GS_OK)
        status = gs_erase(context->table, &options, &report, err);
    if (status != GS_OK)
        return gs_settings_blame(settings, status, err);
    print_report(requests, &report);
    print_unreached(settings);
    if (report.events + report.rollup_rows + report.rejects == 0)
        gs_log(GS_LOG_WARNING,
               "nothing had these ids; unless they were erased before, check their spelling");
    return GS_OK;
}

static gs_status erase(const gs_arguments *arguments, gs_table_context *context, gs_error *err)
{
    request_list requests = {0};
    gs_status status = read_option(arguments, "id", false, &requests, err);
    if (status == GS_OK)
        status = read_option(arguments, "ids", true, &requests, err);
    if (status == GS_OK && requests.count == 0)
        status = gs_fail(err, GS_BAD_USAGE,
                         "name the subscribers with --id FIELD=VALUE or --ids FIELD=FILE");
    if (status == GS_OK)
        status = erase_requested(context, &requests, err);
    for (size_t i = 0; i < requests.count; i++)
        gs_strings_free(&requests.items[i].ids);
    free(requests.items);
    return status;
}

const gs_command gs_erase_command = {
    .name = "erase",
    .operands = "CONFIG",
    .summary = "Remove subscribers from the events, rollups, rejects and history, for good",
    .example = "geosluice erase pipeline.yaml --id imsi=272011234567890",
    .options =
        (const gs_option[]){
            {"id", "FIELD=VALUE", "a subscriber's id, not hashed; may be repeated", 0},
            {"ids", "FIELD=FILE", "a list of ids, or a table with that column; may be repeated", 0},
            {0},
        },
    .run_on_table = erase,
};

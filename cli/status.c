#include "cli/command.h"
#include "cli/figures.h"
#include "core/json.h"
#include "serve/operations/status_report.h"

#include <stdio.h>

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static gs_figure count(const json_t *object, const char *key)
{
    return gs_figure_count((uint64_t)number(object, key));
}

static void print_table(const json_t *table, const json_t *commit)
{
    printf("table        %s\n", gs_json_text(table, "location"));
    if (json_object_get(table, "name"))
        printf("name         %s\n", gs_json_text(table, "name"));
    printf("rows         %s in %s files, %s\n", count(table, "rows").text,
           count(table, "files").text, gs_figure_bytes((uint64_t)number(table, "bytes")).text);
    if (commit)
        printf("last commit  %s, %s ago, %s rows\n", gs_json_text(commit, "time"),
               gs_figure_duration(number(commit, "age_seconds")).text, count(commit, "rows").text);
    else
        puts("last commit  none");
}

static void print_range(const json_t *range)
{
    const json_t *box = json_object_get(range, "bbox");
    printf("partition    %-3.0f %4.1f%%", number(range, "partition"), 100 * number(range, "load"));
    if (box)
        printf("  %.3f,%.3f to %.3f,%.3f", json_number_value(json_array_get(box, 0)),
               json_number_value(json_array_get(box, 1)), json_number_value(json_array_get(box, 2)),
               json_number_value(json_array_get(box, 3)));
    puts(number(range, "from_share") > 0 ? "  shares a hot cell with the one above" : "");
}

static void print_plan(const json_t *plan)
{
    if (!plan)
        return;
    printf("plan         cut %s, measured at %s: %s events/s, the busiest partition at %.2f times "
           "the mean\n",
           count(plan, "number").text, gs_json_text(plan, "time"),
           count(plan, "events_per_second").text, number(plan, "busiest"));
    const json_t *ranges = json_object_get(plan, "ranges");
    for (size_t i = 0; i < json_array_size(ranges); i++)
        print_range(json_array_get(ranges, i));
}

static void print_lags(const json_t *lags)
{
    for (size_t i = 0; i < json_array_size(lags); i++) {
        const json_t *lag = json_array_get(lags, i);
        if (*gs_json_text(lag, "gap"))
            printf("gap          %s\n", gs_json_text(lag, "gap"));
        else
            printf("lag          %s[%.0f] %s, at offset %.0f\n", gs_json_text(lag, "topic"),
                   number(lag, "partition"), count(lag, "lag").text, number(lag, "offset"));
    }
}

static void print_exchange(const json_t *lags)
{
    double messages = 0;
    for (size_t i = 0; i < json_array_size(lags); i++) {
        const json_t *lag = json_array_get(lags, i);
        messages += number(lag, "lag");
        if (*gs_json_text(lag, "gap"))
            printf("gap          %s\n", gs_json_text(lag, "gap"));
    }
    if (json_array_size(lags) > 0)
        printf("exchange     %s, %s messages ahead of the table\n",
               gs_json_text(json_array_get(lags, 0), "topic"),
               gs_figure_count((uint64_t)messages).text);
}

static void print_stale(const json_t *periods, const char *config)
{
    for (size_t i = 0; i < json_array_size(periods); i++)
        printf("stale        geosluice replay %s --from %s --to %s\n", config,
               gs_json_text(json_array_get(periods, i), "from"),
               gs_json_text(json_array_get(periods, i), "to"));
}

static void print_kinds(const char *lead, json_t *kinds)
{
    bool has_any = false;
    for (void *at = json_object_iter(kinds); at; at = json_object_iter_next(kinds, at)) {
        const char *kind = json_object_iter_key(at);
        if (number(kinds, kind) == 0)
            continue;
        printf("%s%s %s", has_any ? ", " : lead, count(kinds, kind).text, kind);
        has_any = true;
    }
    if (has_any)
        puts("");
}

static void print_removed_topics(const json_t *topics)
{
    for (size_t i = 0; i < json_array_size(topics); i++) {
        const json_t *topic = json_array_get(topics, i);
        printf("removed      %s has left the config", gs_json_text(topic, "topic"));
        if (json_object_get(topic, "error"))
            printf(", perhaps with records unread: %s\n", gs_json_text(topic, "error"));
        else
            printf(" with %s records unread\n", count(topic, "unread").text);
    }
}

static void print_outage(const json_t *outage)
{
    if (outage)
        printf("outage       %s: %s\n", gs_json_text(outage, "cause"),
               gs_json_text(outage, "message"));
}

static void print_report(const json_t *report, const char *config)
{
    print_table(json_object_get(report, "table"), json_object_get(report, "last_commit"));
    print_outage(json_object_get(report, "outage"));
    print_kinds("rejects      ", json_object_get(report, "rejects"));
    print_kinds("skipped      ", json_object_get(report, "skipped"));
    printf("mode         %s\n", gs_json_text(report, "mode"));
    print_plan(json_object_get(report, "plan"));
    print_lags(json_object_get(report, "lag"));
    print_removed_topics(json_object_get(report, "removed_topics"));
    print_exchange(json_object_get(report, "exchange_lag"));
    print_stale(json_object_get(report, "stale"), config);
}

static gs_status print_status(const gs_arguments *arguments, gs_table_context *context,
                              gs_error *err)
{
    json_t *report;
    gs_status status = gs_status_report(context, &report, err);
    if (status != GS_OK)
        return status;
    if (gs_arguments_text(arguments, "json")) {
        json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
        puts("");
    } else {
        print_report(report, arguments->operands.items[0]);
    }
    if (*gs_json_text(report, "kafka_error"))
        status = gs_fail(err, GS_FAILED, "%s", gs_json_text(report, "kafka_error"));
    json_decref(report);
    return status;
}

const gs_command gs_status_command = {
    .name = "status",
    .operands = "CONFIG",
    .summary = "Show the table's size and last commit, the partitions' load, and the lag",
    .example = "geosluice status pipeline.yaml",
    .options =
        (const gs_option[]){
            {"json", NULL, "as one JSON object", 0},
            {0},
        },
    .run_on_table = print_status,
};

#include "cli/command.h"
#include "cli/field_options.h"
#include "cli/figures.h"
#include "core/clock.h"
#include "core/log.h"
#include "io/fs/output_file.h"
#include "pipeline/sql_session.h"
#include "query/output/output.h"
#include "query/spark/spark.h"
#include "query/tables/features.h"

#include <signal.h>
#include <stdio.h>

static atomic_bool stop;

static void on_signal(int number)
{
    (void)number;
    stop = true;
}

typedef struct {
    gs_session_options session;
    gs_query_limits limits;
    gs_output_format format;
    gs_buffer sql;
} request;

static gs_status read_sql(const char *operand, gs_buffer *sql, gs_error *err)
{
    if (strcmp(operand, "-") != 0) {
        gs_buffer_append(sql, operand, strlen(operand));
        return GS_OK;
    }
    char block[1 << 16];
    while (!feof(stdin) && !ferror(stdin) && sql->size <= GS_MAX_SQL_BYTES)
        gs_buffer_append(sql, block, fread(block, 1, sizeof block, stdin));
    return ferror(stdin) ? gs_fail(err, GS_FAILED, "cannot read standard input") : GS_OK;
}

static gs_status read_request(const gs_arguments *arguments, request *out, gs_error *err)
{
    const char *memory = gs_arguments_text(arguments, "memory");
    const char *timeout = gs_arguments_text(arguments, "timeout");
    const char *emit = gs_arguments_text(arguments, "emit");
    int64_t threads = 0, memory_bytes = 0;
    if (memory && !(gs_size_parse(memory, &memory_bytes) && memory_bytes > 0))
        return gs_fail(err, GS_BAD_USAGE, "--memory is a size, like 512MB, not \"%s\"", memory);
    if (timeout && !gs_duration_parse(timeout, &out->limits.timeout_ms))
        return gs_fail(err, GS_BAD_USAGE, "--timeout is a duration, like 30s, not \"%s\"", timeout);
    if (emit && strcmp(emit, "spark") != 0)
        return gs_fail(err, GS_BAD_USAGE, "--emit knows only \"spark\", not \"%s\"", emit);
    gs_status status = gs_arguments_count(arguments, "threads", &threads, err);
    out->session = (gs_session_options){.threads = (size_t)GS_MIN(threads, 1024),
                                        .memory_bytes = (size_t)memory_bytes};
    if (status == GS_OK && !emit)
        status = gs_output_format_of(gs_arguments_text(arguments, "format"),
                                     gs_arguments_text(arguments, "output"), &out->format, err);
    return status == GS_OK ? read_sql(arguments->operands.items[1], &out->sql, err) : status;
}

static gs_status add_files(gs_session *session, const gs_strings *files, gs_error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        char *name = files->items[i], *equals = strchr(name, '=');
        if (!equals || equals == name || !equals[1])
            return gs_fail(err, GS_BAD_USAGE, "--with is NAME=FILE, not \"%s\"", name);
        *equals = '\0';
        gs_file_options file = gs_split_file_options(equals + 1);
        gs_sql_add_file(session, (gs_feature_file){.path = equals + 1,
                                                   .sublayer = file.sublayer,
                                                   .name = name,
                                                   .crs = file.crs,
                                                   .encoding = file.encoding});
    }
    return GS_OK;
}

static void explain_share(const char *what, gs_query_reads share)
{
    gs_log(GS_LOG_INFO, "%-11s %s of %s (%.2f%%)", what, gs_figure_count(share.read).text,
           gs_figure_count(share.total).text,
           share.total > 0 ? 100.0 * (double)share.read / (double)share.total : 0);
}

static void explain(gs_query_statistics statistics, int64_t elapsed_ms)
{
    explain_share("files:", statistics.files);
    explain_share("row groups:", statistics.row_groups);
    explain_share("rows:", statistics.rows);
    explain_share("bytes:", statistics.bytes);
    gs_log(GS_LOG_INFO, "%-11s %s %s in %s ms",
           "result:", gs_figure_count(statistics.result_rows).text,
           statistics.result_rows == 1 ? "row" : "rows",
           gs_figure_count((uint64_t)elapsed_ms).text);
}

static gs_status answer(const gs_arguments *arguments, const gs_settings *settings,
                        gs_session *session, request *asked, gs_error *err)
{
    gs_grid_choices grids = {0};
    for (size_t i = 0; i < settings->rollups.count; i++)
        if (settings->rollups.items[i].grid)
            *gs_list_add(&grids) = settings->rollups.items[i].grid;

    /* The same signal again ends the process. */
    struct sigaction once = {.sa_handler = on_signal, .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
    asked->limits.stop = &stop;

    int64_t started_ms = gs_monotonic_ms();
    gs_query *query;
    gs_status status =
        gs_query_start(session, gs_buffer_text(&asked->sql), &asked->limits, &query, err);
    if (status == GS_OK)
        status = gs_output_write(query, gs_session_options_of(session), asked->format,
                                 gs_arguments_text(arguments, "output"), &grids, err);
    if (status == GS_OK && gs_arguments_text(arguments, "explain"))
        explain(gs_query_statistics_of(query), gs_monotonic_ms() - started_ms);
    gs_query_close(query);
    free(grids.items);
    return status;
}

static gs_status emit_for_spark(const gs_arguments *arguments, gs_session *session, request *asked,
                                gs_error *err)
{
    gs_buffer sql = {0};
    gs_status status = gs_spark_append_query(session, gs_buffer_text(&asked->sql), &sql, err);
    if (status == GS_OK)
        status = gs_output_file_write(gs_arguments_text(arguments, "output"), &sql, err);
    gs_buffer_free(&sql);
    return status;
}

static gs_status run(const gs_arguments *arguments, gs_error *err)
{
    request asked = {0};
    gs_settings *settings = NULL;
    gs_table_context table_context = {0};
    gs_session *session = NULL;
    gs_status status = read_request(arguments, &asked, err);
    if (status == GS_OK)
        status = gs_settings_load(arguments->operands.items[0], &settings, err);
    /* The other tables can be queried before there are events. */
    table_context.settings = settings;
    if (status == GS_OK && settings->table.location) {
        status = gs_table_context_open(settings, &table_context, err);
        status = status == GS_NOT_FOUND ? GS_OK : status;
    }
    if (status == GS_OK) {
        session = gs_sql_session_open(&table_context, asked.session);
        status = add_files(session, gs_arguments_all(arguments, "with"), err);
    }
    if (status == GS_OK)
        status = gs_arguments_text(arguments, "emit")
                     ? emit_for_spark(arguments, session, &asked, err)
                     : answer(arguments, settings, session, &asked, err);
    gs_session_free(session);
    gs_table_context_close(&table_context);
    gs_settings_free(settings);
    gs_buffer_free(&asked.sql);
    return status;
}

const gs_command gs_query_command = {
    .name = "query",
    .operands = "CONFIG SQL",
    .summary = "Run SQL with spatial filters over the events, layers, cells and rollups",
    .example = "geosluice query pipeline.yaml \"select avg(rsrp) from events where "
               "in_polyline_list('LINESTRING (-8.52 51.88, -8.41 51.88)', 200)\"",
    .options =
        (const gs_option[]){
            {"format", "FORMAT",
             "table, csv, tsv, json, jsonl, geojson, parquet, gpkg or geotiff (default: by the "
             "extension, or table)",
             0},
            {"output", "FILE", "write here instead of to standard output", 'o'},
            {"with", "NAME=FILE", "a file of features, as a table with their WKT in \"polygon\"",
             0},
            {"explain", NULL, "then say how much of the table was read", 0},
            {"emit", "spark", "print the query for Spark SQL instead of running it", 0},
            {"memory", "SIZE", "the most that it may use (default: half of the machine's)", 0},
            {"timeout", "DURATION", "give up after this long", 0},
            {"threads", "N", "(default: one for each processor)", 0},
            {0},
        },
    .run = run,
};

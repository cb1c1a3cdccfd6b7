#include "cli/command.h"
#include "core/clock.h"
#include "core/log.h"
#include "core/text.h"
#include "core/timestamp.h"
#include "core/value_text.h"
#include "enrich/reference/compare.h"
#include "enrich/reference/push_plan.h"
#include "enrich/reference/reference.h"
#include "pipeline/table_context.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

/* Ids and properties come from other people's files and pushes. */
static void print_line(gs_buffer *line)
{
    gs_buffer printable = {0};
    gs_text_append_printable(&printable, gs_buffer_bytes(line));
    puts(gs_buffer_text(&printable));
    gs_buffer_free(&printable);
    gs_buffer_free(line);
}

static gs_timestamp_text format_start(int64_t start_us)
{
    return start_us == GS_START_OF_TIME ? (gs_timestamp_text){"baseline"}
                                        : gs_timestamp_format(start_us);
}

/* ---- Listing ---- */

static void print_summary(const char *name, const gs_batch *history)
{
    size_t in_baseline = 0;
    int64_t latest_us = GS_START_OF_TIME;
    gs_row_list rows = gs_features_in_order(history);
    for (size_t i = 0; i < rows.count; i++) {
        int64_t start_us = gs_feature_start_us(history, rows.items[i]);
        in_baseline += start_us == GS_START_OF_TIME;
        latest_us = GS_MAX(latest_us, start_us);
    }
    printf("%-20s %10zu %10zu  %s\n", name, in_baseline, rows.count - in_baseline,
           format_start(latest_us).text);
    free(rows.items);
}

static gs_status list_layers(gs_reference_view *view, gs_error *err)
{
    gs_reference_entry last = {0};
    gs_status status = gs_reference_log_catch_up(view->log, &last, err);
    if (status == GS_OK)
        printf("Reference version %" PRId64 "\n\n%-20s %10s %10s  %s\n", last.version, "layer",
               "baseline", "changes", "latest from");
    for (size_t i = 0; status == GS_OK && i < last.datasets.count; i++) {
        gs_batch history;
        status = gs_reference_view_history(view, last.datasets.items[i].name, &history, err);
        if (status == GS_OK)
            print_summary(last.datasets.items[i].name, &history);
        gs_batch_free(&history);
    }
    for (size_t i = 0; status == GS_OK && i < gs_reference_dataset_count(view->options); i++)
        if (!gs_reference_entry_dataset(&last, gs_reference_dataset_name(view->options, i)))
            printf("%-20s not on record until the next run\n",
                   gs_reference_dataset_name(view->options, i));
    gs_reference_entry_free(&last);
    return status;
}

static void print_version(const gs_batch *history, size_t row, gs_bytes id)
{
    gs_buffer line = {0};
    gs_buffer_printf(&line, "%-12.*s %-20s ", (int)id.size, id.data,
                     format_start(gs_feature_start_us(history, row)).text);
    if (gs_column_is_null(&history->columns.items[GS_SHAPE_COLUMN], row))
        gs_buffer_printf(&line, "retired");
    else
        gs_features_append_properties(&line, history, row);
    print_line(&line);
}

/* Of every feature if `wanted` is NULL. */
static gs_status list_versions(gs_reference_view *view, const char *layer, const char *wanted,
                               gs_error *err)
{
    gs_batch history;
    gs_buffer scratch = {0};
    gs_status status = gs_reference_view_history(view, layer, &history, err);
    gs_row_list rows = status == GS_OK ? gs_features_in_order(&history) : (gs_row_list){0};
    bool found = false;
    for (size_t i = 0; i < rows.count; i++) {
        const gs_column *ids = &history.columns.items[GS_ID_COLUMN];
        gs_bytes id = gs_value_text(ids, rows.items[i], &scratch);
        if (wanted && !gs_bytes_equal(id, gs_bytes_of(wanted)))
            continue;
        print_version(&history, rows.items[i], id);
        found = true;
    }
    if (status == GS_OK && wanted && !found)
        status = gs_fail(err, GS_NOT_FOUND, "\"%s\" has never had the id \"%s\"", layer, wanted);
    free(rows.items);
    gs_buffer_free(&scratch);
    gs_batch_free(&history);
    return status;
}

/* ---- Looking a point up ---- */

static void print_found(const gs_reference_snapshot *snapshot, const char *name,
                        const gs_points *point)
{
    uint32_t version;
    const gs_layer *layer = gs_reference_snapshot_layer(snapshot, name);
    gs_layer_locate(layer, point, &version);
    if (version == GS_NO_VERSION) {
        printf("%-20s none\n", name);
        return;
    }
    gs_buffer scratch = {0};
    gs_batch found = gs_batch_like(gs_layer_schema(layer));
    for (size_t i = 0; i < found.columns.count; i++)
        gs_layer_gather(layer, i, &version, 1, &found.columns.items[i]);
    printf("%-20s ", name);
    print_version(&found, 0, gs_value_text(&found.columns.items[GS_ID_COLUMN], 0, &scratch));
    gs_batch_free(&found);
    gs_buffer_free(&scratch);
}

static void print_serving_cell(const gs_cells *cells, const gs_points *point)
{
    uint32_t version;
    gs_cells_serve(cells, point, NULL, &version);
    gs_column id = gs_column_like(&gs_cells_schema(cells)->columns.items[GS_ID_COLUMN]);
    gs_cells_gather(cells, GS_ID_COLUMN, &version, 1, &id);
    gs_buffer line = {0};
    gs_buffer_printf(&line, "%-20s %s", GS_CELLS_NAME, version == GS_NO_VERSION ? "none" : "");
    if (version != GS_NO_VERSION)
        gs_value_append_text(&line, &id, 0);
    print_line(&line);
    gs_column_free(&id);
}

static gs_status parse_point(const char *text, double *lon_deg, double *lat_deg, gs_error *err)
{
    char *comma, *end;
    *lon_deg = strtod(text, &comma);
    if (comma != text && *comma == ',') {
        *lat_deg = strtod(comma + 1, &end);
        if (end != comma + 1 && !*end && fabs(*lon_deg) <= 180 && fabs(*lat_deg) <= 90)
            return GS_OK;
    }
    return gs_fail(err, GS_BAD_USAGE,
                   "--point is a longitude and then a latitude, like -8.47,51.9, not \"%s\"", text);
}

static gs_status look_up(const gs_arguments *arguments, gs_reference_options options, gs_error *err)
{
    double lon_deg, lat_deg;
    int64_t time_us = gs_now_us();
    gs_reference *reference;
    /* A bare point has no operator or band to be matched by. */
    if (options.cells && options.cells->match_count > 0)
        options.cells = NULL;
    gs_status status = parse_point(gs_arguments_text(arguments, "point"), &lon_deg, &lat_deg, err);
    if (status == GS_OK)
        status = gs_arguments_time(arguments, "at", &time_us, err);
    if (status == GS_OK)
        status = gs_reference_open_to_read(&options, &reference, err);
    if (status != GS_OK)
        return status;
    gs_reference_snapshot *snapshot = gs_reference_current(reference, NULL);
    gs_points point = {1, &lon_deg, &lat_deg, &time_us};
    for (size_t i = 0; i < options.layer_count; i++)
        print_found(snapshot, options.layers[i].name, &point);
    if (options.cells)
        print_serving_cell(gs_reference_snapshot_cells(snapshot), &point);
    gs_reference_snapshot_release(snapshot);
    gs_reference_close(reference);
    return GS_OK;
}

/* ---- Pushing a file ---- */

static void print_plan(const gs_batch *changes)
{
    for (size_t row = 0; row < changes->rows; row++) {
        gs_buffer line = {0};
        gs_feature_change change = gs_feature_changes_at(changes, row);
        gs_buffer_printf(&line, "%-6s %.*s", change.shape.size ? "set" : "retire",
                         (int)change.id.size, change.id.data);
        print_line(&line);
    }
}

static gs_status find_dataset(const gs_reference_view *view, const char *name, size_t *out,
                              gs_error *err)
{
    for (*out = 0; *out < gs_reference_dataset_count(view->options); ++*out)
        if (strcasecmp(gs_reference_dataset_name(view->options, *out), name) == 0)
            return GS_OK;
    return gs_fail(err, GS_BAD_USAGE, "the config has no layer \"%s\"", name);
}

static gs_status push_file(const gs_arguments *arguments, gs_reference_view *view, gs_error *err)
{
    const gs_reference_options *options = view->options;
    bool is_dry = gs_arguments_text(arguments, "dry-run");
    if (!options->topic && !is_dry)
        return gs_fail(err, GS_BAD_CONFIG,
                       "the config has no \"metadata: {topic: ...}\" to push to");
    size_t dataset;
    int64_t from_us = 0;
    gs_push_plan plan = {0};
    gs_status status = find_dataset(view, gs_arguments_text(arguments, "layer"), &dataset, err);
    if (status == GS_OK)
        status = gs_arguments_time(arguments, "from", &from_us, err);
    if (status == GS_OK)
        status = gs_push_plan_file(view, dataset, gs_arguments_text(arguments, "push"), from_us,
                                   &plan, err);
    if (status == GS_OK && !is_dry && plan.changes.rows > 0)
        status = gs_push_plan_send(&plan, options->kafka, options->topic, err);
    if (status == GS_OK) {
        print_plan(&plan.changes);
        gs_log(GS_LOG_INFO, "%s %zu %s, valid from %s", is_dry ? "would send" : "sent",
               plan.changes.rows, plan.changes.rows == 1 ? "push" : "pushes",
               gs_timestamp_format(from_us).text);
    }
    gs_batch_free(&plan.changes);
    return status;
}

/* ---- The command ---- */

static const gs_option_pair option_pairs[] = {
    {"id", "layer", true},  {"at", "point", true},     {"push", "layer", true},
    {"push", "from", true}, {"from", "push", true},    {"dry-run", "push", true},
    {"push", "id", false},  {"point", "layer", false},
};

static gs_status act(const gs_arguments *arguments, gs_reference_options options, gs_error *err)
{
    if (gs_arguments_text(arguments, "point"))
        return look_up(arguments, options, err);
    const char *layer = gs_arguments_text(arguments, "layer");
    gs_reference_view view = gs_reference_view_new(&options);
    gs_status status = gs_arguments_text(arguments, "push") ? push_file(arguments, &view, err)
                       : layer
                           ? list_versions(&view, layer, gs_arguments_text(arguments, "id"), err)
                           : list_layers(&view, err);
    gs_reference_view_free(&view);
    return status;
}

static gs_status run(const gs_arguments *arguments, gs_error *err)
{
    gs_settings *settings = NULL;
    gs_table_context table_context = {0};
    gs_status status =
        gs_arguments_check_pairs(arguments, option_pairs, GS_COUNT(option_pairs), err);
    if (status == GS_OK)
        status = gs_settings_load(arguments->operands.items[0], &settings, err);
    if (status == GS_OK) {
        status = gs_table_context_open(settings, &table_context, err);
        /* Layers can be looked at before there is a table. */
        status = status == GS_NOT_FOUND ? GS_OK : status;
    }
    if (status == GS_OK)
        status = act(arguments, gs_table_context_reference_options(&table_context), err);
    gs_table_context_close(&table_context);
    gs_settings_free(settings);
    return status;
}

const gs_command gs_layers_command = {
    .name = "layers",
    .operands = "CONFIG",
    .summary = "List layers and their versions, look a point up, or push a file's differences",
    .example =
        "geosluice layers pipeline.yaml --layer district --push new.geojson --from 2025-06-01",
    .options =
        (const gs_option[]){
            {"layer", "NAME", "list every version in this layer, or in \"cells\"", 0},
            {"id", "ID", "only those of this feature", 0},
            {"point", "LON,LAT", "say which feature of each layer, and which cell, has this point",
             0},
            {"at", "TIME", "the time of the point (default: now)", 0},
            {"push", "FILE", "send what differs in this file to the metadata topic", 0},
            {"from", "TIME", "when the differences take effect", 0},
            {"dry-run", NULL, "only list what would be sent", 0},
            {0},
        },
    .run = run,
};

/* The section "rollups". docs/reference/config.md describes its keys. */
#include "index/grid/geosot.h"
#include "ingest/mapping/time_zone.h"
#include "pipeline/config/sections.h"
#include "sink/rollup/aggregates.h"
#include "table/table.h"

#include <float.h>
#include <strings.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

enum {
    DEFAULT_FLOOR_HEIGHT_M = 3,
    DEFAULT_INTERVAL_MS = 500,
    /* An hour is then written four times at most, unless its events call for more. */
    DEFAULT_MAX_LAG_MS = 20 * 60 * 1000,
};

static gs_kpi_options read_kpi(const char *column, gs_node *node, gs_settings *settings)
{
    static const char *const means[] = {"arithmetic", "power", NULL};
    gs_node *above = gs_node_get(node, "above"), *list = gs_node_get(node, "percentiles"),
            *bin = gs_node_get(node, "bin");
    size_t count = gs_node_item_count(list);
    int *percentiles = gs_settings_array(settings, count, sizeof *percentiles);
    for (size_t i = 0; i < count; i++)
        percentiles[i] = (int)gs_node_integer(gs_node_item(list, i), 0, 100, -1 - (int64_t)i);
    if (bin && !list)
        gs_node_complain(bin, "a histogram is kept only with percentiles; name some");
    return (gs_kpi_options){
        .column = column,
        .by_power = gs_node_choice(gs_node_get(node, "mean"), means) == 1,
        .has_threshold = above != NULL,
        .threshold = gs_node_number(above, -DBL_MAX, DBL_MAX, 0),
        .percentiles = percentiles,
        .percentile_count = count,
        .bin_width = gs_node_number(bin, 1e-9, 1e15, 1),
    };
}

static void read_kpis(gs_node *node, gs_rollup_options *out, gs_settings *settings)
{
    bool is_map = gs_node_is_map(node);
    out->kpi_count = is_map ? gs_node_entry_count(node) : gs_node_item_count(node);
    gs_kpi_options *kpis = gs_settings_array(settings, out->kpi_count, sizeof *kpis);
    for (size_t i = 0; i < out->kpi_count; i++) {
        const char *column =
            is_map ? gs_node_key(gs_node_entry(node, i)) : gs_node_text(gs_node_item(node, i), "");
        kpis[i] = read_kpi(column, is_map ? gs_node_get(node, column) : NULL, settings);
    }
    out->kpis = kpis;
}

static const gs_grid_options *read_grid(gs_node *node, gs_settings *settings)
{
    gs_grid_options *grid = gs_settings_array(settings, 1, sizeof *grid);
    *grid = gs_read_grid(node, settings->config);
    return grid;
}

static void read_keys(gs_node *entry, gs_rollup_options *out, gs_settings *settings)
{
    gs_node *grid = gs_node_get(entry, "grid"), *by = gs_node_get(entry, "by"),
            *floor_height = gs_node_get(entry, "floor_height");
    out->grid = grid ? read_grid(grid, settings) : NULL;
    out->site_positions = gs_node_bool(gs_node_get(entry, "site_positions"), false);
    out->by = gs_node_texts(by);
    if (gs_strings_contain_any_case(&out->by, GS_GEOID) ||
        gs_strings_contain_any_case(&out->by, GS_LONGITUDE) ||
        gs_strings_contain_any_case(&out->by, GS_LATITUDE) ||
        gs_strings_contain_any_case(&out->by, "square"))
        gs_node_complain(by, "to group by place, give a grid instead, as in \"grid: square:50\"");
    if (gs_strings_contain_any_case(&out->by, GS_FLOOR) && settings->mapping.height)
        out->floor_height_m = gs_node_number(floor_height, 0.1, 1000, DEFAULT_FLOOR_HEIGHT_M);
    else if (floor_height)
        gs_node_complain(floor_height, "this needs fields.height, and floor in \"by\"");
}

/* Makes the columns of events that have all that the rollup names. */
static gs_status check_columns(const gs_rollup_options *options, gs_error *err)
{
    gs_schema events = {0}, columns = {0};
    gs_batch_add(&events, GS_HEIGHT, GS_FLOAT64);
    for (size_t i = 0; i < options->by.count; i++)
        gs_batch_add(&events, options->by.items[i], GS_FLOAT64);
    gs_bound_spec spec = {.options = options, GS_GEOSOT_DEFAULT_LEVEL};
    gs_status status = gs_bound_spec_bind(&events, &spec, err);
    if (status == GS_OK)
        status = gs_aggregates_schema(&spec, &columns, err);
    gs_batch_free(&columns);
    gs_batch_free(&events);
    gs_bound_spec_clear(&spec);
    return status;
}

void gs_check_table_name(gs_node *entry)
{
    const char *name = gs_node_key(entry);
    if (*name < 'a' || name[strspn(name, NAME_CHARACTERS)])
        gs_node_complain(entry, "a name is a lower-case letter, and then those, digits or _");
}

static void check_name(gs_node *entry, const char *name, const gs_settings *settings)
{
    bool is_taken = strcmp(name, "events") == 0 || strcmp(name, "cells") == 0;
    for (size_t i = 0; i < settings->enrich.layer_count; i++)
        is_taken |= strcasecmp(name, settings->enrich.layers[i].name) == 0;
    if (is_taken)
        gs_node_complain(entry, "queries have a table \"%s\" already; choose another name", name);
    else
        gs_check_table_name(entry);
}

static int64_t read_retention_ms(gs_node *node)
{
    int64_t retention_ms = gs_node_duration_ms(node, 0);
    if (node && (retention_ms < GS_HOUR_US / 1000 || gs_lacks_unit(node)))
        gs_node_complain(node, "expected an hour or more, with its unit, such as 400d");
    return retention_ms;
}

static int64_t read_period_us(gs_node *node)
{
    static const int64_t minutes[] = {1, 5, 15, 30, 60, 1440};
    const char *text = gs_node_text(node, "hour");
    int64_t period_ms = 0;
    gs_duration_parse(strcasecmp(text, "hour") == 0  ? "1h"
                      : strcasecmp(text, "day") == 0 ? "1d"
                                                     : text,
                      &period_ms);
    for (size_t i = 0; i < GS_COUNT(minutes); i++)
        if (period_ms == minutes[i] * 60 * 1000 && !gs_lacks_unit(node))
            return period_ms * 1000;
    gs_node_complain(node, "expected 1m, 5m, 15m, 30m, hour or day");
    return GS_HOUR_US;
}

/* REST catalogs such as Polaris and Lakekeeper refuse a table that lies inside another. */
static void place_table(gs_rollup_options *rollup, gs_settings *settings)
{
    const char *events = settings->table.location ? settings->table.location : "",
               *authority = strstr(events, "://");
    gs_table_name name = settings->table.name;
    rollup->location = rollup->nested_location = gs_config_keep(
        settings->config, gs_format("%s/" GS_ROLLUPS_FOLDER "/%s", events, rollup->name));
    if (!name.text)
        return;
    rollup->table_name = (gs_table_name){
        .metastore = name.metastore,
        .text = gs_config_keep(settings->config, gs_format("%s_%s", name.text, rollup->name))};
    if (!name.metastore || !gs_table_is_made_by_metastore(name))
        return;
    rollup->table_name.placement =
        settings->table.has_own_location ? GS_PLACED_IF_POSSIBLE : GS_PLACED_BY_METASTORE;
    bool has_siblings = !authority || strchr(authority + strlen("://"), '/');
    if (has_siblings)
        rollup->location =
            gs_config_keep(settings->config, gs_format("%s_%s", events, rollup->name));
}

void gs_place_rollups(gs_settings *settings)
{
    gs_rollup_options *items = (gs_rollup_options *)settings->rollups.items;
    for (size_t i = 0; i < settings->rollups.count; i++)
        place_table(&items[i], settings);
}

static void keep_name(gs_strings *names, const char *name, gs_settings *settings)
{
    names->items[names->count++] = gs_config_keep(settings->config, gs_strdup(name));
}

static gs_strings declared_columns(gs_settings *settings)
{
    const gs_mapping_options *mapping = &settings->mapping;
    gs_strings names = {
        .items = gs_settings_array(settings, mapping->rules.count + mapping->transform.set.count,
                                   sizeof(char *))};
    for (size_t i = 0; i < mapping->rules.count; i++)
        if (mapping->rules.items[i].type.kind != GS_NULL)
            keep_name(&names, mapping->rules.items[i].column, settings);
    for (size_t i = 0; i < mapping->transform.set.count; i++)
        keep_name(&names, mapping->transform.set.items[i].field, settings);
    return names;
}

static gs_rollup_options read_rollup(gs_node *entry, gs_settings *settings)
{
    gs_rollup_options options = {
        .name = gs_node_key(entry),
        .section = gs_config_keep(settings->config, gs_format("rollups.%s", gs_node_key(entry))),
        .declared = declared_columns(settings),
        .every_us = read_period_us(gs_node_get(entry, "every")),
        .time_zone = gs_node_text(gs_node_get(entry, "time_zone"), "UTC"),
        .retention_ms = read_retention_ms(gs_node_get(entry, "retention")),
        .interval_ms = gs_node_duration_ms(gs_node_get(entry, "interval"), DEFAULT_INTERVAL_MS),
        .max_lag_ms = gs_node_duration_ms(gs_node_get(entry, "max_lag"), DEFAULT_MAX_LAG_MS),
    };
    check_name(entry, options.name, settings);
    place_table(&options, settings);
    options.where =
        gs_read_where(gs_node_get(entry, "where"), options.section, &options.where_reads, settings);
    read_keys(entry, &options, settings);
    read_kpis(gs_node_get(entry, "kpis"), &options, settings);
    gs_error err;
    gs_time_zone *zone = NULL;
    if (gs_time_zone_open(options.time_zone, &zone, &err) != GS_OK)
        gs_node_blame(entry, &err);
    gs_time_zone_close(zone);
    if (check_columns(&options, &err) != GS_OK)
        gs_node_blame(entry, &err);
    return options;
}

void gs_read_rollups_settings(gs_node *root, gs_settings *out)
{
    gs_node *section = gs_node_get(root, "rollups");
    size_t count = gs_node_entry_count(section);
    gs_rollup_options *items = gs_settings_array(out, count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = read_rollup(gs_node_entry(section, i), out);
    out->rollups = (gs_rollups_options){
        .items = items,
        .count = count,
        .geoid_level = out->enrich.geoid_level,
        .commit_interval_ms = out->table.commit_interval_ms,
        .encoding = out->table.layout.parquet.encoding,
        .threads = out->threads,
        .memory_bytes = out->table.batch_bytes / 2,
    };
}

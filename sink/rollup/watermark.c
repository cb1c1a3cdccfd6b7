#include "sink/rollup/watermark.h"

#include "table/metadata_json.h"

#include <inttypes.h>

#define SNAPSHOT_KEY "geosluice.events-snapshot"

static json_t *describe_kpi(const gs_kpi_options *kpi)
{
    json_t *percentiles = json_array();
    for (size_t i = 0; i < kpi->percentile_count; i++)
        json_array_append_new(percentiles, json_integer(kpi->percentiles[i]));
    return json_pack("{s:b, s:o*, s:o, s:f}", "power", kpi->by_power, "above",
                     kpi->has_threshold ? json_real(kpi->threshold) : NULL, "percentiles",
                     percentiles, "bin", kpi->bin_width);
}

/* A plug-in may lie in another folder on each worker. */
static json_t *describe_grid(const gs_grid_options *grid)
{
    return json_pack("[s, s?, s?]", grid->type ? grid->type : basename(grid->library),
                     grid->parameter, grid->crs);
}

static json_t *describe_period(int64_t every_us)
{
    if (every_us < GS_HOUR_US)
        return json_sprintf("%" PRId64 "m", every_us / (60 * GS_SECOND_US));
    return json_string(every_us == GS_HOUR_US ? "hour" : "day");
}

/* Objects, so that the order in the config does not count. */
json_t *gs_rollup_describe(const gs_rollup_options *options)
{
    json_t *by = json_object(), *kpis = json_object();
    for (size_t i = 0; i < options->by.count; i++)
        json_object_set_new(by, options->by.items[i], json_true());
    for (size_t i = 0; i < options->kpi_count; i++)
        json_object_set_new(kpis, options->kpis[i].column, describe_kpi(&options->kpis[i]));
    return json_pack("{s:o, s:s, s:o*, s:b, s:o, s:f, s:o, s:s*}", "every",
                     describe_period(options->every_us), "time-zone", options->time_zone, "grid",
                     options->grid ? describe_grid(options->grid) : NULL, "site-positions",
                     options->site_positions, "by", by, "floor-height", options->floor_height_m,
                     "kpis", kpis, "where", options->where);
}

bool gs_watermark_has_definition(const gs_watermark *watermark, const gs_rollup_options *options)
{
    json_t *definition = gs_rollup_describe(options);
    bool is_same = json_equal(watermark->definition, definition);
    json_decref(definition);
    return is_same;
}

gs_watermark gs_watermark_new(const gs_rollup_options *options)
{
    return (gs_watermark){.version = GS_WATERMARK_VERSION,
                          .definition = gs_rollup_describe(options),
                          .checksums = json_object(),
                          .kept_from_us = GS_START_OF_TIME};
}

gs_watermark gs_watermark_at(const gs_watermark *from, const gs_snapshot *snapshot,
                             int64_t kept_from_us)
{
    return (gs_watermark){.version = GS_WATERMARK_VERSION,
                          .definition = json_incref(from->definition),
                          .snapshot_id = gs_snapshot_id(snapshot),
                          .sequence_number = gs_snapshot_sequence_number(snapshot),
                          .snapshot_time_us = gs_snapshot_time_us(snapshot),
                          .checksums = json_copy(from->checksums),
                          .kept_from_us = kept_from_us};
}

gs_status gs_watermark_read(const gs_table *table, gs_watermark *out, gs_error *err)
{
    json_t *json = gs_table_json_property(table, GS_WATERMARK_KEY);
    *out = (gs_watermark){
        .version = gs_json_int(json, "version"),
        .definition = json_incref(json_object_get(json, "definition")),
        .snapshot_id = gs_json_int(json, "snapshot-id"),
        .sequence_number = gs_json_int(json, "sequence-number"),
        .snapshot_time_us = gs_json_int(json, "snapshot-time"),
        .checksums = json_incref(json_object_get(json, "checksums")),
        .kept_from_us = gs_json_int(json, "kept-from"),
    };
    json_decref(json);
    if (out->version > GS_WATERMARK_VERSION)
        return gs_fail(err, GS_BAD_INPUT,
                       "%s has format version %" PRId64 "; it takes a newer geosluice",
                       gs_table_location(table), out->version);
    if (!out->definition || !json_is_object(out->checksums))
        return gs_fail(err, GS_BAD_INPUT,
                       "%s has lost its property " GS_WATERMARK_KEY
                       "; delete the folder to build it again",
                       gs_table_location(table));
    return GS_OK;
}

void gs_watermark_free(gs_watermark *watermark)
{
    json_decref(watermark->definition);
    json_decref(watermark->checksums);
    *watermark = (gs_watermark){0};
}

gs_status gs_watermark_require(const gs_table *table, const gs_watermark *expected, gs_error *err)
{
    gs_watermark stored;
    gs_status status = gs_watermark_read(table, &stored, err);
    bool is_same = stored.snapshot_id == expected->snapshot_id &&
                   stored.kept_from_us == expected->kept_from_us &&
                   json_equal(stored.definition, expected->definition);
    gs_watermark_free(&stored);
    if (status == GS_OK && !is_same)
        return gs_fail(err, GS_CONFLICT, "another worker published it first");
    return status;
}

static char *format(const gs_watermark *watermark)
{
    json_t *json = json_pack(
        "{s:I, s:O, s:I, s:I, s:I, s:I, s:O}", "version", (json_int_t)watermark->version,
        "definition", watermark->definition, "snapshot-id", (json_int_t)watermark->snapshot_id,
        "sequence-number", (json_int_t)watermark->sequence_number, "snapshot-time",
        (json_int_t)watermark->snapshot_time_us, "kept-from", (json_int_t)watermark->kept_from_us,
        "checksums", watermark->checksums);
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return text;
}

void gs_watermark_store(const gs_watermark *watermark, gs_table_change *change)
{
    char *text = format(watermark), *id = gs_format("%" PRId64, watermark->snapshot_id);
    gs_table_change_set_property(change, GS_WATERMARK_KEY, text);
    gs_table_change_set_property(change, GS_ANNOUNCEMENT_KEY, NULL);
    if (watermark->snapshot_id != 0)
        gs_table_change_set_summary(change, SNAPSHOT_KEY, id);
    free(text);
    free(id);
}

void gs_watermark_add_property(const gs_watermark *watermark, gs_strings *properties)
{
    gs_strings_add(properties, GS_WATERMARK_KEY);
    *gs_list_add(properties) = format(watermark);
}

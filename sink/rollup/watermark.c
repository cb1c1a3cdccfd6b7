#include "sink/rollup/watermark.h"

#include "table/metadata_json.h"

#include <inttypes.h>

#define WATERMARK_KEY "geosluice.rollup"
#define SNAPSHOT_KEY "geosluice.events-snapshot"

enum {
    FORMAT_VERSION = 1
};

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

/* Objects, so that the order in the config does not count. */
static json_t *describe(const gs_rollup_options *options)
{
    json_t *by = json_object(), *kpis = json_object();
    for (size_t i = 0; i < options->by.count; i++)
        json_object_set_new(by, options->by.items[i], json_true());
    for (size_t i = 0; i < options->kpi_count; i++)
        json_object_set_new(kpis, options->kpis[i].column, describe_kpi(&options->kpis[i]));
    return json_pack("{s:s, s:s, s:o*, s:b, s:o, s:f, s:o}", "every",
                     gs_partitioning_name(options->every), "time-zone", options->time_zone, "grid",
                     options->grid ? describe_grid(options->grid) : NULL, "site-positions",
                     options->site_positions, "by", by, "floor-height", options->floor_height_m,
                     "kpis", kpis);
}

gs_watermark gs_watermark_new(const gs_rollup_options *options)
{
    return (gs_watermark){.definition = describe(options),
                          .checksums = json_object(),
                          .kept_from_us = GS_START_OF_TIME};
}

gs_status gs_watermark_read(const gs_table *table, gs_watermark *out, gs_error *err)
{
    json_t *json = gs_table_json_property(table, WATERMARK_KEY);
    *out = (gs_watermark){
        .definition = json_incref(json_object_get(json, "definition")),
        .snapshot_id = gs_json_int(json, "snapshot-id"),
        .sequence_number = gs_json_int(json, "sequence-number"),
        .checksums = json_incref(json_object_get(json, "checksums")),
        .kept_from_us = gs_json_int(json, "kept-from"),
    };
    int64_t version = gs_json_int(json, "version");
    json_decref(json);
    if (version > FORMAT_VERSION)
        return gs_fail(err, GS_BAD_INPUT,
                       "%s has format version %" PRId64 "; it takes a newer geosluice",
                       gs_table_location(table), version);
    if (!out->definition || !json_is_object(out->checksums))
        return gs_fail(err, GS_BAD_INPUT,
                       "%s has lost its property " WATERMARK_KEY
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

bool gs_watermark_equal(const gs_watermark *a, const gs_watermark *b)
{
    return a->snapshot_id == b->snapshot_id && a->kept_from_us == b->kept_from_us &&
           json_equal(a->definition, b->definition);
}

static char *format(const gs_watermark *watermark)
{
    json_t *json =
        json_pack("{s:i, s:O, s:I, s:I, s:I, s:O}", "version", FORMAT_VERSION, "definition",
                  watermark->definition, "snapshot-id", (json_int_t)watermark->snapshot_id,
                  "sequence-number", (json_int_t)watermark->sequence_number, "kept-from",
                  (json_int_t)watermark->kept_from_us, "checksums", watermark->checksums);
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return text;
}

void gs_watermark_store(const gs_watermark *watermark, gs_table_change *change)
{
    char *text = format(watermark), *id = gs_format("%" PRId64, watermark->snapshot_id);
    gs_table_change_set_property(change, WATERMARK_KEY, text);
    if (watermark->snapshot_id != 0)
        gs_table_change_set_summary(change, SNAPSHOT_KEY, id);
    free(text);
    free(id);
}

void gs_watermark_add_property(const gs_watermark *watermark, gs_strings *properties)
{
    gs_strings_add(properties, WATERMARK_KEY);
    *gs_list_add(properties) = format(watermark);
}

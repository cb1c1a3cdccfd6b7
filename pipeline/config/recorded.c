/* The property has each setting under its path in the config:
 *
 *     {"version": 1, "rows": {"fields.time_zone": "UTC", "layers.zone.id": "code", ...},
 *      "rollups": {"rollups.coverage": ""}}
 *
 * The contents of layers, the hashed fields and each rollup's definition have records of their own.
 */
#include "pipeline/config/recorded.h"

#include "core/log.h"
#include "ingest/first_records.h"
#include "table/checkpoint.h"
#include "table/metadata_json.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <strings.h>

#define CONFIG_KEY "geosluice.config"
#define DEFAULT "the default"

enum {
    FORMAT_VERSION = 1,
    LISTED_CHANGES = 5,
};

/* ---- Describing a config ---- */

/* Leaves out a NULL value, so that setting it later is an addition. Names of fields and columns are
 * matched without case. */
GS_PRINTF(3) static void put(json_t *settings, const char *value, const char *key_format, ...)
{
    if (!value)
        return;
    va_list arguments;
    va_start(arguments, key_format);
    json_t *formatted = json_vsprintf(key_format, arguments);
    va_end(arguments);
    char *key = gs_strdup(json_string_value(formatted));
    for (char *at = key; at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    gs_json_set_text(settings, key, value);
    json_decref(formatted);
    free(key);
}

static const char *or_default(const char *value)
{
    return value ? value : DEFAULT;
}

static void put_number(json_t *settings, double value, double fallback, const char *key)
{
    json_object_set_new(settings, key, json_sprintf("%.15g", value != 0 ? value : fallback));
}

static void put_joined(json_t *settings, const char *const *names, size_t count, const char *key)
{
    gs_buffer text = {0};
    for (size_t i = 0; i < count; i++)
        gs_buffer_printf(&text, "%s%s", i ? ", " : "", names[i]);
    put(settings, count ? gs_buffer_text(&text) : NULL, "%s", key);
    gs_buffer_free(&text);
}

static void describe_rule(json_t *settings, const gs_field_rule *rule)
{
    if (rule->type.kind != GS_NULL)
        put(settings, gs_type_format(rule->type).text, "fields.types.%s", rule->column);
    for (size_t i = 0; i < rule->missing.count; i++)
        put(settings, "", "%s in fields.missing.%s", rule->missing.items[i], rule->column);
    if (gs_field_rule_has_range(rule)) {
        char *range = gs_format("[%.15g, %.15g]", rule->lowest, rule->highest);
        put(settings, range, "fields.valid.%s", rule->column);
        free(range);
    }
}

static void describe_transform(json_t *settings, const gs_transform_options *transform)
{
    for (size_t i = 0; i < transform->set.count; i++)
        put(settings, transform->set.items[i].sql, "transform.set.%s",
            transform->set.items[i].field);
    put(settings, transform->where, "transform.where");
    for (size_t i = 0; i < transform->drop.count; i++)
        put(settings, "", "%s in transform.drop", transform->drop.items[i]);
    for (size_t i = 0; i < transform->keep.count; i++)
        put(settings, "", "%s in transform.keep", transform->keep.items[i]);
}

/* `constant_time` and a constant `date` are left out, since they belong to the input of one run,
 * and `time_range`, since it changes the meaning of no row. */
static void describe_fields(json_t *settings, const gs_mapping_options *fields)
{
    put(settings, or_default(fields->time), "fields.time");
    put(settings, or_default(fields->longitude), "fields.longitude");
    put(settings, or_default(fields->latitude), "fields.latitude");
    put(settings, fields->times.zone ? fields->times.zone : "UTC", "fields.time_zone");
    put(settings, DEFAULT, "fields.time_format");
    put_joined(settings, (const char *const *)fields->times.formats.items,
               fields->times.formats.count, "fields.time_format");
    if (gs_time_date_field(&fields->times))
        put(settings, fields->times.date, "fields.date");
    put_number(settings, fields->scale, 1, "fields.scale");
    put(settings, fields->position, "fields.position");
    put(settings, fields->keeps_zero_position ? "true" : NULL, "fields.keep_zero_position");
    put(settings, fields->height, "fields.height");
    put_joined(settings, (const char *const *)fields->cell.items, fields->cell.count,
               "fields.cell");
    for (size_t i = 0; i < fields->missing.count; i++)
        put(settings, "", "%s in fields.missing", fields->missing.items[i]);
    for (size_t i = 0; i < fields->rules.count; i++)
        describe_rule(settings, &fields->rules.items[i]);
}

static void describe_layer(json_t *settings, const gs_layer_options *layer)
{
    put(settings, layer->id_field, "layers.%s.id", layer->name);
    put(settings, layer->name_field, "layers.%s.name", layer->name);
    for (size_t i = 0; i < layer->attribute_count; i++)
        put(settings, "", "%s in layers.%s.copy", layer->attributes[i], layer->name);
}

static void describe_cells(json_t *settings, const gs_cell_options *cells)
{
    put(settings, "", "cells");
    put_joined(settings, cells->key, cells->key_count, "cells.key");
    put_number(settings, cells->max_distance_m, GS_CELL_DEFAULT_DISTANCE_M, "cells.max_distance");
    put_number(settings, cells->default_beam_width_deg, GS_CELL_DEFAULT_BEAM_WIDTH_DEG,
               "cells.default_beam_width");
    for (size_t i = 0; i < cells->match_count; i++)
        put(settings, cells->matches[i].cell_column, "cells.match.%s",
            cells->matches[i].event_column);
    for (size_t i = 0; i < cells->attribute_count; i++)
        put(settings, "", "%s in cells.copy", cells->attributes[i]);
}

/* A plug-in goes by its file's name, since its folder may differ from host to host. */
static void describe_grid(json_t *settings, const gs_grid_options *grid)
{
    put(settings, "", "%s%s%s%s%s in grids", grid->type ? grid->type : basename(grid->library),
        grid->parameter ? ":" : "", grid->parameter ? grid->parameter : "", grid->crs ? ":" : "",
        grid->crs ? grid->crs : "");
}

static json_t *describe(const gs_settings *settings)
{
    const gs_enrich_options *enrich = &settings->enrich;
    json_t *rows = json_object(), *rollups = json_object();
    describe_transform(rows, &settings->mapping.transform);
    describe_fields(rows, &settings->mapping);
    for (size_t i = 0; i < enrich->layer_count; i++)
        describe_layer(rows, &enrich->layers[i]);
    if (enrich->cells)
        describe_cells(rows, enrich->cells);
    for (size_t i = 0; i < enrich->grid_count; i++)
        describe_grid(rows, &enrich->grids[i]);
    for (size_t i = 0; i < settings->rollups.count; i++)
        put(rollups, "", "rollups.%s", settings->rollups.items[i].name);
    return json_pack("{si so so}", "version", FORMAT_VERSION, "rows", rows, "rollups", rollups);
}

/* ---- Comparing it with the record ---- */

/* Values are names, whose case does not matter, except in a pattern, where %m is not %M, and in
 * the strings of an expression. */
static bool is_same(const char *one, const char *other)
{
    return other && (strpbrk(one, "%'") ? strcmp : strcasecmp)(one, other) == 0;
}

/* Counts the settings of `stored` that `wanted` lacks or changes, and adds the first few to `list`.
 */
static size_t list_changes(const json_t *stored, const json_t *wanted, const char *section,
                           gs_buffer *list)
{
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(stored, section), key, value)
    {
        const char *before = json_string_value(value),
                   *now = gs_json_text_or_null(json_object_get(wanted, section), key);
        if (!before || is_same(before, now) || count++ >= LISTED_CHANGES)
            continue;
        if (now)
            gs_buffer_printf(list, "%s is %s, and was %s; ", key, now, before);
        else
            gs_buffer_printf(list, "%s is missing; ", key);
    }
    if (count > LISTED_CHANGES)
        gs_buffer_printf(list, "and %zu more; ", count - LISTED_CHANGES);
    return count;
}

static gs_status compare(const gs_table *table, const json_t *stored, const json_t *wanted,
                         gs_error *err)
{
    gs_buffer list = {0};
    bool is_free = list_changes(stored, wanted, "rows", &list) +
                       list_changes(stored, wanted, "rollups", &list) ==
                   0;
    gs_status status = is_free ? GS_OK : gs_table_is_unused(table, &is_free, err);
    if (status == GS_OK && !is_free)
        status = gs_fail(err, GS_BAD_CONFIG,
                         "this config differs from the one that the table was written with: "
                         "%.700sif that is meant, confirm it with one \"geosluice run "
                         "--confirm-changes\", which leaves the old rows as they are",
                         gs_buffer_text(&list));
    gs_buffer_free(&list);
    return status;
}

static gs_status read_stored(const gs_table *table, json_t **out, gs_error *err)
{
    *out = gs_table_json_property(table, CONFIG_KEY);
    if (gs_json_int(*out, "version") > FORMAT_VERSION)
        return gs_fail(err, GS_FAILED,
                       "the table's config was recorded by a newer geosluice; upgrade this one");
    return GS_OK;
}

static void forget_reading(json_t *stored)
{
    const char *key;
    json_t *rows = json_object_get(stored, "rows"), *value;
    void *next;
    json_object_foreach_safe(rows, next, key, value)
    {
        if (strstr(key, "fields.") || strstr(key, "transform."))
            json_object_del(rows, key);
    }
}

static gs_status check(const gs_table_context *table_context, bool with_reading, gs_error *err)
{
    json_t *stored, *wanted = describe(table_context->settings);
    gs_status status = read_stored(table_context->table, &stored, err);
    if (!with_reading)
        forget_reading(stored);
    if (status == GS_OK)
        status = compare(table_context->table, stored, wanted, err);
    json_decref(stored);
    json_decref(wanted);
    return status;
}

gs_status gs_table_config_check(const gs_table_context *table_context, gs_error *err)
{
    return check(table_context, true, err);
}

gs_status gs_table_config_check_enrichment(const gs_table_context *table_context, gs_error *err)
{
    return check(table_context, false, err);
}

/* ---- Recording it ---- */

typedef struct {
    const gs_table_context *table_context;
    const json_t *wanted;
    bool is_confirmed;
} recording;

static bool differ(const json_t *one, const json_t *other, const char *section)
{
    gs_buffer unused = {0};
    size_t count =
        list_changes(one, other, section, &unused) + list_changes(other, one, section, &unused);
    gs_buffer_free(&unused);
    return count > 0;
}

static void store(const gs_table *table, const json_t *stored, const json_t *wanted,
                  gs_table_change *change)
{
    bool rows_differ = differ(stored, wanted, "rows");
    if (rows_differ || differ(stored, wanted, "rollups"))
        gs_table_change_set_json(change, CONFIG_KEY, wanted);
    /* A worker that lacks a rollup writes the same rows, and only its upkeep has to stop. */
    if (stored && rows_differ) {
        char *revision = gs_format("%" PRId64, gs_config_revision(table) + 1);
        gs_table_change_set_property(change, GS_CONFIG_REVISION_KEY, revision);
        free(revision);
    }
}

static gs_status plan_record(void *context, const gs_table *table, gs_table_change *change,
                             gs_error *err)
{
    const recording *job = context;
    json_t *stored;
    gs_status status = read_stored(table, &stored, err);
    if (status == GS_OK && !job->is_confirmed)
        status = compare(table, stored, job->wanted, err);
    if (status == GS_OK)
        store(table, stored, job->wanted, change);
    json_decref(stored);
    return status;
}

gs_status gs_table_config_commit(const gs_table_context *table_context, bool is_confirmed,
                                 gs_error *err)
{
    json_t *wanted = describe(table_context->settings);
    gs_status status = gs_table_commit(table_context->table, plan_record,
                                       &(recording){table_context, wanted, is_confirmed}, err);
    json_decref(wanted);
    return status;
}

/* The table's property is {"version": 1, "fields": {"ts": "ms"}}. */
#include "ingest/mapping/time_units.h"

#include "core/log.h"
#include "table/commit.h"

#include <ctype.h>

#define UNITS_KEY "geosluice.time-units"

enum {
    FORMAT_VERSION = 1
};

void gs_time_units_free(gs_time_units *units)
{
    for (size_t i = 0; i < units->count; i++)
        free(units->items[i].field);
    free(units->items);
    *units = (gs_time_units){0};
}

static bool counts_in_name(char letter)
{
    return (uint8_t)letter > 127 || isalnum((uint8_t)letter);
}

static bool folds_to(gs_bytes name, const char *folded)
{
    for (size_t i = 0; i < name.size; i++)
        if (counts_in_name(name.data[i]) && (char)tolower((uint8_t)name.data[i]) != *folded++)
            return false;
    return !*folded;
}

gs_field_unit *gs_time_units_find(gs_time_units *units, gs_bytes field)
{
    for (size_t i = 0; i < units->count; i++)
        if (folds_to(field, units->items[i].field))
            return &units->items[i];
    char *folded = gs_alloc(field.size + 1, 1), *end = folded;
    for (size_t i = 0; i < field.size; i++)
        if (counts_in_name(field.data[i]))
            *end++ = (char)tolower((uint8_t)field.data[i]);
    gs_field_unit *added = gs_list_add(units);
    *added = (gs_field_unit){folded, .unit = GS_TIME_UNITS};
    return added;
}

static gs_time_unit unit_named(const json_t *name)
{
    gs_time_unit unit = 0;
    while (unit < GS_TIME_UNITS &&
           !gs_bytes_equal(gs_json_bytes(name), gs_bytes_of(gs_unit_formats[unit].name)))
        unit++;
    return unit;
}

static bool is_new(const gs_field_unit *entry)
{
    return entry->unit != GS_TIME_UNITS && !entry->is_in_table;
}

static gs_status read_property(const gs_table *table, json_t **out, gs_error *err)
{
    *out = gs_table_json_property(table, UNITS_KEY);
    if (gs_json_int(*out, "version") > FORMAT_VERSION)
        return gs_fail(
            err, GS_FAILED,
            "the table's time units were recorded by a newer geosluice; upgrade this one");
    return GS_OK;
}

/* GS_UNAVAILABLE if that overrules a unit of our own. */
static gs_status adopt(gs_time_units *units, const json_t *property, gs_error *err)
{
    gs_status status = GS_OK;
    const char *field;
    json_t *name;
    json_object_foreach(json_object_get(property, "fields"), field, name)
    {
        gs_field_unit *entry = gs_time_units_find(units, gs_bytes_of(field));
        gs_time_unit unit = unit_named(name);
        if (unit == GS_TIME_UNITS)
            continue;
        if (is_new(entry) && entry->unit != unit)
            status = gs_fail(err, GS_UNAVAILABLE,
                             "another worker has settled that the times in \"%s\" are in %s", field,
                             gs_unit_formats[unit].name);
        entry->unit = unit;
        entry->is_in_table = true;
    }
    return status;
}

gs_status gs_time_units_load(gs_time_units *units, const gs_table *table, gs_error *err)
{
    json_t *property;
    gs_status status = read_property(table, &property, err);
    if (status == GS_OK)
        status = adopt(units, property, err);
    json_decref(property);
    return status;
}

static gs_status plan_record(void *context, const gs_table *table, gs_table_change *change,
                             gs_error *err)
{
    gs_time_units *units = context;
    gs_status status = gs_time_units_load(units, table, err);
    json_t *fields = json_object();
    bool has_new = false;
    for (size_t i = 0; i < units->count; i++) {
        const gs_field_unit *entry = &units->items[i];
        has_new |= is_new(entry);
        if (entry->unit != GS_TIME_UNITS)
            gs_json_set_text(fields, entry->field, gs_unit_formats[entry->unit].name);
    }
    json_t *property = json_pack("{si so}", "version", FORMAT_VERSION, "fields", fields);
    if (status == GS_OK && has_new)
        gs_table_change_set_json(change, UNITS_KEY, property);
    json_decref(property);
    return status;
}

gs_status gs_time_units_commit(gs_time_units *units, gs_table *table, gs_error *err)
{
    bool has_new = false;
    for (size_t i = 0; i < units->count; i++)
        has_new |= is_new(&units->items[i]);
    gs_status status = has_new ? gs_table_commit(table, plan_record, units, err) : GS_OK;
    for (size_t i = 0; has_new && status == GS_OK && i < units->count; i++) {
        gs_field_unit *entry = &units->items[i];
        if (!is_new(entry))
            continue;
        gs_log(GS_LOG_INFO, "the numbers in \"%s\" are read as time_format: %s from now on",
               entry->field, gs_unit_formats[entry->unit].name);
        entry->is_in_table = true;
    }
    return status;
}

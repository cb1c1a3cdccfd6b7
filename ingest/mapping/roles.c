#include "ingest/mapping/roles.h"

#include "ingest/mapping/json.h"
#include "ingest/mapping/names.h"
#include "ingest/mapping/synonyms.h"

const gs_role gs_time_role = {
    "time",
    (const char *const[]){"eventtime",   "eventtimestamp", "timestamp",   "datetime",   "ts",
                          "time",        "timestamputc",   "datetimeutc", "timeutc",    "utctime",
                          "timestampms", "tsms",           "timems",      "timevalue",  "unixtime",
                          "epoch",       "recordedat",     "measuredat",  "observedat", "date",
                          NULL}};
const gs_role gs_longitude_role = {
    "longitude", (const char *const[]){"longitude", "lon", "lng", "long", "longitudedeg", "londeg",
                                       "gpslongitude", "gpslon", "decimallongitude", NULL}};
const gs_role gs_latitude_role = {
    "latitude", (const char *const[]){"latitude", "lat", "latitudedeg", "latdeg", "gpslatitude",
                                      "gpslat", "decimallatitude", NULL}};

static gs_field find_only_timestamp(gs_columns *columns, const gs_column **tie)
{
    gs_field field = {.siblings = columns};
    for (size_t i = 0; i < columns->count; i++) {
        gs_column *column = &columns->items[i];
        if (column->type.kind != GS_TIMESTAMP && column->type.kind != GS_TIMESTAMP_UTC)
            continue;
        if (field.column)
            *tie = column;
        else
            field.column = column;
    }
    return field;
}

/* Fails only if the choice is ambiguous, and then finds nothing. */
static gs_status find_role(gs_columns *columns, const gs_role *wanted, const char *path,
                           gs_field *out, gs_error *err)
{
    const gs_column *tie = NULL;
    *out = path ? gs_field_find(columns, path) : gs_field_find_usual(columns, wanted->names, &tie);
    if (!path && !out->column && wanted == &gs_time_role)
        *out = find_only_timestamp(columns, &tie);
    if (!tie || !out->column)
        return GS_OK;
    gs_error_set(err,
                 "both \"%s\" and \"%s\" could be the %s; set %s to the one that is, as in "
                 "\"outer.inner\" if it is nested",
                 out->column->name, tie->name, wanted->setting, wanted->setting);
    out->column = NULL;
    return GS_BAD_CONFIG;
}

void gs_roles_expose(const gs_mapping_options *options, gs_batch *rows)
{
    const char *paths[] = {options->time, options->longitude, options->latitude, options->height};
    for (size_t i = 0; i < GS_COUNT(paths); i++)
        gs_json_expose_path(rows, paths[i]);
    for (size_t i = 0; i < options->cell.count; i++)
        gs_json_expose_path(rows, options->cell.items[i]);
    if (!options->longitude)
        gs_json_expose_usual(rows, gs_longitude_role.names);
    if (!options->latitude)
        gs_json_expose_usual(rows, gs_latitude_role.names);
}

static gs_status check_named(gs_columns *columns, const char *setting, const char *path,
                             gs_error *err)
{
    const gs_column *column = gs_field_find(columns, path).column;
    if (!column)
        return gs_field_fail_unknown(columns, setting, path, err);
    if (gs_type_is_nested(column->type))
        return gs_fail(err, GS_BAD_CONFIG,
                       "%s: \"%s\" is a %s, not a single value; a member of a struct is written "
                       "\"%s.NAME\"",
                       setting, path, gs_type_format(column->type).text, path);
    return GS_OK;
}

static gs_status check_role(gs_columns *columns, const gs_role *wanted, const char *path,
                            gs_error *err)
{
    if (path)
        return check_named(columns, wanted->setting, path, err);
    gs_field field;
    gs_status status = find_role(columns, wanted, NULL, &field, err);
    if (status != GS_OK || field.column)
        return status;
    gs_buffer names = {0};
    gs_names_append(&names, columns);
    gs_error_set(err, "no column has a usual name for the %s; set %s to one of %s%s",
                 wanted->setting, wanted->setting, gs_buffer_text(&names),
                 wanted == &gs_time_role ? ", or set constant_time" : "");
    gs_buffer_free(&names);
    return GS_BAD_CONFIG;
}

static bool is_located_by_cell_alone(const gs_mapping_options *options, gs_columns *columns)
{
    const gs_column *tie;
    return options->cell.count > 0 && !options->longitude && !options->latitude &&
           !gs_field_find_usual(columns, gs_longitude_role.names, &tie).column &&
           !gs_field_find_usual(columns, gs_latitude_role.names, &tie).column;
}

gs_status gs_roles_check(const gs_mapping_options *options, const gs_schema *schema, gs_error *err)
{
    gs_columns columns = schema->columns;
    gs_status status = GS_OK;
    if (!options->constant_time)
        status = check_role(&columns, &gs_time_role, options->time, err);
    if (status == GS_OK && !is_located_by_cell_alone(options, &columns)) {
        status = check_role(&columns, &gs_longitude_role, options->longitude, err);
        if (status == GS_OK)
            status = check_role(&columns, &gs_latitude_role, options->latitude, err);
    }
    if (status == GS_OK && options->height)
        status = check_named(&columns, "height", options->height, err);
    for (size_t i = 0; status == GS_OK && i < options->cell.count; i++)
        status = check_named(&columns, "cell", options->cell.items[i], err);
    return status;
}

gs_column gs_role_take(gs_batch *rows, const gs_role *wanted, const char *path, gs_faults *faults)
{
    gs_column merged;
    if (!path && gs_synonyms_take(rows, wanted->names, wanted->setting, &merged, faults))
        return merged;
    gs_field field;
    gs_error err;
    if (find_role(&rows->columns, wanted, path, &field, &err) != GS_OK)
        for (size_t row = 0; row < rows->rows; row++)
            gs_faults_add(faults, row, "%s", err.message);
    return gs_field_take(&field, path ? path : wanted->setting, rows->rows);
}

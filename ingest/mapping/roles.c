#include "ingest/mapping/roles.h"

#include "core/text.h"
#include "ingest/mapping/json.h"
#include "ingest/mapping/names.h"
#include "ingest/mapping/synonyms.h"

const gs_role gs_time_role = {
    "time",
    (const char *const[]){
        "eventtime",    "eventtimestamp", "timestamp", "datetime", "ts",          "time",
        "timestamputc", "datetimeutc",    "timeutc",   "utctime",  "timestampms", "tsms",
        "timems",       "timevalue",      "unixtime",  "epoch",    "recordedat",  "measuredat",
        "observedat",   "cetime",         "date",      NULL}};
const gs_role gs_longitude_role = {
    "longitude", (const char *const[]){"longitude", "lon", "lng", "long", "longitudedeg", "londeg",
                                       "gpslongitude", "gpslon", "decimallongitude",
                                       "longitudedegrees", "longitudewgs84", "gnsslongitude",
                                       "uelongitude", "devicelongitude", "alllongitude", NULL}};
const gs_role gs_latitude_role = {
    "latitude",
    (const char *const[]){"latitude", "lat", "latitudedeg", "latdeg", "gpslatitude", "gpslat",
                          "decimallatitude", "latitudedegrees", "latitudewgs84", "gnsslatitude",
                          "uelatitude", "devicelatitude", "alllatitude", NULL}};

static const char *const point_names[] = {"geometry", "geom", "thegeom", "wkbgeometry",
                                          "wkt",      "wkb",  NULL};

static gs_field find_only_timestamp(gs_columns *columns, gs_field *tie)
{
    gs_field field = {.siblings = columns};
    for (size_t i = 0; i < columns->count; i++) {
        gs_column *column = &columns->items[i];
        if (column->type.kind != GS_TIMESTAMP && column->type.kind != GS_TIMESTAMP_UTC)
            continue;
        if (field.column)
            *tie = (gs_field){.column = column, .siblings = columns};
        else
            field.column = column;
    }
    return field;
}

/* Fails only if the choice is ambiguous, and then finds nothing. */
static gs_status find_role(gs_columns *columns, const gs_role *wanted, const char *path,
                           gs_field *out, gs_error *err)
{
    gs_field tie = {0};
    *out = path ? gs_field_find(columns, path) : gs_field_find_usual(columns, wanted->names, &tie);
    if (!path && !out->column && wanted == &gs_time_role)
        *out = find_only_timestamp(columns, &tie);
    if (!tie.column || !out->column)
        return GS_OK;
    char *one = gs_field_path_of(out), *other = gs_field_path_of(&tie);
    gs_error_set(err, "both \"%s\" and \"%s\" could be the %s; set %s to the one that is", one,
                 other, wanted->setting, wanted->setting);
    free(one);
    free(other);
    out->column = NULL;
    return GS_BAD_CONFIG;
}

bool gs_roles_lack_position(const gs_mapping_options *options)
{
    return options->position && strcmp(options->position, GS_NO_POSITION) == 0;
}

bool gs_roles_have_axes(const gs_mapping_options *options, gs_columns *columns)
{
    gs_field tie;
    return !options->position &&
           (options->longitude || options->latitude ||
            gs_field_find_usual(columns, gs_longitude_role.names, &tie).column ||
            gs_field_find_usual(columns, gs_latitude_role.names, &tie).column);
}

gs_field gs_roles_find_points(const gs_mapping_options *options, gs_columns *columns)
{
    gs_field field = {.siblings = columns};
    if (gs_roles_lack_position(options) || options->longitude || options->latitude)
        return field;
    if (options->position)
        return gs_field_find(columns, options->position);
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < columns->count; i++) {
        size_t rank = gs_name_rank(columns->items[i].name, point_names);
        if (rank < best)
            field.column = &columns->items[i];
        best = GS_MIN(best, rank);
    }
    /* JSON records that share a batch need not agree, but the rows under a header do. */
    if (field.column && !field.column->is_json_key && gs_roles_have_axes(options, columns))
        field.column = NULL;
    return field;
}

void gs_roles_expose(const gs_mapping_options *options, gs_batch *rows)
{
    const char *paths[] = {options->time,     options->longitude, options->latitude,
                           options->position, options->height,    options->times.date};
    for (size_t i = 0; i < GS_COUNT(paths); i++)
        gs_json_expose_path(rows, paths[i]);
    for (size_t i = 0; i < options->cell.count; i++)
        gs_json_expose_path(rows, options->cell.items[i]);
    for (size_t i = 0; i < options->rules.count; i++)
        gs_json_expose_path(rows, options->rules.items[i].column);
    if (!options->position && !options->longitude)
        gs_json_expose_usual(rows, gs_longitude_role.names);
    if (!options->position && !options->latitude)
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
                 wanted == &gs_time_role ? ", or set constant_time"
                                         : ", or set position if one column holds whole points");
    gs_buffer_free(&names);
    return GS_BAD_CONFIG;
}

/* A column such as "Fix-Latitude" or "pos_lat", unless it seems to describe the cell. */
static const gs_column *find_lookalike(const gs_columns *columns, const char *word, const char *cut)
{
    for (size_t i = 0; i < columns->count; i++) {
        const char *name = columns->items[i].name;
        if ((strcasestr(name, word) || gs_text_ends_in(name, cut)) && !strcasestr(name, "cell") &&
            !strcasestr(name, "site"))
            return &columns->items[i];
    }
    return NULL;
}

/* For events that seem to have a cell and no position. */
static gs_status check_cell_suffices(const gs_mapping_options *options, const gs_columns *columns,
                                     gs_error *err)
{
    const gs_column *longitude = find_lookalike(columns, "longitude", "lon"),
                    *latitude = find_lookalike(columns, "latitude", "lat");
    if (longitude && latitude)
        return gs_fail(err, GS_BAD_CONFIG,
                       "\"%s\" and \"%s\" look like a position; set longitude and latitude if they "
                       "are the event's, or else set position to " GS_NO_POSITION,
                       longitude->name, latitude->name);
    if (options->has_cell_sites)
        return GS_OK;
    gs_buffer names = {0};
    gs_names_append(&names, columns);
    gs_error_set(err,
                 "no event would have a position: no column has a usual name for one, and there is "
                 "no list of the cells' sites. Add cells, or set position to " GS_NO_POSITION
                 ", or set longitude and latitude to two of %s",
                 gs_buffer_text(&names));
    gs_buffer_free(&names);
    return GS_BAD_CONFIG;
}

static gs_status check_position(const gs_mapping_options *options, gs_columns *columns,
                                gs_error *err)
{
    bool has_axes = gs_roles_have_axes(options, columns);
    if (gs_roles_lack_position(options) ||
        (!has_axes && gs_roles_find_points(options, columns).column))
        return GS_OK;
    if (options->position)
        return gs_field_fail_unknown(columns, "position", options->position, err);
    if (!has_axes && options->cell.count > 0)
        return check_cell_suffices(options, columns, err);
    gs_status status = check_role(columns, &gs_longitude_role, options->longitude, err);
    return status == GS_OK ? check_role(columns, &gs_latitude_role, options->latitude, err)
                           : status;
}

gs_status gs_roles_check(const gs_mapping_options *options, const gs_schema *schema, gs_error *err)
{
    gs_columns columns = schema->columns;
    gs_status status = GS_OK;
    if (!options->constant_time)
        status = check_role(&columns, &gs_time_role, options->time, err);
    if (status == GS_OK && options->times.date && gs_time_date_field(&options->times))
        status = check_named(&columns, "date", options->times.date, err);
    if (status == GS_OK)
        status = check_position(options, &columns, err);
    if (status == GS_OK && options->height)
        status = check_named(&columns, "height", options->height, err);
    for (size_t i = 0; status == GS_OK && i < options->cell.count; i++)
        status = check_named(&columns, "cell", options->cell.items[i], err);
    return status;
}

static bool plays(const gs_column *column, gs_columns *columns, const gs_role *wanted,
                  const char *path)
{
    gs_field field;
    gs_error unused;
    find_role(columns, wanted, path, &field, &unused);
    return field.column == column;
}

gs_status gs_roles_check_rule(const gs_mapping_options *options, gs_columns *columns,
                              const gs_field_rule *rule, gs_error *err)
{
    gs_field field = gs_field_find(columns, rule->column);
    if (!field.column)
        return GS_OK;
    /* A struct keeps its member, which can have any type. */
    gs_kind kind = field.depth == 0 ? rule->type.kind : GS_NULL;
    if (!options->constant_time && plays(field.column, columns, &gs_time_role, options->time) &&
        (gs_field_rule_has_range(rule) || (kind != GS_NULL && kind != GS_TIMESTAMP_UTC)))
        return gs_fail(err, GS_BAD_CONFIG,
                       "\"%s\" is the event's time, so types and valid cannot apply to it; "
                       "time_format says how to read it, and time_range which times are valid",
                       rule->column);
    bool is_axis = !options->position &&
                   (plays(field.column, columns, &gs_longitude_role, options->longitude) ||
                    plays(field.column, columns, &gs_latitude_role, options->latitude));
    if (is_axis && kind != GS_NULL && kind != GS_FLOAT64)
        return gs_fail(err, GS_BAD_CONFIG,
                       "\"%s\" is a coordinate, which is always a double; take it out of types",
                       rule->column);
    if (gs_roles_find_points(options, columns).column == field.column &&
        (kind != GS_NULL || gs_field_rule_has_range(rule)))
        return gs_fail(err, GS_BAD_CONFIG,
                       "\"%s\" is the event's position, so types and valid cannot apply to it",
                       rule->column);
    return GS_OK;
}

gs_column gs_role_take(gs_batch *rows, const gs_role *wanted, const char *path, gs_column *fields,
                       gs_faults *faults)
{
    gs_column merged;
    if (!path && gs_synonyms_take(rows, wanted->names, wanted->setting, &merged, fields, faults))
        return merged;
    gs_field field;
    gs_error err;
    if (find_role(&rows->columns, wanted, path, &field, &err) != GS_OK)
        for (size_t row = 0; row < rows->rows; row++)
            gs_faults_add(faults, row, "%s", err.message);
    char *name = field.column ? gs_field_path_of(&field) : gs_strdup(path ? path : wanted->setting);
    gs_column column = gs_field_take(&field, name, rows->rows);
    free(column.name);
    column.name = name;
    return column;
}

#include "enrich/reference/push.h"

#include "core/json.h"
#include "core/log.h"
#include "core/timestamp.h"
#include "core/value_text.h"
#include "index/geometry/geos.h"
#include "index/geometry/shape.h"

#include <strings.h>

static bool is_cells(const gs_reference_dataset *dataset)
{
    return strcmp(dataset->name, GS_CELLS_NAME) == 0;
}

static gs_status find_dataset(const gs_reference_entry *entry, const json_t *push,
                              const gs_reference_dataset **out, gs_error *err)
{
    const char *type = gs_json_text_or_null(push, "type");
    if (!type || strcasecmp(type, "Feature") != 0)
        return gs_fail(err, GS_BAD_INPUT, "a push must be one GeoJSON object of type \"Feature\"");
    const char *name = gs_json_text_or_null(push, "layer");
    if (!name)
        return gs_fail(err, GS_BAD_INPUT, "\"layer\" must give a layer's name, or \"cells\"");
    *out = gs_reference_entry_dataset(entry, name);
    return *out ? GS_OK : gs_fail(err, GS_BAD_INPUT, "the table has no layer \"%.80s\"", name);
}

static gs_status read_id(const json_t *id, const gs_reference_dataset *dataset, gs_type type,
                         gs_buffer *out, gs_error *err)
{
    if (!json_is_number(id) && json_string_length(id) == 0)
        return gs_fail(err, GS_BAD_INPUT, "\"id\" must be a string or a number");
    /* 7 may be meant for "007", and would add a second feature. Cell keys match by value. */
    if (json_is_number(id) && type.kind == GS_STRING && !is_cells(dataset))
        return gs_fail(err, GS_BAD_INPUT, "the ids of \"%s\" are text, so \"id\" needs quotes",
                       dataset->name);
    gs_column typed = gs_column_new("", type);
    bool fits = gs_column_add_json(&typed, id) && !gs_column_is_null(&typed, 0);
    if (fits)
        gs_value_append_text(out, &typed, 0);
    gs_column_free(&typed);
    return fits ? GS_OK
                : gs_fail(err, GS_BAD_INPUT, "\"id\" must be of type %s, as in the file of \"%s\"",
                          gs_type_format(type).text, dataset->name);
}

static gs_status read_start(const json_t *start, int64_t *out_us, gs_error *err)
{
    gs_written_time time;
    const char *text = json_string_value(start);
    if (!text || !gs_timestamp_scan(gs_bytes_of(text), &time) || !time.has_zone)
        return gs_fail(err, GS_BAD_INPUT,
                       "\"valid_from\" must be a time with its zone, like 2025-06-01T00:00:00Z");
    *out_us = time.clock_us - time.offset_us;
    return GS_OK;
}

static bool is_point(gs_bytes shape)
{
    enum {
        WKB_POINT = 1
    };
    return shape.data[1] == WKB_POINT;
}

static gs_status read_shape(const json_t *geometry, const gs_reference_dataset *dataset,
                            gs_buffer *out, gs_shape_report *report, gs_error *err)
{
    if (json_is_null(geometry))
        return GS_OK;
    if (!json_is_object(geometry))
        return gs_fail(err, GS_BAD_INPUT,
                       "\"geometry\" must be a GeoJSON geometry, or null to retire the feature");
    char *text = json_dumps(geometry, JSON_COMPACT);
    gs_status status = gs_shape_from_geojson(text, out, report, err);
    free(text);
    if (status != GS_OK)
        return gs_fail_in(err, status, "\"geometry\"");
    if (report->empty)
        return gs_fail(err, GS_BAD_INPUT, "\"geometry\" is empty; null retires a feature");
    if (report->polygonal || (is_cells(dataset) && is_point(gs_buffer_bytes(out))))
        return GS_OK;
    return gs_fail(err, GS_BAD_INPUT, "\"geometry\" must be %sa Polygon or a MultiPolygon",
                   is_cells(dataset) ? "a Point, " : "");
}

static gs_status check_property(const gs_schema *schema, const char *name, const json_t *value,
                                gs_error *err)
{
    const gs_column *attribute = gs_batch_find(schema, name);
    if (!attribute || attribute < &schema->columns.items[GS_FIRST_ATTRIBUTE_COLUMN])
        return GS_OK;
    gs_column typed = gs_column_like(attribute);
    bool fits = gs_column_add_json(&typed, value);
    gs_column_free(&typed);
    return fits ? GS_OK
                : gs_fail(err, GS_BAD_INPUT, "property \"%s\" must be of type %s, as in the file",
                          name, gs_type_format(attribute->type).text);
}

static gs_status check_properties(const gs_schema *schema, json_t *properties, gs_error *err)
{
    if (properties && !json_is_object(properties) && !json_is_null(properties))
        return gs_fail(err, GS_BAD_INPUT, "\"properties\" must be an object or null");
    gs_status status = GS_OK;
    for (void *at = json_object_iter(properties); at && status == GS_OK;
         at = json_object_iter_next(properties, at))
        status = check_property(schema, json_object_iter_key(at), json_object_iter_value(at), err);
    return status;
}

/* "262-01" and "262-1" are one cell, whose rows must keep one id. */
static void respell_cell_id(const gs_cells *cells, gs_buffer *id)
{
    gs_column given = gs_column_new("", gs_type_of(GS_STRING)),
              known = gs_column_like(&gs_cells_schema(cells)->columns.items[GS_ID_COLUMN]);
    gs_column_add_bytes(&given, gs_buffer_bytes(id));
    uint32_t version;
    gs_cells_find(cells, &given, &(int64_t){GS_END_OF_TIME - 1}, &version);
    gs_cells_gather(cells, GS_ID_COLUMN, &version, 1, &known);
    if (known.null_count == 0) {
        id->size = 0;
        gs_value_append_text(id, &known, 0);
    }
    gs_column_free(&given);
    gs_column_free(&known);
}

/* `cells` are those known so far, if the push is for one; or else NULL. */
static gs_status add_change(const json_t *push, const gs_cells *cells,
                            const gs_reference_dataset *dataset, const gs_schema *schema,
                            gs_feature_change change, gs_batch *changes, gs_error *err)
{
    gs_buffer id = {0}, shape = {0};
    gs_shape_report report = {0};
    json_t *properties = json_object_get(push, "properties");
    gs_type id_type = schema->columns.items[GS_ID_COLUMN].type;
    gs_status status = read_id(json_object_get(push, "id"), dataset, id_type, &id, err);
    if (status == GS_OK && cells)
        respell_cell_id(cells, &id);
    if (status == GS_OK)
        status = read_start(json_object_get(push, "valid_from"), &change.valid_from_us, err);
    if (status == GS_OK)
        status = check_properties(schema, properties, err);
    if (status == GS_OK)
        status = read_shape(json_object_get(push, "geometry"), dataset, &shape, &report, err);
    if (status == GS_OK) {
        char *text = json_is_object(properties) ? json_dumps(properties, JSON_COMPACT) : NULL;
        change.affects_from_us = change.valid_from_us;
        change.id = gs_buffer_bytes(&id);
        change.shape = gs_buffer_bytes(&shape);
        change.properties = gs_bytes_of(text ? text : "{}");
        gs_feature_changes_add(changes, change);
        free(text);
        if (report.crosses)
            gs_log(GS_LOG_INFO,
                   "the pushed shape of \"%.80s\" in \"%s\" is read as crossing the antimeridian",
                   gs_buffer_text(&id), dataset->name);
        if (*report.repair)
            gs_log(GS_LOG_WARNING, "repaired the pushed shape of \"%.80s\" in \"%s\": %s",
                   gs_buffer_text(&id), dataset->name, report.repair);
    }
    gs_buffer_free(&id);
    gs_buffer_free(&shape);
    return status;
}

gs_status gs_push_parse(gs_reference_view *view, gs_bytes push, gs_batch *changes, gs_error *err)
{
    if (push.size > GS_MAX_RECORD_BYTES)
        return gs_fail(err, GS_BAD_INPUT, "the push has %zu bytes, and the limit is %d", push.size,
                       GS_MAX_RECORD_BYTES);
    json_error_t problem;
    json_t *json =
        json_loadb(push.size ? push.data : "", push.size, JSON_REJECT_DUPLICATES, &problem);
    if (!json)
        return gs_fail(err, GS_BAD_INPUT, "not JSON, at byte %d: %s", problem.position,
                       problem.text);
    const gs_reference_dataset *dataset;
    gs_schema schema;
    gs_status status = find_dataset(&view->entry, json, &dataset, err);
    if (status == GS_OK) {
        status = gs_reference_view_schema(view, dataset, &schema, err);
        /* Damage in the log is not the push's fault, and must not reject it. */
        status = status == GS_BAD_INPUT ? GS_FAILED : status;
    }
    if (status == GS_OK) {
        gs_feature_change change = {
            .entry = view->entry.version + 1, .layer = gs_bytes_of(dataset->name), .pushed = true};
        const gs_cells *cells = is_cells(dataset) && view->snapshot
                                    ? gs_reference_snapshot_cells(view->snapshot)
                                    : NULL;
        status = add_change(json, cells, dataset, &schema, change, changes, err);
    }
    json_decref(json);
    return status;
}

static gs_status append_geometry(gs_buffer *out, gs_bytes shape, gs_error *err)
{
    if (shape.size == 0) {
        gs_buffer_printf(out, "null");
        return GS_OK;
    }
    GEOSGeometry *geometry = gs_geos_read(shape);
    bool written = geometry && gs_geos_write_geojson(geometry, out);
    gs_geos_free(geometry);
    return written ? GS_OK : gs_fail(err, GS_FAILED, "%s", gs_geos_error());
}

gs_status gs_push_format(gs_feature_change change, gs_type id_type, gs_buffer *out, gs_error *err)
{
    gs_buffer_printf(out, "{\"type\":\"Feature\",\"layer\":");
    gs_value_append_json_string(out, change.layer);
    gs_buffer_printf(out, ",\"id\":");
    if (id_type.kind == GS_INT32 || id_type.kind == GS_INT64)
        gs_buffer_append(out, change.id.data, change.id.size);
    else
        gs_value_append_json_string(out, change.id);
    gs_buffer_printf(out, ",\"valid_from\":\"%s\",\"properties\":%.*s,\"geometry\":",
                     gs_timestamp_format(change.valid_from_us).text, (int)change.properties.size,
                     change.properties.data);
    gs_status status = append_geometry(out, change.shape, err);
    gs_buffer_printf(out, "}");
    return status;
}

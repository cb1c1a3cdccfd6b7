#include "catalog/record.h"

#include "catalog/geometry.h"
#include "core/timestamp.h"

/* SQLite reads no JSON of over 1,000 levels, so one such record would fail everyone's filters. */
enum {
    MAX_LEVELS = 100
};

bool gs_kind_is_record(const char *kind)
{
    return strcmp(kind, GS_ITEM) == 0 || strcmp(kind, GS_COLLECTION) == 0;
}

gs_catalog_key gs_record_key(const json_t *record)
{
    const char *id = gs_json_text_or_null(record, "id");
    return gs_stac_is_collection(record)
               ? (gs_catalog_key){GS_COLLECTION, NULL, id}
               : (gs_catalog_key){GS_ITEM, gs_json_text_or_null(record, "collection"), id};
}

char *gs_platform_name(const char *written)
{
    char *name = written ? gs_stac_platform(written) : NULL;
    if (name)
        gs_stac_lower_name(name);
    return name;
}

static bool read_time(const json_t *text, int64_t *time_us)
{
    return json_is_string(text) &&
           gs_timestamp_parse(gs_bytes_of(json_string_value(text)), time_us);
}

static json_t *extent_of(const json_t *collection, const char *aspect, const char *member)
{
    return json_object_get(json_object_get(json_object_get(collection, "extent"), aspect), member);
}

bool gs_record_span(const json_t *record, gs_span *out)
{
    if (gs_stac_is_collection(record)) {
        const json_t *interval = json_array_get(extent_of(record, "temporal", "interval"), 0);
        *out = (gs_span){.start_us = GS_START_OF_TIME, .end_us = GS_END_OF_TIME};
        read_time(json_array_get(interval, 0), &out->start_us);
        read_time(json_array_get(interval, 1), &out->end_us);
        out->time_us = out->start_us;
        return true;
    }
    /* The last that is there orders the Item. */
    static const char *const names[] = {"end_datetime", "start_datetime", "datetime"};
    *out = (gs_span){.start_us = GS_END_OF_TIME, .end_us = GS_START_OF_TIME};
    for (size_t i = 0; i < GS_COUNT(names); i++)
        if (read_time(json_object_get(gs_stac_fields(record), names[i]), &out->time_us)) {
            out->start_us = GS_MIN(out->start_us, out->time_us);
            out->end_us = GS_MAX(out->end_us, out->time_us);
        }
    return out->start_us <= out->end_us;
}

gs_status gs_record_footprint(const json_t *record, GEOSGeometry **out, gs_error *err)
{
    *out = NULL;
    if (!gs_stac_is_collection(record)) {
        const json_t *geometry = json_object_get(record, "geometry");
        *out = gs_footprint_from_geojson(geometry);
        if (json_is_object(geometry) && !*out)
            return gs_fail(err, GS_BAD_INPUT, "its geometry is not GeoJSON");
        return GS_OK;
    }
    gs_geometries parts = {0};
    const json_t *boxes = extent_of(record, "spatial", "bbox");
    for (size_t i = 0; i < json_array_size(boxes); i++) {
        gs_box box;
        if (gs_box_read(json_array_get(boxes, i), &box))
            *gs_list_add(&parts) = gs_box_shape(box);
    }
    if (parts.count > 0)
        *out = gs_geos_collect(&parts, GEOS_GEOMETRYCOLLECTION);
    return GS_OK;
}

static bool is_id(const char *text)
{
    return text && *text && strlen(text) <= GS_MAX_ID_BYTES;
}

static bool has_more_levels(json_t *value, int levels)
{
    bool has_more = levels < 0;
    for (size_t i = 0; !has_more && i < json_array_size(value); i++)
        has_more = has_more_levels(json_array_get(value, i), levels - 1);
    for (void *at = json_object_iter(value); !has_more && at; at = json_object_iter_next(value, at))
        has_more = has_more_levels(json_object_iter_value(at), levels - 1);
    return has_more;
}

gs_status gs_catalog_check_record(const json_t *record, gs_error *err)
{
    gs_catalog_key key = gs_record_key(record);
    if (!is_id(key.id))
        return gs_fail(err, GS_BAD_INPUT, "it needs an id of at most %d bytes", GS_MAX_ID_BYTES);
    if (!gs_stac_is_collection(record) && !is_id(key.collection))
        return gs_fail(err, GS_BAD_INPUT, "it needs a collection, named in at most %d bytes",
                       GS_MAX_ID_BYTES);
    if (has_more_levels((json_t *)record, MAX_LEVELS))
        return gs_fail(err, GS_BAD_INPUT, "its JSON is nested more than %d levels deep",
                       MAX_LEVELS);
    if (!gs_record_span(record, &(gs_span){0}))
        return gs_fail(err, GS_BAD_INPUT, "it has no time");
    GEOSGeometry *footprint;
    gs_status status = gs_record_footprint(record, &footprint, err);
    gs_geos_free(footprint);
    return status;
}

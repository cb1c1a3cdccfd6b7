#include "ingest/columnar/geoparquet.h"

#include "core/json.h"
#include "core/text.h"

/* Nearly every file names WGS 84, which is not worth PROJ's time. */
static bool is_wgs84(const json_t *projjson)
{
    const json_t *id = json_object_get(projjson, "id");
    const char *code = json_string_value(json_object_get(id, "code"));
    return code ? strcmp(code, "CRS84") == 0 : gs_json_int(id, "code") == 4326;
}

static gs_input_geometry from_metadata(const char *text)
{
    json_t *geo = json_loads(text, 0, NULL);
    const char *name = json_string_value(json_object_get(geo, "primary_column"));
    const json_t *column = name ? json_object_get(json_object_get(geo, "columns"), name) : NULL;
    const json_t *crs = json_object_get(column, "crs");
    gs_input_geometry geometry = {
        .column = gs_strdup(name),
        .encoding = gs_strdup(json_string_value(json_object_get(column, "encoding"))),
        .crs = json_is_object(crs) && !is_wgs84(crs) ? json_dumps(crs, JSON_COMPACT)
                                                     : gs_strdup(json_string_value(crs)),
    };
    json_decref(geo);
    return geometry;
}

gs_input_geometry gs_geoparquet_geometry(const gs_parquet_reader *reader)
{
    const char *metadata = gs_parquet_note(reader, "geo"), *crs;
    if (metadata)
        return from_metadata(metadata);
    const char *name = gs_parquet_geometry_column(reader, &crs);
    gs_input_geometry geometry = {.column = gs_strdup(name)};
    if (!name || !*crs || strcmp(crs, "srid:0") == 0)
        return geometry;
    const char *kept = gs_text_starts_with(crs, "projjson:")
                           ? gs_parquet_note(reader, crs + strlen("projjson:"))
                           : NULL;
    geometry.crs = gs_text_starts_with(crs, "srid:") ? gs_format("EPSG:%s", crs + strlen("srid:"))
                                                     : gs_strdup(kept ? kept : crs);
    return geometry;
}

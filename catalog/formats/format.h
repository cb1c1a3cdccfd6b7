/* A metadata format, as a table of where each STAC field is found in it. The built-in formats and a
 * config's mappings are described alike. Every path is XPath 1.0, from the record or from the
 * `each` beside it. Lists end with a zeroed entry. */
#pragma once
#include "catalog/formats/dom.h"

/* `target` is "id", "collection", "derived_from" or the name of a STAC property. Of several rules
 * for one target, a list takes what all find, and anything else the first value. */
typedef struct {
    const char *target, *path;
} gs_property_rule;

typedef enum {
    GS_RING = 1,      /* with edges that are straight in longitude and latitude */
    GS_GEODESIC_RING, /* with edges along great circles */
    GS_LINE,
    GS_POINTS,
    GS_BOX, /* two corners, south-west first; ignored if the record has a finer shape */
    GS_GEOJSON,
    GS_WKT,
} gs_footprint_kind;

/* Coordinates come from `longitudes` and `latitudes`, or else from one of the lists of pairs. */
typedef struct {
    gs_footprint_kind kind;
    const char *each;
    const char *longitudes, *latitudes, *lon_lat, *lat_lon;
    const char *holes; /* elements that the same paths apply to */
} gs_footprint_rule;

/* The paths after `href` may use $name, the last part of it. */
typedef struct {
    const char *each, *href;
    const char *role, *key, *type, *title, *band, *size, *checksum, *algorithm;
} gs_asset_rule;

/* A STAC record while it is built from one element of a document. */
typedef struct {
    gs_dom *dom;
    xmlNode *record;
    json_t *fields, *assets;
} gs_record_builder;

typedef struct {
    const char *name;
    const char *when;        /* from the root; NULL for always */
    const char *records;     /* from the root */
    const char *time_format; /* strptime's; NULL for ISO 8601 */
    bool is_collection, keeps_case;
    const gs_property_rule *fields;
    const gs_footprint_rule *footprints;
    const gs_asset_rule *assets;

    /* Each of these may be NULL. */
    const char *slugged; /* a field in which "_" replaces each character that a URL would escape */
    void (*finish)(gs_record_builder *builder);  /* sets what paths cannot express */
    json_t *(*draw)(gs_record_builder *builder); /* a truer footprint, or NULL */
} gs_metadata_format;

/* Makes STAC of one record, still to be checked by gs_convert_stac. */
gs_status gs_metadata_format_apply(const gs_metadata_format *format, gs_dom *dom, xmlNode *record,
                                   json_t **out, gs_error *err);

/* ---- The steps of gs_metadata_format_apply ---- */

/* `*out` is a GeoJSON geometry, or JSON's null. */
gs_status gs_record_builder_read_footprint(const gs_footprint_rule *rules,
                                           gs_record_builder *builder, json_t **out, gs_error *err);
void gs_record_builder_read_assets(const gs_asset_rule *rules, gs_record_builder *builder);

/* ---- For `draw` ---- */

/* NaN if the path finds no number. */
double gs_record_builder_number(const gs_record_builder *builder, const char *path);

json_t *gs_landsat_scene(gs_record_builder *builder);

/* From a "TileID". NULL unless it names a tile of the sinusoidal grid. */
json_t *gs_modis_tile(double id);

/* ---- For `finish` ---- */

/* Takes `text`. */
void gs_record_builder_set(gs_record_builder *builder, const char *field, char *text);

/* Gives bands their common names. `names` holds a band's name, then its common one, and so on. */
void gs_record_builder_name_bands(gs_record_builder *builder, const char *const *names);

/* The metadata formats that are read without a mapping. A new one is added to this table. */
extern const gs_metadata_format gs_umm_g_format, gs_echo10_format, gs_ecs_format,
    gs_iso_granule_format, gs_iso_collection_format, gs_landsat_format, gs_sentinel1_format,
    gs_sentinel2_format;

/* In the order in which they are tried, and then NULL. STAC itself is not among them. */
extern const gs_metadata_format *const gs_built_in_formats[];

/* Whether one of those, or STAC, has this name. */
bool gs_is_built_in_format(const char *name);

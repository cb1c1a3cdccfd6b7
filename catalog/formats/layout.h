/* A format, as a table of where its facts are. The built-in formats and the mappings in a config
 * are written alike. Every path is XPath 1.0, from the record or from the `each` beside it. Lists
 * end with a zeroed entry. */
#pragma once
#include "catalog/formats/tree.h"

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
} gs_outline_kind;

/* Coordinates come from `longitudes` and `latitudes`, or else from one of the lists of pairs. */
typedef struct {
    gs_outline_kind kind;
    const char *each;
    const char *longitudes, *latitudes, *lon_lat, *lat_lon;
    const char *holes; /* elements that the same paths apply to */
} gs_outline_rule;

/* The paths after `href` may use $name, the last part of it. */
typedef struct {
    const char *each, *href;
    const char *role, *key, *type, *title, *band, *size, *checksum, *algorithm;
} gs_asset_rule;

/* A record as the rules have read it. */
typedef struct {
    gs_tree *tree;
    xmlNode *record;
    json_t *fields, *assets;
} gs_draft;

typedef struct {
    const char *name;
    const char *when;        /* from the root; NULL for always */
    const char *records;     /* from the root */
    const char *time_format; /* strptime's; NULL for ISO 8601 */
    bool is_collection, keeps_case;
    const gs_property_rule *fields;
    const gs_outline_rule *outlines;
    const gs_asset_rule *assets;

    /* Each of these may be NULL. */
    const char *slugged; /* a field in which "_" replaces each character that a URL would escape */
    void (*finish)(gs_draft *draft);  /* sets what paths cannot express */
    json_t *(*draw)(gs_draft *draft); /* gives a truer footprint than the rules', or NULL */
} gs_layout;

/* Makes STAC of one record, still to be checked by gs_convert_stac. */
gs_status gs_layout_apply(const gs_layout *layout, gs_tree *tree, xmlNode *record, json_t **out,
                          gs_error *err);

/* ---- Its parts ---- */

/* `*out` is a GeoJSON geometry, or JSON's null. */
gs_status gs_read_outlines(const gs_outline_rule *rules, gs_draft *draft, json_t **out,
                           gs_error *err);
void gs_read_assets(const gs_asset_rule *rules, gs_draft *draft);

/* ---- For `draw` ---- */

/* NaN if the path finds no number. */
double gs_draft_number(const gs_draft *draft, const char *path);

json_t *gs_landsat_scene(gs_draft *draft);

/* From a "TileID". NULL unless it names a tile of the sinusoidal grid. */
json_t *gs_modis_tile(double id);

/* ---- For `finish` ---- */

/* "" if the field is absent or not text. */
const char *gs_draft_text(const gs_draft *draft, const char *field);

/* Takes `text`. */
void gs_draft_set(gs_draft *draft, const char *field, char *text);

/* Gives bands their common names. `names` holds a band's name, then its common one, and so on. */
void gs_draft_name_bands(gs_draft *draft, const char *const *names);

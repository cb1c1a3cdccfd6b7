/* Checking, normalising and reading STAC Items and Collections. */
#pragma once
#include "catalog/json.h"

#define GS_STAC_VERSION "1.0.0"
#define GS_THEMES "geosluice:themes"

/* Set on a record that has been redacted: among an Item's properties, or on a Collection. */
#define GS_RESTRICTED "geosluice:restricted"

enum {
    GS_MAX_ID_BYTES = 1024
};

/* Checks an Item or a Collection, and puts its times and footprint in their normal form. */
gs_status gs_stac_normalise(json_t *stac, gs_error *err);

/* Rewrites what a version before 1.0 spelt otherwise. */
void gs_stac_upgrade(json_t *stac);

/* Lists the common extensions whose fields an Item uses. */
void gs_stac_declare_extensions(json_t *stac);

/* "LANDSAT_8" becomes "landsat-8". */
void gs_stac_lower_name(char *name);

/* The list of the satellites that a product names in one text, as in "terra,aqua". */
json_t *gs_stac_platforms(const char *written);

/* The same text, with no spaces around its commas and no name twice. The caller frees it. */
char *gs_stac_platform(const char *written);

/* An Item's properties, or a Collection itself. */
json_t *gs_stac_fields(const json_t *stac);

/* Its "updated"; 0 if it has none. */
int64_t gs_stac_updated_us(const json_t *stac);

bool gs_stac_is_collection(const json_t *stac);
bool gs_asset_has_role(const json_t *asset, const char *role);

/* The last part of the path. The caller frees it. */
char *gs_href_file_name(const char *href);

/* A checksum as STAC writes it, or NULL if the algorithm has no code or the digest does not fit. */
json_t *gs_multihash_of(const char *algorithm, const char *hex_digest);

/* The algorithm's name, such as "SHA-256", or NULL. */
const char *gs_multihash_split(const char *multihash, const char **hex_digest);

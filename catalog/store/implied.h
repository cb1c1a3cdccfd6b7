/* The Collection that stands in for one that nobody has described. Its extent grows with its Items,
 * by whole degrees and days so that it is seldom revised. */
#pragma once
#include "catalog/catalog.h"

#define GS_IMPLIED "geosluice:implied"

json_t *gs_implied_collection(const char *id);
bool gs_collection_is_implied(const json_t *collection);

typedef struct {
    double bounds_deg[4]; /* west, south, east, north */
    int64_t start_us, end_us;
} gs_collection_extent;

gs_collection_extent gs_extent_empty(void);

/* Both take in a record's own extent. */
void gs_extent_add_item(gs_collection_extent *extent, const json_t *item);
void gs_extent_add_implied(gs_collection_extent *extent, const json_t *collection);

void gs_implied_set_extent(json_t *collection, const gs_collection_extent *extent);

/* An implied Collection is made for Items whose own Collection nobody has described. Its extent
 * grows with its Items, by whole degrees and days so that it is seldom revised. */
#pragma once
#include "catalog/catalog.h"

#define GS_IMPLIED "geosluice:implied"

json_t *gs_implied_collection(const char *id);
bool gs_collection_is_implied(const json_t *collection);

/* Widens its extent to cover an array of Items. */
void gs_implied_collection_extend(json_t *collection, const json_t *items);

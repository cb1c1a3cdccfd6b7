/* A table's location: its canonical form, and comparing two. */
#pragma once
#include "core/status.h"

#include <stdbool.h>

/* The absolute URI that a table records for a URI or a local path. The caller frees it. */
char *gs_location_uri(const char *location);

/* Fails for an object store, where other engines cannot commit by the folder. */
gs_status gs_location_check_unnamed(const char *location, gs_error *err);

/* Whether two locations name one folder. Hosts are not compared, since a NameNode has many names,
 * but buckets are. */
bool gs_location_same(const char *a, const char *b);

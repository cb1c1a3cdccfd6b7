/* Where a stored record came from. This is read from the table, since the index lacks originals. */
#pragma once
#include "catalog/catalog.h"

/* Each member is empty or NULL if the row has none. */
typedef struct {
    gs_buffer original;
    char *format, *provider;
} gs_provenance;

/* Free `out` whatever the result. */
gs_status gs_catalog_provenance(gs_catalog *catalog, int64_t revision, gs_provenance *out,
                                gs_error *err);
void gs_provenance_free(gs_provenance *provenance);

/* Appends the bytes that a record was converted from. GS_NOT_FOUND if there are none. */
gs_status gs_catalog_original(gs_catalog *catalog, gs_catalog_key key, gs_buffer *out,
                              gs_error *err);

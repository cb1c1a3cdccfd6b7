/* Searching the catalog. Parameters are the body of a STAC search, as docs/guides/catalog.md lists
 * them; one that is wrong is GS_BAD_INPUT. */
#pragma once
#include "catalog/search/access.h"

/* Borrows what it points to. */
typedef struct {
    const json_t *parameters;
    gs_viewer viewer;
    bool of_collections;
    int64_t revised_after, revised_last; /* a range of revisions; both 0 for any */
} gs_search;

/* Their names, and then NULL. */
extern const char *const gs_search_parameters[];

/* Sets a parameter from its spelling in a query string. */
gs_status gs_search_set(json_t *parameters, const char *name, const char *text, gs_error *err);

typedef struct {
    json_t *records; /* an array, redacted for the viewer */
    char *token;     /* the parameter that gives the next page; NULL on the last */
} gs_search_page;

/* Leaves "fields" to the caller. Free `out` whatever the result. */
gs_status gs_catalog_search(gs_catalog *catalog, const gs_search *search, gs_search_page *out,
                            gs_error *err);
void gs_search_page_free(gs_search_page *page);

/* The part of a record that the parameter "fields" asks for. The caller releases it. */
json_t *gs_search_fields(const json_t *parameters, json_t *record);

/* {"total": N, "source": {NAME: N}, "collection", "platform", "theme", "month"} */
gs_status gs_catalog_count(gs_catalog *catalog, const gs_search *search, json_t **out,
                           gs_error *err);

/* An array of the Items most like one, the most alike first. */
gs_status gs_catalog_similar(gs_catalog *catalog, gs_viewer viewer, gs_catalog_key item,
                             size_t limit, json_t **out, gs_error *err);

/* Fails if a parameter has a name that is not known, or "fields" is
 * malformed. */
gs_status gs_search_check_parameters(const json_t *parameters, gs_error *err);

/* Restricted collections. Their records are listed for everyone, and their links are for those
 * whose request an administrator has granted. */
#pragma once
#include "catalog/catalog.h"

typedef struct {
    const char *user; /* NULL if anonymous */
    bool is_admin;
} gs_viewer;

/* The collections whose links `viewer` may not see, as the keys of an object. */
gs_status gs_access_hidden(gs_catalog *catalog, gs_viewer viewer, json_t **out, gs_error *err);

/* Takes every link out of a record if its collection is among `hidden`. */
void gs_access_redact(const json_t *hidden, json_t *record);

/* As gs_catalog_get, redacted. Whatever is sent to a client is read with this. */
gs_status gs_access_get(gs_catalog *catalog, gs_viewer viewer, gs_catalog_key key, json_t **out,
                        gs_error *err);

/* GS_NOT_FOUND if there is no such Collection, unless a restriction has outlasted it. */
gs_status gs_access_restrict(gs_catalog *catalog, const char *collection, bool restricted,
                             gs_error *err);

/* An array of {"collection"}, in order. */
gs_status gs_access_restrictions(gs_catalog *catalog, json_t **out, gs_error *err);

/* A grant is {"user", "collection", "status", "reason", "updated"}, and its status is "requested",
 * "granted" or "denied". Asking again leaves a granted one as it is. The caller owns `*out`. */
gs_status gs_access_request(gs_catalog *catalog, const char *user, const char *collection,
                            const char *reason, json_t **out, gs_error *err);

typedef struct {
    const char *user, *collection;
    bool is_granted;
    bool user_has_token; /* one that may read the catalog */
} gs_access_decision;

/* GS_NOT_FOUND if the collection is not restricted, or the user is unknown. */
gs_status gs_access_decide(gs_catalog *catalog, gs_access_decision decision, json_t **out,
                           gs_error *err);

/* An array of the viewer's own grants, or of everyone's for an administrator. */
gs_status gs_access_grants(gs_catalog *catalog, gs_viewer viewer, json_t **out, gs_error *err);

/* As gs_access_hidden, but within a read that has begun. */
struct gs_index_reader;
json_t *gs_access_hidden_in(struct gs_index_reader *reader, gs_viewer viewer);

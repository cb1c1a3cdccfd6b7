/* A server that knows tables by name: a Hive Metastore, or an Iceberg REST catalog. Iceberg calls
 * either a catalog, a word that is taken here. */
#pragma once
#include "core/memory.h"

#include <stdbool.h>

typedef struct gs_metastore gs_metastore;

typedef struct {
    gs_strings uris; /* thrift://HOST:PORT of each Hive server, or the one URL of a REST catalog */

    /* Hive's. Any may be NULL. */
    const char *user, *principal;

    /* A REST catalog's. Any may be NULL. `credential` is OAuth2's "ID:SECRET". */
    const char *warehouse, *token, *credential, *scope, *token_url;
} gs_metastore_options;

bool gs_metastore_is_hive(const gs_metastore_options *options);

/* Does not contact it. Borrows what `options` points to. It may be shared by threads, and its calls
 * wait out an outage (core/backoff.h). */
gs_status gs_metastore_open(const gs_metastore_options *options, gs_metastore **out, gs_error *err);
void gs_metastore_close(gs_metastore *metastore);

/* What the location that is given with a table's name is worth. */
typedef enum {
    GS_PLACED_EXACTLY,      /* a table that lies elsewhere is refused */
    GS_PLACED_IF_POSSIBLE,  /* it is asked for when the table is made */
    GS_PLACED_BY_METASTORE, /* it is only a guess */
} gs_placement;

/* Zeroed, it is that of a table which is known by its folder alone. */
typedef struct {
    const gs_metastore *metastore;
    const char *text; /* DATABASE.TABLE, in letters, digits, "_" and "-" */
    gs_placement placement;
} gs_table_name;

bool gs_is_table_name(const char *name, bool is_hive);

/* Of keys to the folders of the metastore's tables. `name`, which is borrowed, is the table to ask
 * about a folder that no table is yet known to have. NULL if it vends none; the caller frees it. */
struct gs_s3_vendor *gs_metastore_vendor(gs_table_name *name);

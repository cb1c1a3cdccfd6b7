/* Relations, the tables and views that SQL can name, and their versions. */
#pragma once
#include "query/options.h"
#include "query/scan/footer_cache.h"
#include "query/scan/rollup_scan.h"

#include <pthread.h>

/* What a relation held at one moment. It never changes, so any number of threads may read it. */
typedef struct gs_relation_version {
    atomic_size_t references;
    const gs_schema *schema;
    gs_batch rows; /* unless it is an Iceberg table's, which has the rest */
    gs_scan *scan;
    const gs_data_files *files; /* of the scan */
    gs_footer_cache *footers;
    int64_t snapshot_id; /* 0 before the first commit */

    /* A rollup's. */
    int64_t events_snapshot_id;
    gs_unpublished *unpublished; /* NULL if its table has all that the events have */
    gs_schema events;

    struct gs_relation_version *whole; /* set for a part, which borrows from it */
} gs_relation_version;

/* A rollup in two parts, which are quicker to read than their merge if the query groups them
 * anyway: rows of the rollup, and the events that those have yet to count. Each is a relation,
 * named by the rollup and a suffix. */
typedef enum {
    GS_PART_PUBLISHED,
    GS_PART_BACKLOG,
    GS_PARTS,
} gs_rollup_part;

extern const char *const gs_rollup_part_suffixes[GS_PARTS];

/* An Iceberg table has a location, a built-in view a select, a config's view its options, a
 * rollup's part that rollup, and any other a source. */
typedef struct gs_relation {
    char *name, *location, *select;
    const gs_view_options *view;
    gs_fs *fs;
    gs_table_name table_name;
    gs_row_source source;
    /* Set for a rollup, whose location and name are those of the events. */
    const gs_rollups_options *rollups;
    const gs_rollup_options *rollup;
    struct gs_relation *whole;
    gs_rollup_part part;

    pthread_mutex_t lock;
    gs_table *table, *rollup_table;
    gs_footer_cache *footers;
    gs_relation_version *latest;
} gs_relation;

typedef GS_LIST(gs_relation *) gs_relations;

gs_relation *gs_relations_add(gs_relations *relations, const char *name);
void gs_relations_free(gs_relations *relations);

/* The last that was added under the name, in any letter case; NULL if there is none. */
gs_relation *gs_relations_find(const gs_relations *relations, const char *name);

/* The names that users may query, as a list and joined for a message. The caller frees both. */
gs_strings gs_relations_names(const gs_relations *relations);
char *gs_relations_describe(const gs_relations *relations);

/* GS_BAD_INPUT, with a message that lists them. */
gs_status gs_relations_fail_unknown(const gs_relations *relations, gs_bytes name, gs_error *err);

/* What a relation that is no view and no part holds now. Safe on any thread. The caller releases
 * `*out`, before the relation is freed. */
gs_status gs_relation_current(gs_relation *relation, gs_relation_version **out, gs_error *err);
void gs_relation_version_release(gs_relation_version *version);

/* A part of a rollup's version, for the caller to release. */
gs_relation_version *gs_relation_version_part(gs_relation_version *whole, gs_rollup_part part);

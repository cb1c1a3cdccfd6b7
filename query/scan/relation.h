/* A table that SQL can name, and what it held at one moment. */
#pragma once
#include "query/scan/footers.h"
#include "query/session.h"
#include "table/scan.h"

#include <pthread.h>
#include <stdatomic.h>

/* It never changes, and any number of threads may read it. */
typedef struct {
    atomic_size_t references;
    const gs_schema *schema;
    gs_batch rows; /* unless it is an Iceberg table's, which has the rest */
    gs_scan *scan;
    gs_footers *footers;
    int64_t snapshot_id; /* 0 before the first commit */
} gs_edition;

/* An Iceberg table has a location, a view has a select, and any other has a source. */
typedef struct {
    char *name, *location, *select;
    gs_fs *fs;
    gs_table_name table_name;
    gs_row_source source;

    pthread_mutex_t lock;
    gs_table *table;
    gs_footers *footers;
    gs_edition *latest;
} gs_relation;

gs_relation *gs_relation_new(const char *name);
void gs_relation_free(gs_relation *relation);

/* What a relation that is no view holds now. Safe on any thread. The caller releases `*out`, before
 * the relation is freed. */
gs_status gs_relation_current(gs_relation *relation, gs_edition **out, gs_error *err);
void gs_edition_release(gs_edition *edition);

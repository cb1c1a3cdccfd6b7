/* The inside of a gs_catalog, for the files that implement it. */
#pragma once
#include "catalog/catalog.h"
#include "catalog/search/index.h"
#include "catalog/store/regions.h"

#include <pthread.h>

struct gs_catalog {
    gs_catalog_options options;
    gs_fs *fs;

    pthread_mutex_t write_lock; /* guards these two */
    gs_table *table;
    gs_search_index *index; /* its readers need no lock */

    pthread_mutex_t regions_lock;
    gs_regions *regions;
};

/* `*out` is NULL after a failure. */
gs_status gs_catalog_begin_read(gs_catalog *catalog, gs_index_reader **out, gs_error *err);

/* Yields `status`, unless the reader has met a fault. Accepts NULL. */
gs_status gs_catalog_end_read(gs_catalog *catalog, gs_index_reader *reader, gs_status status,
                              gs_error *err);

/* Gives what `read` makes between those two calls, or NULL after a fault. */
gs_status gs_catalog_read(gs_catalog *catalog,
                          json_t *(*read)(gs_index_reader *reader, const void *context),
                          const void *context, json_t **out, gs_error *err);

/* Call with `regions_lock` held. `*out` is borrowed, and NULL without layers. */
gs_status gs_catalog_regions(gs_catalog *catalog, gs_regions **out, gs_error *err);

/* A handle of the caller's own, for reading at length without holding up writers. */
gs_status gs_catalog_open_table(gs_catalog *catalog, gs_table **out, gs_error *err);

/* Adds an edit to the journal's `rows`, with its revision, its date
 * and the time of storing left for the commit to set. `regions` may be NULL. After a failure the
 * batch is fit only to be freed. */
gs_status gs_journal_add_edit(gs_batch *rows, const gs_catalog_edit *edit, gs_regions *regions,
                              gs_error *err);

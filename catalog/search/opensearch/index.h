/* The search index in OpenSearch: a document for each entry, whose version is the entry's revision,
 * and one more that says up to which revision all of them are there. A deletion is a document too,
 * since OpenSearch soon forgets the version of one that it has deleted. So any number of processes
 * may index any revisions, in any order and as often as they like.
 *
 * The alias PREFIX-TABLE names the index in use. A rebuild fills the next generation, and then
 * moves that alias and deletes the old index in one step. Each index also has an alias of its own,
 * which requests go to: they fail once that index is gone, and never land in the next one unawares.
 */
#pragma once
#include "catalog/search/index.h"

#include <pthread.h>

/* One index, and the revision that it is known to have reached. */
typedef struct {
    char alias[256];
    gs_index_progress progress;
} gs_index_view;

typedef struct {
    gs_search_index base;
    const gs_catalog_options *options;
    gs_opensearch *client;
    gs_fs *fs;
    char *alias;

    pthread_mutex_t view_lock;
    gs_index_view view; /* as of the last refresh */
} gs_opensearch_index;

/* As in gs_search_backend. */
gs_status gs_opensearch_index_open(const gs_catalog_options *options, gs_table *table,
                                   gs_search_index **out, gs_error *err);
void gs_opensearch_index_close(gs_search_index *index);
gs_status gs_opensearch_index_refresh(gs_search_index *index, const gs_table *table, gs_error *err);
void gs_opensearch_index_await_writer(gs_search_index *index, const gs_table *table);

gs_index_view gs_opensearch_index_view(gs_opensearch_index *index);

/* Points a view whose index is gone at the one that has replaced it. GS_UNAVAILABLE until that has
 * caught up with the view, so that no read goes back in time. */
gs_status gs_opensearch_index_relocate(gs_opensearch_index *index, gs_index_view *view,
                                       gs_error *err);

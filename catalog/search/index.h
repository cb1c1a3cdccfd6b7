/* The search index: the latest revision of every entry in the table. It follows the table by
 * revision, and can always be rebuilt. Its back ends are SQLite and OpenSearch. */
#pragma once
#include "catalog/catalog.h"
#include "catalog/store/journal.h"

typedef struct gs_search_backend gs_search_backend;
struct gs_search_plan;
struct gs_pager;

/* Each of these two is the first member of a back end's own struct. */
typedef struct {
    const gs_search_backend *backend;
} gs_search_index;

/* A reader is for one thread. It keeps its first fault, after which it finds nothing, until
 * `end_read` reports it. */
typedef struct gs_index_reader {
    const gs_search_backend *backend;
} gs_index_reader;

/* The revision up to which the index has every row, and when that row was stored. */
typedef struct {
    int64_t revision, stored_us;
} gs_index_progress;

/* An entry that is deleted has only `revised_us` and `last_revision`. One that was never stored is
 * zeroed. The document lasts until the next look-up. */
typedef struct {
    int64_t revision, revised_us;
    gs_bytes document;
    int64_t last_revision;
} gs_indexed_entry;

/* Of the revisions up to `last`: how many are the latest of their entry, and how many of those are
 * not deletions. */
typedef struct {
    int64_t last, latest, live;
} gs_entry_totals;

struct gs_search_backend {
    /* Indexes `table`. `options` must outlast the index. Close `*out` whatever the result. */
    gs_status (*open)(const gs_catalog_options *options, gs_table *table, gs_search_index **out,
                      gs_error *err);
    void (*close)(gs_search_index *index);

    /* One thread at a time calls these. The first indexes the table's new revisions, and the second
     * is as gs_catalog_merge_step, or NULL if the index merges itself. */
    gs_status (*refresh)(gs_search_index *index, const gs_table *table, gs_error *err);
    gs_status (*merge_step)(gs_search_index *index, bool *done, gs_error *err);

    /* For an index that processes share, and else NULL: gives the process that committed the
     * table's new revisions time to index them, so that a refresh need not do so too. */
    void (*await_writer)(gs_search_index *index, const gs_table *table);

    /* A reader sees at least all that the last refresh indexed. */
    gs_status (*begin_read)(gs_search_index *index, gs_index_reader **out, gs_error *err);
    gs_status (*end_read)(gs_search_index *index, gs_index_reader *reader, gs_status status,
                          gs_error *err);

    gs_index_progress (*progress)(gs_index_reader *reader);
    /* Says that the keys of these rows of the journal will be looked up next. It may be NULL. */
    void (*prefetch)(gs_index_reader *reader, const gs_batch *rows);
    gs_indexed_entry (*find)(gs_index_reader *reader, gs_catalog_key key);
    json_t *(*list)(gs_index_reader *reader, const char *kind); /* as gs_catalog_list */
    json_t *(*kinds)(gs_index_reader *reader);                  /* as gs_catalog_kinds */
    bool (*has_items)(gs_index_reader *reader, const char *collection);
    /* Whether it holds no other entries than those, and its parts agree with each other. */
    bool (*is_sound)(gs_index_reader *reader, gs_entry_totals totals);

    /* Gives the pager the plan's matches in its order, until it has no more room. */
    void (*fill_page)(struct gs_search_plan *plan, struct gs_pager *pager);
    /* Gives all of the plan's matches to gs_counts_add. */
    void (*count)(struct gs_search_plan *plan, json_t *counts);
};

extern const gs_search_backend gs_sqlite_backend, gs_opensearch_backend;

static inline void gs_index_prefetch(gs_index_reader *reader, const gs_batch *rows)
{
    if (reader->backend->prefetch)
        reader->backend->prefetch(reader, rows);
}

/* Logs that the index is about to take these revisions, if they are many. */
void gs_index_announce(int64_t after, int64_t last);

/* Moves `stored_us` up to the latest of these rows of the journal. */
void gs_index_note_stored(gs_index_progress *progress, const gs_batch *rows);

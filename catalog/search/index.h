/* The local index: the latest revision of every entry in the table. It can always be rebuilt.
 *
 *     keys        every key that has been used: its last revision, and a record's position and date
 *     documents   by revision, for the entries that are not deleted
 *     entries     by position (catalog/search/terms.h), what searches test of each record
 *     terms       FTS5, by position
 *     tallies     how many Items have each combination of the values that are counted
 */
#pragma once
#include "catalog/catalog.h"
#include "catalog/search/db.h"
#include "catalog/search/terms.h"
#include "catalog/store/journal.h"

/* Opens the connection that writes, and indexes `table`. An index of another table is rebuilt. */
gs_status gs_search_index_open(const char *path, gs_table *table, bool rebuild, gs_db **out,
                               gs_error *err);

/* Indexes the table's new revisions, in one transaction. */
gs_status gs_search_index_refresh(gs_db *db, const gs_table *table, gs_error *err);

/* As gs_catalog_merge_step. */
gs_status gs_search_index_merge_step(gs_db *db, bool *done, gs_error *err);

typedef struct {
    int64_t revision, stored_us;
    gs_scales scales;
} gs_search_index_state;

gs_search_index_state gs_search_index_progress(gs_db *db);

/* Zeroed if it is absent. Of a deleted entry, only `revised_us` remains. The document lasts until
 * the next look-up. */
typedef struct {
    int64_t revision, revised_us;
    gs_bytes document;
} gs_indexed_entry;

gs_indexed_entry gs_search_index_find(gs_db *db, gs_catalog_key key);

/* As gs_catalog_list. */
json_t *gs_search_index_list(gs_db *db, const char *kind);

/* As gs_catalog_kinds. */
json_t *gs_search_index_kinds(gs_db *db);

bool gs_search_index_has_items(gs_db *db, const char *collection);

/* ---- Applying the journal ---- */
typedef struct {
    gs_db *db;
    gs_words *words;
    gs_search_index_state state;
} gs_indexer;

/* Puts rows of the journal into the index. They may come in any order, and more than once. */
gs_journal_visitor gs_indexer_add;

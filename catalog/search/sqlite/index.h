/* The search index as a local SQLite file, with these tables:
 *
 *     keys        every key that has been used: its last revision, and a record's position and date
 *     documents   by revision, for the entries that are not deleted
 *     entries     by position (catalog/search/sqlite/layout.h), what searches test of each record
 *     terms       FTS5, by position
 *     tallies     how many Items have each combination of the values that are counted
 */
#pragma once
#include "catalog/search/db.h"
#include "catalog/search/page.h"
#include "catalog/search/plan.h"
#include "catalog/search/sqlite/layout.h"

/* Opens the connection that writes, and indexes `table`. An index of another table is rebuilt. */
gs_status gs_sqlite_index_open(const char *path, gs_table *table, bool rebuild, gs_db **out,
                               gs_error *err);

/* Indexes the table's new revisions, in one transaction. */
gs_status gs_sqlite_index_refresh(gs_db *db, const gs_table *table, gs_error *err);

/* As gs_catalog_merge_step. */
gs_status gs_sqlite_index_merge_step(gs_db *db, bool *done, gs_error *err);

typedef struct {
    gs_index_progress progress;
    gs_scales scales;
} gs_sqlite_state;

gs_sqlite_state gs_sqlite_index_state(gs_db *db);

/* ---- Applying the journal ---- */
typedef struct {
    gs_db *db;
    gs_words *words;
    gs_sqlite_state state;
} gs_indexer;

/* Puts rows of the journal into the index. They may come in any order, and more than once. */
gs_journal_visitor gs_indexer_add;

/* ---- Searching ---- */

/* The records between two positions that match an FTS5 expression. */
typedef struct {
    size_t rank;
    char *terms;
    int64_t first, last;
    char *not_better; /* to follow `terms`, and leave out the records of better ranks */
} gs_scan_range;

/* By rank and then by position. Each holds whole seconds. */
typedef GS_LIST(gs_scan_range) gs_scan_ranges;

/* The ranges of the index that hold a plan's matches. */
gs_scan_ranges gs_scan_ranges_of(const gs_search_plan *plan, gs_db *db);
void gs_scan_ranges_free(gs_scan_ranges *ranges);

/* SELECT `columns` of all matches, in no order, and then `rest`, which may begin with "AND". */
sqlite3_stmt *gs_sqlite_select(gs_search_plan *plan, gs_db *db, const char *columns,
                               const char *rest);

void gs_sqlite_fill_page(gs_search_plan *plan, gs_db *db, gs_pager *pager);

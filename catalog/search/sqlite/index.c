#include "catalog/search/sqlite/index.h"

#include "core/backoff.h"

enum {
    FORMAT = 5
};

/* A search looks each term up in every segment, so a merge step merges any two of a size. Writing
 * merges only when there are many, which copies a record far less often. A search skips within a
 * page record by record, so pages are small. */
static const char schema[] =
    "DROP TABLE IF EXISTS progress; DROP TABLE IF EXISTS keys; DROP TABLE IF EXISTS entries;"
    "DROP TABLE IF EXISTS documents; DROP TABLE IF EXISTS terms; DROP TABLE IF EXISTS tallies;"
    "CREATE TABLE progress (table_uuid, revision, stored_us, scales, tidy_revision, "
    "whole_revision);"
    "CREATE TABLE keys (kind, collection, id, revision, position, revised_us,"
    "    PRIMARY KEY (kind, collection, id)) WITHOUT ROWID;"
    "CREATE TABLE documents (revision INTEGER PRIMARY KEY, document);"
    "CREATE TABLE entries (position INTEGER PRIMARY KEY, kind, time_us, start_us, end_us, geometry,"
    "    revision, collection, id, cloud_cover, source, platform, themes, month);"
    "CREATE TABLE tallies (source, collection, platform, themes, month, count,"
    "    PRIMARY KEY (collection, month, source, platform, themes)) WITHOUT ROWID;"
    "CREATE VIRTUAL TABLE terms USING fts5 (text, tokenize = ascii, content = '',"
    "    contentless_delete = 1);"
    "INSERT INTO terms (terms, rank) VALUES ('usermerge', 2), ('automerge', 32),"
    "    ('crisismerge', 64), ('pgsz', 1000), ('hashsize', 67108864);"
    "PRAGMA user_version = 5";

gs_sqlite_state gs_sqlite_index_state(gs_db *db)
{
    sqlite3_stmt *row = gs_db_query(db, "SELECT revision, stored_us, scales FROM progress", "");
    if (!gs_db_next(db, row))
        return (gs_sqlite_state){0};
    gs_sqlite_state state = {{sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)},
                             (gs_scales)sqlite3_column_int64(row, 2)};
    sqlite3_reset(row);
    return state;
}

static bool is_index_of(gs_db *db, const gs_table *table)
{
    return gs_db_number(
        db, gs_db_query(db, "SELECT table_uuid = ? FROM progress", "s", gs_table_uuid(table)));
}

/* Another process that shares the index may have indexed further than `table` has. */
static gs_status index_new_rows(gs_db *db, const gs_table *table, gs_error *err)
{
    gs_sqlite_state state = gs_sqlite_index_state(db);
    int64_t last = gs_journal_revision(table);
    if (!is_index_of(db, table))
        return gs_fail(err, GS_FAILED,
                       "another catalog has taken over the index; give each its own");
    if (state.progress.revision >= last)
        return GS_OK;
    gs_index_announce(state.progress.revision, last);
    gs_indexer indexer = {db, gs_words_new(), state};
    gs_status status = gs_journal_read(
        table, (gs_journal_range){state.progress.revision, last, state.progress.stored_us, false},
        gs_indexer_add, &indexer, err);
    gs_db_run(db, "UPDATE progress SET revision = ?, stored_us = ?, scales = ?", "iii", last,
              indexer.state.progress.stored_us, (int64_t)indexer.state.scales);
    gs_words_free(indexer.words);
    return status;
}

gs_status gs_sqlite_index_refresh(gs_db *db, const gs_table *table, gs_error *err)
{
    gs_status status = GS_OK;
    if (gs_sqlite_index_state(db).progress.revision < gs_journal_revision(table)) {
        gs_db_run(db, "BEGIN IMMEDIATE", "");
        status = index_new_rows(db, table, err);
    }
    return gs_db_finish(db, status, err);
}

/* The table is refreshed after the index is read, so an index that is still ahead of it is that of
 * a table which has since been replaced by an older copy. */
static gs_status check_fit(gs_db *db, gs_table *table, bool *fits, gs_error *err)
{
    int64_t format = gs_db_number(db, gs_db_query(db, "PRAGMA user_version", ""));
    if (format > FORMAT)
        return gs_fail(err, GS_FAILED,
                       "a newer geosluice made the catalog's index; upgrade, or rebuild it with "
                       "\"geosluice catalog reindex\"");
    *fits = format == FORMAT && is_index_of(db, table);
    int64_t revision = *fits ? gs_sqlite_index_state(db).progress.revision : 0;
    gs_status status = revision > gs_journal_revision(table) ? gs_table_refresh(table, err) : GS_OK;
    *fits &= revision <= gs_journal_revision(table);
    return status;
}

/* In one transaction, so that a server goes on answering from the old index meanwhile. */
static gs_status build(gs_db *db, gs_table *table, bool anyway, gs_error *err)
{
    bool fits = false;
    gs_db_script(db, "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE");
    gs_status status = gs_table_refresh(table, err);
    if (status == GS_OK && !anyway)
        status = check_fit(db, table, &fits, err);
    if (status == GS_OK && !fits) {
        gs_db_script(db, schema);
        gs_db_run(db, "INSERT INTO progress VALUES (?, 0, 0, 0, 0, 0)", "s", gs_table_uuid(table));
        status = index_new_rows(db, table, err);
    }
    return gs_db_finish(db, status, err);
}

gs_status gs_sqlite_index_open(const char *path, gs_table *table, bool rebuild, gs_db **out,
                               gs_error *err)
{
    bool fits = false;
    gs_status status = gs_db_open(path, out, err);
    if (status == GS_OK && !rebuild)
        status = gs_db_finish(*out, check_fit(*out, table, &fits, err), err);
    /* SQLite does not wait for its turn to change a file's journal mode. */
    if (status == GS_OK && !fits)
        status = gs_retry(build(*out, table, rebuild, err), err);
    if (status == GS_BAD_CONFIG && rebuild) {
        gs_db_wipe(*out);
        status = build(*out, table, true, err);
    }
    return status == GS_OK ? gs_sqlite_index_refresh(*out, table, err) : status;
}

/* Merging everything each time the index has grown by a tenth costs a constant amount a record. */
gs_status gs_sqlite_index_merge_step(gs_db *db, bool *done, gs_error *err)
{
    static const char is_due[] = "SELECT revision > tidy_revision FROM progress",
                      changes[] = "SELECT total_changes()";
    *done = !gs_db_number(db, gs_db_query(db, is_due, ""));
    if (!*done) {
        gs_db_run(db, "BEGIN IMMEDIATE", "");
        int64_t before = gs_db_number(db, gs_db_query(db, changes, ""));
        /* A negative count of pages begins a merge of all segments; a positive one goes on. */
        gs_db_script(db, "INSERT INTO terms (terms, rank) SELECT 'merge',"
                         "    iif(revision > 1.1 * whole_revision, -10000, 10000) FROM progress");
        *done = gs_db_number(db, gs_db_query(db, changes, "")) - before < 2;
        gs_db_run(
            db,
            "UPDATE progress SET tidy_revision = iif(?, revision, tidy_revision),"
            "    whole_revision = iif(revision > 1.1 * whole_revision, revision, whole_revision)",
            "i", (int64_t)*done);
    }
    return gs_db_finish(db, GS_OK, err);
}

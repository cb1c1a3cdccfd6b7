#include "catalog/search/index.h"

#include "core/value_text.h"

#include <math.h>
#include <xxhash.h>

enum {
    PROBE_GROWTH = 8
};

typedef struct {
    int64_t position, revision;
    size_t row;
} placed_row;

typedef struct {
    gs_bytes kind, collection, id;
} row_key;

static gs_bytes or_empty(gs_bytes text)
{
    return text.data ? text : gs_bytes_of("");
}

static bool is_kind(row_key key, const char *kind)
{
    return gs_bytes_equal(key.kind, gs_bytes_of(kind));
}

static int64_t time_or(const gs_batch *rows, gs_journal_column column, size_t row, int64_t open_end)
{
    return gs_column_is_null(&rows->columns.items[column], row)
               ? open_end
               : gs_journal_long(rows, column, row);
}

/* Records of one time take positions just after that time's, from a range that widens as it fills.
 * They are scattered by key, so every server gives them the same order. */
static int64_t free_position(gs_db *db, row_key key, int64_t time_us)
{
    uint64_t hash = XXH3_64bits_withSeed(key.id.data, key.id.size,
                                         XXH3_64bits(key.collection.data, key.collection.size));
    for (uint64_t range = GS_POSITIONS_PER_US;; range *= PROBE_GROWTH) {
        int64_t position = gs_position_of(time_us) + (int64_t)(hash % range);
        if (!gs_db_next(db,
                        gs_db_query(db, "SELECT 1 FROM entries WHERE position = ?", "i", position)))
            return position;
    }
}

static void remove_entry(gs_db *db, int64_t position)
{
    gs_db_run(
        db,
        "UPDATE tallies SET count = count - 1 WHERE (collection, month, source, platform, themes) ="
        "    (SELECT collection, month, source, platform, themes FROM entries"
        "     WHERE position = ? AND kind = 'item')",
        "i", position);
    gs_db_run(db, "DELETE FROM entries WHERE position = ?", "i", position);
}

static void insert_entry(gs_db *db, const gs_batch *rows, size_t row, row_key key, int64_t position)
{
    const gs_column *cloud_cover = &rows->columns.items[GS_JOURNAL_CLOUD_COVER];
    int64_t time_us = time_or(rows, GS_JOURNAL_DATETIME, row, GS_START_OF_TIME);
    gs_timestamp_text date = gs_timestamp_format(gs_journal_long(rows, GS_JOURNAL_DATETIME, row));
    gs_buffer themes = {0};
    gs_value_append_json(&themes, &rows->columns.items[GS_JOURNAL_THEMES], row);
    gs_bytes month = {date.text, strlen("2024-06")},
             source = or_empty(gs_journal_bytes(rows, GS_JOURNAL_PROVIDER, row)),
             platform = or_empty(gs_journal_bytes(rows, GS_JOURNAL_PLATFORM, row));
    gs_db_run(db, "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              "itiiibittdtttt", position, key.kind, time_us,
              time_or(rows, GS_JOURNAL_START, row, GS_START_OF_TIME),
              time_or(rows, GS_JOURNAL_END, row, GS_END_OF_TIME),
              gs_journal_bytes(rows, GS_JOURNAL_GEOMETRY, row),
              gs_journal_long(rows, GS_JOURNAL_REVISION, row), key.collection, key.id,
              gs_column_is_null(cloud_cover, row) ? NAN
                                                  : gs_column_values(cloud_cover, double)[row],
              source, platform, gs_buffer_bytes(&themes), month);
    if (is_kind(key, GS_ITEM))
        gs_db_run(db,
                  "INSERT INTO tallies VALUES (?, ?, ?, ?, ?, 1)"
                  "    ON CONFLICT DO UPDATE SET count = count + 1",
                  "ttttt", source, key.collection, platform, gs_buffer_bytes(&themes), month);
    gs_buffer_free(&themes);
}

/* FTS5 writes a segment whenever a row id is lower than the one before, so a batch's changes to the
 * terms are collected and then made in order. */
typedef struct {
    GS_LIST(placed_row) removed, added;
} term_changes;

static void apply_row(gs_db *db, const gs_batch *rows, size_t row, term_changes *changes)
{
    row_key key = {gs_journal_bytes(rows, GS_JOURNAL_KIND, row),
                   or_empty(gs_journal_bytes(rows, GS_JOURNAL_COLLECTION, row)),
                   gs_journal_bytes(rows, GS_JOURNAL_ID, row)};
    int64_t revision = gs_journal_long(rows, GS_JOURNAL_REVISION, row), position = 0,
            time_us = time_or(rows, GS_JOURNAL_DATETIME, row, GS_START_OF_TIME);
    bool is_record = is_kind(key, GS_ITEM) || is_kind(key, GS_COLLECTION);
    sqlite3_stmt *old = gs_db_query(
        db,
        "SELECT k.revision, position, time_us FROM keys k LEFT JOIN entries USING (position)"
        "    WHERE k.kind = ? AND k.collection = ? AND k.id = ?",
        "ttt", key.kind, key.collection, key.id);
    if (gs_db_next(db, old)) {
        int64_t old_position = sqlite3_column_int64(old, 1);
        if (sqlite3_column_int64(old, 0) >= revision)
            return;
        /* A revision keeps its place on the pages. */
        if (sqlite3_column_int64(old, 2) == time_us)
            position = old_position;
        gs_db_run(db, "DELETE FROM documents WHERE revision = ?", "i",
                  (int64_t)sqlite3_column_int64(old, 0));
        if (old_position) {
            remove_entry(db, old_position);
            *gs_list_add(&changes->removed) = (placed_row){.position = old_position};
        }
    }
    bool is_deleted = gs_journal_is_deleted(rows, row);
    if (!is_deleted)
        gs_db_run(db, "INSERT INTO documents VALUES (?, ?)", "it", revision,
                  gs_journal_bytes(rows, GS_JOURNAL_DOCUMENT, row));
    if (is_deleted || !is_record) {
        position = 0;
    } else {
        position = position ? position : free_position(db, key, time_us);
        insert_entry(db, rows, row, key, position);
        *gs_list_add(&changes->added) = (placed_row){position, revision, row};
    }
    gs_db_run(db, "REPLACE INTO keys VALUES (?, ?, ?, ?, nullif(?, 0), ?)", "tttiii", key.kind,
              key.collection, key.id, revision, position,
              gs_journal_long(rows, GS_JOURNAL_REVISED_AT, row));
}

static int by_position(const void *a, const void *b)
{
    return GS_COMPARE(((const placed_row *)a)->position, ((const placed_row *)b)->position);
}

static void change_terms(gs_indexer *indexer, const gs_batch *rows, term_changes *changes)
{
    gs_db *db = indexer->db;
    gs_list_sort(&changes->removed, by_position);
    gs_list_sort(&changes->added, by_position);
    for (size_t i = 0; i < changes->removed.count; i++)
        gs_db_run(db, "DELETE FROM terms WHERE rowid = ?", "i", changes->removed.items[i].position);

    gs_buffer terms = {0};
    for (size_t i = 0; i < changes->added.count; i++) {
        placed_row added = changes->added.items[i];
        /* A later row of this batch may have replaced it. */
        if (changes->removed.count > 0 &&
            !gs_db_next(db,
                        gs_db_query(db, "SELECT 1 FROM entries WHERE position = ? AND revision = ?",
                                    "ii", added.position, added.revision)))
            continue;
        terms.size = 0;
        gs_terms_of_row(rows, added.row, indexer->words, &indexer->state.scales, &terms);
        gs_db_run(db, "INSERT INTO terms (rowid, text) VALUES (?, ?)", "it", added.position,
                  gs_buffer_bytes(&terms));
    }
    gs_buffer_free(&terms);
}

gs_status gs_indexer_add(void *context, const gs_batch *rows, gs_error *err)
{
    (void)err;
    gs_indexer *indexer = context;
    term_changes changes = {0};
    for (size_t row = 0; row < rows->rows; row++) {
        apply_row(indexer->db, rows, row, &changes);
        int64_t stored_us = gs_journal_long(rows, GS_JOURNAL_STORED_AT, row);
        indexer->state.stored_us = GS_MAX(indexer->state.stored_us, stored_us);
    }
    change_terms(indexer, rows, &changes);
    free(changes.removed.items);
    free(changes.added.items);
    return GS_OK;
}

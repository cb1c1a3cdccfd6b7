#include "catalog/search/sqlite/index.h"

typedef struct {
    int64_t position, revision;
    size_t row;
} placed_row;

/* The position after the last that is taken in the record's second. A second that is full passes
 * its records on to the one before, where they are still found. */
static int64_t free_position(gs_db *db, int64_t time_us)
{
    for (int64_t first = gs_position_of(time_us);; first += GS_POSITIONS_PER_SECOND) {
        int64_t last = first + GS_POSITIONS_PER_SECOND - 1,
                taken = gs_db_number(
                    db, gs_db_query(
                            db, "SELECT max(position) FROM entries WHERE position BETWEEN ? AND ?",
                            "ii", first, last));
        if (taken < last)
            return taken ? taken + 1 : first;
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

static void insert_entry(gs_db *db, const gs_batch *rows, size_t row, const gs_entry *entry,
                         int64_t position)
{
    gs_buffer scratch = {0};
    gs_bytes tally[GS_TALLY_VALUES];
    gs_tally_of_row(rows, row, &scratch, tally);
    gs_db_run(db, "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              "itiiibittdtttt", position, entry->kind, entry->time_us, entry->start_us,
              entry->end_us, entry->geometry, entry->revision, entry->collection, entry->id,
              entry->cloud_cover, tally[GS_TALLY_SOURCE], tally[GS_TALLY_PLATFORM],
              tally[GS_TALLY_THEMES], tally[GS_TALLY_MONTH]);
    if (gs_bytes_equal(entry->kind, gs_bytes_of(GS_ITEM)))
        gs_db_run(db,
                  "INSERT INTO tallies VALUES (?, ?, ?, ?, ?, 1)"
                  "    ON CONFLICT DO UPDATE SET count = count + 1",
                  "ttttt", tally[GS_TALLY_SOURCE], entry->collection, tally[GS_TALLY_PLATFORM],
                  tally[GS_TALLY_THEMES], tally[GS_TALLY_MONTH]);
    gs_buffer_free(&scratch);
}

/* FTS5 writes a segment whenever a row id is lower than the one before, so a batch's changes to the
 * terms are collected and then made in order. */
typedef struct {
    GS_LIST(placed_row) removed, added;
} term_changes;

static void apply_row(gs_db *db, const gs_batch *rows, size_t row, term_changes *changes)
{
    gs_entry entry = gs_entry_of_row(rows, row);
    sqlite3_stmt *old = gs_db_query(
        db, "SELECT revision, position FROM keys WHERE kind = ? AND collection = ? AND id = ?",
        "ttt", entry.kind, entry.collection, entry.id);
    int64_t position = 0;
    if (gs_db_next(db, old)) {
        int64_t old_revision = sqlite3_column_int64(old, 0),
                old_position = sqlite3_column_int64(old, 1);
        if (old_revision >= entry.revision)
            return;
        gs_db_run(db, "DELETE FROM documents WHERE revision = ?", "i", old_revision);
        if (old_position) {
            remove_entry(db, old_position);
            *gs_list_add(&changes->removed) = (placed_row){.position = old_position};
        }
        /* Revisions would otherwise use up the positions of their second. */
        if (old_position - old_position % GS_POSITIONS_PER_SECOND == gs_position_of(entry.time_us))
            position = old_position;
    }
    if (!entry.is_deleted)
        gs_db_run(db, "INSERT INTO documents VALUES (?, ?)", "it", entry.revision, entry.document);
    if (entry.is_deleted || !entry.is_record) {
        position = 0;
    } else {
        position = position ? position : free_position(db, entry.time_us);
        insert_entry(db, rows, row, &entry, position);
        *gs_list_add(&changes->added) = (placed_row){position, entry.revision, row};
    }
    gs_db_run(db, "REPLACE INTO keys VALUES (?, ?, ?, ?, nullif(?, 0), ?)", "tttiii", entry.kind,
              entry.collection, entry.id, entry.revision, position, entry.revised_us);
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

    gs_record_terms own = {0};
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
        gs_entry entry = gs_entry_of_row(rows, added.row);
        gs_terms_of_row(rows, added.row, indexer->words, &own);
        gs_layout_terms(&entry, &own, &indexer->state.scales, &terms);
        gs_db_run(db, "INSERT INTO terms (rowid, text) VALUES (?, ?)", "it", added.position,
                  gs_buffer_bytes(&terms));
    }
    gs_buffer_free(&terms);
    gs_record_terms_free(&own);
}

gs_status gs_indexer_add(void *context, const gs_batch *rows, gs_error *err)
{
    (void)err;
    gs_indexer *indexer = context;
    term_changes changes = {0};
    for (size_t row = 0; row < rows->rows; row++)
        apply_row(indexer->db, rows, row, &changes);
    gs_index_note_stored(&indexer->state.progress, rows);
    change_terms(indexer, rows, &changes);
    free(changes.removed.items);
    free(changes.added.items);
    return GS_OK;
}

#include "catalog/store/backup.h"
#include "catalog/store/handle.h"
#include "catalog/store/journal.h"

#include <inttypes.h>

typedef struct {
    gs_db *db;
    gs_audit audit;
    int64_t latest, live, differing; /* rows: the latest of their entry; of those, not deleted */
} checker;

static void compare_with_index(checker *self, const gs_batch *rows, size_t row)
{
    sqlite3_stmt *entry =
        gs_db_query(self->db,
                    "SELECT k.revision, document IS ?4 AND (position IS NULL OR k.revision IS"
                    "        (SELECT revision FROM entries e WHERE e.position = k.position) AND"
                    "        EXISTS (SELECT 1 FROM terms WHERE rowid = k.position))"
                    "    FROM keys k LEFT JOIN documents USING (revision)"
                    "    WHERE k.kind = ?1 AND k.collection = ifnull(?2, '') AND k.id = ?3",
                    "tttt", gs_journal_bytes(rows, GS_JOURNAL_KIND, row),
                    gs_journal_bytes(rows, GS_JOURNAL_COLLECTION, row),
                    gs_journal_bytes(rows, GS_JOURNAL_ID, row),
                    gs_journal_bytes(rows, GS_JOURNAL_DOCUMENT, row));
    int64_t revision = gs_journal_long(rows, GS_JOURNAL_REVISION, row),
            indexed = gs_db_next(self->db, entry) ? sqlite3_column_int64(entry, 0) : 0;
    self->differing += indexed < revision || (indexed == revision && !sqlite3_column_int(entry, 1));
    self->latest += indexed == revision;
    self->live += indexed == revision && !gs_journal_is_deleted(rows, row);
}

static gs_status check_rows(void *context, const gs_batch *rows, gs_error *err)
{
    checker *self = context;
    for (size_t row = 0; row < rows->rows; row++)
        compare_with_index(self, rows, row);
    return gs_audit_add(&self->audit, rows, err);
}

static bool index_is_sound(const checker *self)
{
    sqlite3_stmt *row = gs_db_query(
        self->db,
        "SELECT (SELECT count(*) FROM keys) = ? AND (SELECT count(*) FROM documents) = ? AND"
        "    (SELECT count(*) FROM entries) = (SELECT count(position) FROM keys) AND"
        "    (SELECT count(*) FROM entries WHERE kind = 'item') = (SELECT total(count) FROM "
        "tallies)"
        "    AND (SELECT * FROM pragma_quick_check) = 'ok'",
        "ii", self->latest, self->live);
    return self->differing == 0 && gs_db_next(self->db, row) && sqlite3_column_int(row, 0);
}

gs_status gs_catalog_check(gs_catalog *catalog, gs_catalog_totals *out, gs_error *err)
{
    checker self = {0};
    gs_table *table = NULL;
    gs_status status = gs_catalog_begin_read(catalog, &self.db, err);
    if (status != GS_OK)
        return status;
    int64_t last = gs_search_index_progress(self.db).revision;
    self.audit = gs_audit_begin(0, last);
    status = gs_catalog_open_table(catalog, &table, err);
    if (status == GS_OK)
        status = gs_journal_read(table, (gs_journal_range){0, last, GS_START_OF_TIME, true},
                                 check_rows, &self, err);
    status = gs_audit_end(&self.audit, status, err);
    if (status != GS_OK && status != GS_UNAVAILABLE)
        status = gs_fail_in(err, GS_FAILED,
                            "the catalog's table is damaged; move it away and restore a backup");
    else if (status == GS_OK && !index_is_sound(&self))
        status =
            gs_fail(err, GS_FAILED,
                    "the index differs from the table; \"geosluice catalog reindex\" rebuilds it");
    *out = (gs_catalog_totals){last, self.audit.rows};
    gs_table_close(table);
    return gs_catalog_end_read(catalog, self.db, status, err);
}

#include "catalog/search/entry.h"
#include "catalog/store/backup.h"
#include "catalog/store/handle.h"
#include "catalog/store/journal.h"

typedef struct {
    gs_index_reader *reader;
    gs_audit audit;
    gs_entry_totals totals;
    int64_t differing;
} checker;

static gs_indexed_entry look_up(gs_index_reader *reader, const gs_entry *entry)
{
    char *kind = gs_strndup(entry->kind.data, entry->kind.size),
         *collection = gs_strndup(entry->collection.data, entry->collection.size),
         *id = gs_strndup(entry->id.data, entry->id.size);
    gs_indexed_entry indexed =
        reader->backend->find(reader, (gs_catalog_key){kind, collection, id});
    free(id);
    free(collection);
    free(kind);
    return indexed;
}

static void compare_with_index(checker *self, gs_entry entry)
{
    gs_indexed_entry indexed = look_up(self->reader, &entry);
    bool is_latest = indexed.last_revision == entry.revision;
    self->differing += indexed.last_revision < entry.revision ||
                       (is_latest && !gs_bytes_equal(indexed.document, entry.document));
    self->totals.latest += is_latest;
    self->totals.live += is_latest && !entry.is_deleted;
}

static gs_status check_rows(void *context, const gs_batch *rows, gs_error *err)
{
    checker *self = context;
    gs_index_prefetch(self->reader, rows);
    for (size_t row = 0; row < rows->rows; row++)
        compare_with_index(self, gs_entry_of_row(rows, row));
    return gs_audit_add(&self->audit, rows, err);
}

gs_status gs_catalog_check(gs_catalog *catalog, gs_catalog_totals *out, gs_error *err)
{
    checker self = {0};
    gs_table *table = NULL;
    gs_status status = gs_catalog_begin_read(catalog, &self.reader, err);
    if (status != GS_OK)
        return status;
    int64_t last = self.totals.last = self.reader->backend->progress(self.reader).revision;
    self.audit = gs_audit_begin(0, last);
    status = gs_catalog_open_table(catalog, &table, err);
    if (status == GS_OK)
        status = gs_journal_read(table, (gs_journal_range){0, last, GS_START_OF_TIME, true},
                                 check_rows, &self, err);
    status = gs_audit_end(&self.audit, status, err);
    if (status != GS_OK && status != GS_UNAVAILABLE)
        status = gs_fail_in(err, GS_FAILED,
                            "the catalog's table is damaged; move it away and restore a backup");
    else if (status == GS_OK &&
             (self.differing > 0 || !self.reader->backend->is_sound(self.reader, self.totals)))
        status =
            gs_fail(err, GS_FAILED,
                    "the index differs from the table; \"geosluice catalog reindex\" rebuilds it");
    *out = (gs_catalog_totals){last, self.audit.rows};
    gs_table_close(table);
    return gs_catalog_end_read(catalog, self.reader, status, err);
}

/* Writing to the catalog. Rows are built once. Each attempt to commit refreshes the index and then
 * decides their outcomes and revisions, so writers in all processes take effect one after another.
 */
#include "catalog/record.h"
#include "catalog/store/handle.h"
#include "catalog/store/implied_collection.h"
#include "catalog/store/quicklook_files.h"
#include "core/clock.h"

typedef struct {
    gs_catalog *catalog;
    gs_catalog_edit *edits;
    size_t count;
    gs_batch rows; /* one for each edit, and then those of implied Collections */

    /* Of one attempt. */
    gs_index_reader *reader;
    GS_LIST(uint32_t) accepted;
    json_t *pending; /* from a key to the last row that was accepted for it */
    int64_t revision, stored_us;
    gs_data_file *file;
    gs_strings unused_quicklooks;
} commit;

static char *key_text(gs_catalog_key key)
{
    const char *collection = key.collection ? key.collection : "";
    return gs_format("%s %zu %s%s", key.kind, strlen(collection), collection, key.id);
}

static gs_indexed_entry current_state(commit *self, gs_catalog_key key)
{
    char *name = key_text(key);
    const json_t *pending = json_object_get(self->pending, name);
    free(name);
    if (!pending)
        return self->reader->backend->find(self->reader, key);
    size_t row = (size_t)json_integer_value(pending);
    int64_t revised_us = gs_journal_long(&self->rows, GS_JOURNAL_REVISED_AT, row);
    if (gs_journal_is_deleted(&self->rows, row))
        return (gs_indexed_entry){.revised_us = revised_us};
    return (gs_indexed_entry){gs_journal_long(&self->rows, GS_JOURNAL_REVISION, row), revised_us,
                              .document = gs_journal_bytes(&self->rows, GS_JOURNAL_DOCUMENT, row)};
}

/* The date that the record has after the edit; 0 for none. */
static int64_t revised_us_after(const gs_catalog_edit *edit, gs_indexed_entry current)
{
    return edit->revised_us || edit->may_be_older ? edit->revised_us : current.revised_us;
}

static gs_edit_outcome outcome_of(const gs_catalog_edit *edit, gs_bytes document,
                                  gs_indexed_entry current)
{
    if (edit->if_revision != 0 &&
        edit->if_revision != (current.revision ? current.revision : GS_IF_ABSENT))
        return GS_UNMET;
    if (!edit->document)
        return current.revision ? GS_DELETED : GS_ABSENT;
    int64_t revised_us = revised_us_after(edit, current);
    bool is_same = current.revision && gs_bytes_equal(document, current.document);
    if (!edit->may_be_older && current.revised_us && revised_us < current.revised_us)
        return is_same ? GS_UNCHANGED : GS_OUTDATED;
    if (is_same && revised_us == current.revised_us)
        return GS_UNCHANGED;
    return current.revision ? GS_REPLACED : GS_ADDED;
}

static void stamp_row(commit *self, size_t row, int64_t revision, int64_t revised_us)
{
    gs_column *columns = self->rows.columns.items, *revised_at = &columns[GS_JOURNAL_REVISED_AT];
    gs_column_values(&columns[GS_JOURNAL_REVISION], int64_t)[row] = revision;
    gs_column_values(&columns[GS_JOURNAL_STORED_AT], int64_t)[row] = self->stored_us;
    gs_column_values(revised_at, int64_t)[row] = revised_us;
    if (revised_us)
        gs_column_set_valid(revised_at, row);
    else
        gs_column_set_null(revised_at, row);
}

static void consider(commit *self, gs_catalog_edit *edit, size_t row)
{
    gs_indexed_entry current = current_state(self, edit->key);
    edit->revision = 0;
    edit->outcome =
        outcome_of(edit, gs_journal_bytes(&self->rows, GS_JOURNAL_DOCUMENT, row), current);
    if (edit->outcome == GS_DELETED && strcmp(edit->key.kind, GS_COLLECTION) == 0 &&
        self->reader->backend->has_items(self->reader, edit->key.id))
        edit->outcome = GS_UNMET;
    if (edit->outcome != GS_ADDED && edit->outcome != GS_REPLACED && edit->outcome != GS_DELETED)
        return;
    edit->revision = ++self->revision;
    stamp_row(self, row, edit->revision, revised_us_after(edit, current));
    *gs_list_add(&self->accepted) = (uint32_t)row;
    char *name = key_text(edit->key);
    json_object_set_new_nocheck(self->pending, name, json_integer((json_int_t)row));
    free(name);
    if (strcmp(edit->key.kind, GS_ITEM) == 0)
        gs_quicklook_files_note_change(self->catalog->options.location, current.document,
                                       edit->document, &self->unused_quicklooks);
}

static gs_status imply_collection(commit *self, const char *id, const json_t *items, gs_error *err)
{
    gs_catalog_key key = {GS_COLLECTION, NULL, id};
    gs_indexed_entry current = current_state(self, key);
    json_t *collection = current.revision
                             ? json_loadb(current.document.data, current.document.size, 0, NULL)
                             : gs_implied_collection(id);
    gs_status status = GS_OK;
    if (gs_collection_is_implied(collection)) {
        gs_implied_collection_extend(collection, items);
        gs_catalog_edit edit = {.key = key, .document = collection};
        status = gs_journal_add_edit(&self->rows, &edit, NULL, err);
        if (status == GS_OK)
            consider(self, &edit, self->rows.rows - 1);
    }
    json_decref(collection);
    return status;
}

static gs_status imply_collections(commit *self, gs_error *err)
{
    json_t *by_collection = json_object(), *items;
    for (size_t i = 0; i < self->accepted.count; i++) {
        const gs_catalog_edit *edit = &self->edits[self->accepted.items[i]];
        if (!edit->document || strcmp(edit->key.kind, GS_ITEM) != 0)
            continue;
        json_array_append(gs_json_ensure(by_collection, edit->key.collection, json_array),
                          (json_t *)edit->document);
    }
    gs_status status = GS_OK;
    const char *id;
    json_object_foreach(by_collection, id, items)
    {
        if (status == GS_OK)
            status = imply_collection(self, id, items, err);
    }
    json_decref(by_collection);
    return status;
}

static gs_status decide_outcomes(commit *self, const gs_table *table, gs_error *err)
{
    gs_batch_truncate(&self->rows, self->count);
    json_object_clear(self->pending);
    self->accepted.count = 0;
    gs_strings_free(&self->unused_quicklooks);
    self->revision = gs_journal_revision(table);

    gs_status status = gs_catalog_begin_read(self->catalog, &self->reader, err);
    if (status != GS_OK)
        return status;
    gs_index_prefetch(self->reader, &self->rows);
    int64_t now_us = gs_now_us(), last_us = self->reader->backend->progress(self->reader).stored_us;
    self->stored_us = GS_MAX(now_us, last_us);
    for (size_t i = 0; i < self->count; i++)
        consider(self, &self->edits[i], i);
    return gs_catalog_end_read(self->catalog, self->reader, imply_collections(self, err), err);
}

static gs_status plan(void *context, const gs_table *table, gs_table_change *change, gs_error *err)
{
    commit *self = context;
    gs_catalog *catalog = self->catalog;
    if (self->file) {
        /* The attempt that wrote it met a conflict. If removal fails, orphan cleanup deletes the
         * file. */
        gs_fs_remove(catalog->fs, gs_data_file_path(self->file), &(gs_error){0});
        gs_data_file_free(self->file);
        self->file = NULL;
    }
    gs_status status = catalog->index->backend->refresh(catalog->index, table, err);
    if (status == GS_OK)
        status = decide_outcomes(self, table, err);
    if (status != GS_OK || self->accepted.count == 0)
        return status;
    status = gs_journal_write(catalog->fs, table, &self->rows, self->accepted.items,
                              self->accepted.count, &self->file, err);
    if (status == GS_OK) {
        gs_table_change_add_file(change, self->file);
        gs_journal_set_revision(change, self->revision);
    }
    return status;
}

static gs_status make_rows(commit *self, gs_error *err)
{
    gs_regions *regions = NULL;
    gs_status status = GS_OK;
    pthread_mutex_lock(&self->catalog->regions_lock);
    for (size_t i = 0; status == GS_OK && i < self->count; i++) {
        const gs_catalog_edit *edit = &self->edits[i];
        bool is_item = edit->document && strcmp(edit->key.kind, GS_ITEM) == 0;
        if (is_item && !regions)
            status = gs_catalog_regions(self->catalog, &regions, err);
        if (status == GS_OK)
            status = gs_journal_add_edit(&self->rows, edit, is_item ? regions : NULL, err);
    }
    pthread_mutex_unlock(&self->catalog->regions_lock);
    return status;
}

gs_status gs_catalog_write(gs_catalog *catalog, gs_catalog_edit *edits, size_t count, gs_error *err)
{
    pthread_mutex_lock(&catalog->write_lock);
    commit self = {.catalog = catalog,
                   .edits = edits,
                   .count = count,
                   .rows = gs_journal_rows(catalog->table),
                   .pending = json_object()};
    gs_status status = make_rows(&self, err);
    if (status == GS_OK)
        status = gs_table_commit(catalog->table, plan, &self, err);
    bool is_committed = status == GS_OK;
    if (is_committed)
        status = catalog->index->backend->refresh(catalog->index, catalog->table, err);
    pthread_mutex_unlock(&catalog->write_lock);
    /* Even if indexing failed: a repeated deletion would find no Item, and so name no file. */
    if (is_committed)
        gs_quicklook_files_remove(catalog->fs, &self.unused_quicklooks);
    gs_strings_free(&self.unused_quicklooks);
    gs_data_file_free(self.file);
    json_decref(self.pending);
    free(self.accepted.items);
    gs_batch_free(&self.rows);
    return status;
}

gs_status gs_catalog_delete_collection(gs_catalog *catalog, const char *id, gs_error *err)
{
    gs_catalog_edit edit = {.key = {GS_COLLECTION, NULL, id}};
    gs_status status = gs_catalog_write(catalog, &edit, 1, err);
    if (status == GS_OK && edit.outcome == GS_ABSENT)
        return gs_fail(err, GS_NOT_FOUND, "there is no collection \"%s\"", id);
    if (status == GS_OK && edit.outcome == GS_UNMET)
        return gs_fail(err, GS_CONFLICT, "the collection \"%s\" has items; delete them first", id);
    return status;
}

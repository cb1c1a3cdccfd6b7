/* "backup.json" is {"format", "table", "stamp", "revision", "files": [{"name", "checksum"}]}. Each
 * backup changes the stamp, and a restored table notes the one that it came from: so that table
 * alone, besides the first, may add to the backup. */
#include "catalog/store/backup.h"

#include "catalog/record.h"
#include "catalog/store/handle.h"
#include "catalog/store/journal.h"
#include "core/random.h"

#define RESTORED_KEY "geosluice.catalog.restored-from"

enum {
    FORMAT = 1
};

typedef struct {
    gs_fs *fs;
    const char *location;
    char *listing_path;
    json_t *listing;
    gs_audit audit;
} backup;

static int64_t revision_of(const backup *self)
{
    return gs_json_int(self->listing, "revision");
}

/* GS_NOT_FOUND if there is none yet. Close it whatever the result. */
static gs_status open_backup(const char *location, const gs_fs_options *options, backup *out,
                             gs_error *err)
{
    *out = (backup){.location = location, .listing_path = gs_format("%s/backup.json", location)};
    gs_buffer text = {0};
    gs_status status = gs_fs_open(location, options, &out->fs, err);
    if (status == GS_OK)
        status = gs_fs_read(out->fs, out->listing_path, &text, err);
    out->listing = json_loadb(text.data, text.size, 0, NULL);
    gs_buffer_free(&text);
    if (status != GS_OK)
        return status == GS_NOT_FOUND ? gs_fail(err, status, "there is no backup at %s", location)
                                      : status;
    if (gs_json_int(out->listing, "format") > FORMAT)
        return gs_fail(err, GS_FAILED, "a newer geosluice made the backup at %s; upgrade",
                       location);
    if (!gs_json_text_or_null(out->listing, "table") ||
        !gs_json_text_or_null(out->listing, "stamp") || revision_of(out) < 0 ||
        revision_of(out) > UINT32_MAX)
        return gs_fail(err, GS_FAILED, "%s is damaged", out->listing_path);
    return GS_OK;
}

static void close_backup(backup *self)
{
    json_decref(self->listing);
    free(self->listing_path);
    gs_fs_close(self->fs);
}

static int64_t checksum_of(const gs_buffer *file)
{
    return gs_journal_checksum(gs_buffer_bytes(file), (gs_bytes){0});
}

/* ---- Backing up ---- */

static gs_status save_rows(void *context, const gs_batch *rows, gs_error *err)
{
    backup *self = context;
    char *name = gs_format("%s.parquet", gs_uuid_new().text),
         *path = gs_format("%s/%s", self->location, name);
    gs_buffer file = {0};
    gs_status status = gs_audit_add(&self->audit, rows, err);
    if (status == GS_OK)
        status =
            gs_parquet_encode(rows, NULL, rows->rows,
                              &(gs_parquet_options){.encoding = GS_PARQUET_COMPACT}, &file, err);
    if (status == GS_OK)
        status = gs_fs_write(self->fs, path, gs_buffer_bytes(&file), err);
    json_array_append_new(
        json_object_get(self->listing, "files"),
        json_pack("{s:s, s:I}", "name", name, "checksum", (json_int_t)checksum_of(&file)));
    gs_buffer_free(&file);
    free(path);
    free(name);
    return status;
}

static bool is_backup_of(const backup *self, const gs_table *table)
{
    const char *restored_from = gs_table_property(table, RESTORED_KEY);
    return revision_of(self) <= gs_journal_revision(table) &&
           (strcmp(gs_json_text_or_null(self->listing, "table"), gs_table_uuid(table)) == 0 ||
            (restored_from &&
             strcmp(gs_json_text_or_null(self->listing, "stamp"), restored_from) == 0));
}

static gs_status add_rows(backup *self, const gs_table *table, gs_error *err)
{
    gs_journal_range range = {revision_of(self), gs_journal_revision(table), GS_START_OF_TIME,
                              true};
    self->audit = gs_audit_begin(range.after, range.last);
    gs_status status = gs_journal_read(table, range, save_rows, self, err);
    status = gs_audit_end(&self->audit, status, err);
    if (status != GS_OK)
        return status;
    json_object_update_new(self->listing,
                           json_pack("{s:s, s:s, s:I}", "table", gs_table_uuid(table), "stamp",
                                     gs_uuid_new().text, "revision", (json_int_t)range.last));
    char *text = json_dumps(self->listing, JSON_INDENT(1));
    status = gs_fs_replace(self->fs, self->listing_path, gs_bytes_of(text), err);
    free(text);
    return status;
}

gs_status gs_catalog_back_up(gs_catalog *catalog, const char *location, gs_catalog_totals *out,
                             gs_error *err)
{
    backup self;
    gs_table *table = NULL;
    gs_status status = open_backup(location, &catalog->options.fs, &self, err);
    bool is_new = status == GS_NOT_FOUND;
    if (is_new)
        self.listing = json_pack("{s:i, s:[]}", "format", FORMAT, "files");
    if (status == GS_OK || is_new)
        status = gs_catalog_open_table(catalog, &table, err);
    if (status == GS_OK && !is_new && !is_backup_of(&self, table))
        status = gs_fail(err, GS_FAILED,
                         "%s holds a backup of another catalog; choose another folder", location);
    if (status == GS_OK && (is_new || revision_of(&self) < gs_journal_revision(table)))
        status = add_rows(&self, table, err);
    *out = (gs_catalog_totals){revision_of(&self), self.audit.rows};
    gs_table_close(table);
    close_backup(&self);
    return status;
}

/* ---- Restoring ---- */

typedef struct {
    backup from;
    gs_fs *fs;
    gs_table *table;
    gs_data_files files;
} restoration;

static gs_status restore_rows(restoration *self, const gs_batch *stored, gs_error *err)
{
    gs_batch rows = gs_journal_rows(self->table);
    uint32_t *order = gs_alloc(stored->rows, sizeof *order);
    for (uint32_t i = 0; i < stored->rows; i++)
        order[i] = i;
    gs_status status = gs_batch_same_columns(&rows, stored)
                           ? gs_audit_add(&self->from.audit, stored, err)
                           : gs_fail(err, GS_FAILED, "its columns are not a catalog's");
    if (status == GS_OK) {
        gs_batch_append(&rows, stored, 0, stored->rows);
        *gs_list_add(&self->files) = NULL;
        status = gs_journal_write(self->fs, self->table, &rows, order, rows.rows,
                                  &self->files.items[self->files.count - 1], err);
    }
    free(order);
    gs_batch_free(&rows);
    return status;
}

static gs_status restore_file(restoration *self, const json_t *entry, gs_error *err)
{
    char *path = gs_format("%s/%s", self->from.location, gs_json_text(entry, "name"));
    gs_buffer file = {0};
    gs_parquet_reader *reader = NULL;
    gs_status status = gs_fs_read(self->from.fs, path, &file, err);
    if (status == GS_OK && checksum_of(&file) != gs_json_int(entry, "checksum"))
        status = gs_fail(err, GS_FAILED, "%s is damaged", path);
    if (status == GS_OK)
        status = gs_parquet_open(self->from.fs, path, (int64_t)file.size, &reader, err);
    gs_buffer_free(&file);
    for (gs_batch rows = {0}; gs_parquet_next(reader, &rows, &status, err);)
        status = restore_rows(self, &rows, err);
    gs_parquet_close(reader);
    free(path);
    return status;
}

static gs_status check_empty(const gs_table *table, gs_error *err)
{
    if (gs_journal_revision(table) == 0)
        return GS_OK;
    return gs_fail(err, GS_FAILED, "there is a catalog at %s already; move it away first",
                   gs_table_location(table));
}

static gs_status plan_restoration(void *context, const gs_table *table, gs_table_change *change,
                                  gs_error *err)
{
    const restoration *self = context;
    for (size_t i = 0; i < self->files.count; i++)
        gs_table_change_add_file(change, self->files.items[i]);
    gs_journal_set_revision(change, revision_of(&self->from));
    gs_table_change_set_property(change, RESTORED_KEY,
                                 gs_json_text_or_null(self->from.listing, "stamp"));
    return check_empty(table, err);
}

static gs_status restore_files(restoration *self, gs_error *err)
{
    const json_t *files = json_object_get(self->from.listing, "files");
    gs_status status = check_empty(self->table, err);
    self->from.audit = gs_audit_begin(0, revision_of(&self->from));
    for (size_t i = 0; status == GS_OK && i < json_array_size(files); i++)
        status = restore_file(self, json_array_get(files, i), err);
    status = gs_audit_end(&self->from.audit, status, err);
    return status == GS_OK ? gs_table_commit(self->table, plan_restoration, self, err) : status;
}

gs_status gs_catalog_restore(const gs_catalog_options *options, const char *location,
                             gs_catalog_totals *out, gs_error *err)
{
    restoration self = {0};
    gs_status status = open_backup(location, &options->fs, &self.from, err);
    if (status == GS_OK)
        status = gs_fs_open(options->location, &options->fs, &self.fs, err);
    if (status == GS_OK)
        status = gs_journal_open(self.fs, options->location, true, &self.table, err);
    if (status == GS_OK)
        status = restore_files(&self, err);
    *out = (gs_catalog_totals){revision_of(&self.from), self.from.audit.rows};
    gs_data_files_free(&self.files);
    gs_table_close(self.table);
    gs_fs_close(self.fs);
    close_backup(&self.from);
    return status;
}

#include "enrich/reference/log_rows.h"

#include "io/parquet/parquet.h"

enum {
    ROW_GROUP_BYTES = 8 << 20,
    /* Merging a larger segment would hold up a push for too long. */
    LARGEST_MERGED_BYTES = 4 << 20,
};

static char *rows_path(gs_reference_log log, const char *name)
{
    char *file = gs_format("rows/%s.parquet", name), *path = gs_reference_log_path(log, file);
    free(file);
    return path;
}

gs_status gs_reference_log_write_rows(gs_reference_log log, const char *name, const gs_batch *rows,
                                      gs_error *err)
{
    gs_buffer file = {0};
    char *path = rows_path(log, name);
    size_t group_rows = 1 + rows->rows / (1 + gs_batch_size(rows) / ROW_GROUP_BYTES);
    gs_status status = gs_parquet_encode(rows, NULL, group_rows, NULL, &file, err);
    if (status == GS_OK)
        status = gs_fs_publish(log.fs, path, gs_buffer_bytes(&file), err);
    free(path);
    gs_buffer_free(&file);
    return status == GS_CONFLICT ? GS_OK : status;
}

static gs_status open_rows(gs_reference_log log, const char *name, gs_parquet_reader **out,
                           gs_error *err)
{
    char *path = rows_path(log, name);
    gs_status status = gs_parquet_open(log.fs, path, -1, out, err);
    free(path);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "the table's reference data");
}

static void select_first(gs_parquet_reader *reader, size_t column_count)
{
    size_t all = gs_parquet_schema(reader)->columns.count;
    bool *chosen = gs_alloc(all, sizeof *chosen);
    for (size_t i = 0; i < all; i++)
        chosen[i] = i < column_count;
    gs_parquet_select(reader, chosen, NULL);
    free(chosen);
}

gs_status gs_reference_log_read_columns(gs_reference_log log, const char *name, size_t column_count,
                                        gs_batch *out, gs_error *err)
{
    gs_parquet_reader *reader;
    gs_status status = open_rows(log, name, &reader, err);
    if (status != GS_OK)
        return status;
    select_first(reader, column_count);
    const gs_columns *columns = &gs_parquet_schema(reader)->columns;
    if (out->columns.count == 0)
        for (size_t i = 0; i < GS_MIN(column_count, columns->count); i++)
            gs_columns_add(&out->columns, gs_column_like(&columns->items[i]));

    for (gs_batch rows = {0}; gs_parquet_next(reader, &rows, &status, err);) {
        if (gs_batch_same_columns(out, &rows))
            gs_batch_append(out, &rows, 0, rows.rows);
        else
            status = gs_fail(err, GS_FAILED, "%s.parquet in the reference data of %s is damaged",
                             name, log.location);
    }
    gs_parquet_close(reader);
    return status;
}

gs_status gs_reference_log_read_rows(gs_reference_log log, const char *name, gs_batch *out,
                                     gs_error *err)
{
    return gs_reference_log_read_columns(log, name, SIZE_MAX, out, err);
}

gs_status gs_reference_log_read_schema(gs_reference_log log, const char *name, gs_schema *out,
                                       gs_error *err)
{
    gs_parquet_reader *reader;
    *out = (gs_schema){0};
    gs_status status = open_rows(log, name, &reader, err);
    if (status == GS_OK) {
        *out = gs_batch_like(gs_parquet_schema(reader));
        gs_parquet_close(reader);
    }
    return status;
}

/* The new segment absorbs each preceding one that is at most twice its size, so the number of files
 * grows only logarithmically with the number of small pushes. */
static gs_status add_segment(gs_reference_log log, gs_reference_segments *segments, int64_t version,
                             const gs_batch *rows, gs_error *err)
{
    if (rows->rows == 0)
        return GS_OK;
    gs_reference_segment added = {gs_uuid_new(), version, (int64_t)gs_batch_size(rows)};
    size_t kept = segments->count;
    while (kept > 0 &&
           segments->items[kept - 1].size <= GS_MIN(2 * added.size, LARGEST_MERGED_BYTES))
        added.size += segments->items[--kept].size;

    gs_status status = GS_OK;
    gs_batch merged = gs_batch_like(rows);
    for (size_t i = kept; status == GS_OK && i < segments->count; i++)
        status = gs_reference_log_read_rows(log, segments->items[i].name.text, &merged, err);
    if (merged.rows > 0)
        gs_batch_append(&merged, rows, 0, rows->rows);
    if (status == GS_OK)
        status =
            gs_reference_log_write_rows(log, added.name.text, merged.rows ? &merged : rows, err);
    if (status == GS_OK) {
        segments->count = kept;
        *gs_list_add(segments) = added;
    }
    gs_batch_free(&merged);
    return status;
}

/* Removes the files of `old` after the prefix that it shares with `used`. A file that cannot be
 * removed does no harm. */
static void remove_unused(gs_reference_log log, const gs_reference_segments *old,
                          const gs_reference_segments *used)
{
    for (size_t i = 0; i < old->count; i++) {
        if (i < used->count && strcmp(old->items[i].name.text, used->items[i].name.text) == 0)
            continue;
        gs_error ignored;
        char *path = rows_path(log, old->items[i].name.text);
        gs_fs_remove(log.fs, path, &ignored);
        free(path);
    }
}

static bool is_overtaken(gs_reference_log log, const gs_reference_entry *entry)
{
    gs_reference_entry winner;
    gs_error ignored;
    bool exists = gs_reference_log_entry(log, entry->version, &winner, &ignored) == GS_OK;
    gs_reference_entry_free(&winner);
    return exists;
}

gs_status gs_reference_log_commit(gs_reference_log log, const gs_reference_entry *parent,
                                  gs_reference_entry *entry, const gs_batch *changes,
                                  const gs_batch *rejects, gs_error *err)
{
    gs_status status = add_segment(log, &entry->changes, entry->version, changes, err);
    if (status == GS_OK)
        status = add_segment(log, &entry->rejects, entry->version, rejects, err);
    if (status == GS_OK)
        status = gs_reference_log_append(log, parent, entry, err);
    else if (is_overtaken(log, entry))
        status = GS_CONFLICT; /* the winner has removed a segment that we were merging */

    if (status == GS_OK || status == GS_CONFLICT) {
        const gs_reference_entry *lost = status == GS_OK ? parent : entry;
        const gs_reference_entry *kept = status == GS_OK ? entry : parent;
        remove_unused(log, &lost->changes, &kept->changes);
        remove_unused(log, &lost->rejects, &kept->rejects);
    }
    return status;
}

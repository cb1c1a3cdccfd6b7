/* The stored form, in a property and, for the sake of rollbacks, in each snapshot's summary:
 *
 *     {"version": 1, "sequence-number": 7, "counts": {"malformed": 3, "time": 12},
 *      "mended": {"time": 4}, "skipped": {"filtered": 7}}
 *
 * A worker of 0.1.0 commits rejects and leaves the counts alone. It does move the checkpoint, so a
 * checkpoint with a later sequence number shows that there may be files still to count.
 */
#include "table/rejects/counts.h"

#include "core/log.h"
#include "table/checkpoint.h"
#include "table/metadata_json.h"
#include "table/rejects/rejects.h"

#define COUNTS_KEY "geosluice.reject-counts"

enum {
    FORMAT_VERSION = 1
};

static gs_status parse(const char *text, gs_reject_counts *out, gs_error *err)
{
    json_t *document = json_loads(text, 0, NULL);
    int64_t version = gs_json_int(document, "version");
    out->sequence_number = gs_json_int(document, "sequence-number");
    for (gs_reject_kind kind = 0; kind < GS_REJECT_KINDS; kind++)
        out->of_kind[kind] =
            gs_json_int(json_object_get(document, "counts"), gs_reject_kind_name(kind));
    for (gs_reject_kind kind = 0; kind < GS_REJECT_KINDS; kind++)
        out->mended[kind] =
            gs_json_int(json_object_get(document, "mended"), gs_reject_kind_name(kind));
    for (gs_skip_kind kind = 0; kind < GS_SKIP_KINDS; kind++)
        out->skipped.of_kind[kind] =
            gs_json_int(json_object_get(document, "skipped"), gs_skip_kind_names[kind]);
    json_decref(document);
    if (version == FORMAT_VERSION && out->sequence_number > 0)
        return GS_OK;
    return gs_fail(err, GS_FAILED, "the table's property " COUNTS_KEY " %s",
                   version > FORMAT_VERSION
                       ? "was written by a newer geosluice; upgrade this one"
                       : "is damaged; remove it to have the rejects recounted");
}

static void put(json_t *document, const char *group, const char *name, int64_t count)
{
    if (count > 0)
        gs_json_set_int(gs_metadata_edit_object(document, group), name, count);
}

static void store(const gs_reject_counts *counts, gs_table_change *change)
{
    json_t *document = json_pack("{sisIs{}}", "version", FORMAT_VERSION, "sequence-number",
                                 (json_int_t)gs_table_change_sequence_number(change), "counts");
    for (gs_reject_kind kind = 0; kind < GS_REJECT_KINDS; kind++) {
        put(document, "counts", gs_reject_kind_name(kind), counts->of_kind[kind]);
        put(document, "mended", gs_reject_kind_name(kind), counts->mended[kind]);
    }
    for (gs_skip_kind kind = 0; kind < GS_SKIP_KINDS; kind++)
        put(document, "skipped", gs_skip_kind_names[kind], counts->skipped.of_kind[kind]);
    char *text = json_dumps(document, JSON_COMPACT);
    gs_table_change_set_property(change, COUNTS_KEY, text);
    gs_table_change_set_summary(change, COUNTS_KEY, text);
    free(text);
    json_decref(document);
}

void gs_reject_counts_add_rows(gs_reject_counts *counts, const gs_batch *rejects)
{
    const gs_column *kinds = gs_batch_find(rejects, GS_REJECT_KIND_COLUMN);
    for (size_t row = 0; row < rejects->rows; row++)
        counts->of_kind[kinds ? gs_reject_kind_named(gs_column_bytes(kinds, row))
                              : GS_REJECT_UNKNOWN]++;
}

void gs_reject_counts_replace(gs_reject_counts *added, const gs_reject_counts *replaced)
{
    for (gs_reject_kind kind = 0; kind < GS_REJECT_KINDS; kind++) {
        int64_t growth = added->of_kind[kind] - replaced->of_kind[kind];
        added->of_kind[kind] = GS_MAX(growth, 0);
        added->mended[kind] = GS_MAX(-growth, 0);
    }
}

static void select_kinds(gs_parquet_reader *reader)
{
    const gs_columns *columns = &gs_parquet_schema(reader)->columns;
    bool *chosen = gs_alloc(columns->count, sizeof *chosen);
    for (size_t i = 0; i < columns->count; i++)
        chosen[i] = strcmp(columns->items[i].name, GS_REJECT_KIND_COLUMN) == 0;
    gs_parquet_select(reader, chosen, NULL);
    free(chosen);
}

/* A file that a user has just deleted, or that is damaged, must not stop the pipeline. */
static gs_status count_file(gs_fs *fs, const char *path, gs_reject_counts *counts, gs_error *err)
{
    gs_parquet_reader *reader = NULL;
    gs_status status = gs_parquet_open(fs, path, -1, &reader, err);
    if (status == GS_OK)
        select_kinds(reader);
    for (gs_batch rejects = {0}; gs_parquet_next(reader, &rejects, &status, err);)
        gs_reject_counts_add_rows(counts, &rejects);
    gs_parquet_close(reader);
    if (status == GS_BAD_INPUT)
        gs_log(GS_LOG_WARNING, "some rejects are not counted: %s", err->message);
    return status == GS_NOT_FOUND || status == GS_BAD_INPUT ? GS_OK : status;
}

/* Adds the files of the commits that `counts` does not cover, up to the checkpoint's. The folder
 * may have later ones, if `table` is no longer the newest version. */
static gs_status catch_up(const gs_table *table, gs_reject_counts *counts, gs_error *err)
{
    int64_t last = gs_checkpoint_sequence_number(table);
    if (last <= counts->sequence_number)
        return GS_OK;
    gs_strings paths = {0};
    gs_status status = gs_rejects_list(table, gs_table_location(table), &paths, err);
    for (size_t i = 0; status == GS_OK && i < paths.count; i++) {
        int64_t commit = gs_rejects_sequence_number(table, paths.items[i]);
        if (commit > counts->sequence_number && commit <= last)
            status = count_file(gs_table_fs(table), paths.items[i], counts, err);
    }
    gs_strings_free(&paths);
    counts->sequence_number = last;
    return status;
}

/* Leaves `counts` as the starting point if the table stores none, or older ones. */
static gs_status update(const gs_table *table, gs_reject_counts *counts, gs_error *err)
{
    gs_reject_counts stored = {0};
    const char *text = gs_table_property(table, COUNTS_KEY);
    gs_status status = text ? parse(text, &stored, err) : GS_OK;
    if (stored.sequence_number >= counts->sequence_number)
        *counts = stored;
    return status == GS_OK ? catch_up(table, counts, err) : status;
}

gs_status gs_reject_counts_read(const gs_table *table, gs_reject_counts *out, gs_error *err)
{
    *out = (gs_reject_counts){0};
    return update(table, out, err);
}

gs_status gs_reject_counts_commit(const gs_table *table, gs_reject_counts initial,
                                  gs_reject_counts added, gs_table_change *change, gs_error *err)
{
    gs_reject_counts counts = initial;
    gs_status status = update(table, &counts, err);
    for (gs_reject_kind kind = 0; kind < GS_REJECT_KINDS; kind++) {
        counts.of_kind[kind] += added.of_kind[kind];
        counts.mended[kind] += added.mended[kind];
    }
    gs_skip_counts_add(&counts.skipped, added.skipped);
    store(&counts, change);
    return status;
}

/* Makes `change` restore the counts of the current snapshot. */
static gs_status restore_counts(const gs_table *table, gs_table_change *change, gs_error *err)
{
    const gs_snapshot *snapshot = gs_table_current_snapshot(table);
    while (snapshot && !gs_snapshot_summary(snapshot, COUNTS_KEY))
        snapshot = gs_table_parent_snapshot(table, snapshot);
    gs_reject_counts counts = {0};
    gs_status status =
        snapshot ? parse(gs_snapshot_summary(snapshot, COUNTS_KEY), &counts, err) : GS_OK;
    /* An earlier rollback that was skipped has left rejects that no ancestor counts. */
    if (status == GS_OK)
        status = catch_up(table, &counts, err);
    store(&counts, change);
    return status;
}

gs_status gs_rejects_forget(const gs_table *table, int64_t sequence_number, gs_table_change *change,
                            gs_error *err)
{
    gs_strings paths = {0};
    gs_status status = gs_rejects_commit(table, NULL, change, err);
    if (status == GS_OK)
        status = gs_rejects_list(table, gs_table_location(table), &paths, err);
    for (size_t i = 0; status == GS_OK && i < paths.count; i++)
        if (gs_rejects_sequence_number(table, paths.items[i]) > sequence_number)
            status = gs_fs_remove(gs_table_fs(table), paths.items[i], err);
    gs_strings_free(&paths);
    return status == GS_OK ? restore_counts(table, change, err) : status;
}

#include "enrich/reference/view.h"

#include "core/log.h"
#include "core/timestamp.h"
#include "enrich/reference/compare.h"
#include "enrich/reference/log_rows.h"
#include "index/load/attribute_types.h"
#include "index/load/fingerprint.h"
#include "index/store/layer_file.h"

#include <inttypes.h>

/* A dataset's file, whose features are read only if its fingerprint is new. */
typedef struct {
    gs_reference_view *view;
    size_t number;
    const char *name, *path;
    gs_file_digest digest;
    const gs_batch *features; /* NULL until it is read */
    gs_batch loaded;          /* holds them, unless an index does */
} dataset_file;

/* ---- Recognising a file without reading its features ---- */

static gs_dataset_fingerprint fingerprint_of(const dataset_file *file)
{
    const gs_reference_options *options = file->view->options;
    if (!file->path)
        return (gs_dataset_fingerprint){0};
    return file->number < options->layer_count
               ? gs_layer_file_fingerprint(&options->layers[file->number])
               : gs_cell_file_fingerprint(options->cells);
}

/* A note in the local store: the file with this fingerprint holds the features with this digest. */
typedef struct {
    char *key, *text;
} file_note;

static file_note note_of(const dataset_file *file, const char *fingerprint, gs_file_digest digest)
{
    return (file_note){gs_format("file %s", file->name),
                       gs_format("%s %s", fingerprint, digest.text)};
}

static bool is_known_as(const dataset_file *file, const char *fingerprint, gs_file_digest digest)
{
    file_note note = note_of(file, fingerprint, digest);
    gs_store *store = gs_reference_store_open(file->view->options);
    char *stored = gs_store_note(store, note.key);
    bool known = stored && strcmp(stored, note.text) == 0;
    gs_store_close(store);
    free(stored);
    free(note.key);
    free(note.text);
    return known;
}

static void remember(const dataset_file *file, const char *fingerprint)
{
    file_note note = note_of(file, fingerprint, file->digest);
    gs_store *store = gs_reference_store_open(file->view->options);
    gs_store_set_note(store, note.key, note.text);
    gs_store_close(store);
    free(note.key);
    free(note.text);
}

/* ---- A file that differs ---- */

static gs_status add_differences(const dataset_file *file, const gs_reference_dataset *dataset,
                                 int64_t entry, gs_batch *changes, gs_error *err)
{
    int64_t from_us = file->view->options->changed_from_us;
    gs_feature_change model = {.entry = entry,
                               .affects_from_us = from_us,
                               .layer = gs_bytes_of(dataset->name),
                               .valid_from_us = from_us};
    gs_batch recorded = {0};
    gs_status status =
        gs_reference_log_read_rows(file->view->log, dataset->file.text, &recorded, err);
    if (status == GS_OK)
        gs_features_differences(&recorded, file->features, model, changes);
    gs_batch_free(&recorded);
    return status;
}

/* A file saved again in another format may have 7 where the recorded one has "7" or 7.0. That is
 * no change, so it takes the recorded digest, and the table keeps the recorded types. */
static gs_status overlook_types(dataset_file *file, const gs_reference_dataset *dataset,
                                gs_error *err)
{
    gs_batch recorded = {0};
    gs_status status =
        gs_reference_log_read_rows(file->view->log, dataset->file.text, &recorded, err);
    if (status == GS_OK && recorded.columns.count == file->features->columns.count) {
        for (size_t i = GS_FIRST_ATTRIBUTE_COLUMN; i < recorded.columns.count; i++)
            gs_attribute_clear_missing(&recorded.columns.items[i]);
        if (gs_features_conform(&recorded, file->features) == 0 &&
            strcmp(gs_features_digest(&recorded).text, file->digest.text) == 0)
            file->digest = dataset->file;
    }
    gs_batch_free(&recorded);
    return status;
}

static gs_status fail_unexplained_change(const dataset_file *file,
                                         const gs_reference_dataset *dataset, gs_error *err)
{
    gs_batch differences = gs_feature_changes_new();
    gs_status status = add_differences(file, dataset, 0, &differences, err);
    size_t count = differences.rows;
    gs_batch_free(&differences);
    if (status != GS_OK)
        return status;
    return gs_fail(err, GS_BAD_CONFIG,
                   "%s differs in %zu of its features from the file that the table has on record "
                   "for \"%s\". %sSay what the change means: run once with --changed-from TIME if "
                   "the differences hold from that time on, or with --changed-always if the file "
                   "is a correction and holds for all time",
                   file->path, count, file->name,
                   gs_strings_contain(&dataset->earlier_files, file->digest.text)
                       ? "It is an earlier file: if this worker is out of date, give it the one "
                         "that the others have. "
                       : "");
}

/* Checks that the ids already in the log fit the type of the new file's ids. */
static gs_status check_ids(const dataset_file *file, const gs_reference_entry *entry,
                           const gs_reference_dataset *dataset, gs_error *err)
{
    gs_reference_log log = file->view->log;
    gs_schema ids_only = {.columns = {file->features->columns.items, 1, 1}};
    gs_batch ids = {0};
    gs_status status = gs_reference_log_read_columns(log, dataset->baseline.text, 1, &ids, err);
    size_t misfits = status == GS_OK ? gs_features_conform(&ids, &ids_only) : 0;
    gs_batch_free(&ids);

    for (size_t i = 0; status == GS_OK && i < entry->changes.count; i++) {
        gs_batch changes = gs_feature_changes_new();
        status = gs_reference_log_read_rows(log, entry->changes.items[i].name.text, &changes, err);
        gs_row_list rows = gs_feature_changes_of(&changes, dataset, 0);
        gs_column *texts = gs_batch_add(&ids, GS_FEATURE_ID, GS_STRING);
        gs_column_gather(texts, &changes.columns.items[GS_CHANGES_ID], rows.items, rows.count);
        ids.rows = rows.count;
        misfits += gs_features_conform(&ids, &ids_only);
        gs_batch_free(&ids);
        free(rows.items);
        gs_batch_free(&changes);
    }
    if (status == GS_OK && misfits > 0)
        return gs_fail(err, GS_BAD_CONFIG,
                       "the ids of %s are of type %s, which cannot hold %zu that are on record for "
                       "\"%s\"; keep their type, or give the layer a new name",
                       file->path, gs_type_format(ids_only.columns.items->type).text, misfits,
                       file->name);
    return status;
}

static void make_baseline(gs_reference_dataset *dataset, gs_file_digest digest, int64_t version)
{
    dataset->baseline = dataset->file = digest;
    dataset->baseline_version = version;
    dataset->file_from_us = GS_START_OF_TIME;
}

static gs_status record_change(const dataset_file *file, gs_reference_entry *entry,
                               gs_reference_dataset *dataset, gs_batch *changes, gs_error *err)
{
    const gs_reference_options *options = file->view->options;
    if (options->change == GS_CHANGED_UNSAID)
        return fail_unexplained_change(file, dataset, err);
    bool always = options->change == GS_CHANGED_ALWAYS;
    if (!always && options->changed_from_us < dataset->file_from_us)
        return gs_fail(err, GS_BAD_CONFIG,
                       "the file of \"%s\" last changed from %s, and --changed-from cannot be "
                       "earlier; to correct the past, use \"geosluice layers --push\"",
                       file->name, gs_timestamp_format(dataset->file_from_us).text);

    gs_status status =
        always ? GS_OK : add_differences(file, dataset, entry->version, changes, err);
    if (status == GS_OK)
        status =
            gs_reference_log_write_rows(file->view->log, file->digest.text, file->features, err);
    if (!gs_strings_contain(&dataset->earlier_files, dataset->file.text))
        gs_strings_add(&dataset->earlier_files, dataset->file.text);
    dataset->file = file->digest;
    dataset->file_from_us = options->changed_from_us;
    if (always)
        make_baseline(dataset, file->digest, entry->version);
    return status == GS_OK ? check_ids(file, entry, dataset, err) : status;
}

static gs_status record_new(const dataset_file *file, gs_reference_entry *entry, gs_error *err)
{
    gs_reference_dataset *dataset = gs_list_add(&entry->datasets);
    *dataset = (gs_reference_dataset){.name = gs_strdup(file->name)};
    make_baseline(dataset, file->digest, entry->version);
    return gs_reference_log_write_rows(file->view->log, file->digest.text, file->features, err);
}

/* ---- All files ---- */

typedef struct {
    gs_reference_view *view;
    gs_reference_entry entry;
    gs_batch changes;
    bool needed;
} pending_entry;

/* A layer that is new to the table will need its index next, and the local store may have both the
 * features and the index from another table or from "enrich". */
static gs_status read_features(dataset_file *file, bool is_new, gs_error *err)
{
    const gs_reference_options *options = file->view->options;
    if (!is_new || file->number >= options->layer_count) {
        file->features = &file->loaded;
        return gs_reference_dataset_load(options, file->number, NULL, &file->loaded, err);
    }
    gs_layer **layer = &file->view->indexed_files[file->number];
    gs_layer_release(*layer);
    gs_status status = gs_layer_file_index(&options->layers[file->number], options->store,
                                           gs_reference_threads(options), layer, err);
    file->features = status == GS_OK ? gs_layer_baseline(*layer) : NULL;
    return status;
}

static gs_status read_and_compare(dataset_file *file, pending_entry *pending, gs_error *err)
{
    gs_reference_dataset *dataset = gs_reference_entry_dataset(&pending->entry, file->name);
    gs_status status = read_features(file, !dataset, err);
    if (status != GS_OK)
        return status;
    file->digest = gs_features_digest(file->features);
    if (dataset && strcmp(dataset->file.text, file->digest.text) != 0 &&
        file->view->options->change == GS_CHANGED_UNSAID)
        status = overlook_types(file, dataset, err);
    if (status != GS_OK || (dataset && strcmp(dataset->file.text, file->digest.text) == 0))
        return status;
    pending->needed = true;
    return dataset ? record_change(file, &pending->entry, dataset, &pending->changes, err)
                   : record_new(file, &pending->entry, err);
}

static gs_status examine(pending_entry *pending, size_t number, gs_error *err)
{
    const gs_reference_options *options = pending->view->options;
    dataset_file file = {
        .view = pending->view,
        .number = number,
        .name = gs_reference_dataset_name(options, number),
        .path = gs_reference_dataset_path(options, number),
    };
    gs_status status = GS_OK;
    const gs_reference_dataset *dataset = gs_reference_entry_dataset(&pending->entry, file.name);
    if (dataset && !file.path)
        return GS_OK;
    gs_dataset_fingerprint fingerprint = fingerprint_of(&file);
    if (!dataset || !*fingerprint.text || !is_known_as(&file, fingerprint.text, dataset->file)) {
        status = read_and_compare(&file, pending, err);
        if (status == GS_OK && *fingerprint.text)
            remember(&file, fingerprint.text);
    }
    gs_batch_free(&file.loaded);
    return status;
}

static gs_status record_after(gs_reference_log log, const gs_reference_entry *last, void *context,
                              gs_error *err)
{
    pending_entry pending = {context, gs_reference_entry_after(last), gs_feature_changes_new(),
                             false};
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < gs_reference_dataset_count(pending.view->options);
         i++)
        status = examine(&pending, i, err);
    if (status == GS_OK && pending.needed)
        status = gs_reference_log_commit(log, last, &pending.entry, &pending.changes,
                                         &(gs_batch){0}, err);
    if (status == GS_OK && pending.needed && last->version > 0)
        gs_log(GS_LOG_INFO,
               "recorded the new files as reference version %" PRId64
               "; rows already in the table change only with \"geosluice replay\"",
               pending.entry.version);
    gs_batch_free(&pending.changes);
    gs_reference_entry_free(&pending.entry);
    return status;
}

gs_status gs_reference_view_check_files(gs_reference_view *view, gs_error *err)
{
    return gs_reference_log_read_last(view->log, &view->entry, record_after, view, err);
}

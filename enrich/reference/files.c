#include "enrich/reference/files.h"

#include "core/log.h"
#include "core/timestamp.h"
#include "enrich/reference/compare.h"
#include "enrich/reference/rows.h"
#include "enrich/reference/store.h"

#include <inttypes.h>
#include <stdio.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

/* A member's file, which is read only if it has to be. */
typedef struct {
    gs_reference_view *view;
    size_t number;
    const char *name, *path;
    gs_file_digest digest;
    gs_batch features; /* no columns until it is read */
} member_file;

/* ---- Knowing a file without reading its features ---- */

static void hash_setting(XXH3_state_t *state, const char *text)
{
    XXH3_64bits_update(state, text ? text : "", (text ? strlen(text) : 0) + 1);
}

static void hash_settings(XXH3_state_t *state, const gs_reference_options *options, size_t number)
{
    if (number < options->layer_count) {
        const gs_layer_options *layer = &options->layers[number];
        const char *settings[] = {layer->id_field, layer->sublayer, layer->crs};
        for (size_t i = 0; i < GS_COUNT(settings); i++)
            hash_setting(state, settings[i]);
        return;
    }
    const gs_cell_options *cells = options->cells;
    const char *settings[] = {cells->sublayer, cells->crs,     cells->longitude,
                              cells->latitude, cells->azimuth, cells->beam_width};
    for (size_t i = 0; i < GS_COUNT(settings); i++)
        hash_setting(state, settings[i]);
    for (size_t i = 0; i < cells->key_count; i++)
        hash_setting(state, cells->key[i]);
}

static bool hash_contents(XXH3_state_t *state, const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    char block[1 << 16];
    while (!feof(file) && !ferror(file))
        XXH3_64bits_update(state, block, fread(block, 1, sizeof block, file));
    bool whole = !ferror(file);
    fclose(file);
    return whole;
}

/* Of the bytes, and the settings that say how to read them. NULL if they cannot be read, which
 * loading will explain. */
static char *fingerprint(const member_file *file)
{
    XXH3_state_t state = {0};
    XXH3_64bits_reset(&state);
    hash_settings(&state, file->view->options, file->number);
    gs_strings parts = {0};
    gs_error unheeded;
    bool whole = gs_feature_file_parts(file->path, &parts, &unheeded) == GS_OK && parts.count > 0;
    for (size_t i = 0; whole && i < parts.count; i++)
        whole = hash_contents(&state, parts.items[i]);
    gs_strings_free(&parts);
    return whole ? gs_format("%016" PRIx64, XXH3_64bits_digest(&state)) : NULL;
}

/* A note that bytes with some fingerprint hold the features with some digest. */
typedef struct {
    char *key, *text;
} file_note;

static file_note note_of(const member_file *file, const char *print, gs_file_digest digest)
{
    return (file_note){gs_format("file %s", file->name), gs_format("%s %s", print, digest.text)};
}

static bool is_known_as(const member_file *file, const char *print, gs_file_digest digest)
{
    file_note note = note_of(file, print, digest);
    gs_store *store = gs_reference_store_open(file->view->options);
    char *stored = gs_store_note(store, note.key);
    bool known = stored && strcmp(stored, note.text) == 0;
    gs_store_close(store);
    free(stored);
    free(note.key);
    free(note.text);
    return known;
}

static void remember(const member_file *file, const char *print)
{
    file_note note = note_of(file, print, file->digest);
    gs_store *store = gs_reference_store_open(file->view->options);
    gs_store_set_note(store, note.key, note.text);
    gs_store_close(store);
    free(note.key);
    free(note.text);
}

/* ---- A file that differs ---- */

static bool was_on_record(const gs_reference_member *member, gs_file_digest digest)
{
    for (size_t i = 0; i < member->earlier_files.count; i++)
        if (strcmp(member->earlier_files.items[i], digest.text) == 0)
            return true;
    return false;
}

static gs_status add_differences(const member_file *file, const gs_reference_member *member,
                                 int64_t entry, gs_batch *versions, gs_error *err)
{
    int64_t from_us = file->view->options->changed_from_us;
    gs_feature_change model = {.entry = entry,
                               .affects_from_us = from_us,
                               .layer = gs_bytes_of(member->name),
                               .valid_from_us = from_us};
    gs_batch recorded = {0};
    gs_status status =
        gs_reference_log_read_rows(file->view->record, member->file.text, &recorded, err);
    if (status == GS_OK)
        gs_features_differences(&recorded, &file->features, model, versions);
    gs_batch_free(&recorded);
    return status;
}

static gs_status offer_meanings(const member_file *file, const gs_reference_member *member,
                                gs_error *err)
{
    gs_batch differences = gs_feature_changes_new();
    gs_status status = add_differences(file, member, 0, &differences, err);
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
                   was_on_record(member, file->digest)
                       ? "It is an earlier file: if this worker is out of date, give it the one "
                         "that the others have. "
                       : "");
}

/* Whether the ids that stay on record can take the type that the file gives its own. */
static gs_status check_ids(const member_file *file, const gs_reference_entry *entry,
                           const gs_reference_member *member, gs_error *err)
{
    gs_reference_log record = file->view->record;
    gs_schema ids_only = {.columns = {file->features.columns.items, 1, 1}};
    gs_batch ids = {0};
    gs_status status = gs_reference_log_read_columns(record, member->baseline.text, 1, &ids, err);
    size_t misfits = status == GS_OK ? gs_features_conform(&ids, &ids_only) : 0;
    gs_batch_free(&ids);

    for (size_t i = 0; status == GS_OK && i < entry->versions.count; i++) {
        gs_batch versions = gs_feature_changes_new();
        status =
            gs_reference_log_read_rows(record, entry->versions.items[i].name.text, &versions, err);
        gs_row_list rows = gs_feature_changes_of(&versions, member, 0);
        gs_column *texts = gs_batch_add(&ids, GS_FEATURE_ID, GS_STRING);
        gs_column_gather(texts, &versions.columns.items[GS_AT_ID], rows.items, rows.count);
        ids.rows = rows.count;
        misfits += gs_features_conform(&ids, &ids_only);
        gs_batch_free(&ids);
        free(rows.items);
        gs_batch_free(&versions);
    }
    if (status == GS_OK && misfits > 0)
        return gs_fail(err, GS_BAD_CONFIG,
                       "the ids of %s are of type %s, which cannot hold %zu that are on record for "
                       "\"%s\"; keep their type, or give the layer a new name",
                       file->path, gs_type_format(ids_only.columns.items->type).text, misfits,
                       file->name);
    return status;
}

static void make_baseline(gs_reference_member *member, gs_file_digest digest, int64_t version)
{
    member->baseline = member->file = digest;
    member->baseline_version = version;
    member->file_from_us = GS_START_OF_TIME;
}

static gs_status record_change(const member_file *file, gs_reference_entry *entry,
                               gs_reference_member *member, gs_batch *versions, gs_error *err)
{
    const gs_reference_options *options = file->view->options;
    if (options->change == GS_CHANGED_UNSAID)
        return offer_meanings(file, member, err);
    bool always = options->change == GS_CHANGED_ALWAYS;
    if (!always && options->changed_from_us < member->file_from_us)
        return gs_fail(err, GS_BAD_CONFIG,
                       "the file of \"%s\" last changed from %s, and --changed-from cannot be "
                       "earlier; to correct the past, use \"geosluice layers --push\"",
                       file->name, gs_timestamp_format(member->file_from_us).text);

    gs_status status =
        always ? GS_OK : add_differences(file, member, entry->version, versions, err);
    if (status == GS_OK)
        status = gs_reference_log_write_rows(file->view->record, file->digest.text, &file->features,
                                             err);
    if (!was_on_record(member, member->file))
        gs_strings_add(&member->earlier_files, member->file.text);
    member->file = file->digest;
    member->file_from_us = options->changed_from_us;
    if (always)
        make_baseline(member, file->digest, entry->version);
    return status == GS_OK ? check_ids(file, entry, member, err) : status;
}

static gs_status record_new(const member_file *file, gs_reference_entry *entry, gs_error *err)
{
    gs_reference_member *member = gs_list_add(&entry->members);
    *member = (gs_reference_member){.name = gs_strdup(file->name)};
    make_baseline(member, file->digest, entry->version);
    return gs_reference_log_write_rows(file->view->record, file->digest.text, &file->features, err);
}

/* ---- All files ---- */

typedef struct {
    gs_reference_view *view;
    gs_reference_entry next;
    gs_batch versions;
    bool needed;
} draft;

static gs_status read_and_compare(member_file *file, draft *change, gs_error *err)
{
    gs_status status =
        gs_reference_dataset_load(file->view->options, file->number, NULL, &file->features, err);
    if (status != GS_OK)
        return status;
    file->digest = gs_features_digest(&file->features);
    gs_reference_member *member = gs_reference_entry_member(&change->next, file->name);
    if (member && strcmp(member->file.text, file->digest.text) == 0)
        return GS_OK;
    change->needed = true;
    return member ? record_change(file, &change->next, member, &change->versions, err)
                  : record_new(file, &change->next, err);
}

static gs_status examine(draft *change, size_t number, gs_error *err)
{
    const gs_reference_options *options = change->view->options;
    member_file file = {
        .view = change->view,
        .number = number,
        .name = gs_reference_dataset_name(options, number),
        .path = gs_reference_dataset_path(options, number),
    };
    gs_status status = GS_OK;
    const gs_reference_member *member = gs_reference_entry_member(&change->next, file.name);
    if (member && !file.path)
        return GS_OK;
    char *print = file.path ? fingerprint(&file) : NULL;
    if (!member || !print || !is_known_as(&file, print, member->file)) {
        status = read_and_compare(&file, change, err);
        if (status == GS_OK && print)
            remember(&file, print);
    }
    free(print);
    gs_batch_free(&file.features);
    return status;
}

static gs_status record_after(gs_reference_log record, const gs_reference_entry *last,
                              void *context, gs_error *err)
{
    draft change = {context, gs_reference_entry_after(last), gs_feature_changes_new(), false};
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < gs_reference_dataset_count(change.view->options); i++)
        status = examine(&change, i, err);
    if (status == GS_OK && change.needed)
        status = gs_reference_log_commit(record, last, &change.next, &change.versions,
                                         &(gs_batch){0}, err);
    if (status == GS_OK && change.needed && last->version > 0)
        gs_log(GS_LOG_INFO,
               "recorded the new files as reference version %" PRId64
               "; rows already in the table change only with \"geosluice replay\"",
               change.next.version);
    gs_batch_free(&change.versions);
    gs_reference_entry_free(&change.next);
    return status;
}

gs_status gs_reference_view_record_files(gs_reference_view *view, gs_error *err)
{
    return gs_reference_log_read_last(view->record, &view->entry, record_after, view, err);
}

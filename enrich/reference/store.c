#include "enrich/reference/view.h"

#include "core/text.h"
#include "io/fs/fs.h"

#include <inttypes.h>

gs_store *gs_reference_store_open(const gs_reference_options *options)
{
    gs_reference_log log = {options->fs, options->location};
    char *folder = gs_reference_log_path(log, "");
    bool is_local = gs_text_starts_with(folder, "file:");
    gs_store *store = gs_store_open(options->store, is_local ? gs_fs_plain_path(folder) : folder);
    free(folder);
    return store;
}

static char *index_key(const gs_reference_dataset *dataset)
{
    return gs_format("index %s", dataset->name);
}

/* Says what a saved layer holds. No two entries share an id, whatever their table. */
static char *index_note(const gs_reference_entry *entry, const gs_reference_dataset *dataset)
{
    return gs_format("%" PRId64 " %s %s %" PRId64, entry->version, entry->id.text,
                     dataset->file.text, dataset->baseline_version);
}

/* The version of the entry at which the store's copy was saved, or 0 if that copy is of no use. */
static int64_t saved_version(const gs_reference_options *options, const gs_reference_entry *entry,
                             const gs_reference_dataset *dataset, const char *note)
{
    int64_t version = note ? strtoll(note, NULL, 10) : 0;
    if (version <= 0 || version > entry->version)
        return 0;
    gs_reference_log log = {options->fs, options->location};
    gs_reference_entry then;
    gs_error ignored;
    char *expected = gs_reference_log_entry(log, version, &then, &ignored) == GS_OK
                         ? index_note(&then, dataset)
                         : NULL;
    bool matches = expected && strcmp(note, expected) == 0;
    free(expected);
    gs_reference_entry_free(&then);
    return matches ? version : 0;
}

gs_layer *gs_reference_store_restore(const gs_reference_options *options,
                                     const gs_reference_entry *entry,
                                     const gs_reference_dataset *dataset, int64_t *version)
{
    gs_store *store = gs_reference_store_open(options);
    char *key = index_key(dataset), *note = gs_store_note(store, key);
    *version = saved_version(options, entry, dataset, note);
    gs_layer *layer = *version > 0 ? gs_store_restore_layer(store, key) : NULL;
    free(note);
    free(key);
    gs_store_close(store);
    return layer;
}

void gs_reference_store_save(const gs_reference_options *options, const gs_reference_entry *entry,
                             const gs_reference_dataset *dataset, const gs_layer *layer)
{
    gs_store *store = gs_reference_store_open(options);
    char *key = index_key(dataset), *note = index_note(entry, dataset);
    char *old_note = gs_store_note(store, key);
    if (!old_note || strcmp(old_note, note) != 0)
        gs_store_save_layer(store, key, layer, note);
    free(old_note);
    free(note);
    free(key);
    gs_store_close(store);
}

#include "enrich/reference/store.h"

#include "io/fs/fs.h"

#include <inttypes.h>

/* Applying a few versions at the next start is quicker than saving a large layer now. */
enum {
    SAVED_AT_PERCENT_GROWTH = 1
};

gs_store *gs_reference_view_open_store(const gs_reference_view *view)
{
    char *folder = gs_reference_log_path(view->record, "");
    bool is_local = strncmp(folder, "file:", strlen("file:")) == 0;
    gs_store *store =
        gs_store_open(view->options->store, is_local ? gs_fs_plain_path(folder) : folder);
    free(folder);
    return store;
}

static char *index_key(const gs_reference_member *member)
{
    return gs_format("index %s", member->name);
}

/* Says what a saved layer holds. No two entries share an id, whatever their table. */
static char *index_note(const gs_reference_entry *entry, const gs_reference_member *member)
{
    return gs_format("%" PRId64 " %s %s %" PRId64, entry->version, entry->id.text,
                     member->file.text, member->baseline_version);
}

/* The version of the entry at which the store's copy was saved, or 0 if that copy is of no use. */
static int64_t saved_version(const gs_reference_view *view, const gs_reference_entry *entry,
                             const gs_reference_member *member, const char *note)
{
    int64_t version = note ? strtoll(note, NULL, 10) : 0;
    if (version <= 0 || version > entry->version)
        return 0;
    gs_reference_entry then;
    gs_error unheeded;
    char *expected = gs_reference_log_entry(view->record, version, &then, &unheeded) == GS_OK
                         ? index_note(&then, member)
                         : NULL;
    bool matches = expected && strcmp(note, expected) == 0;
    free(expected);
    gs_reference_entry_free(&then);
    return matches ? version : 0;
}

gs_layer *gs_reference_view_restore(const gs_reference_view *view, const gs_reference_entry *entry,
                                    const gs_reference_member *member, int64_t *version)
{
    gs_store *store = gs_reference_view_open_store(view);
    char *key = index_key(member), *note = gs_store_note(store, key);
    *version = saved_version(view, entry, member, note);
    gs_layer *layer = *version > 0 ? gs_store_restore_layer(store, key) : NULL;
    free(note);
    free(key);
    gs_store_close(store);
    return layer;
}

void gs_reference_view_save(gs_reference_view *view)
{
    for (size_t i = 0; i < view->options->layer_count; i++) {
        const gs_reference_member *member =
            gs_reference_entry_member(&view->entry, gs_reference_view_member_name(view, i));
        if (!member)
            continue;
        const gs_layer *layer = gs_reference_snapshot_layer(view->reference_snapshot, member->name);
        size_t count = gs_layer_version_count(layer), saved = view->versions_in_store[i];
        if (count * 100 <= saved * (100 + SAVED_AT_PERCENT_GROWTH))
            continue;
        gs_store *store = gs_reference_view_open_store(view);
        char *key = index_key(member), *note = index_note(&view->entry, member);
        char *old_note = gs_store_note(store, key);
        if (!old_note || strcmp(old_note, note) != 0)
            gs_store_save_layer(store, key, layer, note);
        view->versions_in_store[i] = count;
        free(old_note);
        free(note);
        free(key);
        gs_store_close(store);
    }
}

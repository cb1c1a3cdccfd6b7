/* Each index has a store of its own, so that processes with different layers never wait for each
 * other, and evicting an index is removing a folder. Its note holds what the load logged. */
#include "index/store/layer_file.h"

#include "core/log.h"
#include "core/text.h"
#include "index/load/fingerprint.h"
#include "index/store/store.h"

#include <inttypes.h>

#define SUBFOLDER "layer-files"
#define SUBFOLDER_BYTES ((size_t)2 << 30)

enum {
    /* A smaller file is indexed in about the time that it takes to create a store. */
    SMALLEST_FILE_BYTES = 256 << 10
};

/* ---- The messages of a load ---- */

/* Each is saved as "LEVEL HAS_PATH SIZE:TEXT". The text leaves out the file's path at its start,
 * since the next reader may find the same bytes at another. */
typedef struct {
    const char *path;
    gs_buffer saved;
} messages;

static void save_message(void *context, gs_log_level level, const char *message)
{
    messages *log = context;
    bool has_path = gs_text_starts_with(message, log->path);
    const char *text = message + (has_path ? strlen(log->path) : 0);
    gs_buffer_printf(&log->saved, "%d %d %zu:%s", (int)level, has_path, strlen(text), text);
}

static void repeat_messages(char *saved, const char *path)
{
    while (*saved) {
        gs_log_level level = (gs_log_level)strtol(saved, &saved, 10);
        bool has_path = strtol(saved, &saved, 10);
        int size = (int)strtol(saved, &saved, 10);
        gs_log(level, "%s%.*s", has_path ? path : "", size, saved + 1);
        saved += 1 + size;
    }
}

/* ---- Indexes ---- */

static gs_status build(const gs_layer_options *options, size_t threads, gs_layer **out,
                       gs_error *err)
{
    gs_batch features;
    gs_status status = gs_layer_file_load(options, &features, err);
    return status == GS_OK ? gs_layer_build(&features, threads, out, err) : status;
}

typedef struct {
    const gs_layer_options *options;
    gs_dataset_fingerprint fingerprint;
    char *folder, *key;
} entry;

static void save(const entry *index, const gs_layer *layer, const char *note)
{
    /* The features of a file that changed during the load belong to neither fingerprint. */
    if (strcmp(gs_layer_file_fingerprint(index->options).text, index->fingerprint.text) != 0)
        return;
    gs_store *store = gs_store_open(index->folder, index->key);
    char *saved_by_another = gs_store_note(store, index->key);
    if (!saved_by_another)
        gs_store_save_layer(store, index->key, layer, note);
    free(saved_by_another);
    gs_store_close(store);
    gs_store_evict(index->folder, SUBFOLDER_BYTES);
}

/* The store is not held during the build, which may outlast the wait of others for its lock. */
static gs_status restore_or_build(const entry *index, size_t threads, gs_layer **out, gs_error *err)
{
    gs_store *store = gs_store_open(index->folder, index->key);
    if (!store)
        return build(index->options, threads, out, err);
    char *note = gs_store_note(store, index->key);
    *out = note ? gs_store_restore_layer(store, index->key) : NULL;
    gs_store_close(store);
    if (*out)
        repeat_messages(note, index->options->path);
    free(note);
    if (*out)
        return GS_OK;

    messages log = {.path = index->options->path};
    gs_log_listen(save_message, &log);
    gs_status status = build(index->options, threads, out, err);
    gs_log_listen(NULL, NULL);
    if (status == GS_OK)
        save(index, *out, gs_buffer_text(&log.saved));
    gs_buffer_free(&log.saved);
    return status;
}

gs_status gs_layer_file_index(const gs_layer_options *options, const char *root, size_t threads,
                              gs_layer **out, gs_error *err)
{
    *out = NULL;
    entry index = {options, .fingerprint = gs_layer_file_fingerprint(options)};
    bool is_worth_saving =
        *index.fingerprint.text && index.fingerprint.bytes >= SMALLEST_FILE_BYTES;
    char *all_stores = is_worth_saving ? gs_store_root(root) : NULL;
    if (!all_stores)
        return build(options, threads, out, err);
    index.folder = gs_format("%s/" SUBFOLDER, all_stores);
    index.key = gs_format("%s %016" PRIx64, index.fingerprint.text, gs_loader_fingerprint());
    gs_status status = restore_or_build(&index, threads, out, err);
    free(index.key);
    free(index.folder);
    free(all_stores);
    return status;
}

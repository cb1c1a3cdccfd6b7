#include "index/store/store.h"

#include "core/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <rocksdb/c.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

/* The database holds only a few short notes. */
static const char tuning[] = "create_if_missing=true;compression=kNoCompression;"
                             "write_buffer_size=64K;max_file_opening_threads=1;"
                             "keep_log_file_num=1;info_log_level=WARN_LEVEL;"
                             "block_based_table_factory={no_block_cache=true}";

struct gs_store {
    char *path;
    int folder; /* open and locked */
    rocksdb_t *db;
    bool is_writable;
    rocksdb_readoptions_t *reading;
    rocksdb_writeoptions_t *writing;
};

/* ---- The database ---- */

/* Takes RocksDB's message, which is NULL after a success. */
static gs_status status_of(char *failure, gs_error *err)
{
    gs_status status = failure ? gs_fail(err, GS_FAILED, "%s", failure) : GS_OK;
    rocksdb_free(failure);
    return status;
}

static void close_database(gs_store *store)
{
    /* Closing flushes what was written. */
    if (store->db)
        rocksdb_close(store->db);
    store->db = NULL;
}

/* Opening for writing creates and syncs several files, and most starts only read. */
static gs_status open_database(gs_store *store, bool for_writing, gs_error *err)
{
    close_database(store);
    store->is_writable = for_writing || faccessat(store->folder, "CURRENT", F_OK, 0) != 0;
    char *failure = NULL;
    rocksdb_options_t *options = rocksdb_options_create();
    rocksdb_get_options_from_string(options, tuning, options, &failure);
    if (!failure)
        store->db = store->is_writable
                        ? rocksdb_open(options, store->path, &failure)
                        : rocksdb_open_for_read_only(options, store->path, false, &failure);
    rocksdb_options_destroy(options);
    return status_of(failure, err);
}

/* Says why, and leaves the store empty and closed: the next use starts a new database. */
static void discard(gs_store *store, const gs_error *cause)
{
    gs_log(GS_LOG_WARNING, "emptying the local store %s, which loses nothing: %s", store->path,
           cause->message);
    close_database(store);
    gs_store_folder_empty(store->folder);
}

gs_store *gs_store_open(const char *root, const char *owner)
{
    char *folder = gs_store_root(root);
    if (!folder)
        return NULL;
    gs_store_evict(folder, SIZE_MAX);
    gs_store *store = gs_alloc(1, sizeof *store);
    store->path = gs_store_folder_path(folder, owner);
    store->reading = rocksdb_readoptions_create();
    store->writing = rocksdb_writeoptions_create();
    rocksdb_writeoptions_disable_WAL(store->writing, true);
    free(folder);

    gs_error err;
    gs_status status = gs_store_folder_lock(store->path, &store->folder, &err);
    if (status == GS_OK && open_database(store, false, &err) != GS_OK) {
        discard(store, &err);
        status = open_database(store, true, &err);
    }
    if (status == GS_OK)
        status = gs_store_folder_mark(store->folder, owner, &err);
    if (status == GS_OK)
        return store;
    gs_log(GS_LOG_WARNING, "going on without the local store %s, so starts are slower: %s",
           store->path, err.message);
    gs_store_close(store);
    return NULL;
}

void gs_store_close(gs_store *store)
{
    if (!store)
        return;
    close_database(store);
    if (store->folder >= 0)
        close(store->folder);
    rocksdb_readoptions_destroy(store->reading);
    rocksdb_writeoptions_destroy(store->writing);
    free(store->path);
    free(store);
}

static bool is_open(const gs_store *store)
{
    return store && store->db;
}

/* Takes RocksDB's message. */
static void discard_on(gs_store *store, char *failure)
{
    gs_error err;
    if (status_of(failure, &err) != GS_OK)
        discard(store, &err);
}

char *gs_store_note(gs_store *store, const char *key)
{
    if (!is_open(store))
        return NULL;
    char *failure = NULL;
    size_t size;
    char *value = rocksdb_get(store->db, store->reading, key, strlen(key), &size, &failure);
    char *note = value ? gs_strndup(value, size) : NULL;
    rocksdb_free(value);
    discard_on(store, failure);
    return note;
}

void gs_store_set_note(gs_store *store, const char *key, const char *note)
{
    gs_error err;
    if (is_open(store) && !store->is_writable && open_database(store, true, &err) != GS_OK)
        discard(store, &err);
    if (!is_open(store))
        return;
    char *failure = NULL;
    rocksdb_put(store->db, store->writing, key, strlen(key), note, strlen(note), &failure);
    discard_on(store, failure);
}

/* ---- Layers ---- */

/* An image is written to a new file, since other processes may have the old one mapped. */
static gs_status open_image(const gs_store *store, const char *key, bool is_new, int *file,
                            gs_error *err)
{
    char *name = gs_format("%016" PRIx64 ".index", XXH3_64bits(key, strlen(key)));
    if (is_new)
        unlinkat(store->folder, name, 0);
    *file =
        openat(store->folder, name, O_CLOEXEC | (is_new ? O_WRONLY | O_CREAT | O_EXCL : O_RDONLY),
               S_IRUSR | S_IWUSR);
    gs_status status = *file < 0 ? gs_fail(err, GS_FAILED, "%s: %s", name, strerror(errno)) : GS_OK;
    free(name);
    return status;
}

/* A cache must not take the space that the job's own output needs. */
static bool has_room_for(const gs_store *store, const gs_layer *layer)
{
    struct statvfs disk;
    if (fstatvfs(store->folder, &disk) != 0 || disk.f_blocks == 0 ||
        gs_layer_size(layer) <= disk.f_bavail * disk.f_frsize / 2)
        return true;
    gs_log(GS_LOG_WARNING, "the disk of the local store %s is nearly full, so starts are slower",
           store->path);
    return false;
}

void gs_store_save_layer(gs_store *store, const char *key, const gs_layer *layer, const char *note)
{
    if (!is_open(store) || !has_room_for(store, layer))
        return;
    gs_error err;
    int file;
    gs_status status = open_image(store, key, true, &file, &err);
    if (status == GS_OK) {
        status = gs_layer_save(layer, file, note, &err);
        close(file);
    }
    if (status == GS_OK)
        gs_store_set_note(store, key, note);
    else
        discard(store, &err);
}

/* The image's checksum covers the note, so neither is believed without the other. */
gs_layer *gs_store_restore_layer(gs_store *store, const char *key)
{
    char *note = gs_store_note(store, key);
    if (!note)
        return NULL;
    gs_error err;
    gs_layer *layer = NULL;
    int file;
    gs_status status = open_image(store, key, false, &file, &err);
    if (status == GS_OK) {
        status = gs_layer_restore(file, note, &layer, &err);
        close(file);
    }
    if (status != GS_OK)
        discard(store, &err);
    free(note);
    return layer;
}

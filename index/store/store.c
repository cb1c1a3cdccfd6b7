#include "index/store/store.h"

#include "core/log.h"

#include <rocksdb/c.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Pieces are written once and read once, in order, and do not compress well. */
static const char tuning[] = "create_if_missing=true;compression=kNoCompression;"
                             "write_buffer_size=16M;max_file_opening_threads=1;"
                             "keep_log_file_num=1;info_log_level=WARN_LEVEL;"
                             "block_based_table_factory={no_block_cache=true}";

struct gs_store {
    char *path;
    int folder; /* open and locked */
    rocksdb_t *db;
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

static gs_status open_database(gs_store *store, gs_error *err)
{
    char *failure = NULL;
    rocksdb_options_t *options = rocksdb_options_create();
    rocksdb_get_options_from_string(options, tuning, options, &failure);
    if (!failure)
        store->db = rocksdb_open(options, store->path, &failure);
    rocksdb_options_destroy(options);
    return status_of(failure, err);
}

/* Says why, and leaves the store empty and closed: the next use starts a new database. */
static void discard(gs_store *store, const gs_error *cause)
{
    gs_log(GS_LOG_WARNING, "emptying the local store %s, which loses nothing: %s", store->path,
           cause->message);
    if (store->db)
        rocksdb_close(store->db);
    store->db = NULL;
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
    if (status == GS_OK && open_database(store, &err) != GS_OK) {
        discard(store, &err);
        status = open_database(store, &err);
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
    /* Closing flushes what was written. */
    if (store->db)
        rocksdb_close(store->db);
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
    if (!is_open(store))
        return;
    char *failure = NULL;
    rocksdb_put(store->db, store->writing, key, strlen(key), note, strlen(note), &failure);
    discard_on(store, failure);
}

/* ---- Layers ---- */

typedef struct {
    gs_store *store;
    const char *key;
    char stream;
    rocksdb_pinnableslice_t *last_read;
} piece_cursor;

/* A layer's pieces follow its note directly: no other key has so low a character. */
static char *piece_key(const piece_cursor *cursor, size_t number)
{
    return gs_format("%s\1%c%016zx", cursor->key, cursor->stream, number);
}

static gs_status put_piece(void *context, size_t number, gs_bytes piece, gs_error *err)
{
    const piece_cursor *cursor = context;
    char *key = piece_key(cursor, number), *failure = NULL;
    rocksdb_put(cursor->store->db, cursor->store->writing, key, strlen(key), piece.data, piece.size,
                &failure);
    free(key);
    return status_of(failure, err);
}

static gs_status get_piece(void *context, size_t number, gs_bytes *piece, gs_error *err)
{
    piece_cursor *cursor = context;
    char *key = piece_key(cursor, number), *failure = NULL;
    rocksdb_pinnableslice_destroy(cursor->last_read);
    cursor->last_read =
        rocksdb_get_pinned(cursor->store->db, cursor->store->reading, key, strlen(key), &failure);
    free(key);
    if (!failure && !cursor->last_read)
        return gs_fail(err, GS_NOT_FOUND, "a piece of an index is missing");
    piece->data = rocksdb_pinnableslice_value(cursor->last_read, &piece->size);
    return status_of(failure, err);
}

static gs_status remove_layer(gs_store *store, const char *key, gs_error *err)
{
    char *end = gs_format("%s\2", key), *failure = NULL;
    rocksdb_writebatch_t *removal = rocksdb_writebatch_create();
    rocksdb_writebatch_delete_range(removal, key, strlen(key), end, strlen(end));
    rocksdb_write(store->db, store->writing, removal, &failure);
    rocksdb_writebatch_destroy(removal);
    /* The database is never open for long enough to reclaim the space by itself. */
    rocksdb_compact_range(store->db, key, strlen(key), end, strlen(end));
    free(end);
    return status_of(failure, err);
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
    piece_cursor features = {store, key, 'f', NULL}, tiles = {store, key, 't', NULL};
    gs_status status = remove_layer(store, key, &err);
    if (status == GS_OK)
        status = gs_layer_save(layer, put_piece, (gs_layer_streams){&features, &tiles}, &err);
    if (status == GS_OK)
        gs_store_set_note(store, key, note);
    else
        discard(store, &err);
}

gs_layer *gs_store_restore_layer(gs_store *store, const char *key)
{
    if (!is_open(store))
        return NULL;
    gs_error err;
    gs_layer *layer;
    piece_cursor features = {store, key, 'f', NULL}, tiles = {store, key, 't', NULL};
    gs_status status =
        gs_layer_restore(get_piece, (gs_layer_streams){&features, &tiles}, &layer, &err);
    rocksdb_pinnableslice_destroy(features.last_read);
    rocksdb_pinnableslice_destroy(tiles.last_read);
    if (status != GS_OK)
        discard(store, &err);
    return status == GS_OK ? layer : NULL;
}

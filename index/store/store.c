#include "index/store/store.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/timestamp.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <rocksdb/c.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define FOLDER_PREFIX "store-v2-"
/* A symbolic link to the owner, made again at each use so that its time says when that was. */
#define OWNER_LINK "geosluice-owner"

enum {
    LONGEST_WAIT_MS = 10000,
    UNUSED_DAYS = 30,
};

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

/* ---- Folders ---- */

static char *default_root(void)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache && *cache == '/')
        return gs_format("%s/geosluice", cache);
    return home && *home ? gs_format("%s/.cache/geosluice", home) : NULL;
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
}

static void empty_folder(int folder)
{
    struct dirent **names;
    int count = scandirat(folder, ".", &names, NULL, NULL);
    for (int i = 0; i < count; i++) {
        unlinkat(folder, names[i]->d_name, 0);
        free(names[i]);
    }
    if (count >= 0)
        free(names);
}

static bool is_abandoned(int folder)
{
    char owner[PATH_MAX] = "";
    struct stat link;
    if (fstatat(folder, OWNER_LINK, &link, AT_SYMLINK_NOFOLLOW) != 0 ||
        readlinkat(folder, OWNER_LINK, owner, sizeof owner - 1) < 0)
        return false;
    return gs_now_us() - link.st_mtime * GS_SECOND_US > UNUSED_DAYS * GS_DAY_US ||
           (*owner == '/' && access(owner, F_OK) != 0 && errno == ENOENT);
}

static void remove_abandoned(const char *root)
{
    DIR *stores = opendir(root);
    if (!stores)
        return;
    for (const struct dirent *entry; (entry = readdir(stores));) {
        char *path = gs_format("%s/%s", root, entry->d_name);
        int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (folder >= 0 && *entry->d_name != '.' && is_abandoned(folder) &&
            flock(folder, LOCK_EX | LOCK_NB) == 0) {
            empty_folder(folder);
            rmdir(path);
        }
        if (folder >= 0)
            close(folder);
        free(path);
    }
    closedir(stores);
}

static gs_status lock_folder(gs_store *store, gs_error *err)
{
    make_folders(store->path);
    store->folder = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->folder < 0)
        return gs_fail(err, GS_FAILED, "the folder cannot be made");
    int64_t deadline_ms = gs_monotonic_ms() + LONGEST_WAIT_MS;
    while (flock(store->folder, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || gs_monotonic_ms() > deadline_ms)
            return gs_fail(err, GS_FAILED, "it cannot be locked; is another process stuck?");
        gs_sleep_ms(10);
    }
    return GS_OK;
}

static gs_status mark_owner(const gs_store *store, const char *owner, gs_error *err)
{
    unlinkat(store->folder, OWNER_LINK, 0);
    return symlinkat(owner, store->folder, OWNER_LINK) == 0
               ? GS_OK
               : gs_fail(err, GS_FAILED, "%s", strerror(errno));
}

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
    empty_folder(store->folder);
}

gs_store *gs_store_open(const char *root, const char *owner)
{
    char *folder = root ? gs_strdup(root) : default_root();
    if (!folder) {
        gs_log(GS_LOG_WARNING, "no local store, as HOME is not set; name a folder as \"store\"");
        return NULL;
    }
    remove_abandoned(folder);
    gs_store *store = gs_alloc(1, sizeof *store);
    store->path =
        gs_format("%s/" FOLDER_PREFIX "%016" PRIx64, folder, XXH3_64bits(owner, strlen(owner)));
    store->reading = rocksdb_readoptions_create();
    store->writing = rocksdb_writeoptions_create();
    rocksdb_writeoptions_disable_WAL(store->writing, true);
    free(folder);

    gs_error err;
    gs_status status = lock_folder(store, &err);
    if (status == GS_OK && open_database(store, &err) != GS_OK) {
        discard(store, &err);
        status = open_database(store, &err);
    }
    if (status == GS_OK)
        status = mark_owner(store, owner, &err);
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

void gs_store_save_layer(gs_store *store, const char *key, const gs_layer *layer, const char *note)
{
    if (!is_open(store))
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

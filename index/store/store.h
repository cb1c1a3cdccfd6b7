/* A folder on the local disk that keeps built indexes between runs: an image file for each
 * (index/store/image.h), and a RocksDB database of notes that say what they hold. It is only a
 * cache: one that is damaged is emptied, and one that is busy or cannot be written is done without.
 *
 * A process holds a store only while it reads or writes, so those that share a config share one
 * store in turn, and RocksDB takes no memory in between. */
#pragma once
#include "index/polygon/layer.h"
#include "index/store/folder.h"

typedef struct gs_store gs_store;

/* The store of `owner`, a key or a folder's URI or absolute path, under gs_store_root(root).
 * Also removes the stores there that gs_store_evict would remove whatever their size.
 * Returns NULL, with a warning, if there is none to be had; every call below accepts that. */
gs_store *gs_store_open(const char *root, const char *owner);
void gs_store_close(gs_store *store);

/* The caller frees the note; NULL if there is none. */
char *gs_store_note(gs_store *store, const char *key);
void gs_store_set_note(gs_store *store, const char *key, const char *note);

/* Replaces the layer under `key`. The note of that key is set once the layer is whole. Does
 * nothing if the layer would take more than half of the disk's free space. */
void gs_store_save_layer(gs_store *store, const char *key, const gs_layer *layer, const char *note);

/* NULL unless it is there and sound. */
gs_layer *gs_store_restore_layer(gs_store *store, const char *key);

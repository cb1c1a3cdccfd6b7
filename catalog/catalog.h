/* The catalog: STAC records, and state such as providers and grants. Both are entries: JSON
 * documents under a key. Every change is appended to one Iceberg table, the source of truth; reads
 * come from an index of it, in SQLite or OpenSearch. Any number of threads and processes may use
 * one catalog. */
#pragma once
#include "index/reference_snapshot.h"
#include "io/fs/fs.h"
#include "io/opensearch/client.h"

#include <jansson.h>

/* The two kinds of entry that are searched. Any other word names a kind of state. */
#define GS_ITEM "item"
#define GS_COLLECTION "collection"

typedef struct gs_catalog gs_catalog;

/* Gives a reference to the layers as they are now. It is not called until regions are needed. */
typedef gs_status gs_reference_snapshot_source(void *context, gs_reference_snapshot **out,
                                               gs_error *err);

typedef struct {
    gs_opensearch_options client;
    const char *index_prefix;
    int64_t shards;
    int64_t replicas; /* -1 for one if there is a second node */
} gs_catalog_opensearch;

/* Borrows what it points to, which must outlast the catalog. */
typedef struct {
    const char *location;
    gs_fs_options fs;
    const char *index_path;                           /* of the SQLite file, */
    const gs_catalog_opensearch *opensearch;          /* unless this is set */
    gs_reference_snapshot_source *reference_snapshot; /* NULL without layers */
    void *snapshot_context;
    bool create;  /* the table, if there is none; else that is GS_NOT_FOUND */
    bool reindex; /* starts the index afresh */
} gs_catalog_options;

/* Brings the index up to date before it returns. */
gs_status gs_catalog_open(const gs_catalog_options *options, gs_catalog **out, gs_error *err);
void gs_catalog_close(gs_catalog *catalog);

/* Indexes what other processes have committed. Cheap when there is nothing new. */
gs_status gs_catalog_refresh(gs_catalog *catalog, gs_error *err);

/* Does one short step of merging the index's full-text segments, if it has changed. Searches are
 * quickest once `*done` is set. */
gs_status gs_catalog_merge_step(gs_catalog *catalog, bool *done, gs_error *err);

/* The same until it is done, for a process that has nobody waiting to write. */
gs_status gs_catalog_merge_index(gs_catalog *catalog, gs_error *err);

/* ---- Writing ---- */

/* `collection` is an Item's, and NULL for every other kind. */
typedef struct {
    const char *kind, *collection, *id;
} gs_catalog_key;

typedef enum {
    GS_ADDED,
    GS_REPLACED,
    GS_DELETED,
    GS_UNCHANGED, /* the same document is there already */
    GS_OUTDATED,  /* a later revision has been stored, even if it was deleted since */
    GS_ABSENT,    /* there was nothing to delete */
    GS_UNMET,     /* `if_revision` did not hold, or a Collection to delete still has Items */
    GS_OUTCOMES,
} gs_edit_outcome;

/* For `if_revision`: there must be no such entry yet. */
#define GS_IF_ABSENT INT64_C(-1)

/* Borrows what it points to. */
typedef struct {
    gs_catalog_key key;
    const json_t *document; /* NULL deletes */
    int64_t if_revision;    /* 0, or the revision that the entry must still have */

    /* Of a record; each may be left zero. */
    gs_bytes original;
    const char *format, *provider;
    int64_t revised_us; /* as its publisher dates it */
    bool may_be_older;  /* than the stored revision, whose date is then forgotten */

    /* Set by the write. */
    gs_edit_outcome outcome;
    int64_t revision; /* that it made; 0 if none */
} gs_catalog_edit;

/* The key of a STAC Item or Collection, borrowed from it. */
gs_catalog_key gs_record_key(const json_t *record);

/* GS_BAD_INPUT, with the reason, for a record that a write would refuse. */
gs_status gs_catalog_check_record(const json_t *record, gs_error *err);

/* Applies the edits in order, as one commit, judged against all that any process has committed. On
 * return they are durable and can be read. One bad record fails all. A commit costs some
 * milliseconds, so batch up to some thousand edits or 64 MB. An Item whose Collection is unknown
 * gets a minimal one. After a failure it is safe to repeat the call. */
gs_status gs_catalog_write(gs_catalog *catalog, gs_catalog_edit *edits, size_t count,
                           gs_error *err);

/* GS_CONFLICT if it still has Items, and GS_NOT_FOUND if there is no such Collection. */
gs_status gs_catalog_delete_collection(gs_catalog *catalog, const char *id, gs_error *err);

/* ---- Reading, as of the last write or refresh. Nothing is hidden: see catalog/search/access.h.
 * ---- */

/* The caller owns `*out`. GS_NOT_FOUND if it is absent or deleted. `revision` may be NULL. */
gs_status gs_catalog_get(gs_catalog *catalog, gs_catalog_key key, json_t **out, int64_t *revision,
                         gs_error *err);

/* All the state of one kind, as an object from id to document, in order of id. */
gs_status gs_catalog_list(gs_catalog *catalog, const char *kind, json_t **out, gs_error *err);

/* An array of every kind that an entry has ever had, in order. */
gs_status gs_catalog_kinds(gs_catalog *catalog, json_t **out, gs_error *err);

/* The number of the last revision that reads can see. */
gs_status gs_catalog_revision(gs_catalog *catalog, int64_t *out, gs_error *err);

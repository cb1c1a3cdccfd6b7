/* Which version of a table's metadata is current, and the swap that makes another one so. The
 * table's folder, a Hive Metastore and a REST catalog each do this in their own way. */
#pragma once
#include "io/fs/fs.h"
#include "table/metastore/metastore.h"

#include <jansson.h>

/* Iceberg's own properties. We act on them at every commit. */
#define GS_KEPT_SNAPSHOTS "history.expire.min-snapshots-to-keep"
#define GS_DEFAULT_KEPT_SNAPSHOTS "100"
#define GS_MAX_SNAPSHOT_AGE "history.expire.max-snapshot-age-ms"
#define GS_KEPT_VERSIONS "write.metadata.previous-versions-max"
#define GS_DEFAULT_KEPT_VERSIONS "20"
#define GS_DELETES_VERSIONS "write.metadata.delete-after-commit.enabled"
#define GS_VERSION_CODEC "write.metadata.compression-codec"

/* NULL if it is not set. */
const char *gs_metadata_property(const json_t *metadata, const char *key);

/* Whether it is set to `word`, in any letter case. */
bool gs_metadata_says(const json_t *metadata, const char *key, const char *word);

/* How many snapshots or earlier versions `property` says to keep; at least 1. */
int64_t gs_metadata_kept(const json_t *metadata, const char *property);

/* NULL if there is none. */
json_t *gs_metadata_current_snapshot(const json_t *metadata);

/* Whether the file at `path` is among the earlier versions that it remembers. */
bool gs_metadata_follows(const json_t *metadata, const char *path);

/* Zeroed, it is the version before a table's first. */
typedef struct {
    json_t *metadata;
    gs_buffer json; /* its text, or a text that holds it */
    char *path;

    /* Of its file, in a table with no metastore. A table that is made anew reuses the numbers. */
    int64_t number, size, modified_us;
} gs_metadata_version;

/* It has no path yet. */
gs_metadata_version gs_metadata_version_of(json_t *metadata);
void gs_metadata_version_free(gs_metadata_version *version);

/* The file at `version->path`, which is gzipped if its name says so. */
gs_status gs_metadata_version_read(gs_fs *fs, gs_metadata_version *version, gs_error *err);
typedef gs_status gs_fs_write_function(gs_fs *fs, const char *path, gs_bytes contents,
                                       gs_error *err);
gs_status gs_metadata_version_write(gs_fs *fs, const gs_metadata_version *version,
                                    gs_fs_write_function *write, gs_error *err);

/* What follows the number in its file's name. */
const char *gs_metadata_version_suffix(const gs_metadata_version *version);

/* Whether its file is there, with the same contents. */
gs_status gs_metadata_version_is_intact(gs_fs *fs, const gs_metadata_version *version, bool *intact,
                                        gs_error *err);

/* Whether a file is named as a metastore's versions are: 00007-<uuid>.metadata.json. */
bool gs_is_metastore_version_name(const char *name);

typedef struct gs_metadata_driver gs_metadata_driver;

typedef struct {
    const gs_metadata_driver *driver;
    gs_fs *fs;
    char *location;
    gs_table_name name;
} gs_metadata_versions;

struct gs_metastore {
    const gs_metadata_driver *driver;
    struct gs_hive *hive; /* one of these is NULL */
    struct gs_rest *rest;
    struct gs_rest_grants *grants; /* NULL with `rest` */
};

typedef enum {
    GS_SWAP_WON,
    GS_SWAP_LOST, /* and it never will take effect */
    /* It has taken effect or never will, and only the table's snapshots can tell which. */
    GS_SWAP_UNCERTAIN,
} gs_swap_outcome;

struct gs_metadata_driver {
    /* GS_NOT_FOUND if there is no table. Leaves `out` zeroed if `known` is still current. Free it
     * after a failure too. */
    gs_status (*read)(const gs_metadata_versions *versions, const gs_metadata_version *known,
                      gs_metadata_version *out, gs_error *err);

    /* Makes `next` current if `base` still is, and fills in the rest of it. After a failure the
     * outcome is unknown. */
    gs_status (*swap)(const gs_metadata_versions *versions, const gs_metadata_version *base,
                      gs_metadata_version *next, gs_swap_outcome *outcome, gs_error *err);

    /* Such a swap cannot see that a property has changed, unless the current snapshot has too. */
    bool is_blind_to_properties;

    /* A metastore's alone. The path of the current version, for the caller to free. Of `versions`
     * it needs only the name. */
    gs_status (*find_current)(const gs_metadata_versions *versions, char **out, gs_error *err);
    /* A metastore's alone, and they touch no file. The location of the table, and that which a new
     * one would get. GS_NOT_FOUND if there is no such table, or database. The caller frees `*out`,
     * which is set on success. */
    gs_status (*locate)(const gs_metadata_versions *versions, char **out, gs_error *err);
    gs_status (*locate_new)(const gs_metadata_versions *versions, char **out, gs_error *err);

    /* The metastore writes a table's first version, and may insist on an empty folder. */
    bool creates_tables;

    /* A metastore's alone. GS_NOT_FOUND if the name's database is not there. */
    gs_status (*find_database)(const gs_metadata_versions *versions, gs_error *err);

    /* A metastore's alone. Registers a stored version under the table's name. GS_CONFLICT if the
     * name is taken, which may be by this very call if a reply was lost. */
    gs_status (*register_table)(const gs_metadata_versions *versions,
                                const gs_metadata_version *version, gs_error *err);
};

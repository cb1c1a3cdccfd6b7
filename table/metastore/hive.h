/* A Hive Metastore, 2.3 or later. The numbers of fields are those of hive_metastore.thrift. */
#pragma once
#include "io/thrift/thrift.h"
#include "table/versions.h"

#include <stdatomic.h>

#define GS_HIVE_POINTER "metadata_location"

extern const gs_metadata_driver gs_hive_driver;

/* ---- Calls: hive_client.c ---- */

typedef struct gs_hive gs_hive;

gs_status gs_hive_open(const gs_metastore_options *options, gs_hive **out, gs_error *err);
void gs_hive_close(gs_hive *hive);

const char *gs_hive_user(const gs_hive *hive);

/* Where gs_hive_check_compares remembers a yes. */
atomic_bool *gs_hive_compares(gs_hive *hive);

typedef struct {
    const char *name;
    gs_status raises[4]; /* what each exception that it declares means, in order */
} gs_hive_method;

/* One attempt, about the table of `versions`. Takes `arguments`. `out`, which may be NULL, gets
 * what the method returns. An exception that is declared as GS_UNAVAILABLE is a MetaException, and
 * may prove to be a refusal (server_errors.h). */
gs_status gs_hive_call(const gs_metadata_versions *versions, const gs_hive_method *method,
                       gs_thrift *arguments, gs_thrift **out, gs_error *err);

/* One attempt. GS_NOT_FOUND if the table's database does not exist. `out` may be NULL. */
gs_status gs_hive_find_database(const gs_metadata_versions *versions, gs_thrift **out,
                                gs_error *err);

/* The arguments of a method that takes one struct. Takes `request`. */
gs_thrift *gs_hive_request(gs_thrift *request);

/* Puts the two parts of DATABASE.TABLE in those fields. A `table_id` of 0 leaves that out. */
void gs_hive_put_name(gs_thrift *record, const char *name, int database_id, int table_id);

/* ---- The Metastore's record of a table: hive_record.c ---- */

gs_thrift *gs_hive_record_new(const char *name, const char *owner,
                              const gs_metadata_version *version);

/* Changes only what follows from the version. */
void gs_hive_record_update(gs_thrift *record, const gs_metadata_version *version);

/* The path of the current version; "" if it is not an Iceberg table. */
const char *gs_hive_record_pointer(const gs_thrift *record);

const char *gs_hive_record_location(const gs_thrift *record);

/* These try once. */
gs_status gs_hive_record_get(const gs_metadata_versions *versions, gs_thrift **out, gs_error *err);

/* Takes `record`. GS_CONFLICT if the server sees that its pointer is no longer `expected`. */
gs_status gs_hive_record_alter(const gs_metadata_versions *versions, gs_thrift *record,
                               const char *expected, gs_error *err);

/* Fails with GS_BAD_CONFIG if the server is one that does not look. */
gs_status gs_hive_check_compares(const gs_metadata_versions *versions, gs_error *err);

/* ---- The lock that Iceberg's writers take: hive_lock.c ---- */

typedef struct {
    int64_t id; /* 0 if there is none */
    int64_t asked_ms;
    char agent[64];
    int64_t ahead_id;       /* the first in the queue */
    int64_t ahead_since_ms; /* since when we have seen it so */
} gs_hive_lock;

gs_hive_lock gs_hive_lock_new(void);

/* GS_UNAVAILABLE if others keep it for long; a later call goes on waiting from the same place. */
gs_status gs_hive_lock_acquire(const gs_metadata_versions *versions, gs_hive_lock *lock,
                               gs_error *err);

/* Whether it is too young for anyone to have taken it for abandoned. */
bool gs_hive_lock_is_fresh(const gs_hive_lock *lock);

void gs_hive_lock_release(const gs_metadata_versions *versions, gs_hive_lock *lock);

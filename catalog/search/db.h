/* A connection to a SQLite file, or to ":memory:", for one thread at a time. It keeps its first
 * fault, after which statements give no rows, until gs_db_finish reports it. */
#pragma once
#include "core/buffer.h"

#include <sqlite3.h>

#define GS_TOO_SLOW "the search takes too long; narrow it by time, place or collection"

typedef struct gs_db gs_db;

/* Makes the file and its folders if they are missing. */
gs_status gs_db_open(const char *path, gs_db **out, gs_error *err);
void gs_db_close(gs_db *db);

/* Empties the file, however damaged. */
void gs_db_wipe(gs_db *db);

/* Binds a value for each letter of `types`, and borrows it: `i` an int64_t, `d` a double, `s` a C
 * string, `t` and `b` gs_bytes as text and as a blob. NaN, NULL and bytes with no data are null.
 * `sql` is a constant, prepared once. */
sqlite3_stmt *gs_db_query(gs_db *db, const char *sql, const char *types, ...);

/* The same, for a statement that gives no rows. */
#define gs_db_run(db, ...) ((void)gs_db_next(db, gs_db_query(db, __VA_ARGS__)))

void gs_db_script(gs_db *db, const char *sql);

/* Binds anew, as gs_db_query does, the values of a statement that may be NULL. */
void gs_db_bind(gs_db *db, sqlite3_stmt *statement, const char *types, ...);

/* For SQL made on the spot, which may run for `limit_ms`. It lasts until gs_db_finish. */
sqlite3_stmt *gs_db_prepare(gs_db *db, const char *sql, int64_t limit_ms);

bool gs_db_next(gs_db *db, sqlite3_stmt *statement);

/* The first column of the first row, or 0. */
int64_t gs_db_number(gs_db *db, sqlite3_stmt *statement);

static inline gs_bytes gs_db_bytes(sqlite3_stmt *statement, int column)
{
    const char *data = sqlite3_column_blob(statement, column);
    return (gs_bytes){data, (size_t)sqlite3_column_bytes(statement, column)};
}

static inline const char *gs_db_text(sqlite3_stmt *statement, int column)
{
    return (const char *)sqlite3_column_text(statement, column);
}

/* Ends all statements, and any transaction: it is committed if there was no fault and `status` is
 * GS_OK. Yields the fault, or else `status`. A damaged file is GS_BAD_CONFIG. */
gs_status gs_db_finish(gs_db *db, gs_status status, gs_error *err);

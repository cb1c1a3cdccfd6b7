#include "catalog/search/db.h"

#include "catalog/search/functions.h"
#include "core/clock.h"

#include <stdarg.h>
#include <sys/stat.h>

enum {
    LOCK_WAIT_MS = 10 * 60 * 1000, /* another process may be building the index */
    STEPS_BETWEEN_CLOCK_READS = 10000,
};

/* The table is the source of truth, so a commit that a power cut undoes is simply indexed again. */
static const char tuning[] = "PRAGMA synchronous = NORMAL; PRAGMA mmap_size = 1099511627776;"
                             "PRAGMA cache_size = -32768; PRAGMA journal_size_limit = 67108864;"
                             "PRAGMA case_sensitive_like = ON";

typedef struct {
    const char *sql; /* NULL if it was made on the spot */
    sqlite3_stmt *statement;
} prepared;

struct gs_db {
    sqlite3 *sqlite;
    char *path;
    GS_LIST(prepared) statements;
    int64_t deadline_ms; /* 0 for none */
    gs_status status;
    gs_error fault;
};

static bool note(gs_db *db, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE || db->status != GS_OK)
        return db->status == GS_OK;
    const char *why = sqlite3_errmsg(db->sqlite);
    if (code == SQLITE_INTERRUPT)
        db->status = gs_fail(&db->fault, GS_BAD_INPUT, GS_TOO_SLOW);
    else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        db->status =
            gs_fail(&db->fault, GS_BAD_CONFIG,
                    "the index %s is damaged; \"geosluice catalog reindex\" rebuilds it", db->path);
    else
        db->status = gs_fail(&db->fault, code == SQLITE_BUSY ? GS_UNAVAILABLE : GS_FAILED,
                             "the index %s: %s", db->path, why);
    return false;
}

static int is_overdue(void *context)
{
    const gs_db *db = context;
    return db->deadline_ms && gs_monotonic_ms() > db->deadline_ms;
}

static void make_folders_above(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, ACCESSPERMS);
        *slash = '/';
    }
}

gs_status gs_db_open(const char *path, gs_db **out, gs_error *err)
{
    gs_db *db = gs_alloc(1, sizeof *db);
    db->path = gs_strdup(path);
    make_folders_above(db->path);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (note(db, sqlite3_open_v2(path, &db->sqlite, flags, NULL))) {
        sqlite3_busy_timeout(db->sqlite, LOCK_WAIT_MS);
        sqlite3_progress_handler(db->sqlite, STEPS_BETWEEN_CLOCK_READS, is_overdue, db);
        gs_search_functions_register(db->sqlite);
        /* If the file is damaged this fails, and so will whatever reads it. */
        sqlite3_exec(db->sqlite, tuning, NULL, NULL, NULL);
    }
    gs_status status = db->status;
    if (status != GS_OK)
        *err = db->fault;
    return gs_hand_over(status, db, gs_db_close, out);
}

static void forget_statements(gs_db *db)
{
    while (db->statements.count > 0)
        sqlite3_finalize(db->statements.items[--db->statements.count].statement);
}

void gs_db_close(gs_db *db)
{
    if (!db)
        return;
    forget_statements(db);
    sqlite3_close(db->sqlite);
    free(db->statements.items);
    free(db->path);
    free(db);
}

void gs_db_script(gs_db *db, const char *sql)
{
    if (db->status == GS_OK)
        note(db, sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL));
}

void gs_db_wipe(gs_db *db)
{
    forget_statements(db);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_RESET_DATABASE, 1, NULL);
    gs_db_script(db, "VACUUM");
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_RESET_DATABASE, 0, NULL);
    gs_db_script(db, tuning);
}

static sqlite3_stmt *prepare(gs_db *db, const char *sql, bool keep)
{
    sqlite3_stmt *statement = NULL;
    if (db->status == GS_OK && note(db, sqlite3_prepare_v2(db->sqlite, sql, -1, &statement, NULL)))
        *gs_list_add(&db->statements) = (prepared){keep ? sql : NULL, statement};
    return statement;
}

sqlite3_stmt *gs_db_prepare(gs_db *db, const char *sql, int64_t limit_ms)
{
    db->deadline_ms = gs_monotonic_ms() + limit_ms;
    return prepare(db, sql, false);
}

static void bind_values(gs_db *db, sqlite3_stmt *statement, const char *types, va_list values)
{
    if (!statement)
        return;
    sqlite3_reset(statement);
    for (int at = 1; *types; types++, at++) {
        if (*types == 'i') {
            sqlite3_bind_int64(statement, at, va_arg(values, int64_t));
        } else if (*types == 'd') {
            sqlite3_bind_double(statement, at, va_arg(values, double));
        } else if (*types == 's') {
            sqlite3_bind_text(statement, at, va_arg(values, const char *), -1, SQLITE_STATIC);
        } else {
            gs_bytes bytes = va_arg(values, gs_bytes);
            note(db, *types == 't' ? sqlite3_bind_text(statement, at, bytes.data, (int)bytes.size,
                                                       SQLITE_STATIC)
                                   : sqlite3_bind_blob(statement, at, bytes.data, (int)bytes.size,
                                                       SQLITE_STATIC));
        }
    }
}

void gs_db_bind(gs_db *db, sqlite3_stmt *statement, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    bind_values(db, statement, types, values);
    va_end(values);
}

sqlite3_stmt *gs_db_query(gs_db *db, const char *sql, const char *types, ...)
{
    sqlite3_stmt *statement = NULL;
    for (size_t i = 0; i < db->statements.count && !statement; i++)
        if (db->statements.items[i].sql == sql)
            statement = db->statements.items[i].statement;
    if (!statement)
        statement = prepare(db, sql, true);
    va_list values;
    va_start(values, types);
    bind_values(db, statement, types, values);
    va_end(values);
    return statement;
}

bool gs_db_next(gs_db *db, sqlite3_stmt *statement)
{
    if (db->status != GS_OK)
        return false;
    int code = sqlite3_step(statement);
    return note(db, code) && code == SQLITE_ROW;
}

int64_t gs_db_number(gs_db *db, sqlite3_stmt *statement)
{
    int64_t number = gs_db_next(db, statement) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_reset(statement);
    return number;
}

gs_status gs_db_finish(gs_db *db, gs_status status, gs_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < db->statements.count; i++) {
        prepared each = db->statements.items[i];
        sqlite3_reset(each.statement);
        if (each.sql)
            db->statements.items[kept++] = each;
        else
            sqlite3_finalize(each.statement);
    }
    db->statements.count = kept;
    db->deadline_ms = 0;
    if (status == GS_OK && !sqlite3_get_autocommit(db->sqlite))
        gs_db_run(db, "COMMIT", "");
    if (!sqlite3_get_autocommit(db->sqlite))
        sqlite3_exec(db->sqlite, "ROLLBACK", NULL, NULL, NULL);
    if (db->status != GS_OK) {
        status = db->status;
        *err = db->fault;
    }
    db->status = GS_OK;
    return status;
}

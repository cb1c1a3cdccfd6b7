/* SQLite as a back end: one connection that writes, and a pool of those that read. Each read is a
 * transaction, and so sees the index as of one revision. */
#include "catalog/search/sqlite/index.h"

#include <pthread.h>

typedef struct {
    gs_index_reader base;
    gs_db *db;
} sqlite_reader;

typedef struct {
    gs_search_index base;
    const char *path;
    gs_db *db;
    pthread_mutex_t readers_lock;
    GS_LIST(sqlite_reader *) idle_readers;
} sqlite_index;

static gs_status open_index(const gs_catalog_options *options, gs_table *table,
                            gs_search_index **out, gs_error *err)
{
    sqlite_index *self = gs_new(sqlite_index, {&gs_sqlite_backend}, options->index_path,
                                .readers_lock = PTHREAD_MUTEX_INITIALIZER);
    *out = &self->base;
    return gs_sqlite_index_open(self->path, table, options->reindex, &self->db, err);
}

static void free_reader(sqlite_reader *reader)
{
    gs_db_close(reader->db);
    free(reader);
}

static void close_index(gs_search_index *index)
{
    sqlite_index *self = (sqlite_index *)index;
    gs_list_free_pointers(&self->idle_readers, free_reader);
    gs_db_close(self->db);
    free(self);
}

static gs_status refresh(gs_search_index *index, const gs_table *table, gs_error *err)
{
    return gs_sqlite_index_refresh(((sqlite_index *)index)->db, table, err);
}

static gs_status merge_step(gs_search_index *index, bool *done, gs_error *err)
{
    return gs_sqlite_index_merge_step(((sqlite_index *)index)->db, done, err);
}

/* ---- Reading ---- */

static gs_db *db_of(gs_index_reader *reader)
{
    return ((sqlite_reader *)reader)->db;
}

static gs_status begin_read(gs_search_index *index, gs_index_reader **out, gs_error *err)
{
    sqlite_index *self = (sqlite_index *)index;
    pthread_mutex_lock(&self->readers_lock);
    size_t *idle = &self->idle_readers.count;
    sqlite_reader *reader = *idle > 0 ? self->idle_readers.items[--*idle] : NULL;
    pthread_mutex_unlock(&self->readers_lock);
    if (!reader) {
        gs_db *db;
        gs_status status = gs_db_open(self->path, &db, err);
        if (status != GS_OK)
            return status;
        reader = gs_new(sqlite_reader, {&gs_sqlite_backend}, db);
    }
    gs_db_run(reader->db, "BEGIN", "");
    *out = &reader->base;
    return GS_OK;
}

static gs_status end_read(gs_search_index *index, gs_index_reader *reader, gs_status status,
                          gs_error *err)
{
    sqlite_index *self = (sqlite_index *)index;
    status = gs_db_finish(db_of(reader), status, err);
    pthread_mutex_lock(&self->readers_lock);
    *gs_list_add(&self->idle_readers) = (sqlite_reader *)reader;
    pthread_mutex_unlock(&self->readers_lock);
    return status;
}

static gs_index_progress progress(gs_index_reader *reader)
{
    return gs_sqlite_index_state(db_of(reader)).progress;
}

static gs_indexed_entry find(gs_index_reader *reader, gs_catalog_key key)
{
    gs_db *db = db_of(reader);
    sqlite3_stmt *row = gs_db_query(
        db,
        "SELECT revision, revised_us, document FROM keys k LEFT JOIN documents USING (revision)"
        "    WHERE k.kind = ? AND k.collection = ? AND k.id = ?",
        "sss", key.kind, key.collection ? key.collection : "", key.id);
    if (!gs_db_next(db, row))
        return (gs_indexed_entry){0};
    int64_t revision = sqlite3_column_int64(row, 0);
    gs_bytes document = gs_db_bytes(row, 2);
    return (gs_indexed_entry){document.data ? revision : 0, sqlite3_column_int64(row, 1), document,
                              revision};
}

static json_t *list(gs_index_reader *reader, const char *kind)
{
    gs_db *db = db_of(reader);
    json_t *all = json_object();
    sqlite3_stmt *row =
        gs_db_query(db,
                    "SELECT k.id, document FROM keys k CROSS JOIN documents"
                    "    USING (revision) WHERE k.kind = ? ORDER BY k.collection, k.id",
                    "s", kind);
    while (gs_db_next(db, row))
        json_object_set_new(all, gs_db_text(row, 0),
                            json_loads(gs_db_text(row, 1), JSON_DECODE_ANY, NULL));
    return all;
}

/* Each step seeks the next kind, so the keys of one kind are not read. */
static json_t *kinds(gs_index_reader *reader)
{
    gs_db *db = db_of(reader);
    json_t *all = json_array();
    sqlite3_stmt *row = gs_db_query(
        db,
        "WITH RECURSIVE used (name) AS (SELECT min(kind) FROM keys UNION ALL"
        "    SELECT (SELECT min(kind) FROM keys WHERE kind > name) FROM used WHERE name NOTNULL)"
        "SELECT name FROM used WHERE name NOTNULL",
        "");
    while (gs_db_next(db, row))
        json_array_append_new(all, json_string(gs_db_text(row, 0)));
    return all;
}

static bool has_items(gs_index_reader *reader, const char *collection)
{
    gs_db *db = db_of(reader);
    return gs_db_number(db, gs_db_query(db, "SELECT sum(count) FROM tallies WHERE collection = ?",
                                        "s", collection)) > 0;
}

static bool is_sound(gs_index_reader *reader, gs_entry_totals totals)
{
    gs_db *db = db_of(reader);
    sqlite3_stmt *row = gs_db_query(
        db,
        "SELECT (SELECT count(*) FROM keys) = ? AND (SELECT count(*) FROM documents) = ?"
        "    AND (SELECT count(*) FROM entries) = (SELECT count(position) FROM keys)"
        "    AND NOT EXISTS (SELECT 1 FROM keys k WHERE position NOTNULL AND ("
        "        k.revision IS NOT (SELECT revision FROM entries e WHERE e.position = k.position)"
        "        OR NOT EXISTS (SELECT 1 FROM terms WHERE rowid = k.position)))"
        "    AND (SELECT count(*) FROM entries WHERE kind = 'item') ="
        "        (SELECT total(count) FROM tallies)"
        "    AND (SELECT * FROM pragma_quick_check) = 'ok'",
        "ii", totals.latest, totals.live);
    return gs_db_number(db, row);
}

static void fill_page(gs_search_plan *plan, gs_pager *pager)
{
    gs_sqlite_fill_page(plan, db_of(plan->reader), pager);
}

static void count(gs_search_plan *plan, json_t *counts)
{
    gs_db *db = db_of(plan->reader);
    bool takes_all_items = plan->facets.count == 0 && !plan->ranks && plan->where.size == 0 &&
                           !plan->search->of_collections;
    sqlite3_stmt *rows =
        takes_all_items
            ? gs_db_query(db, "SELECT * FROM tallies WHERE count > 0", "")
            : gs_sqlite_select(plan, db, "source, collection, platform, themes, month, count(*)",
                               "GROUP BY 1, 2, 3, 4, 5");
    while (gs_db_next(db, rows)) {
        const char *values[GS_TALLY_VALUES];
        for (int i = 0; i < GS_TALLY_VALUES; i++)
            values[i] = gs_db_text(rows, i);
        gs_counts_add(counts, plan, values, sqlite3_column_int64(rows, GS_TALLY_VALUES));
    }
}

const gs_search_backend gs_sqlite_backend = {
    .open = open_index,
    .close = close_index,
    .refresh = refresh,
    .merge_step = merge_step,
    .begin_read = begin_read,
    .end_read = end_read,
    .progress = progress,
    .find = find,
    .list = list,
    .kinds = kinds,
    .has_items = has_items,
    .is_sound = is_sound,
    .fill_page = fill_page,
    .count = count,
};

/* Filling a page from SQLite, by walking the index if it has the order, and else by sorting. */
#include "catalog/search/cql.h"
#include "catalog/search/sqlite/index.h"

/* Takes `place`. */
static void add_record(gs_db *db, gs_pager *pager, json_t *place, int64_t revision)
{
    sqlite3_stmt *row =
        gs_db_query(db, "SELECT document FROM documents WHERE revision = ?", "i", revision);
    gs_pager_add(pager, place, gs_db_next(db, row) ? gs_db_bytes(row, 0) : (gs_bytes){0});
}

/* ---- By time: only the seconds that fill the page are looked at ---- */

typedef struct {
    int64_t order_us; /* the time, or its complement if the newest come first */
    gs_bytes id, collection;
} walk_key;

typedef struct {
    walk_key key; /* borrows from `place` */
    json_t *place;
    int64_t revision;
} match;

typedef struct {
    gs_db *db;
    gs_pager *pager;
    bool is_newest_first;
    GS_LIST(match) matches;  /* of the range in hand */
    GS_LIST(int64_t) listed; /* the revisions on a first page */
} walker;

static bool follows_index(const gs_pager *pager)
{
    const gs_sort_field *keys = pager->keys;
    return pager->key_count == GS_TIE_KEYS && strcmp(keys[0].name, "datetime") == 0 &&
           strcmp(keys[1].name, "id") == 0 && !keys[1].is_descending && !keys[2].is_descending;
}

static int64_t order_of(const walker *self, int64_t time_us)
{
    return self->is_newest_first ? ~time_us : time_us;
}

static int64_t time_at(const json_t *place)
{
    return json_integer_value(json_array_get(place, 1));
}

static walk_key key_at(const walker *self, const json_t *place)
{
    return (walk_key){order_of(self, time_at(place)), gs_json_bytes(json_array_get(place, 2)),
                      gs_json_bytes(json_array_get(place, 3))};
}

static int by_key(const void *first, const void *second)
{
    const walk_key *a = first, *b = second;
    int order = GS_COMPARE(a->order_us, b->order_us);
    order = order ? order : gs_bytes_compare(a->id, b->id);
    return order ? order : gs_bytes_compare(a->collection, b->collection);
}

static void keep_first_matches(walker *self, size_t count)
{
    gs_list_sort(&self->matches, by_key);
    while (self->matches.count > count)
        json_decref(self->matches.items[--self->matches.count].place);
}

static bool is_listed(const walker *self, int64_t revision)
{
    for (size_t i = 0; i < self->listed.count; i++)
        if (self->listed.items[i] == revision)
            return true;
    return false;
}

/* Gathers the matches that the page has room for, and one more to show that it goes on. Those of
 * one second come in no order, so the last second that the page reaches into is read to its end. */
static void gather(walker *self, sqlite3_stmt *rows, size_t rank, const walk_key *after)
{
    size_t room = gs_pager_room(self->pager);
    int64_t last_second = 0;
    bool is_pruned = false; /* and then nothing after the match at `room` counts */
    while (gs_db_next(self->db, rows)) {
        int64_t second = sqlite3_column_int64(rows, 0) / GS_POSITIONS_PER_SECOND,
                revision = sqlite3_column_int64(rows, 1), time_us = sqlite3_column_int64(rows, 2);
        walk_key key = {order_of(self, time_us), gs_db_bytes(rows, 3), gs_db_bytes(rows, 4)};
        if (self->matches.count > room && second != last_second)
            break;
        if ((after && by_key(&key, after) <= 0) || is_listed(self, revision) ||
            (is_pruned && by_key(&key, &self->matches.items[room].key) > 0))
            continue;
        json_t *place = json_pack("[IIss]", (json_int_t)rank, (json_int_t)time_us,
                                  gs_db_text(rows, 3), gs_db_text(rows, 4));
        *gs_list_add(&self->matches) = (match){key_at(self, place), place, revision};
        if (self->matches.count <= room)
            last_second = second;
        else if (second != last_second)
            break;
        if (self->matches.count > 2 * (room + 1)) {
            keep_first_matches(self, room + 1);
            is_pruned = true;
        }
    }
    keep_first_matches(self, room + 1);
}

/* False once the page is full. A first page holds every record of the better ranks by now, so the
 * index need not find them again. */
static bool scan_range(walker *self, sqlite3_stmt *rows, gs_scan_range range)
{
    gs_pager *pager = self->pager;
    bool resumes = pager->after && range.rank == gs_pager_first_rank(pager);
    int64_t second = gs_position_of(time_at(pager->after));
    if (resumes && self->is_newest_first)
        range.first = GS_MAX(range.first, second);
    else if (resumes)
        range.last = GS_MIN(range.last, second + GS_POSITIONS_PER_SECOND - 1);
    if (range.rank < gs_pager_first_rank(pager) || range.first > range.last)
        return true;

    sqlite3_reset(rows);
    sqlite3_bind_text(
        rows, 1, gs_format("(%s)%s", range.terms, pager->after ? range.not_better : ""), -1, free);
    sqlite3_bind_int64(rows, 2, range.first);
    sqlite3_bind_int64(rows, 3, range.last);
    walk_key after = key_at(self, pager->after);
    gather(self, rows, range.rank, resumes ? &after : NULL);

    bool has_room = true;
    for (size_t i = 0; i < self->matches.count; i++) {
        match found = self->matches.items[i];
        has_room = has_room && gs_pager_has_room(pager);
        if (has_room)
            add_record(self->db, pager, json_incref(found.place), found.revision);
        if (has_room && !pager->after)
            *gs_list_add(&self->listed) = found.revision;
    }
    keep_first_matches(self, 0);
    return has_room;
}

static void walk(gs_search_plan *plan, gs_db *db, gs_pager *pager)
{
    walker self = {db, pager, .is_newest_first = pager->keys[0].is_descending};
    gs_scan_ranges ranges = gs_scan_ranges_of(plan, db);
    char *sql = gs_format("SELECT e.position, e.revision, e.time_us, e.id, e.collection"
                          " FROM terms CROSS JOIN entries e"
                          " WHERE terms MATCH ?1 AND terms.rowid BETWEEN ?2 AND ?3"
                          " AND e.position = terms.rowid%s AND e.kind = '%s'"
                          " ORDER BY terms.rowid %s",
                          gs_buffer_text(&plan->where), gs_search_plan_kind(plan),
                          self.is_newest_first ? "ASC" : "DESC");
    sqlite3_stmt *rows = gs_db_prepare(db, sql, GS_SEARCH_LIMIT_MS);
    gs_shapes_bind(&plan->shapes, rows);
    for (size_t i = 0; rows && i < ranges.count; i++)
        if (!scan_range(&self, rows, ranges.items[self.is_newest_first ? i : ranges.count - 1 - i]))
            break;
    free(self.matches.items);
    free(self.listed.items);
    free(sql);
    gs_scan_ranges_free(&ranges);
}

/* ---- In any other order: all matches are looked at ---- */

static void append_resumption(const gs_pager *pager, gs_buffer *sql)
{
    gs_buffer_printf(sql, "AND ");
    for (size_t i = 0; i < pager->key_count; i++)
        gs_buffer_printf(sql,
                         "(k%zu IS NOT :v%zu AND :v%zu NOTNULL AND (k%zu ISNULL OR k%zu %c :v%zu)"
                         " OR k%zu IS :v%zu AND ",
                         i, i, i, i, i, pager->keys[i].is_descending ? '<' : '>', i, i, i);
    gs_buffer_printf(sql, "FALSE");
    for (size_t i = 0; i < pager->key_count; i++)
        gs_buffer_printf(sql, ")");
}

static void bind_resumption(const gs_pager *pager, sqlite3_stmt *rows)
{
    int first = sqlite3_bind_parameter_index(rows, ":v0");
    for (size_t i = 0; first > 0 && i < pager->key_count; i++) {
        const json_t *value = json_array_get(pager->after, 1 + i);
        if (json_is_integer(value))
            sqlite3_bind_int64(rows, first + (int)i, json_integer_value(value));
        else if (json_is_real(value))
            sqlite3_bind_double(rows, first + (int)i, json_real_value(value));
        else
            sqlite3_bind_text(rows, first + (int)i, json_string_value(value), -1, SQLITE_STATIC);
    }
}

/* The keys follow the row's first column. */
static json_t *place_of(sqlite3_stmt *row)
{
    json_t *place = json_pack("[i]", 0);
    for (int i = 1; i < sqlite3_column_count(row); i++) {
        int type = sqlite3_column_type(row, i);
        json_t *value = type == SQLITE_INTEGER ? json_integer(sqlite3_column_int64(row, i))
                        : type == SQLITE_FLOAT ? json_real(sqlite3_column_double(row, i))
                                               : json_string(gs_db_text(row, i));
        json_array_append_new(place, value ? value : json_null());
    }
    return place;
}

static void sort(gs_search_plan *plan, gs_db *db, gs_pager *pager)
{
    gs_buffer columns = {0}, rest = {0};
    gs_buffer_printf(&columns, "e.revision");
    if (pager->after)
        append_resumption(pager, &rest);
    for (size_t i = 0; i < pager->key_count; i++) {
        gs_buffer_printf(&columns, ", ");
        gs_cql_append_sort_key(plan, pager->keys[i].name, &columns);
        gs_buffer_printf(&columns, " AS k%zu", i);
        gs_buffer_printf(&rest, "%s k%zu %s NULLS LAST", i == 0 ? " ORDER BY" : ",", i,
                         pager->keys[i].is_descending ? "DESC" : "ASC");
    }
    gs_buffer_printf(&rest, " LIMIT %zu", pager->limit + 1);
    sqlite3_stmt *rows =
        gs_sqlite_select(plan, db, gs_buffer_text(&columns), gs_buffer_text(&rest));
    bind_resumption(pager, rows);
    while (gs_db_next(db, rows) && gs_pager_has_room(pager))
        add_record(db, pager, place_of(rows), sqlite3_column_int64(rows, 0));
    gs_buffer_free(&columns);
    gs_buffer_free(&rest);
}

void gs_sqlite_fill_page(gs_search_plan *plan, gs_db *db, gs_pager *pager)
{
    if (follows_index(pager))
        walk(plan, db, pager);
    else
        sort(plan, db, pager);
}

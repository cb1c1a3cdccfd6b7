/* A page of results. Its token is the place of its last record in the order, as a JSON array: the
 * rank, the position, and the value of each key that it is sorted by. */
#include "catalog/record.h"
#include "catalog/search/cql.h"
#include "catalog/search/plan.h"

enum {
    DEFAULT_ITEMS = 10,
    DEFAULT_COLLECTIONS = 100,
    MAX_LIMIT = 10000,
    MAX_PAGE_BYTES = 32 << 20,
    MAX_SORT_KEYS = 8,
    FIRST_TOKEN_VALUE = 2,
};

typedef struct {
    const char *field;
    bool is_descending;
} sort_key;

typedef struct {
    gs_search_plan plan;
    sort_key keys[MAX_SORT_KEYS];
    size_t key_count, limit, bytes;
    json_t *after, *last;    /* places */
    GS_LIST(int64_t) walked; /* positions */
    gs_search_page *page;
} pager;

static gs_status read_order(pager *self, const json_t *list, gs_error *err)
{
    self->key_count = json_array_size(list);
    bool sound =
        self->key_count <= MAX_SORT_KEYS && (!list || json_is_null(list) || json_is_array(list));
    for (size_t i = 0; sound && i < self->key_count; i++) {
        const char *field = gs_json_text_or_null(json_array_get(list, i), "field"),
                   *direction = gs_json_text_or_null(json_array_get(list, i), "direction");
        self->keys[i] = (sort_key){field, direction && strcmp(direction, "desc") == 0};
        sound =
            field && (!direction || self->keys[i].is_descending || strcmp(direction, "asc") == 0);
    }
    return sound
               ? GS_OK
               : gs_fail(err, GS_BAD_INPUT,
                         "sortby must list at most %d keys, each a \"field\" with a \"direction\" "
                         "of asc or desc",
                         MAX_SORT_KEYS);
}

/* Whether the index has the records in that order, or in its reverse. */
static bool follows_index(const pager *self)
{
    return self->key_count == 0 ||
           (self->key_count == 1 && strcmp(gs_cql_bare_name(self->keys[0].field), "datetime") == 0);
}

static gs_status read_paging(pager *self, const gs_search *search, gs_error *err)
{
    const json_t *limit = json_object_get(search->parameters, "limit"),
                 *token = json_object_get(search->parameters, "token");
    self->limit = search->of_collections ? DEFAULT_COLLECTIONS : DEFAULT_ITEMS;
    if (json_integer_value(limit) > 0)
        self->limit = (size_t)GS_MIN(json_integer_value(limit), MAX_LIMIT);
    else if (limit && !json_is_null(limit))
        return gs_fail(err, GS_BAD_INPUT, "limit must be a whole number above 0");

    gs_status status = read_order(self, json_object_get(search->parameters, "sortby"), err);
    if (search->of_collections && self->key_count == 0 && !json_object_get(search->parameters, "q"))
        self->keys[self->key_count++] = (sort_key){"id", false};
    if (status != GS_OK || !token || json_is_null(token))
        return status;
    self->after = gs_json_parse(gs_json_bytes(token));
    int64_t position = json_integer_value(json_array_get(self->after, 1));
    if (json_array_size(self->after) !=
            FIRST_TOKEN_VALUE + (follows_index(self) ? 0 : self->key_count) ||
        position <= 0 || position == INT64_MAX)
        return gs_fail(err, GS_BAD_INPUT, "the token is not one that this search gave");
    return GS_OK;
}

/* Takes `place`. False if the page was full, and then it gets its token. */
static bool add_record(pager *self, json_t *place)
{
    if (json_array_size(self->page->records) == self->limit || self->bytes > MAX_PAGE_BYTES) {
        self->page->token = json_dumps(self->last, JSON_COMPACT);
        json_decref(place);
        return false;
    }
    sqlite3_stmt *row = gs_db_query(
        self->plan.db,
        "SELECT document FROM entries JOIN documents USING (revision) WHERE position = ?", "i",
        (int64_t)json_integer_value(json_array_get(place, 1)));
    gs_bytes document = gs_db_next(self->plan.db, row) ? gs_db_bytes(row, 0) : (gs_bytes){0};
    json_t *record = gs_json_parse(document);
    if (record)
        gs_access_redact(self->plan.hidden, record);
    json_array_append_new(self->page->records, record);
    self->bytes += document.size;
    json_decref(self->last);
    self->last = place;
    return true;
}

/* ---- In the index's order: only as many records are looked at as fill the page ---- */

static bool was_walked(const pager *self, size_t count, int64_t position)
{
    for (size_t i = 0; i < count; i++)
        if (self->walked.items[i] == position)
            return true;
    return false;
}

/* A first page holds every record of the better ranks by now, so the index need not find them
 * again. */
static bool scan_range(pager *self, sqlite3_stmt *rows, gs_scan_range range, bool backwards)
{
    if (self->after) {
        json_int_t rank = json_integer_value(json_array_get(self->after, 0)),
                   position = json_integer_value(json_array_get(self->after, 1));
        if ((json_int_t)range.rank < rank)
            return true;
        if ((json_int_t)range.rank == rank && backwards)
            range.last = GS_MIN(range.last, position - 1);
        else if ((json_int_t)range.rank == rank)
            range.first = GS_MAX(range.first, position + 1);
    }
    sqlite3_reset(rows);
    sqlite3_bind_text(
        rows, 1, gs_format("(%s)%s", range.terms, self->after ? range.not_better : ""), -1, free);
    sqlite3_bind_int64(rows, 2, range.first);
    sqlite3_bind_int64(rows, 3, range.last);
    size_t earlier = self->walked.count;
    while (range.first <= range.last && gs_db_next(self->plan.db, rows)) {
        int64_t position = sqlite3_column_int64(rows, 0);
        if (was_walked(self, earlier, position))
            continue;
        *gs_list_add(&self->walked) = position;
        if (!add_record(self, json_pack("[II]", (json_int_t)range.rank, (json_int_t)position)))
            return false;
    }
    return true;
}

static void walk(pager *self)
{
    gs_search_plan *plan = &self->plan;
    bool backwards = self->key_count > 0 && !self->keys[0].is_descending;
    char *sql = gs_format("SELECT e.position FROM terms CROSS JOIN entries e"
                          " WHERE terms MATCH ?1 AND terms.rowid BETWEEN ?2 AND ?3"
                          " AND e.position = terms.rowid%s ORDER BY terms.rowid %s",
                          gs_buffer_text(&plan->where), backwards ? "DESC" : "ASC");
    sqlite3_stmt *rows = gs_db_prepare(plan->db, sql, GS_SEARCH_LIMIT_MS);
    gs_shapes_bind(&plan->shapes, rows);
    for (size_t i = 0, count = plan->ranges.count; rows && i < count; i++)
        if (!scan_range(self, rows, plan->ranges.items[backwards ? count - 1 - i : i], backwards))
            break;
    free(sql);
}

/* ---- In any other order: all matches are looked at ---- */

static void append_resumption(const pager *self, gs_buffer *sql)
{
    gs_buffer_printf(sql, "AND ");
    for (size_t i = 0; i < self->key_count; i++)
        gs_buffer_printf(sql,
                         "(k%zu IS NOT :v%zu AND :v%zu NOTNULL AND (k%zu ISNULL OR k%zu %c :v%zu)"
                         " OR k%zu IS :v%zu AND ",
                         i, i, i, i, i, self->keys[i].is_descending ? '<' : '>', i, i, i);
    gs_buffer_printf(sql, "e.position > %lld", json_integer_value(json_array_get(self->after, 1)));
    for (size_t i = 0; i < self->key_count; i++)
        gs_buffer_printf(sql, ")");
}

static void bind_resumption(const pager *self, sqlite3_stmt *rows)
{
    int first = sqlite3_bind_parameter_index(rows, ":v0");
    for (size_t i = 0; first > 0 && i < self->key_count; i++) {
        const json_t *value = json_array_get(self->after, FIRST_TOKEN_VALUE + i);
        if (json_is_integer(value))
            sqlite3_bind_int64(rows, first + (int)i, json_integer_value(value));
        else if (json_is_real(value))
            sqlite3_bind_double(rows, first + (int)i, json_real_value(value));
        else
            sqlite3_bind_text(rows, first + (int)i, json_string_value(value), -1, SQLITE_STATIC);
    }
}

static json_t *place_of(sqlite3_stmt *row)
{
    json_t *place = json_pack("[i]", 0);
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        int type = sqlite3_column_type(row, i);
        json_t *value = type == SQLITE_INTEGER ? json_integer(sqlite3_column_int64(row, i))
                        : type == SQLITE_FLOAT ? json_real(sqlite3_column_double(row, i))
                                               : json_string(gs_db_text(row, i));
        json_array_append_new(place, value ? value : json_null());
    }
    return place;
}

static gs_status sort(pager *self, gs_error *err)
{
    gs_db *db = self->plan.db;
    gs_buffer columns = {0}, rest = {0};
    gs_status status = GS_OK;
    gs_buffer_printf(&columns, "e.position");
    if (self->after)
        append_resumption(self, &rest);
    gs_buffer_printf(&rest, " ORDER BY ");
    for (size_t i = 0; status == GS_OK && i < self->key_count; i++) {
        gs_buffer_printf(&columns, ", ");
        status = gs_cql_append_property(&self->plan, self->keys[i].field, &columns, err);
        gs_buffer_printf(&columns, " AS k%zu", i);
        gs_buffer_printf(&rest, "k%zu %s NULLS LAST, ", i,
                         self->keys[i].is_descending ? "DESC" : "ASC");
    }
    gs_buffer_printf(&rest, "e.position LIMIT %zu", self->limit + 1);
    if (status == GS_OK) {
        sqlite3_stmt *rows =
            gs_search_plan_select(&self->plan, gs_buffer_text(&columns), gs_buffer_text(&rest));
        bind_resumption(self, rows);
        for (bool has_room = true; has_room && gs_db_next(db, rows);)
            has_room = add_record(self, place_of(rows));
    }
    gs_buffer_free(&columns);
    gs_buffer_free(&rest);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "sortby");
}

gs_status gs_catalog_search(gs_catalog *catalog, const gs_search *search, gs_search_page *out,
                            gs_error *err)
{
    *out = (gs_search_page){.records = json_array()};
    pager self = {.page = out};
    gs_status status = read_paging(&self, search, err);
    if (status == GS_OK)
        status = gs_search_plan_build(catalog, search, self.key_count == 0, &self.plan, err);
    if (status == GS_OK && follows_index(&self))
        walk(&self);
    else if (status == GS_OK)
        status = sort(&self, err);
    json_decref(self.after);
    json_decref(self.last);
    free(self.walked.items);
    return gs_search_plan_end(&self.plan, status, err);
}

void gs_search_page_free(gs_search_page *page)
{
    json_decref(page->records);
    free(page->token);
    *page = (gs_search_page){0};
}

#include "catalog/search/page.h"

#include "catalog/search/cql.h"

enum {
    DEFAULT_ITEMS = 10,
    DEFAULT_COLLECTIONS = 100,
    MAX_LIMIT = 10000,
    MAX_PAGE_BYTES = 32 << 20,
};

/* A second key of one name could never decide. */
static void add_key(gs_pager *self, const char *name, bool is_descending)
{
    for (size_t i = 0; i < self->key_count; i++)
        if (strcmp(self->keys[i].name, name) == 0)
            return;
    self->keys[self->key_count++] = (gs_sort_field){name, is_descending};
}

static gs_status read_sortby(gs_pager *self, const json_t *list, gs_error *err)
{
    bool sound = json_array_size(list) <= GS_MAX_SORT_KEYS &&
                 (!list || json_is_null(list) || json_is_array(list));
    for (size_t i = 0; sound && i < json_array_size(list); i++) {
        const char *field = gs_json_text_or_null(json_array_get(list, i), "field"),
                   *direction = gs_json_text_or_null(json_array_get(list, i), "direction");
        bool is_descending = direction && strcmp(direction, "desc") == 0;
        sound = field && (!direction || is_descending || strcmp(direction, "asc") == 0);
        if (sound && gs_cql_check_sort_key(gs_cql_bare_name(field), err) != GS_OK)
            return gs_fail_in(err, GS_BAD_INPUT, "sortby");
        if (sound)
            add_key(self, gs_cql_bare_name(field), is_descending);
    }
    return sound
               ? GS_OK
               : gs_fail(err, GS_BAD_INPUT,
                         "sortby must list at most %d keys, each a \"field\" with a \"direction\" "
                         "of asc or desc",
                         GS_MAX_SORT_KEYS);
}

static gs_status read_order(gs_pager *self, const gs_search *search, bool *is_ranked, gs_error *err)
{
    gs_status status = read_sortby(self, json_object_get(search->parameters, "sortby"), err);
    if (search->of_collections && self->key_count == 0 && !json_object_get(search->parameters, "q"))
        add_key(self, "id", false);
    *is_ranked = self->key_count == 0;
    add_key(self, "datetime", true);
    add_key(self, "id", false);
    add_key(self, "collection", false);
    return status;
}

static gs_status read_limit(gs_pager *self, const gs_search *search, gs_error *err)
{
    const json_t *limit = json_object_get(search->parameters, "limit");
    self->limit = search->of_collections ? DEFAULT_COLLECTIONS : DEFAULT_ITEMS;
    if (json_integer_value(limit) > 0)
        self->limit = (size_t)GS_MIN(json_integer_value(limit), MAX_LIMIT);
    else if (limit && !json_is_null(limit))
        return gs_fail(err, GS_BAD_INPUT, "limit must be a whole number above 0");
    return GS_OK;
}

static bool can_be_value_of(const char *key, const json_t *value)
{
    if (strcmp(key, "datetime") == 0)
        return json_is_integer(value);
    if (strcmp(key, "id") == 0 || strcmp(key, "collection") == 0)
        return json_is_string(value);
    return json_is_null(value) || json_is_number(value) ||
           (json_is_string(value) && strcmp(key, GS_CLOUD_COVER) != 0);
}

static gs_status read_token(gs_pager *self, const json_t *token, gs_error *err)
{
    if (!token || json_is_null(token))
        return GS_OK;
    self->after = gs_json_parse(gs_json_bytes(token));
    const json_t *rank = json_array_get(self->after, 0);
    bool sound = json_array_size(self->after) == 1 + self->key_count && json_is_integer(rank) &&
                 json_integer_value(rank) >= 0;
    for (size_t i = 0; sound && i < self->key_count; i++)
        sound = can_be_value_of(self->keys[i].name, json_array_get(self->after, 1 + i));
    return sound ? GS_OK : gs_fail(err, GS_BAD_INPUT, GS_WRONG_TOKEN);
}

bool gs_pager_has_room(gs_pager *pager)
{
    if (gs_pager_room(pager) > 0 && pager->bytes <= MAX_PAGE_BYTES)
        return true;
    pager->page->token = json_dumps(pager->last, JSON_COMPACT);
    return false;
}

void gs_pager_add(gs_pager *pager, json_t *place, gs_bytes document)
{
    json_array_append_new(pager->page->records, gs_json_parse(document));
    pager->bytes += document.size;
    json_decref(pager->last);
    pager->last = place;
}

gs_status gs_catalog_search(gs_catalog *catalog, const gs_search *search, gs_search_page *out,
                            gs_error *err)
{
    *out = (gs_search_page){.records = json_array()};
    gs_pager pager = {.page = out};
    gs_search_plan plan = {0};
    bool is_ranked = false;
    gs_status status = read_limit(&pager, search, err);
    if (status == GS_OK)
        status = read_order(&pager, search, &is_ranked, err);
    if (status == GS_OK)
        status = read_token(&pager, json_object_get(search->parameters, "token"), err);
    if (status == GS_OK)
        status = gs_search_plan_build(catalog, search, is_ranked, &plan, err);
    if (status == GS_OK)
        plan.reader->backend->fill_page(&plan, &pager);
    for (size_t i = 0; i < json_array_size(out->records); i++)
        gs_access_redact(plan.hidden, json_array_get(out->records, i));
    json_decref(pager.after);
    json_decref(pager.last);
    return gs_search_plan_end(&plan, status, err);
}

void gs_search_page_free(gs_search_page *page)
{
    json_decref(page->records);
    free(page->token);
    *page = (gs_search_page){0};
}

#include "catalog/search/plan.h"

#include "catalog/record.h"
#include "catalog/store/handle.h"

#include <inttypes.h>

enum {
    MAX_LIST_ITEMS = 1000
};

const json_t *gs_search_plan_parameter(const gs_search_plan *plan, const char *name)
{
    const json_t *value = json_object_get(plan->search->parameters, name);
    return json_is_null(value) ? NULL : value;
}

gs_status gs_search_plan_texts(const gs_search_plan *plan, const char *name, json_t **out,
                               gs_error *err)
{
    json_t *value = (json_t *)gs_search_plan_parameter(plan, name);
    json_t *list = *out = json_is_string(value) ? json_pack("[O]", value) : json_incref(value);
    bool sound = !list || (json_is_array(list) && json_array_size(list) <= MAX_LIST_ITEMS);
    for (size_t i = 0; i < json_array_size(list); i++)
        sound &= json_is_string(json_array_get(list, i));
    return sound ? GS_OK
                 : gs_fail(err, GS_BAD_INPUT, "%s must be a list of at most %d strings", name,
                           MAX_LIST_ITEMS);
}

void gs_search_plan_require(gs_search_plan *plan, gs_buffer *terms)
{
    if (terms->size > 0)
        gs_buffer_printf(&plan->terms, "%s(%s)", plan->terms.size > 0 ? " AND " : "",
                         gs_buffer_text(terms));
    gs_buffer_free(terms);
}

/* As the index spells them. */
static json_t *platforms_among(const json_t *values)
{
    json_t *all = json_array();
    for (size_t i = 0; i < json_array_size(values); i++) {
        char *text = gs_platform_name(json_string_value(json_array_get(values, i)));
        json_t *names = *text ? gs_stac_platforms(text) : json_pack("[s]", "");
        json_array_extend(all, names);
        json_decref(names);
        free(text);
    }
    return all;
}

void gs_search_plan_require_facet(gs_search_plan *plan, const char *facet, const json_t *values)
{
    json_t *platforms = strcmp(facet, "platform") == 0 ? platforms_among(values) : NULL;
    const json_t *wanted = platforms ? platforms : values;
    gs_buffer terms = {0};
    for (size_t i = 0; i < json_array_size(wanted); i++) {
        gs_buffer_printf(&terms, "%s", i > 0 ? " OR" : "");
        gs_terms_facet(facet, gs_bytes_of(json_string_value(json_array_get(wanted, i))), &terms);
    }
    gs_search_plan_require(plan, &terms);
    json_decref(platforms);
}

gs_status gs_search_plan_end(gs_search_plan *plan, gs_status status, gs_error *err)
{
    status = gs_catalog_end_read(plan->catalog, plan->db, status, err);
    for (size_t i = 0; i < plan->ranges.count; i++) {
        free(plan->ranges.items[i].terms);
        free(plan->ranges.items[i].not_better);
    }
    free(plan->ranges.items);
    gs_shapes_free(&plan->shapes);
    gs_buffer_free(&plan->where);
    gs_buffer_free(&plan->terms);
    json_decref(plan->hidden);
    return status;
}

sqlite3_stmt *gs_search_plan_select(gs_search_plan *plan, const char *columns, const char *rest)
{
    gs_buffer sql = {0};
    gs_buffer_printf(&sql, "WITH ranges (wanted, first, last) AS (VALUES ");
    /* Terms hold no apostrophe. */
    for (const gs_scan_range *range = plan->ranges.items;
         range < plan->ranges.items + plan->ranges.count; range++)
        gs_buffer_printf(&sql, "%s('%s', %" PRId64 ", %" PRId64 ")",
                         range > plan->ranges.items ? "," : "", range->terms, range->first,
                         range->last);
    gs_buffer_printf(&sql,
                     ") SELECT %s FROM ranges CROSS JOIN terms CROSS JOIN entries e"
                     " WHERE terms MATCH wanted AND terms.rowid BETWEEN first AND last"
                     " AND e.position = terms.rowid%s %s",
                     columns, gs_buffer_text(&plan->where), rest);
    sqlite3_stmt *statement = gs_db_prepare(plan->db, gs_buffer_text(&sql), GS_SEARCH_LIMIT_MS);
    gs_shapes_bind(&plan->shapes, statement);
    gs_buffer_free(&sql);
    return statement;
}

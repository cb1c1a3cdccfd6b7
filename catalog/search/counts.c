#include "catalog/formats/stac.h"
#include "catalog/search/plan.h"

static const char *const facets[] = {"source", "collection", "platform", "theme", "month"};

static void add(json_t *counts, const char *name, int64_t count)
{
    gs_json_set_int(counts, name, gs_json_int(counts, name) + count);
}

static json_t *values_in(const char *facet, const char *stored)
{
    if (strcmp(facet, "theme") == 0)
        return json_loads(stored, 0, NULL);
    return strcmp(facet, "platform") == 0 && !gs_holds_link(gs_bytes_of(stored))
               ? gs_stac_platforms(stored)
               : json_pack("[s]", stored);
}

/* The row has a column for each facet, and then a count. */
static void add_row(const gs_search_plan *plan, sqlite3_stmt *row, json_t *all)
{
    int64_t count = sqlite3_column_int64(row, GS_COUNT(facets));
    bool is_hidden = json_object_get(plan->hidden, gs_db_text(row, 1));
    add(all, "total", count);
    for (size_t i = 0; i < GS_COUNT(facets); i++) {
        const char *stored = gs_db_text(row, (int)i);
        json_t *values = stored ? values_in(facets[i], stored) : NULL;
        for (size_t at = 0; at < json_array_size(values); at++) {
            const char *value = json_string_value(json_array_get(values, at));
            if (value && *value && !(is_hidden && gs_holds_link(gs_bytes_of(value))))
                add(json_object_get(all, facets[i]), value, count);
        }
        json_decref(values);
    }
}

gs_status gs_catalog_count(gs_catalog *catalog, const gs_search *search, json_t **out,
                           gs_error *err)
{
    json_t *all = json_pack("{s:i}", "total", 0);
    for (size_t i = 0; i < GS_COUNT(facets); i++)
        json_object_set_new(all, facets[i], json_object());
    gs_search_plan plan;
    gs_status status = gs_search_plan_build(catalog, search, false, &plan, err);
    if (status == GS_OK) {
        sqlite3_stmt *rows =
            plan.takes_all && !search->of_collections
                ? gs_db_query(plan.db, "SELECT * FROM tallies WHERE count > 0", "")
                : gs_search_plan_select(&plan,
                                        "source, collection, platform, themes, month, count(*)",
                                        "GROUP BY 1, 2, 3, 4, 5");
        while (gs_db_next(plan.db, rows))
            add_row(&plan, rows, all);
    }
    status = gs_search_plan_end(&plan, status, err);
    return gs_hand_over(status, all, json_decref, out);
}

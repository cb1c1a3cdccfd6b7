#include "catalog/formats/stac.h"
#include "catalog/search/plan.h"

static const char *const facets[GS_TALLY_VALUES] = {[GS_TALLY_SOURCE] = "source",
                                                    [GS_TALLY_COLLECTION] = "collection",
                                                    [GS_TALLY_PLATFORM] = "platform",
                                                    [GS_TALLY_THEMES] = "theme",
                                                    [GS_TALLY_MONTH] = "month"};

static void add(json_t *counts, const char *name, int64_t count)
{
    gs_json_set_int(counts, name, gs_json_int(counts, name) + count);
}

static json_t *names_in(gs_tally_value which, const char *value)
{
    if (which == GS_TALLY_THEMES)
        return json_loads(value, 0, NULL);
    return which == GS_TALLY_PLATFORM && !gs_holds_link(gs_bytes_of(value))
               ? gs_stac_platforms(value)
               : json_pack("[s]", value);
}

void gs_counts_add(json_t *counts, const gs_search_plan *plan,
                   const char *const values[GS_TALLY_VALUES], int64_t count)
{
    bool is_hidden = json_object_get(plan->hidden, values[GS_TALLY_COLLECTION]);
    add(counts, "total", count);
    for (gs_tally_value i = 0; i < GS_TALLY_VALUES; i++) {
        json_t *names = values[i] ? names_in(i, values[i]) : NULL;
        for (size_t at = 0; at < json_array_size(names); at++) {
            const char *name = json_string_value(json_array_get(names, at));
            if (name && *name && !(is_hidden && gs_holds_link(gs_bytes_of(name))))
                add(json_object_get(counts, facets[i]), name, count);
        }
        json_decref(names);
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
    if (status == GS_OK)
        plan.reader->backend->count(&plan, all);
    status = gs_search_plan_end(&plan, status, err);
    return gs_hand_over(status, all, json_decref, out);
}

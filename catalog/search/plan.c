#include "catalog/search/plan.h"

#include "catalog/record.h"
#include "catalog/store/handle.h"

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
    for (size_t i = 0; i < json_array_size(wanted); i++)
        gs_terms_facet(facet, gs_bytes_of(json_string_value(json_array_get(wanted, i))), &terms);
    if (terms.size > 0)
        *gs_list_add(&plan->facets) = gs_buffer_text(&terms);
    json_decref(platforms);
}

gs_status gs_search_plan_end(gs_search_plan *plan, gs_status status, gs_error *err)
{
    status = gs_catalog_end_read(plan->catalog, plan->reader, status, err);
    json_decref(plan->filter);
    gs_shapes_free(&plan->shapes);
    gs_buffer_free(&plan->where);
    json_decref(plan->ranks);
    gs_strings_free(&plan->facets);
    json_decref(plan->hidden);
    return status;
}

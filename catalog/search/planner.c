#include "catalog/search/plan.h"

#include "catalog/search/cql.h"
#include "catalog/search/search.h"
#include "catalog/store/handle.h"
#include "core/text.h"

#include <inttypes.h>

static gs_status add_facets(gs_search_plan *plan, gs_error *err)
{
    static const char *const facets[][2] = {{"ids", "id"},
                                            {"collections", "collection"},
                                            {"sources", "source"},
                                            {"platforms", "platform"},
                                            {"themes", "theme"}};
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < GS_COUNT(facets); i++) {
        json_t *values;
        status = gs_search_plan_texts(plan, facets[i][0], &values, err);
        if (status == GS_OK)
            gs_search_plan_require_facet(plan, facets[i][1], values);
        json_decref(values);
    }
    return status;
}

/* Leaves `*time_us` alone for an open end. RFC 3339 is stricter than ISO 8601. */
static bool read_end(gs_bytes text, int64_t *time_us)
{
    if (text.size == 0 || gs_bytes_equal(text, gs_bytes_of("..")))
        return true;
    gs_written_time written;
    if (text.size < strlen("2024-06-01T00:00:00Z") || !gs_timestamp_scan(text, &written) ||
        !written.has_zone || memchr(text.data, ',', text.size))
        return false;
    const char *end = text.data + text.size;
    if (!gs_text_is_word((gs_bytes){end - 1, 1}, "Z") &&
        !gs_text_is_word((gs_bytes){end - strlen(":00"), 1}, ":"))
        return false;
    *time_us = written.clock_us - written.offset_us;
    return true;
}

static gs_status add_period(gs_search_plan *plan, gs_error *err)
{
    const json_t *value = gs_search_plan_parameter(plan, "datetime");
    if (!value)
        return GS_OK;
    const char *text = json_is_string(value) ? json_string_value(value) : "",
               *slash = strchr(text, '/');
    if (!read_end((gs_bytes){text, strcspn(text, "/")}, &plan->from_us) ||
        !read_end(gs_bytes_of(slash ? slash + 1 : text), &plan->until_us) ||
        (plan->from_us == GS_START_OF_TIME && plan->until_us == GS_END_OF_TIME))
        return gs_fail(err, GS_BAD_INPUT,
                       "datetime must be a time such as 2024-06-01T00:00:00Z, or two with a slash "
                       "between them, of which one may be \"..\"");
    if (plan->from_us > plan->until_us)
        return gs_fail(err, GS_BAD_INPUT, "datetime ends before it starts");
    gs_buffer_printf(&plan->where, " AND e.end_us >= %" PRId64 " AND e.start_us <= %" PRId64,
                     plan->from_us, plan->until_us);
    return GS_OK;
}

static void add_revisions(gs_search_plan *plan)
{
    const gs_search *search = plan->search;
    if (search->revised_last == 0)
        return;
    gs_buffer_printf(&plan->where, " AND e.revision > %" PRId64 " AND e.revision <= %" PRId64,
                     search->revised_after, search->revised_last);
}

static gs_status add_words(gs_search_plan *plan, bool ranked, gs_error *err)
{
    json_t *list;
    gs_buffer text = {0};
    gs_status status = gs_search_plan_texts(plan, "q", &list, err);
    for (size_t i = 0; status == GS_OK && i < json_array_size(list); i++)
        gs_buffer_printf(&text, "%s%s", i > 0 ? "," : "",
                         json_string_value(json_array_get(list, i)));
    if (text.size > 0)
        status = gs_free_text_ranks(gs_buffer_text(&text), &plan->ranks, err);
    while (!ranked && json_array_size(plan->ranks) > 1)
        json_array_remove(plan->ranks, 0);
    gs_buffer_free(&text);
    json_decref(list);
    return status;
}

gs_status gs_search_plan_build(gs_catalog *catalog, const gs_search *search, bool ranked,
                               gs_search_plan *out, gs_error *err)
{
    *out = (gs_search_plan){.catalog = catalog,
                            .search = search,
                            .from_us = GS_START_OF_TIME,
                            .until_us = GS_END_OF_TIME,
                            .earliest_us = GS_START_OF_TIME,
                            .latest_us = GS_END_OF_TIME};
    gs_status status = gs_search_check_parameters(search->parameters, err);
    if (status == GS_OK)
        status = gs_catalog_begin_read(catalog, &out->reader, err);
    if (status != GS_OK)
        return status;
    out->hidden = gs_access_hidden_in(out->reader, search->viewer);
    /* The cheaper tests come first. */
    add_revisions(out);
    status = add_facets(out, err);
    if (status == GS_OK)
        status = add_period(out, err);
    if (status == GS_OK)
        status = gs_search_plan_add_place(out, err);
    if (status == GS_OK && gs_search_plan_parameter(out, "filter"))
        status = gs_cql_add_filter(out, gs_search_plan_parameter(out, "filter"), err);
    return status == GS_OK ? add_words(out, ranked, err) : status;
}

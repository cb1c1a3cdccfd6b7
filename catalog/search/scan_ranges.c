/* Each rank of match has a scan range for the period's own positions, and may have one on either
 * side for records that last into it. */
#include "catalog/search/plan.h"

#include "catalog/search/terms.h"

/* The positions of the records whose own time lies between two instants lie between these. */

static int64_t first_position(int64_t latest_us)
{
    return latest_us == GS_END_OF_TIME ? 1 : gs_position_of(latest_us + GS_SLACK_US);
}

static int64_t last_position(int64_t earliest_us)
{
    return earliest_us == GS_START_OF_TIME ? INT64_MAX - 1
                                           : gs_position_of(earliest_us - GS_SLACK_US);
}

/* Takes its terms, and copies the rest. */
static void add_range(gs_search_plan *plan, gs_scan_range range)
{
    range.first = GS_MAX(range.first, first_position(plan->latest_us));
    range.last = GS_MIN(range.last, last_position(plan->earliest_us));
    range.not_better = gs_strdup(range.not_better);
    *gs_list_add(&plan->ranges) = range;
}

/* A NOT keeps FTS5 from flattening the ANDs, so it finds where the words meet before it moves
 * through the many lists of cells. A bucket's short list is quicker still, and there they stay
 * flat. */
static void add_rank(gs_search_plan *plan, size_t rank, const char *words, char *not_better)
{
    bool by_time = !plan->search->of_collections;
    int64_t from_us = by_time ? plan->from_us : GS_START_OF_TIME,
            until_us = by_time ? plan->until_us : GS_END_OF_TIME, first = first_position(until_us),
            last = last_position(from_us);
    const char *common = gs_buffer_text(&plan->terms), *joint = *common && words ? " AND " : "";
    char *flat = words ? gs_format("%s%s(%s)", common, joint, words) : gs_strdup(common),
         *nested = words ? gs_format("%s%s((%s) NOT " GS_NO_TERM ")", common, joint, words)
                         : gs_strdup(common);
    gs_buffer later = {0}, earlier = {0};
    if (until_us != GS_END_OF_TIME && gs_terms_lasting(until_us, true, plan->scales, &later))
        add_range(plan,
                  (gs_scan_range){rank, gs_format("(%s) AND %s", gs_buffer_text(&later), flat), 1,
                                  first - 1, not_better});
    add_range(plan, (gs_scan_range){rank, nested, first, last, not_better});
    if (from_us != GS_START_OF_TIME && gs_terms_lasting(from_us, false, plan->scales, &earlier))
        add_range(plan,
                  (gs_scan_range){rank, gs_format("(%s) AND %s", gs_buffer_text(&earlier), flat),
                                  last + 1, INT64_MAX, not_better});
    gs_buffer_free(&later);
    gs_buffer_free(&earlier);
    free(flat);
}

static gs_status read_ranks(const gs_search_plan *plan, const char *everything, gs_strings *out,
                            gs_error *err)
{
    json_t *list;
    gs_status status = gs_search_plan_texts(plan, "q", &list, err);
    gs_buffer text = {0};

    for (size_t i = 0; status == GS_OK && i < json_array_size(list); i++)
        gs_buffer_printf(&text, "%s%s", i > 0 ? "," : "",
                         json_string_value(json_array_get(list, i)));
    json_decref(list);
    if (text.size > 0)
        status = gs_free_text_ranks(gs_buffer_text(&text), everything, &plan->areas, out, err);
    gs_buffer_free(&text);
    return status;
}

gs_status gs_search_plan_add_ranges(gs_search_plan *plan, bool ranked, gs_error *err)
{
    const char *kind = plan->search->of_collections ? GS_COLLECTION : GS_ITEM;
    gs_buffer everything = {0}, better = {0};
    gs_strings ranks = {0};
    gs_terms_facet("kind", gs_bytes_of(kind), &everything);
    gs_status status = read_ranks(plan, gs_buffer_text(&everything), &ranks, err);
    plan->takes_all = plan->terms.size == 0 && plan->where.size == 0 && ranks.count == 0;
    gs_buffer_printf(&plan->where, " AND e.kind = '%s'", kind);
    /* Nearly all records are Items, so that term would only add a long list to skip through. */
    if (plan->search->of_collections || (plan->terms.size == 0 && ranks.count == 0))
        gs_search_plan_require(plan, &everything);

    if (ranks.count == 0)
        add_rank(plan, 0, NULL, "");
    for (size_t i = ranked || ranks.count == 0 ? 0 : ranks.count - 1; i < ranks.count; i++) {
        add_rank(plan, ranked ? i : 0, ranks.items[i], (char *)gs_buffer_text(&better));
        gs_buffer_printf(&better, " NOT (%s)", ranks.items[i]);
    }
    gs_buffer_free(&everything);
    gs_buffer_free(&better);
    gs_strings_free(&ranks);
    return status;
}

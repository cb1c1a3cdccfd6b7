#include "catalog/search/opensearch/query.h"

enum {
    CLAUSES_A_BOUND = 300
};

json_t *gs_dsl_all(json_t *queries)
{
    return json_pack("{s:{s:o}}", "bool", "filter", queries);
}

json_t *gs_dsl_any(json_t *queries)
{
    /* OpenSearch reads an empty "bool" as matching everything. */
    if (json_array_size(queries) > 0)
        return json_pack("{s:{s:o}}", "bool", "should", queries);
    json_decref(queries);
    return json_pack("{s:{}}", "match_none");
}

json_t *gs_dsl_and(json_t *first, json_t *second)
{
    return gs_dsl_all(json_pack("[oo]", first, second));
}

json_t *gs_dsl_not(json_t *query)
{
    return json_pack("{s:{s:o}}", "bool", "must_not", query);
}

json_t *gs_dsl_exists(const char *field)
{
    return gs_dsl_leaf("exists", "field", json_string(field));
}

json_t *gs_dsl_leaf(const char *type, const char *field, json_t *value)
{
    return json_pack("{s:{s:o}}", type, field, value);
}

json_t *gs_dsl_range(const char *field, const char *relation, json_t *value)
{
    return gs_dsl_leaf("range", field, json_pack("{s:o}", relation, value));
}

json_t *gs_dsl_terms(gs_bytes terms)
{
    json_t *list = json_array();
    while (terms.size > 0) {
        gs_bytes term = gs_terms_take(&terms);
        json_array_append_new(list, json_stringn(term.data, term.size));
    }
    return gs_dsl_leaf("terms", "terms", list);
}

json_t *gs_dsl_facet(const char *facet, const char *value)
{
    gs_buffer term = {0};
    gs_terms_facet(facet, gs_bytes_of(value), &term);
    json_t *query = gs_dsl_leaf("term", "terms", json_string(gs_buffer_text(&term) + 1));
    gs_buffer_free(&term);
    return query;
}

/* ---- Words ---- */

static json_t *words_query(const json_t *words);

static json_t *words_queries(const json_t *list)
{
    json_t *queries = json_array();
    for (size_t i = 0; i < json_array_size(list); i++)
        json_array_append_new(queries, words_query(json_array_get(list, i)));
    return queries;
}

/* `words` is an expression of gs_free_text_ranks. */
static json_t *words_query(const json_t *words)
{
    json_t *phrase = json_object_get(words, "phrase"), *prefix = json_object_get(words, "prefix");
    if (phrase || prefix)
        return gs_dsl_leaf(phrase ? "match_phrase" : "prefix", "terms",
                           json_incref(phrase ? phrase : prefix));
    if (json_object_get(words, "any"))
        return gs_dsl_any(words_queries(json_object_get(words, "any")));
    return json_pack("{s:{s:o, s:o}}", "bool", "filter",
                     words_queries(json_object_get(words, "all")), "must_not",
                     words_queries(json_object_get(words, "none")));
}

json_t *gs_dsl_of_rank(const gs_search_plan *plan, size_t rank)
{
    json_t *parts = json_array();
    for (size_t i = 0; plan->ranks && i <= rank; i++) {
        json_t *query = words_query(json_array_get(plan->ranks, i));
        json_array_append_new(parts, i == rank ? query : gs_dsl_not(query));
    }
    return gs_dsl_all(parts);
}

/* ---- The rest ---- */

static void add_limit(json_t *parts, const char *field, const char *relation, int64_t value)
{
    if (value != GS_START_OF_TIME && value != GS_END_OF_TIME)
        json_array_append_new(parts, gs_dsl_range(field, relation, json_integer(value)));
}

json_t *gs_dsl_of_plan(const gs_search_plan *plan, gs_bound bound)
{
    json_t *parts = json_pack("[o]", gs_dsl_facet("kind", gs_search_plan_kind(plan)));
    for (size_t i = 0; i < plan->facets.count; i++)
        json_array_append_new(parts, gs_dsl_terms(gs_bytes_of(plan->facets.items[i])));
    add_limit(parts, "end_us", "gte", plan->from_us);
    add_limit(parts, "start_us", "lte", plan->until_us);
    if (plan->search->revised_last != 0) {
        add_limit(parts, "revision", "gt", plan->search->revised_after);
        add_limit(parts, "revision", "lte", plan->search->revised_last);
    }
    gs_bound_builder builder = {plan, CLAUSES_A_BOUND};
    for (size_t i = 0; i < plan->shapes.count; i++)
        if (!plan->shapes.items[i].condition)
            json_array_append_new(parts, gs_dsl_of_shape(&builder, &plan->shapes.items[i], bound));
    if (plan->filter)
        json_array_append_new(parts, gs_dsl_of_filter(&builder, bound));
    return gs_dsl_all(parts);
}

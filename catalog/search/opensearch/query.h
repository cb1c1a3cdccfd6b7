/* A search plan as queries of OpenSearch.
 *
 * OpenSearch cannot decide every condition exactly, so a plan has two queries: an upper bound,
 * which all of its matches meet, and a lower bound, which only matches meet. What lies between them
 * is tested as SQLite would test it. All these functions take the JSON that they are given. */
#pragma once
#include "catalog/search/plan.h"

typedef enum {
    GS_LOWER_BOUND,
    GS_UPPER_BOUND,
} gs_bound;

/* Of all of the plan but its ranks. */
json_t *gs_dsl_of_plan(const gs_search_plan *plan, gs_bound bound);

/* The records of that rank, and of no better one. Exact. */
json_t *gs_dsl_of_rank(const gs_search_plan *plan, size_t rank);

/* ---- The parts ---- */

/* OpenSearch refuses a query of more than 1,024 clauses, so once a bound has used its share, it
 * gets looser instead of longer. */
typedef struct {
    const gs_search_plan *plan;
    int clauses_left;
} gs_bound_builder;

json_t *gs_dsl_of_filter(gs_bound_builder *builder, gs_bound bound);

/* Of the records that touch the shape. */
json_t *gs_dsl_of_shape(gs_bound_builder *builder, const gs_search_shape *shape, gs_bound bound);

/* Both take an array, which may be empty. */
json_t *gs_dsl_all(json_t *queries);
json_t *gs_dsl_any(json_t *queries);

json_t *gs_dsl_and(json_t *first, json_t *second);
json_t *gs_dsl_not(json_t *query);
json_t *gs_dsl_exists(const char *field);

/* As {"term": {FIELD: VALUE}}, and likewise "terms", "range", "prefix" and others. */
json_t *gs_dsl_leaf(const char *type, const char *field, json_t *value);

/* `relation` is "gt", "gte", "lt" or "lte". */
json_t *gs_dsl_range(const char *field, const char *relation, json_t *value);

/* The records that have any of these terms of catalog/search/terms.h. */
json_t *gs_dsl_terms(gs_bytes terms);
json_t *gs_dsl_facet(const char *facet, const char *value);

/* What is known of a condition that OpenSearch cannot test: any record may meet it. */
static inline json_t *gs_dsl_unknown(gs_bound bound)
{
    return bound == GS_UPPER_BOUND ? gs_dsl_all(json_array()) : gs_dsl_any(json_array());
}

/* The bounds of a CQL2 filter. A condition on a value that is absent is neither true nor false, so
 * NOT does not take a complement: each condition is asked for the records where it has one outcome.
 */
#include "catalog/search/opensearch/properties.h"
#include "catalog/search/opensearch/query.h"

enum {
    CLAUSES_A_COMPARISON = 5,
    MAX_DEPTH = 10,    /* Elasticsearch limits the nesting of "bool" */
    MAX_WILDCARDS = 6, /* from the first "%" on: Lucene's automaton can double with each */
};

/* ---- Comparisons ---- */

/* The field in which a property is compared: its own, or else "values" in one form. */
typedef struct {
    const gs_cql_comparison *test;
    const char *field;
    gs_value_form form;
} operand;

static bool is(const char *text, const char *wanted)
{
    return strcmp(text, wanted) == 0;
}

/* Whether the property never has the constants' type, so that no record gives either outcome. */
static bool is_mistyped(const gs_cql_comparison *test)
{
    if (is(test->property, GS_CLOUD_COVER))
        return test->type > GS_CQL_NUMBER;
    return test->type == GS_CQL_NUMBER &&
           (is(test->property, "id") || is(test->property, "collection"));
}

/* `field` is NULL if the index cannot help. */
static operand operand_of(const gs_cql_comparison *test)
{
    const char *name = test->property;
    bool is_text = test->type == GS_CQL_TEXT;
    if (is(name, "geometry") || (test->ignores_case && !is_text))
        return (operand){0};
    if (is(name, "id") || is(name, "collection"))
        return (operand){test, is_text && !test->ignores_case ? name : NULL, GS_IN_OWN_FIELD};
    if (is(name, GS_CLOUD_COVER))
        return (operand){test, "cloud_cover", GS_IN_OWN_FIELD};
    if (is(name, "datetime") && test->type == GS_CQL_TIME)
        return (operand){test, "time_us", GS_IN_OWN_FIELD};
    gs_value_form form = test->type == GS_CQL_TIME     ? GS_AS_TIME
                         : test->type == GS_CQL_NUMBER ? GS_AS_NUMBER
                         : test->ignores_case          ? GS_AS_FOLDED_TEXT
                                                       : GS_AS_TEXT;
    return (operand){test, "values", form};
}

static json_t *constant_at(operand self, size_t index)
{
    json_t *value = json_array_get(self.test->values, index);
    if (self.form)
        return gs_value_term(self.test->property, self.form, value);
    return self.test->type == GS_CQL_NUMBER ? gs_comparable_real(json_number_value(value))
                                            : json_incref(value);
}

static json_t *in_range(operand self)
{
    const char *op = self.test->op, *name = self.test->property;
    bool is_between = is(op, "between");
    json_t *range = json_object();
    if (*op == '>' || is_between)
        json_object_set_new(range, is(op, ">") ? "gt" : "gte", constant_at(self, 0));
    else if (self.form)
        json_object_set_new(range, "gte", gs_value_term(name, self.form, NULL));
    if (*op == '<' || is_between)
        json_object_set_new(range, is(op, "<") ? "lt" : "lte", constant_at(self, is_between));
    else if (self.form)
        json_object_set_new(range, "lt", gs_value_terms_end(name, self.form));
    return gs_dsl_leaf("range", self.field, range);
}

/* NULL for a pattern that is too hard, or that ends with its escape. */
static json_t *like(operand self)
{
    json_t *start = self.form ? gs_value_term(self.test->property, self.form, NULL) : NULL;
    gs_buffer wildcard = {0};
    gs_buffer_append(&wildcard, json_string_value(start), json_string_length(start));
    json_decref(start);
    int wildcards = 0;
    const char *at = json_string_value(json_array_get(self.test->values, 0));
    for (; *at && (*at != '\\' || at[1]); at++) {
        bool is_wild = *at == '%' || *at == '_';
        wildcards += is_wild && (wildcards > 0 || *at == '%');
        at += *at == '\\';
        if (strchr("*?\\", *at))
            gs_buffer_append(&wildcard, "\\", 1);
        gs_buffer_append(&wildcard, !is_wild ? at : *at == '%' ? "*" : "?", 1);
    }
    json_t *query =
        *at || wildcards > MAX_WILDCARDS
            ? NULL
            : gs_dsl_leaf("wildcard", self.field, json_string(gs_buffer_text(&wildcard)));
    gs_buffer_free(&wildcard);
    return query;
}

static json_t *has_form(operand self, gs_value_form form)
{
    return self.form ? gs_dsl_leaf("term", self.field, gs_has_form_term(self.test->property, form))
                     : gs_dsl_exists(self.field);
}

/* The records of which some item meets the comparison, with "<>" read as "=". It may be NULL. */
static json_t *some_item_meets(operand self)
{
    const char *op = self.test->op;
    if (is(op, "like"))
        return like(self);
    if (!is(op, "=") && !is(op, "<>") && !is(op, "in"))
        return in_range(self);
    json_t *constants = json_array();
    for (size_t i = 0; i < json_array_size(self.test->values); i++)
        json_array_append_new(constants, constant_at(self, i));
    return gs_dsl_leaf("terms", self.field, constants);
}

static json_t *is_opaque(operand self)
{
    return self.form ? gs_dsl_leaf("terms", self.field, gs_opaque_terms(self.test->property))
                     : gs_dsl_any(json_array());
}

/* The records whose property is not opaque and gives that outcome. It may be NULL. */
static json_t *with_outcome(operand self, bool outcome)
{
    if (is(self.test->op, "isNull")) {
        json_t *has_value =
            gs_dsl_any(json_pack("[oo]", has_form(self, GS_AS_NUMBER), has_form(self, GS_AS_TEXT)));
        return outcome ? gs_dsl_and(gs_dsl_not(has_value), gs_dsl_not(is_opaque(self))) : has_value;
    }
    json_t *meets = some_item_meets(self);
    if (!meets || outcome != is(self.test->op, "<>"))
        return meets;
    return gs_dsl_and(has_form(self, self.form), gs_dsl_not(meets));
}

static json_t *comparison_bound(const json_t *node, bool outcome, gs_bound bound)
{
    gs_cql_comparison test;
    bool is_plain = gs_cql_read_comparison(node, &test);
    for (size_t i = 0; test.type != GS_CQL_TIME && i < json_array_size(test.values); i++)
        is_plain &= gs_value_is_plain(json_array_get(test.values, i));
    operand subject = is_plain ? operand_of(&test) : (operand){0};
    json_t *query = is_plain && is_mistyped(&test) ? gs_dsl_any(json_array())
                    : subject.field                ? with_outcome(subject, outcome)
                                                   : NULL;
    if (query && subject.form && bound == GS_UPPER_BOUND)
        query = gs_dsl_any(json_pack("[oo]", query, is_opaque(subject)));
    json_decref(test.values);
    return query ? query : gs_dsl_unknown(bound);
}

/* ---- The rest ---- */

static json_t *shape_bound(gs_bound_builder *builder, const json_t *node, bool outcome,
                           gs_bound bound)
{
    const gs_search_shape *shape = builder->plan->shapes.items;
    while (shape->condition != node)
        shape++;
    if (outcome)
        return gs_dsl_of_shape(builder, shape, bound);
    if (bound == GS_UPPER_BOUND)
        return gs_dsl_not(gs_dsl_of_shape(builder, shape, GS_LOWER_BOUND));
    return gs_dsl_and(gs_dsl_exists("west"),
                      gs_dsl_not(gs_dsl_of_shape(builder, shape, GS_UPPER_BOUND)));
}

static json_t *condition_bound(gs_bound_builder *builder, const json_t *node, bool outcome,
                               gs_bound bound, int depth)
{
    bool is_and = gs_cql_is_op(node, "and");
    if (builder->clauses_left <= 0 || depth > MAX_DEPTH)
        return gs_dsl_unknown(bound);
    if (gs_cql_is_op(node, "not"))
        return condition_bound(builder, gs_cql_argument(node, 0), !outcome, bound, depth);
    if (is_and || gs_cql_is_op(node, "or")) {
        json_t *parts = json_array();
        size_t i = 0;
        for (; gs_cql_argument(node, i) && builder->clauses_left > 0; i++)
            json_array_append_new(parts, condition_bound(builder, gs_cql_argument(node, i), outcome,
                                                         bound, depth + 1));
        if (gs_cql_argument(node, i))
            json_array_append_new(parts, gs_dsl_unknown(bound));
        return is_and == outcome ? gs_dsl_all(parts) : gs_dsl_any(parts);
    }
    builder->clauses_left -= CLAUSES_A_COMPARISON;
    if (json_is_boolean(node))
        return json_is_true(node) == outcome ? gs_dsl_all(json_array()) : gs_dsl_any(json_array());
    return gs_cql_is_op(node, "s_intersects") ? shape_bound(builder, node, outcome, bound)
                                              : comparison_bound(node, outcome, bound);
}

json_t *gs_dsl_of_filter(gs_bound_builder *builder, gs_bound bound)
{
    return condition_bound(builder, builder->plan->filter, true, bound, 0);
}

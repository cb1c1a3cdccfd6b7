#include "catalog/search/cql.h"

#include "catalog/record.h"
#include "core/number.h"
#include "core/text.h"

#include <inttypes.h>

enum {
    MAX_PREDICATES = 1000,
    MAX_VALUES = 10000,
};

typedef struct {
    gs_search_plan *plan;
    gs_buffer *sql;
    size_t predicates, values;
    const json_t *listed; /* the property whose items the comparison in hand goes through */
    gs_error *err;
} compiler;

static void append_quoted(gs_buffer *sql, const char *text)
{
    char *quoted = sqlite3_mprintf("%Q", text);
    gs_buffer_printf(sql, "%s", quoted);
    sqlite3_free(quoted);
}

static bool is_named(const char *name, const char *wanted)
{
    return name && strcmp(name, wanted) == 0;
}

/* `arrow` is "->" for JSON, or "->>" for an SQL value. */
static void append_from_document(const gs_search_plan *plan, const char *name, const char *arrow,
                                 gs_buffer *sql)
{
    char *value = sqlite3_mprintf(
        "(SELECT document %s '$%s.\"%q\"' FROM documents WHERE revision = e.revision)", arrow,
        plan->search->of_collections ? "" : ".properties", name);
    const char *collection, *separator = "";
    json_t *restriction;
    gs_buffer_printf(sql, "iif(%s IN (", plan->search->of_collections ? "e.id" : "e.collection");
    json_object_foreach(plan->hidden, collection, restriction)
    {
        gs_buffer_printf(sql, "%s", separator);
        append_quoted(sql, collection);
        separator = ",";
    }
    gs_buffer_printf(sql, ") AND instr(%s, '://'), NULL, %s)", value, value);
    sqlite3_free(value);
}

/* NULL for a property that only the document holds. */
static const char *column_of(const char *name, gs_cql_type type)
{
    static const char *const columns[][2] = {{"id", "e.id"},
                                             {"collection", "e.collection"},
                                             {"geometry", "e.geometry"},
                                             {GS_CLOUD_COVER, "e.cloud_cover"}};
    for (size_t i = 0; i < GS_COUNT(columns); i++)
        if (is_named(name, columns[i][0]))
            return columns[i][1];
    return type == GS_CQL_TIME && is_named(name, "datetime") ? "e.time_us" : NULL;
}

static gs_status check_name(const char *name, gs_error *err)
{
    if (strpbrk(name, "\"\\") || strstr(name, "://") || is_named(name, "assets") ||
        is_named(name, "links"))
        return gs_fail(err, GS_BAD_INPUT, "\"%s\" cannot be searched", name);
    return GS_OK;
}

/* With `as_item` it stands for each item of the property in turn. */
static void append_property(const gs_search_plan *plan, const char *name, gs_cql_type type,
                            bool as_item, gs_buffer *sql)
{
    static const char *const readers[] = {[GS_CQL_ANY] = "",
                                          [GS_CQL_NUMBER] = "as_number",
                                          [GS_CQL_TEXT] = "as_text",
                                          [GS_CQL_TIME] = "as_time"};
    const char *column = as_item ? "item.value" : column_of(name, type);
    gs_buffer_printf(sql, "%s(",
                     type == GS_CQL_TIME && is_named(name, "datetime") ? "" : readers[type]);
    if (column)
        gs_buffer_printf(sql, "%s", column);
    else
        append_from_document(plan, name, "->>", sql);
    gs_buffer_printf(sql, ")");
}

gs_status gs_cql_check_sort_key(const char *name, gs_error *err)
{
    return is_named(name, "geometry") ? gs_fail(err, GS_BAD_INPUT, "geometry has no order")
                                      : check_name(name, err);
}

void gs_cql_append_sort_key(const gs_search_plan *plan, const char *name, gs_buffer *sql)
{
    gs_cql_type type = gs_cql_names_time(name) ? GS_CQL_TIME : GS_CQL_ANY;
    gs_buffer_printf(sql, "%s(", type == GS_CQL_ANY && !column_of(name, type) ? "sort_key" : "");
    append_property(plan, name, type, false, sql);
    gs_buffer_printf(sql, ")");
}

/* ---- Values ---- */

static gs_status add_value(compiler *self, const json_t *node, gs_cql_type type)
{
    int64_t time_us;
    if (++self->values > MAX_VALUES)
        return gs_fail(self->err, GS_BAD_INPUT, "it has more than %d values", MAX_VALUES);
    if (gs_cql_property(node)) {
        append_property(self->plan, gs_cql_property(node), type, node == self->listed, self->sql);
        return check_name(gs_cql_property(node), self->err);
    }
    if (type == GS_CQL_TIME) {
        if (!gs_cql_read_time(node, &time_us))
            return gs_fail(self->err, GS_BAD_INPUT,
                           "expected a time such as TIMESTAMP('2024-06-01T00:00:00Z')");
        gs_buffer_printf(self->sql, "%" PRId64, time_us);
    } else if (gs_cql_is_op(node, "casei") && !gs_cql_is_op(gs_cql_argument(node, 0), "casei")) {
        gs_buffer_printf(self->sql, "casei(");
        gs_status status = add_value(self, gs_cql_argument(node, 0), GS_CQL_TEXT);
        gs_buffer_printf(self->sql, ")");
        return status;
    } else if (json_is_string(node)) {
        append_quoted(self->sql, json_string_value(node));
    } else if (json_is_real(node)) {
        gs_number_append_double(self->sql, json_real_value(node));
    } else if (json_is_integer(node) || json_is_boolean(node)) {
        gs_number_append_int64(self->sql, json_integer_value(node) + json_is_true(node));
    } else {
        return gs_fail(self->err, GS_BAD_INPUT, "expected a property, a number, text or a time");
    }
    return GS_OK;
}

/* ---- Predicates ---- */

static void narrow_time(gs_search_plan *plan, const char *op, const json_t *values)
{
    static const char *const from_first[] = {"=", ">", ">=", "between"};
    static const char *const until_last[] = {"=", "<", "<=", "between"};
    int64_t first_us = json_integer_value(json_array_get(values, 0)),
            last_us = json_integer_value(json_array_get(values, json_array_size(values) - 1));
    if (gs_text_is_among(op, from_first))
        plan->earliest_us = GS_MAX(plan->earliest_us, first_us);
    if (gs_text_is_among(op, until_last))
        plan->latest_us = GS_MIN(plan->latest_us, last_us);
}

static bool is_facet_test(const gs_cql_comparison *test)
{
    static const char *const facets[] = {"id", "collection", "platform"};
    static const char *const ops[] = {"=", "in"};
    bool is_indexed = test->type == GS_CQL_TEXT && !test->ignores_case &&
                      gs_text_is_among(test->op, ops) && gs_text_is_among(test->property, facets);
    for (size_t i = 0; is_indexed && i < json_array_size(test->values); i++) {
        gs_bytes text = gs_json_bytes(json_array_get(test->values, i));
        is_indexed = text.size > 0 && !gs_holds_link(text);
    }
    return is_indexed;
}

/* Lets the index do what it can for a comparison that every match must meet. */
static void narrow(gs_search_plan *plan, const json_t *node)
{
    gs_cql_comparison test;
    bool is_plain = gs_cql_read_comparison(node, &test);
    if (is_plain && test.type == GS_CQL_TIME && is_named(test.property, "datetime"))
        narrow_time(plan, test.op, test.values);
    else if (is_plain && is_facet_test(&test))
        gs_search_plan_require_facet(plan, test.property, test.values);
    json_decref(test.values);
}

static gs_status add_intersects(compiler *self, const json_t *node, bool required)
{
    size_t shape_at = is_named(gs_cql_property(gs_cql_argument(node, 0)), "geometry");
    if (!is_named(gs_cql_property(gs_cql_argument(node, !shape_at)), "geometry") ||
        !gs_cql_argument(node, shape_at))
        return gs_fail(self->err, GS_BAD_INPUT, "S_INTERSECTS takes \"geometry\" and a shape");
    gs_search_shape shape = {.condition = node, .is_required = required};
    gs_status status =
        gs_search_plan_read_shape(gs_cql_argument(node, shape_at), &shape.geometry, self->err);
    if (status == GS_OK)
        gs_search_plan_touch(self->plan, shape);
    return status;
}

static gs_status add_values(compiler *self, const json_t *list, gs_cql_type type)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < json_array_size(list); i++) {
        gs_buffer_printf(self->sql, "%s", i > 0 ? "," : "");
        status = add_value(self, json_array_get(list, i), type);
    }
    return status;
}

/* The first argument that may be a list, if any. */
static const json_t *find_listed(const json_t *comparison, gs_cql_type type)
{
    for (size_t i = 0; gs_cql_argument(comparison, i) && !gs_cql_is_op(comparison, "isNull"); i++) {
        const json_t *node = gs_cql_argument(comparison, i);
        node = gs_cql_is_op(node, "casei") ? gs_cql_argument(node, 0) : node;
        const char *name = gs_cql_property(node);
        if (name && !column_of(name, type))
            return node;
    }
    return NULL;
}

/* A list meets a comparison if any of its items does, and "<>" if all do. To json_each, a single
 * value is a list of one, and the members of an object have text for keys. */
static gs_status add_form(compiler *self, const json_t *node, const char *form)
{
    gs_cql_type type = gs_cql_type_compared(node);
    self->listed = find_listed(node, type);
    if (self->listed)
        gs_buffer_printf(self->sql, "SELECT %s(", gs_cql_is_op(node, "<>") ? "min" : "max");
    gs_status status = GS_OK;
    for (size_t next = 0; *form && status == GS_OK; form++)
        if (*form == '?')
            status = add_value(self, gs_cql_argument(node, next++), type);
        else if (*form == '*')
            status = add_values(self, gs_cql_argument(node, next++), type);
        else
            gs_buffer_append(self->sql, form, 1);
    if (self->listed) {
        gs_buffer_printf(self->sql, ") FROM json_each(");
        append_from_document(self->plan, gs_cql_property(self->listed), "->", self->sql);
        gs_buffer_printf(self->sql, ") item WHERE typeof(item.key) <> 'text'");
    }
    return status;
}

static gs_status add_comparison(compiler *self, const json_t *node, bool required)
{
    /* In the SQL, "?" is the next argument and "*" the items of one. */
    static const struct {
        const char *op, *sql;
        size_t arguments;
    } forms[] = {
        {"=", "? = ?", 2},          {"<>", "? <> ?", 2},
        {"<", "? < ?", 2},          {"<=", "? <= ?", 2},
        {">", "? > ?", 2},          {">=", "? >= ?", 2},
        {"in", "? IN (*)", 2},      {"like", "? LIKE ? ESCAPE '\\'", 2},
        {"isNull", "? IS NULL", 1}, {"between", "? BETWEEN ? AND ?", 3},
    };
    size_t form = 0;
    while (form < GS_COUNT(forms) && !gs_cql_is_op(node, forms[form].op))
        form++;
    const char *op = gs_json_text_or_null(node, "op");
    if (!op)
        return gs_fail(self->err, GS_BAD_INPUT, "expected a comparison");
    if (form == GS_COUNT(forms))
        return gs_fail(self->err, GS_BAD_INPUT, "\"%s\" is not supported", op);
    const json_t *arguments = json_object_get(node, "args");
    if (json_array_size(arguments) != forms[form].arguments ||
        (gs_cql_is_op(node, "in") && !json_is_array(gs_cql_argument(node, 1))))
        return gs_fail(self->err, GS_BAD_INPUT, "\"%s\" has the wrong arguments", op);

    gs_status status = add_form(self, node, forms[form].sql);
    if (status == GS_OK && required)
        narrow(self->plan, node);
    return status;
}

/* The drafts of CQL2 gave BETWEEN its two bounds as a list. */
static gs_status add_draft_between(compiler *self, const json_t *node, bool required)
{
    json_t *arguments = json_pack("[O]", gs_cql_argument(node, 0));
    json_array_extend(arguments, (json_t *)gs_cql_argument(node, 1));
    json_t *between = json_pack("{s:s, s:o}", "op", "between", "args", arguments);
    gs_status status = add_comparison(self, between, required);
    json_decref(between);
    return status;
}

/* `required` says that no record matches the filter without meeting this. */
static gs_status add_predicate(compiler *self, const json_t *node, bool required, int depth)
{
    if (++self->predicates > MAX_PREDICATES || depth > GS_CQL_MAX_DEPTH)
        return gs_fail(self->err, GS_BAD_INPUT, "it has more than %d conditions, or %d levels",
                       MAX_PREDICATES, GS_CQL_MAX_DEPTH);
    size_t count = json_array_size(json_object_get(node, "args"));
    bool is_and = gs_cql_is_op(node, "and"), is_not = gs_cql_is_op(node, "not") && count == 1;
    gs_status status = GS_OK;
    gs_buffer_printf(self->sql, "(%s", is_not ? "NOT " : "");
    if (json_is_boolean(node))
        gs_buffer_printf(self->sql, "%d", json_is_true(node));
    else if (is_not || ((is_and || gs_cql_is_op(node, "or")) && count > 0))
        for (size_t i = 0; status == GS_OK && i < count; i++) {
            gs_buffer_printf(self->sql, "%s", i == 0 ? "" : is_and ? " AND " : " OR ");
            status = add_predicate(self, gs_cql_argument(node, i), required && is_and, depth + 1);
        }
    else if (gs_cql_is_op(node, "s_intersects"))
        status = add_intersects(self, node, required);
    else if (gs_cql_is_op(node, "between") && count == 2)
        status = add_draft_between(self, node, required);
    else
        status = add_comparison(self, node, required);
    gs_buffer_printf(self->sql, ")");
    return status;
}

gs_status gs_cql_add_filter(gs_search_plan *plan, const json_t *filter, gs_error *err)
{
    const char *language = gs_json_text_or_null(plan->search->parameters, "filter-lang"),
               *crs = gs_json_text_or_null(plan->search->parameters, "filter-crs");
    if (language && strcmp(language, "cql2-text") != 0 && strcmp(language, "cql2-json") != 0)
        return gs_fail(err, GS_BAD_INPUT, "filter-lang must be cql2-text or cql2-json");
    if (crs && !gs_text_ends_in(crs, "CRS84"))
        return gs_fail(err, GS_BAD_INPUT, "filter-crs must be CRS84");
    gs_status status = GS_OK;
    if (json_is_string(filter))
        status = gs_cql_from_text(json_string_value(filter), &plan->filter, err);
    else
        plan->filter = json_incref((json_t *)filter);
    gs_buffer_printf(&plan->where, " AND ");
    compiler self = {.plan = plan, .sql = &plan->where, .err = err};
    if (status == GS_OK)
        status = add_predicate(&self, plan->filter, true, 0);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "filter");
}

#include "catalog/search/cql.h"

#include "catalog/record.h"
#include "core/number.h"
#include "core/text.h"

#include <inttypes.h>
#include <strings.h>

enum {
    MAX_PREDICATES = 1000,
    MAX_VALUES = 10000,
};

/* Values of different types are neither equal nor in order, so a property is read as the type of
 * what it is compared with. A later type overrules an earlier. */
typedef enum {
    ANY,
    NUMBER,
    TEXT,
    TIME,
} value_type;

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

const char *gs_cql_bare_name(const char *name)
{
    static const char prefix[] = "properties.";
    return gs_text_starts_with(name, prefix) ? name + strlen(prefix) : name;
}

static bool is_named(const char *name, const char *wanted)
{
    return name && strcmp(gs_cql_bare_name(name), wanted) == 0;
}

static bool names_time(const char *name)
{
    return is_named(name, "datetime") || is_named(name, "start_datetime") ||
           is_named(name, "end_datetime") || is_named(name, "created") || is_named(name, "updated");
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
static const char *column_of(const char *name, value_type type)
{
    static const char *const columns[][2] = {{"id", "e.id"},
                                             {"collection", "e.collection"},
                                             {"geometry", "e.geometry"},
                                             {"eo:cloud_cover", "e.cloud_cover"}};
    for (size_t i = 0; i < GS_COUNT(columns); i++)
        if (is_named(name, columns[i][0]))
            return columns[i][1];
    return type == TIME && is_named(name, "datetime") ? "e.time_us" : NULL;
}

/* With `as_item` it stands for each item of the property in turn. */
static gs_status append_property(const gs_search_plan *plan, const char *name, value_type type,
                                 bool as_item, gs_buffer *sql, gs_error *err)
{
    static const char *const readers[] = {
        [ANY] = "", [NUMBER] = "as_number", [TEXT] = "as_text", [TIME] = "as_time"};
    const char *column = as_item ? "item.value" : column_of(name, type),
               *bare = gs_cql_bare_name(name);
    if (strpbrk(bare, "\"\\") || strstr(bare, "://") || is_named(name, "assets") ||
        is_named(name, "links"))
        return gs_fail(err, GS_BAD_INPUT, "\"%s\" cannot be searched", bare);
    gs_buffer_printf(sql, "%s(", type == TIME && is_named(name, "datetime") ? "" : readers[type]);
    if (column)
        gs_buffer_printf(sql, "%s", column);
    else
        append_from_document(plan, bare, "->>", sql);
    gs_buffer_printf(sql, ")");
    return GS_OK;
}

gs_status gs_cql_append_property(const gs_search_plan *plan, const char *name, gs_buffer *sql,
                                 gs_error *err)
{
    if (is_named(name, "geometry"))
        return gs_fail(err, GS_BAD_INPUT, "geometry has no order");
    return append_property(plan, name, names_time(name) ? TIME : ANY, false, sql, err);
}

/* ---- Values ---- */

static bool is_op(const json_t *node, const char *op)
{
    return strcasecmp(gs_json_text(node, "op"), op) == 0;
}

static const json_t *argument(const json_t *node, size_t index)
{
    return json_array_get(json_object_get(node, "args"), index);
}

static const char *time_text(const json_t *node)
{
    const char *text = gs_json_text_or_null(node, "timestamp");
    return text ? text : gs_json_text_or_null(node, "date");
}

static value_type type_of(const json_t *node)
{
    value_type type = time_text(node) || names_time(gs_json_text_or_null(node, "property")) ? TIME
                      : json_is_string(node) || is_op(node, "casei")                        ? TEXT
                      : json_is_number(node) || json_is_boolean(node)                       ? NUMBER
                                                                                            : ANY;
    for (size_t i = 0; i < json_array_size(node); i++) {
        value_type item = type_of(json_array_get(node, i));
        type = GS_MAX(type, item);
    }
    return type;
}

static bool read_time(const json_t *node, int64_t *time_us)
{
    const char *text = json_is_string(node) ? json_string_value(node) : time_text(node);
    return text && gs_timestamp_parse(gs_bytes_of(text), time_us);
}

static gs_status add_value(compiler *self, const json_t *node, value_type type)
{
    int64_t time_us;
    if (++self->values > MAX_VALUES)
        return gs_fail(self->err, GS_BAD_INPUT, "it has more than %d values", MAX_VALUES);
    if (gs_json_text_or_null(node, "property"))
        return append_property(self->plan, gs_json_text_or_null(node, "property"), type,
                               node == self->listed, self->sql, self->err);
    if (type == TIME) {
        if (!read_time(node, &time_us))
            return gs_fail(self->err, GS_BAD_INPUT,
                           "expected a time such as TIMESTAMP('2024-06-01T00:00:00Z')");
        gs_buffer_printf(self->sql, "%" PRId64, time_us);
    } else if (is_op(node, "casei") && !is_op(argument(node, 0), "casei")) {
        gs_buffer_printf(self->sql, "casei(");
        gs_status status = add_value(self, argument(node, 0), TEXT);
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

/* Lets the index do what it can for a comparison that every match must meet. */
static void narrow(gs_search_plan *plan, const json_t *node)
{
    const char *name = gs_json_text_or_null(argument(node, 0), "property");
    const json_t *value = argument(node, 1);
    int64_t time_us;
    if (is_named(name, "datetime") && read_time(value, &time_us)) {
        if (is_op(node, "=") || is_op(node, ">") || is_op(node, ">=") || is_op(node, "between"))
            plan->earliest_us = GS_MAX(plan->earliest_us, time_us);
        if (is_op(node, "=") || is_op(node, "<") || is_op(node, "<=") ||
            read_time(argument(node, 2), &time_us))
            plan->latest_us = GS_MIN(plan->latest_us, time_us);
    }
    if (!(is_op(node, "=") || is_op(node, "in")) ||
        !(is_named(name, "id") || is_named(name, "collection") || is_named(name, "platform")))
        return;
    json_t *values = json_is_array(value) ? json_copy((json_t *)value) : json_pack("[O]", value);
    bool are_indexed = true;
    for (size_t i = 0; i < json_array_size(values); i++) {
        const char *text = json_string_value(json_array_get(values, i));
        are_indexed &= text && *text && !gs_holds_link(gs_bytes_of(text));
    }
    if (are_indexed)
        gs_search_plan_require_facet(plan, gs_cql_bare_name(name), values);
    json_decref(values);
}

static gs_status add_intersects(compiler *self, const json_t *node, bool required)
{
    size_t shape_at = is_named(gs_json_text_or_null(argument(node, 0), "property"), "geometry");
    if (!is_named(gs_json_text_or_null(argument(node, !shape_at), "property"), "geometry") ||
        !argument(node, shape_at))
        return gs_fail(self->err, GS_BAD_INPUT, "S_INTERSECTS takes \"geometry\" and a shape");
    GEOSGeometry *shape;
    gs_status status = gs_search_plan_read_shape(argument(node, shape_at), &shape, self->err);
    if (status == GS_OK)
        gs_search_plan_touch(self->plan, shape, required, self->sql);
    return status;
}

static gs_status add_values(compiler *self, const json_t *list, value_type type)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < json_array_size(list); i++) {
        gs_buffer_printf(self->sql, "%s", i > 0 ? "," : "");
        status = add_value(self, json_array_get(list, i), type);
    }
    return status;
}

/* The first argument that may be a list, if any. */
static const json_t *find_listed(const json_t *comparison, value_type type)
{
    for (size_t i = 0; argument(comparison, i) && !is_op(comparison, "isNull"); i++) {
        const json_t *node = argument(comparison, i);
        node = is_op(node, "casei") ? argument(node, 0) : node;
        const char *name = gs_json_text_or_null(node, "property");
        if (name && !column_of(name, type))
            return node;
    }
    return NULL;
}

/* A list meets a comparison if any of its items does, and "<>" if all do. To json_each, a single
 * value is a list of one, and the members of an object have text for keys. */
static gs_status add_form(compiler *self, const json_t *node, const char *form)
{
    value_type type = is_op(node, "like")     ? TEXT
                      : is_op(node, "isNull") ? ANY
                                              : type_of(json_object_get(node, "args"));
    self->listed = find_listed(node, type);
    if (self->listed)
        gs_buffer_printf(self->sql, "SELECT %s(", is_op(node, "<>") ? "min" : "max");
    gs_status status = GS_OK;
    for (size_t next = 0; *form && status == GS_OK; form++)
        if (*form == '?')
            status = add_value(self, argument(node, next++), type);
        else if (*form == '*')
            status = add_values(self, argument(node, next++), type);
        else
            gs_buffer_append(self->sql, form, 1);
    if (self->listed) {
        gs_buffer_printf(self->sql, ") FROM json_each(");
        append_from_document(self->plan,
                             gs_cql_bare_name(gs_json_text_or_null(self->listed, "property")), "->",
                             self->sql);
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
    while (form < GS_COUNT(forms) && !is_op(node, forms[form].op))
        form++;
    const char *op = gs_json_text_or_null(node, "op");
    if (!op)
        return gs_fail(self->err, GS_BAD_INPUT, "expected a comparison");
    if (form == GS_COUNT(forms))
        return gs_fail(self->err, GS_BAD_INPUT, "\"%s\" is not supported", op);
    const json_t *arguments = json_object_get(node, "args");
    if (json_array_size(arguments) != forms[form].arguments ||
        (is_op(node, "in") && !json_is_array(argument(node, 1))))
        return gs_fail(self->err, GS_BAD_INPUT, "\"%s\" has the wrong arguments", op);

    gs_status status = add_form(self, node, forms[form].sql);
    if (status == GS_OK && required)
        narrow(self->plan, node);
    return status;
}

/* The drafts of CQL2 gave BETWEEN its two bounds as a list. */
static gs_status add_draft_between(compiler *self, const json_t *node, bool required)
{
    json_t *arguments = json_pack("[O]", argument(node, 0));
    json_array_extend(arguments, (json_t *)argument(node, 1));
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
    bool is_and = is_op(node, "and"), is_not = is_op(node, "not") && count == 1;
    gs_status status = GS_OK;
    gs_buffer_printf(self->sql, "(%s", is_not ? "NOT " : "");
    if (json_is_boolean(node))
        gs_buffer_printf(self->sql, "%d", json_is_true(node));
    else if (is_not || ((is_and || is_op(node, "or")) && count > 0))
        for (size_t i = 0; status == GS_OK && i < count; i++) {
            gs_buffer_printf(self->sql, "%s", i == 0 ? "" : is_and ? " AND " : " OR ");
            status = add_predicate(self, argument(node, i), required && is_and, depth + 1);
        }
    else if (is_op(node, "s_intersects"))
        status = add_intersects(self, node, required);
    else if (is_op(node, "between") && count == 2)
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
    json_t *parsed = NULL;
    gs_status status =
        json_is_string(filter) ? gs_cql_from_text(json_string_value(filter), &parsed, err) : GS_OK;
    gs_buffer_printf(&plan->where, " AND ");
    compiler self = {.plan = plan, .sql = &plan->where, .err = err};
    if (status == GS_OK)
        status = add_predicate(&self, parsed ? parsed : filter, true, 0);
    json_decref(parsed);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "filter");
}

#include "serve/coverage/filters.h"

#include "core/json.h"
#include "io/duckdb/quoting.h"

gs_status gs_view_check_column(const gs_schema *events, const char *name, gs_error *err)
{
    const gs_column *column = gs_batch_find(events, name);
    if (!column || gs_type_is_nested(column->type))
        return gs_fail(err, GS_BAD_INPUT, "the events have no column \"%s\" of single values",
                       name);
    return GS_OK;
}

/* As text, which DuckDB casts to the column's type. */
static void append_value(gs_buffer *sql, const json_t *value)
{
    char *text = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);
    gs_sql_append_string(sql, text ? gs_bytes_of(text) : gs_json_bytes(value));
    free(text);
}

static void append_values(gs_buffer *sql, const char *column, const json_t *values)
{
    bool has_null = false;
    size_t count = 0;
    gs_buffer_printf(sql, " AND (");
    gs_sql_append_name(sql, column);
    gs_buffer_printf(sql, " IN (");
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        has_null |= json_is_null(value);
        if (json_is_null(value))
            continue;
        gs_buffer_append(sql, ",", count++ > 0);
        append_value(sql, value);
    }
    gs_buffer_printf(sql, count > 0 ? ")" : "NULL)");
    if (has_null) {
        gs_buffer_printf(sql, " OR ");
        gs_sql_append_name(sql, column);
        gs_buffer_printf(sql, " IS NULL");
    }
    gs_buffer_printf(sql, ")");
}

/* Cast to the type of a column of integers or decimals, a number could be rounded or overflow. */
static void append_bound(gs_buffer *sql, const gs_column *column, const char *comparison,
                         const json_t *bound)
{
    if (!bound)
        return;
    gs_buffer_printf(sql, " AND ");
    gs_sql_append_name(sql, column->name);
    gs_buffer_printf(sql, " %s ", comparison);
    append_value(sql, bound);
    gs_kind kind = column->type.kind;
    bool is_whole = kind == GS_INT32 || kind == GS_INT64;
    if (is_whole && json_is_integer(bound))
        gs_buffer_printf(sql, "::BIGINT");
    else if ((is_whole || kind == GS_DECIMAL) && json_is_number(bound))
        gs_buffer_printf(sql, "::DOUBLE");
}

static gs_status read_filter(json_t *filter, const gs_schema *events, gs_view_filters *out,
                             gs_error *err)
{
    const char *name;
    json_t *values = NULL, *least = NULL, *most = NULL;
    if (json_unpack(filter, "{ss s?o s?o s?o !}", "column", &name, "values", &values, "min", &least,
                    "max", &most) != 0 ||
        (values && !json_is_array(values)))
        return gs_fail(err, GS_BAD_INPUT,
                       "a filter has a column, and a list of values or a min and a max");
    if (gs_view_check_column(events, name, err) != GS_OK)
        return GS_BAD_INPUT;
    const gs_column *column = gs_batch_find(events, name);
    gs_strings_add(&out->columns, column->name);
    if (values)
        append_values(&out->sql, column->name, values);
    append_bound(&out->sql, column, ">=", least);
    append_bound(&out->sql, column, "<=", most);
    /* To DuckDB, NaN is greater than any number. */
    if (least && !most && (column->type.kind == GS_FLOAT32 || column->type.kind == GS_FLOAT64)) {
        json_t *infinity = json_string("infinity");
        append_bound(&out->sql, column, "<=", infinity);
        json_decref(infinity);
    }
    return GS_OK;
}

gs_status gs_view_filters_add(gs_view_filters *filters, const json_t *list, const gs_schema *events,
                              gs_error *err)
{
    gs_status status =
        !list || json_is_array(list) ? GS_OK : gs_fail(err, GS_BAD_INPUT, "filters is a list");
    for (size_t i = 0; status == GS_OK && i < json_array_size(list); i++)
        status = read_filter(json_array_get(list, i), events, filters, err);
    return status;
}

void gs_view_filters_free(gs_view_filters *filters)
{
    gs_strings_free(&filters->columns);
    gs_buffer_free(&filters->sql);
}

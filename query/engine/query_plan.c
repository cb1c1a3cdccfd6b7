#include "query/engine/statement.h"

#include "core/json.h"
#include "query/sql/syntax.h"

#include <strings.h>

/* A column of the table, or a monotonic function of it such as a timestamp's date. */
typedef struct {
    const gs_column *column; /* NULL if it is neither */
    int64_t unit, span;      /* a value v stands for those from v * unit to v * unit + span */
} operand;

typedef struct {
    operand value;
    const json_t *among; /* if set, the column is whether `value` is one of these */
} plan_column;

/* The rows of one table reference on their way up the plan, while only filters have dropped any. */
typedef struct {
    const gs_execution *execution;
    gs_table_ref *table_ref; /* NULL for any other rows */
    GS_LIST(plan_column) columns;
    gs_condition condition;
} stream;

static plan_column column_at(const stream *rows, const json_t *number)
{
    size_t index = (size_t)json_integer_value(number);
    return json_is_integer(number) && index < rows->columns.count ? rows->columns.items[index]
                                                                  : (plan_column){0};
}

static plan_column column_of(const stream *rows, const json_t *expression)
{
    return gs_syntax_is(expression, "type", "BOUND_REF")
               ? column_at(rows, json_object_get(expression, "index"))
               : (plan_column){0};
}

static const json_t *constant_of(const json_t *expression)
{
    return gs_syntax_is(expression, "type", "VALUE_CONSTANT") ? json_object_get(expression, "value")
                                                              : NULL;
}

/* ---- Operands ---- */

static operand operand_of(const stream *rows, const json_t *expression)
{
    plan_column plain = column_of(rows, expression);
    if (plain.value.column)
        return plain.among ? (operand){0} : plain.value;

    bool is_cast = gs_syntax_is(expression, "type", "OPERATOR_CAST");
    if (!is_cast && !gs_syntax_is(expression, "name", "date_trunc"))
        return (operand){0};
    operand inner = operand_of(rows, is_cast ? json_object_get(expression, "child")
                                             : gs_syntax_child(expression, 1));
    const json_t *type = json_object_get(expression, "return_type");
    gs_kind kind = inner.column && inner.span == 0 ? inner.column->type.kind : GS_NULL;
    if (is_cast && kind == GS_INT32 && gs_syntax_is(type, "id", "BIGINT"))
        return inner;
    /* Only a statement that changes the engine can have left UTC. */
    if (kind != GS_TIMESTAMP_UTC || rows->execution->is_engine_changed)
        return (operand){0};

    const json_t *part = constant_of(gs_syntax_child(expression, 0));
    bool is_date = gs_syntax_is(type, "id", "DATE");
    bool is_time = gs_syntax_is(type, "id", "TIMESTAMP") ||
                   gs_syntax_is(type, "id", "TIMESTAMP WITH TIME ZONE");
    int64_t step_us = is_cast                               ? (is_date ? GS_DAY_US : 1)
                      : gs_syntax_is(part, "value", "day")  ? GS_DAY_US
                      : gs_syntax_is(part, "value", "hour") ? GS_HOUR_US
                                                            : 0;
    return step_us > 0 && (is_date || is_time)
               ? (operand){inner.column, is_date ? GS_DAY_US : 1, step_us - 1}
               : (operand){0};
}

/* The column's values that give the operand the value `constant`. */
static bool values_for(operand of, const json_t *constant, gs_key_interval *out)
{
    const json_t *value = json_object_get(constant, "value");
    *out = (gs_key_interval){0};
    switch (of.column ? of.column->type.kind : GS_NULL) {
    case GS_STRING:
        out->low.text = out->high.text = gs_json_bytes(value);
        return json_is_string(value);
    case GS_FLOAT64:
        out->low = out->high = gs_sort_key_of_double(json_number_value(value));
        return json_is_number(value);
    case GS_INT32:
    case GS_INT64:
    case GS_DATE:
    case GS_TIMESTAMP:
    case GS_TIMESTAMP_UTC:
        return json_is_integer(value) &&
               !__builtin_mul_overflow(json_integer_value(value), of.unit, &out->low.number) &&
               !__builtin_add_overflow(out->low.number, of.span, &out->high.number);
    default:
        return false;
    }
}

/* ---- Conditions ---- */

static gs_condition among(const gs_column *column, gs_key_interval values, bool is_narrow)
{
    gs_condition condition = {.kind = GS_CONDITION_IN,
                              .column = column,
                              .is_narrow = is_narrow && column->type.kind != GS_FLOAT64};
    *gs_list_add(&condition.intervals) = values;
    return condition;
}

/* `constants` holds values, or expressions from `first` on. */
static gs_condition one_of(operand of, const json_t *constants, size_t first)
{
    gs_condition condition = {0};
    for (size_t i = first; i < json_array_size(constants); i++) {
        const json_t *item = json_array_get(constants, i);
        gs_key_interval values;
        if (!values_for(of, first > 0 ? constant_of(item) : item, &values)) {
            gs_condition_free(&condition);
            break;
        }
        if (i == first)
            condition = among(of.column, values, of.span == 0);
        else
            *gs_list_add(&condition.intervals) = values;
    }
    return condition;
}

typedef struct {
    const json_t *constant; /* NULL for no bound */
    bool is_strict;
} bound;

static gs_condition between(operand of, bound lower, bound upper)
{
    gs_key_interval values = {GS_LOWEST_KEY, GS_HIGHEST_KEY}, end;
    if (!of.column)
        return (gs_condition){0};
    bool is_counted = of.column->type.kind != GS_STRING;
    if (values_for(of, lower.constant, &end)) {
        values.low = end.low;
        values.low.number += lower.is_strict && is_counted && end.low.number < INT64_MAX;
    }
    if (values_for(of, upper.constant, &end)) {
        values.high = end.high;
        values.high.number -= upper.is_strict && is_counted && end.high.number > INT64_MIN;
    } else if (of.column->type.kind == GS_FLOAT64) {
        /* To DuckDB NaN is the greatest number, and statistics leave it out. */
        return (gs_condition){0};
    }
    return among(of.column, values, false);
}

static gs_condition comparison(const stream *rows, const json_t *expression)
{
    const json_t *left = json_object_get(expression, "left"),
                 *right = json_object_get(expression, "right");
    bool is_flipped = constant_of(left) != NULL;
    operand of = operand_of(rows, is_flipped ? right : left);
    const json_t *constant = constant_of(is_flipped ? left : right);
    const char *type = gs_json_text(expression, "type");
    gs_key_interval values;
    if (!values_for(of, constant, &values))
        return (gs_condition){0};
    if (strcmp(type, "COMPARE_EQUAL") == 0)
        return among(of.column, values, of.span == 0);
    bool is_less = strstr(type, "LESSTHAN");
    if (!is_less && !strstr(type, "GREATERTHAN"))
        return (gs_condition){0};
    bound only = {constant, !strstr(type, "OREQUALTO")};
    return is_less != is_flipped ? between(of, (bound){0}, only) : between(of, only, (bound){0});
}

static bool is_column(const stream *rows, const json_t *expression, const char *name)
{
    operand found = operand_of(rows, expression);
    return found.column && found.column == gs_batch_find(rows->table_ref->version->schema, name);
}

static gs_condition in_set(const stream *rows, const json_t *call)
{
    const json_t *number = gs_syntax_literal(gs_syntax_child(call, 0));
    const gs_column *geoid = gs_batch_find(rows->table_ref->version->schema, GS_GEOID);
    bool is_own_place = gs_syntax_child(call, 2)
                            ? is_column(rows, gs_syntax_child(call, 1), GS_LONGITUDE) &&
                                  is_column(rows, gs_syntax_child(call, 2), GS_LATITUDE)
                            : is_column(rows, gs_syntax_child(call, 1), GS_GEOID);
    if (!is_own_place || !geoid || geoid->type.kind != GS_INT64 || !json_is_integer(number) ||
        (size_t)json_integer_value(number) >= rows->execution->sets.count)
        return (gs_condition){0};
    gs_condition condition = {.kind = GS_CONDITION_IN, .column = geoid, .is_narrow = true};
    gs_cell_cover ranges =
        gs_shape_set_ranges(rows->execution->sets.items[json_integer_value(number)].set, SIZE_MAX);
    for (size_t i = 0; i < ranges.count; i++)
        *gs_list_add(&condition.intervals) =
            (gs_key_interval){{.number = ranges.items[i].first}, {.number = ranges.items[i].last}};
    free(ranges.items);
    return condition;
}

static gs_condition in_id_list(const stream *rows, const json_t *call)
{
    const json_t *number = gs_syntax_literal(gs_syntax_child(call, 0));
    const gs_column *column = operand_of(rows, gs_syntax_child(call, 1)).column;
    if (!column || !json_is_integer(number) ||
        (size_t)json_integer_value(number) >= rows->execution->id_lists.count)
        return (gs_condition){0};
    const gs_id_set *list = &rows->execution->id_lists.items[json_integer_value(number)];
    gs_condition condition = {.kind = GS_CONDITION_IN, .column = column, .is_narrow = true};
    for (size_t i = 0; i < list->ids.count; i++)
        *gs_list_add(&condition.intervals) =
            (gs_key_interval){{.number = list->ids.items[i]}, {.number = list->ids.items[i]}};
    return condition;
}

static gs_condition condition_of(const stream *rows, const json_t *expression);

static gs_condition joined(const stream *rows, gs_condition_kind kind, const json_t *expressions)
{
    gs_condition whole = condition_of(rows, json_array_get(expressions, 0));
    for (size_t i = 1; i < json_array_size(expressions); i++)
        whole = gs_condition_join(kind, whole, condition_of(rows, json_array_get(expressions, i)));
    return whole;
}

static bound bound_of(const json_t *expression, const char *key, const char *inclusive_key)
{
    return (bound){constant_of(json_object_get(expression, key)),
                   json_is_false(json_object_get(expression, inclusive_key))};
}

static gs_condition condition_of(const stream *rows, const json_t *expression)
{
    const json_t *children = json_object_get(expression, "children");
    plan_column mark = column_of(rows, expression);
    if (mark.among)
        return one_of(mark.value, mark.among, 0);
    if (gs_syntax_is(expression, "expression_class", "BOUND_CONJUNCTION"))
        return joined(rows,
                      gs_syntax_is(expression, "type", "CONJUNCTION_AND") ? GS_CONDITION_AND
                                                                          : GS_CONDITION_OR,
                      children);
    if (gs_syntax_is(expression, "expression_class", "BOUND_COMPARISON"))
        return comparison(rows, expression);
    if (gs_syntax_is(expression, "type", "COMPARE_IN"))
        return one_of(operand_of(rows, json_array_get(children, 0)), children, 1);
    if (gs_syntax_is(expression, "type", "COMPARE_BETWEEN"))
        return between(operand_of(rows, json_object_get(expression, "input")),
                       bound_of(expression, "lower", "lower_inclusive"),
                       bound_of(expression, "upper", "upper_inclusive"));
    if (gs_syntax_is(expression, "name", "gs_among"))
        return in_id_list(rows, expression);
    return gs_syntax_is(expression, "name", "gs_in") ? in_set(rows, expression) : (gs_condition){0};
}

/* ---- Operators ---- */

/* DuckDB may have copied a reference along with its CTE, and each copy has its own filters. */
static void end_stream(stream rows)
{
    gs_table_ref *table_ref = rows.table_ref;
    if (table_ref) {
        table_ref->condition =
            table_ref->is_planned
                ? gs_condition_join(GS_CONDITION_OR, table_ref->condition, rows.condition)
                : rows.condition;
        table_ref->is_planned = true;
    }
    free(rows.columns.items);
}

static stream begin_stream(const gs_execution *execution, const json_t *get)
{
    const json_t *first = json_array_get(json_object_get(get, "parameters"), 0);
    size_t number = (size_t)gs_json_int(first, "value");
    stream rows = {.execution = execution};
    if (number >= execution->table_refs.count)
        return rows;
    rows.table_ref = &execution->table_refs.items[number];
    const gs_columns *columns = &rows.table_ref->version->schema->columns;
    const json_t *indexes = json_object_get(get, "column_indexes");
    for (size_t i = 0; i < json_array_size(indexes); i++) {
        const json_t *index = json_object_get(json_array_get(indexes, i), "index");
        size_t place = (size_t)json_integer_value(index);
        bool is_real = json_is_integer(index) && place < columns->count;
        *gs_list_add(&rows.columns) =
            (plan_column){{is_real ? &columns->items[place] : NULL, 1, 0}, NULL};
    }
    return rows;
}

/* `picks` holds numbers or expressions. With none, the columns stay as they are. */
static void project(stream *rows, const json_t *picks)
{
    stream before = *rows;
    if (json_array_size(picks) == 0)
        return;
    rows->columns = (__typeof__(rows->columns)){0};
    for (size_t i = 0; i < json_array_size(picks); i++) {
        const json_t *pick = json_array_get(picks, i);
        *gs_list_add(&rows->columns) =
            json_is_integer(pick) ? column_at(&before, pick) : column_of(&before, pick);
    }
    free(before.columns.items);
}

/* A long IN list becomes a join that marks the rows. */
static const json_t *list_joined_by(const json_t *step)
{
    const json_t *conditions = json_object_get(step, "conditions"),
                 *list = gs_syntax_child(step, 1);
    const json_t *only = json_array_size(conditions) == 1 ? json_array_get(conditions, 0) : NULL;
    bool is_list = gs_syntax_is(step, "type", "LOGICAL_COMPARISON_JOIN") &&
                   gs_syntax_is(step, "join_type", "MARK") &&
                   gs_syntax_is(list, "type", "LOGICAL_CHUNK_GET") &&
                   gs_syntax_is(only, "comparison", "COMPARE_EQUAL") &&
                   gs_syntax_is(json_object_get(only, "right"), "type", "BOUND_REF");
    return is_list
               ? json_array_get(json_object_get(json_object_get(list, "collection"), "values"), 0)
               : NULL;
}

static stream follow(const gs_execution *execution, const json_t *step)
{
    if (gs_syntax_is(step, "type", "LOGICAL_GET") && gs_syntax_is(step, "name", "gs_scan"))
        return begin_stream(execution, step);
    const json_t *list = list_joined_by(step), *expressions = json_object_get(step, "expressions");
    bool is_filter = gs_syntax_is(step, "type", "LOGICAL_FILTER");
    if (!list && !is_filter && !gs_syntax_is(step, "type", "LOGICAL_PROJECTION")) {
        for (size_t i = 0; gs_syntax_child(step, i); i++)
            end_stream(follow(execution, gs_syntax_child(step, i)));
        return (stream){.execution = execution};
    }
    stream rows = follow(execution, gs_syntax_child(step, 0));
    if (rows.table_ref && list) {
        const json_t *equality = json_array_get(json_object_get(step, "conditions"), 0);
        plan_column mark = {operand_of(&rows, json_object_get(equality, "left")), list};
        project(&rows, json_object_get(step, "left_projection_map"));
        *gs_list_add(&rows.columns) = mark;
    } else if (rows.table_ref && is_filter) {
        rows.condition = gs_condition_join(GS_CONDITION_AND, rows.condition,
                                           joined(&rows, GS_CONDITION_AND, expressions));
        project(&rows, json_object_get(step, "projection_map"));
    } else if (rows.table_ref) {
        project(&rows, expressions);
    }
    return rows;
}

void gs_query_plan_derive_conditions(gs_execution *execution)
{
    const json_t *plans = json_object_get(execution->plan, "plans");
    if (json_array_size(plans) == 1)
        end_stream(follow(execution, json_array_get(plans, 0)));
    for (size_t i = 0; i < execution->table_refs.count; i++)
        gs_condition_normalise(&execution->table_refs.items[i].condition);
}

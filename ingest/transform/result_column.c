#include "ingest/transform/result_column.h"

#include "core/cast.h"
#include "core/number.h"
#include "ingest/source/files/survey.h"
#include "ingest/transform/readings.h"

#include <math.h>

enum {
    HUGEINT_DIGITS = 38
};

static void replace(gs_column *column, gs_column with)
{
    gs_column_free(column);
    *column = with;
}

/* Does nothing unless every value fits. */
static void convert_to_long(gs_column *column)
{
    gs_column longs = gs_column_new(column->name, gs_type_of(GS_INT64));
    if (gs_cast_append(&longs, column, NULL) == 0)
        replace(column, longs);
    else
        gs_column_free(&longs);
}

static void convert_to_double(gs_column *decimals)
{
    gs_column doubles = gs_column_new(decimals->name, gs_type_of(GS_FLOAT64));
    double *values = gs_column_extend(&doubles, decimals->rows),
           unit = pow(10, decimals->type.scale);
    for (size_t row = 0; row < decimals->rows; row++) {
        gs_int128 unscaled;
        memcpy(&unscaled, decimals->values.data + row * sizeof unscaled, sizeof unscaled);
        values[row] = (double)unscaled / unit;
        if (gs_column_is_null(decimals, row))
            gs_column_set_null(&doubles, row);
    }
    replace(decimals, doubles);
}

static bool has_decimals(const gs_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].type.kind == GS_DECIMAL || has_decimals(&columns->items[i].children))
            return true;
    return false;
}

/* DuckDB makes a decimal of "index * 0.5" and a HUGEINT of a sum, which nobody has asked for. */
static void simplify_decimal(gs_column *column)
{
    if (column->type.scale > 0)
        convert_to_double(column);
    else if (column->type.length == HUGEINT_DIGITS)
        convert_to_long(column);
}

/* Whether an input that has whole numbers now may have fractions later, as any but an id may. */
static bool may_get_fractions(const gs_batch *inputs)
{
    for (size_t i = 0; i < inputs->columns.count; i++) {
        const gs_column *input = &inputs->columns.items[i];
        if (gs_column_is_untyped(input) && gs_cast_storage_type(input).kind != GS_INT64)
            return true;
    }
    return false;
}

static void choose_type(gs_column *part, const gs_expression *expression, const gs_batch *inputs)
{
    if (expression->is_cast)
        return;
    if (part->type.kind == GS_DECIMAL && !has_decimals(&inputs->columns))
        simplify_decimal(part);
    if (gs_inputs_are_typed(inputs))
        return;
    if (part->type.kind == GS_INT32)
        convert_to_long(part);
    if (gs_column_value_count(part) > 0)
        return;
    /* Its type is only that of the reading which was chosen for a null. */
    gs_column nulls = gs_column_new(part->name, gs_type_of(GS_NULL));
    gs_column_add_nulls(&nulls, part->rows);
    replace(part, nulls);
}

/* Ends with a null. Where the parts' types differ, it is text for the table to type. */
static gs_column concatenate(gs_batches *parts, size_t index)
{
    gs_columns widest = {0};
    for (size_t i = 0; i < parts->count; i++)
        gs_survey_add(&widest, &(gs_columns){&parts->items[i].columns.items[index], 1, 1}, false);
    gs_column all = widest.count ? widest.items[0] : gs_column_new("", gs_type_of(GS_NULL));
    free(widest.items);
    for (size_t i = 0; i < parts->count; i++) {
        const gs_column *part = &parts->items[i].columns.items[index];
        all.guessed |= part->type.kind != GS_NULL && part->type.kind != all.type.kind;
        gs_cast_append(&all, part, NULL);
    }
    gs_column_add_nulls(&all, 1);
    return all;
}

static gs_column join(gs_batches *parts, size_t index, const uint32_t *places, size_t rows)
{
    if (parts->count == 1 && parts->items[0].rows == rows) {
        gs_column whole = parts->items[0].columns.items[index];
        parts->items[0].columns.items[index] = (gs_column){0};
        return whole;
    }
    gs_column all = concatenate(parts, index), ordered = gs_column_like(&all);
    uint32_t *order = gs_resize(NULL, rows, sizeof *order);
    for (size_t row = 0; row < rows; row++)
        order[row] = GS_MIN(places[row], (uint32_t)all.rows - 1);
    gs_column_gather(&ordered, &all, order, rows);
    free(order);
    gs_column_free(&all);
    return ordered;
}

gs_column gs_result_column(const gs_expression *expression, const gs_batch *inputs,
                           gs_batches *parts, size_t index, const uint32_t *places)
{
    for (size_t i = 0; i < parts->count; i++)
        choose_type(&parts->items[i].columns.items[index], expression, inputs);
    gs_column result = join(parts, index, places, inputs->rows);
    gs_kind kind = result.type.kind;
    result.guessed |= kind == GS_NULL || ((kind == GS_INT64 || kind == GS_FLOAT64) &&
                                          !expression->is_cast && may_get_fractions(inputs));
    gs_column_rename(&result, expression->field ? expression->field : "");
    return result;
}

#include "ingest/transform/filter.h"

#include "ingest/mapping/names.h"
#include "ingest/transform/compute.h"

struct gs_filter {
    gs_evaluator *evaluator;
    gs_expression condition;
};

gs_status gs_filter_open(const char *section, const char *sql, const char *time_zone,
                         gs_filter **out, gs_error *err)
{
    gs_filter *filter = gs_alloc(1, sizeof *filter);
    filter->condition = (gs_expression){.section = section, .sql = sql};
    gs_status status = gs_evaluator_new(time_zone, &filter->evaluator, err);
    if (status == GS_OK)
        status = gs_expression_parse(&filter->condition, filter->evaluator, false, err);
    if (status == GS_OK)
        status = gs_filter_check(filter, &(gs_schema){0}, err);
    if (status != GS_OK)
        gs_filter_close(filter);
    *out = status == GS_OK ? filter : NULL;
    return status;
}

void gs_filter_close(gs_filter *filter)
{
    if (!filter)
        return;
    gs_expression_free(&filter->condition);
    gs_evaluator_free(filter->evaluator);
    free(filter);
}

const gs_strings *gs_filter_reads(const gs_filter *filter)
{
    return &filter->condition.reads;
}

static gs_batch copy_inputs(const gs_filter *filter, const gs_batch *rows)
{
    const gs_strings *names = &filter->condition.reads;
    gs_batch inputs = {.rows = rows->rows};
    for (size_t i = 0; i < names->count; i++) {
        gs_field field = {.column = gs_batch_find(rows, names->items[i])};
        gs_columns_add(&inputs.columns, gs_field_copy(&field, names->items[i], rows->rows));
    }
    return inputs;
}

gs_status gs_filter_check(gs_filter *filter, const gs_schema *schema, gs_error *err)
{
    gs_schema inputs = copy_inputs(filter, schema);
    gs_column result;
    gs_status status =
        gs_compute_type(filter->evaluator, &filter->condition, &inputs, &result, err);
    gs_column_free(&result);
    gs_batch_free(&inputs);
    return status;
}

size_t gs_filter_select(gs_filter *filter, const gs_batch *rows, uint32_t *kept)
{
    gs_batch inputs = copy_inputs(filter, rows);
    gs_faults faults = {.rows = rows->rows};
    gs_columns results = gs_compute(filter->evaluator, &filter->condition, 1, &inputs, &faults);
    size_t count = 0;
    for (uint32_t row = 0; row < rows->rows; row++)
        if (gs_condition_column_holds(&results.items[0], row))
            kept[count++] = row;
    gs_columns_free(&results);
    gs_faults_free(&faults);
    gs_batch_free(&inputs);
    return count;
}

void gs_filter_apply(gs_filter *filter, gs_batch *rows)
{
    uint32_t *kept = gs_resize(NULL, rows->rows, sizeof *kept);
    size_t count = gs_filter_select(filter, rows, kept);
    if (count < rows->rows)
        gs_batch_keep(rows, kept, count);
    free(kept);
}

#include "ingest/transform/transform.h"

#include "core/log.h"
#include "ingest/mapping/names.h"
#include "ingest/transform/compute.h"
#include "ingest/transform/kafka_column.h"
#include "ingest/transform/readings.h"
#include "ingest/transform/selection.h"

#include <strings.h>

struct gs_transform {
    const gs_transform_options *options;
    gs_evaluator *evaluator;            /* NULL if there is no expression */
    GS_LIST(gs_expression) expressions; /* those of `set`, and then `where` */
    gs_strings reads;                   /* the fields that must come from a record */
    unsigned kafka_members;
    bool has_seen_records;
};

/* ---- Inputs and results ---- */

static bool is_kafka(const gs_transform *transform, const char *name)
{
    return transform->options->has_kafka && strcasecmp(name, GS_KAFKA_COLUMN) == 0;
}

/* Copies the named fields. One that the records lack is null, as an absent key of JSON is. */
static gs_batch gather_inputs(const gs_transform *transform, const gs_strings *names,
                              unsigned kafka_members, const gs_records *records)
{
    const gs_batch *rows = &records->rows;
    gs_batch inputs = {.rows = rows->rows};
    for (size_t i = 0; i < names->count; i++) {
        gs_field field = {.column = gs_batch_find(rows, names->items[i])};
        if (!is_kafka(transform, names->items[i]))
            gs_columns_add(&inputs.columns, gs_field_copy(&field, names->items[i], rows->rows));
    }
    if (kafka_members)
        gs_columns_add(&inputs.columns,
                       gs_kafka_column(kafka_members, records->messages, rows->rows));
    return inputs;
}

static gs_batch inputs_of(const gs_transform *transform, const gs_expression *expression,
                          const gs_records *records)
{
    return gather_inputs(transform, &expression->reads, expression->kafka_members, records);
}

/* Takes `result`, which replaces the field of its name. */
static void assign(gs_batch *rows, gs_column result)
{
    gs_column *field = gs_batch_find(rows, result.name);
    if (field) {
        gs_column_free(field);
        *field = result;
    } else {
        gs_columns_add(&rows->columns, result);
    }
}

/* ---- Batches ---- */

/* Takes `inputs`. The result of `where` goes to `condition`. */
static void compute_some(const gs_transform *transform, size_t first, size_t count, gs_batch inputs,
                         gs_batch *rows, gs_faults *faults, gs_column *condition)
{
    const gs_expression *expressions = transform->expressions.items + first;
    gs_columns results = gs_compute(transform->evaluator, expressions, count, &inputs, faults);
    for (size_t i = 0; i < count; i++) {
        if (expressions[i].field)
            assign(rows, results.items[i]);
        else
            *condition = results.items[i];
    }
    free(results.items);
    gs_batch_free(&inputs);
}

/* Starting a query costs more than running it on a batch, so all expressions share one. But
 * untyped values are read anew for each, as "imsi like '262%'" and "imsi % 10" require. */
static void compute_all(const gs_transform *transform, gs_records *records, gs_faults *faults,
                        gs_column *condition)
{
    size_t count = transform->expressions.count;
    gs_batch inputs =
        gather_inputs(transform, &transform->reads, transform->kafka_members, records);
    if (gs_inputs_are_typed(&inputs)) {
        compute_some(transform, 0, count, inputs, &records->rows, faults, condition);
        return;
    }
    gs_batch_free(&inputs);
    for (size_t i = 0; i < count; i++)
        compute_some(transform, i, 1,
                     inputs_of(transform, &transform->expressions.items[i], records),
                     &records->rows, faults, condition);
}

void gs_transform_skip_first_check(gs_transform *transform)
{
    transform->has_seen_records = true;
}

/* Where a topic has no schema file, nothing else shows that a name is misspelt. */
static void check_first_messages(gs_transform *transform, const gs_records *records)
{
    gs_error lack;
    if (records->messages && !transform->has_seen_records &&
        gs_transform_check_names(transform, &records->rows, &lack) != GS_OK)
        gs_log(GS_LOG_WARNING, "in the first messages, which may leave it out: %s", lack.message);
    transform->has_seen_records = true;
}

size_t gs_transform_compute(gs_transform *transform, gs_records *records, gs_faults *faults,
                            uint32_t *passed)
{
    check_first_messages(transform, records);
    gs_column condition = {0};
    faults->kind = GS_REJECT_TRANSFORM;
    if (transform->evaluator)
        compute_all(transform, records, faults, &condition);
    gs_selection_apply(transform->options, &records->rows);

    size_t count = 0;
    bool filters = transform->options->where;
    for (uint32_t row = 0; row < records->rows.rows; row++)
        if ((!faults->reasons || !faults->reasons[row]) &&
            (!filters || gs_condition_column_holds(&condition, row)))
            passed[count++] = row;
    gs_column_free(&condition);
    return count;
}

void gs_transform_apply(gs_transform *transform, gs_records *records, gs_record_subset *passed,
                        gs_decoded_batch *out)
{
    size_t total = records->rows.rows, earlier_rejects = out->rejects.rows;
    gs_faults faults = {.rows = total};
    uint32_t *rows = gs_resize(NULL, total, sizeof *rows);
    size_t count = gs_transform_compute(transform, records, &faults, rows);
    gs_records_reject(records, &faults, &out->rejects);
    size_t rejected = out->rejects.rows - earlier_rejects;
    out->skipped.of_kind[GS_SKIP_FILTERED] += (int64_t)(total - count - rejected);
    gs_record_subset_take(passed, records, rows, count);
    gs_faults_free(&faults);
    free(rows);
}

/* ---- Schemas ---- */

static const char *first_reader(const gs_transform *transform, const char *field)
{
    const gs_expression *expression = transform->expressions.items;
    while (!gs_strings_contain_any_case(&expression->reads, field))
        expression++;
    return expression->label;
}

/* Fails if `schema` lacks at least `least` of the fields that are read. */
static gs_status check_reads(const gs_transform *transform, const gs_schema *schema, size_t least,
                             gs_error *err)
{
    const char *absent = NULL;
    size_t count = 0;
    for (size_t i = transform->reads.count; i-- > 0;) {
        if (!gs_batch_find(schema, transform->reads.items[i])) {
            absent = transform->reads.items[i];
            count++;
        }
    }
    if (!absent || count < least)
        return GS_OK;
    return gs_field_fail_unknown(&schema->columns, first_reader(transform, absent), absent, err);
}

/* Adds the columns of `set` to `schema`, even after a failure. */
static gs_status find_types(const gs_transform *transform, gs_schema *schema, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; i < transform->expressions.count; i++) {
        const gs_expression *expression = &transform->expressions.items[i];
        gs_schema inputs = inputs_of(transform, expression, &(gs_records){.rows = *schema});
        gs_column result;
        if (gs_compute_type(transform->evaluator, expression, &inputs, &result,
                            status == GS_OK ? err : &(gs_error){0}) != GS_OK)
            status = GS_BAD_CONFIG;
        if (expression->field)
            assign(schema, result);
        else
            gs_column_free(&result);
        gs_batch_free(&inputs);
    }
    return status;
}

gs_status gs_transform_schema(gs_transform *transform, const gs_schema *schema, gs_schema *out,
                              gs_error *err)
{
    *out = gs_batch_like(schema);
    gs_status status = check_reads(transform, schema, transform->reads.count, err);
    if (status == GS_OK)
        status = find_types(transform, out, err);
    gs_selection_apply(transform->options, out);
    return status;
}

gs_status gs_transform_check_names(const gs_transform *transform, const gs_schema *schema,
                                   gs_error *err)
{
    const gs_transform_options *options = transform->options;
    gs_schema wider = gs_batch_like(schema);
    for (size_t i = 0; i < options->set.count; i++)
        assign(&wider, gs_column_new(options->set.items[i].field, gs_type_of(GS_NULL)));
    gs_status status = check_reads(transform, schema, 1, err);
    if (status == GS_OK)
        status = gs_selection_check(options, &wider, err);
    gs_batch_free(&wider);
    return status;
}

/* ---- Set-up ---- */

static bool is_set_before(const gs_transform *transform, const gs_expression *end, const char *name)
{
    for (const gs_expression *earlier = transform->expressions.items; earlier < end; earlier++)
        if (strcasecmp(earlier->field, name) == 0)
            return true;
    return false;
}

static gs_status add_expression(gs_transform *transform, const char *field, const char *sql,
                                gs_error *err)
{
    if (field && (!*field || *field == '#' || is_kafka(transform, field)))
        return gs_fail(err, GS_BAD_CONFIG, "transform.set: no field may be named \"%s\"", field);
    gs_expression *added = gs_list_add(&transform->expressions);
    *added = (gs_expression){.field = field, .sql = sql};
    gs_status status =
        gs_expression_parse(added, transform->evaluator, transform->options->has_kafka, err);
    transform->kafka_members |= added->kafka_members;
    for (size_t i = 0; i < added->reads.count; i++) {
        const char *name = added->reads.items[i];
        if (!is_kafka(transform, name) && !is_set_before(transform, added, name) &&
            !gs_strings_contain_any_case(&transform->reads, name))
            gs_strings_add(&transform->reads, name);
    }
    return status;
}

static gs_status add_expressions(gs_transform *transform, const char *time_zone, gs_error *err)
{
    const gs_transform_options *options = transform->options;
    if (options->set.count > GS_MAX_ASSIGNMENTS)
        return gs_fail(err, GS_BAD_CONFIG, "transform.set has over %d fields", GS_MAX_ASSIGNMENTS);
    gs_status status = gs_evaluator_new(time_zone, &transform->evaluator, err);
    for (size_t i = 0; status == GS_OK && i < options->set.count; i++)
        status =
            add_expression(transform, options->set.items[i].field, options->set.items[i].sql, err);
    if (status == GS_OK && options->where)
        status = add_expression(transform, NULL, options->where, err);
    gs_schema unknown = {0};
    if (status == GS_OK)
        status = find_types(transform, &unknown, err);
    gs_batch_free(&unknown);
    return status;
}

gs_status gs_transform_new(const gs_transform_options *options, const char *time_zone,
                           gs_transform **out, gs_error *err)
{
    gs_transform *transform = gs_alloc(1, sizeof *transform);
    transform->options = options;
    gs_status status = options->set.count > 0 || options->where
                           ? add_expressions(transform, time_zone, err)
                           : GS_OK;
    if (status != GS_OK)
        gs_transform_free(transform);
    *out = status == GS_OK ? transform : NULL;
    return status;
}

void gs_transform_free(gs_transform *transform)
{
    if (!transform)
        return;
    for (size_t i = 0; i < transform->expressions.count; i++)
        gs_expression_free(&transform->expressions.items[i]);
    free(transform->expressions.items);
    gs_strings_free(&transform->reads);
    gs_evaluator_free(transform->evaluator);
    free(transform);
}

bool gs_transform_reads_kafka(const gs_transform *transform)
{
    return transform->kafka_members != 0;
}

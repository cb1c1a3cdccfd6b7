#include "ingest/transform/compute.h"

#include "ingest/transform/readings.h"
#include "ingest/transform/result_column.h"
#include "io/duckdb/quoting.h"

typedef GS_LIST(uint32_t) row_list;

typedef struct {
    gs_evaluator *evaluator;
    const gs_expression *expressions;
    size_t count;
    const gs_batch *inputs;
    gs_readings *readings;

    gs_batches parts; /* the results of the queries that worked */
    uint32_t *places; /* of each row in those, end to end; GS_NO_PLACE until it has one */
    uint32_t placed;
    gs_faults failures; /* the first cause for each row, though another choice may yet work */
} computation;

/* A choice of readings, for the rows that are like `row`. */
typedef struct {
    size_t row, choice;
} attempt;

/* ---- Queries ---- */

/* Wraps `query` in one that adds the result, under its number and under its field's name. */
static char *add_expression(const char *query, const gs_expression *expression, size_t number,
                            gs_strings *fields)
{
    gs_buffer sql = {0};
    if (expression->field) {
        gs_buffer_printf(&sql, "SELECT *");
        if (gs_strings_contain_any_case(fields, expression->field)) {
            gs_buffer_printf(&sql, " EXCLUDE ");
            gs_sql_append_name(&sql, expression->field);
        }
        gs_buffer_printf(&sql, ", \"#%zu\" AS ", number);
        gs_sql_append_name(&sql, expression->field);
        gs_buffer_printf(&sql, " FROM (SELECT *, (%s\n) AS \"#%zu\" FROM (%s))", expression->sql,
                         number, query);
        gs_strings_add(fields, expression->field);
    } else {
        gs_buffer_printf(&sql, "SELECT *, (%s\n)::BOOLEAN AS \"#%zu\" FROM (%s)", expression->sql,
                         number, query);
    }
    return gs_buffer_text(&sql);
}

/* The query for the first `count` expressions, which the caller frees; NULL past the last choice.
 */
static char *query_for(const computation *job, attempt tried, size_t count)
{
    gs_buffer inputs = {0}, sql = {0};
    if (!gs_readings_append_query(job->readings, tried.row, tried.choice, &inputs)) {
        gs_buffer_free(&inputs);
        return NULL;
    }
    gs_strings fields = {0};
    for (size_t i = 0; i < job->inputs->columns.count; i++)
        gs_strings_add(&fields, job->inputs->columns.items[i].name);
    char *query = gs_buffer_text(&inputs);
    for (size_t i = 0; i < count; i++) {
        char *wider = add_expression(query, &job->expressions[i], i, &fields);
        free(query);
        query = wider;
        gs_buffer_printf(&sql, "%s \"#%zu\"", i > 0 ? "," : "SELECT", i);
    }
    gs_buffer_printf(&sql, " FROM (%s)", query);
    free(query);
    gs_strings_free(&fields);
    return gs_buffer_text(&sql);
}

/* `rows` ascend. GS_NOT_FOUND past the last choice. */
static gs_status run(const computation *job, attempt tried, size_t expression_count,
                     const uint32_t *rows, size_t count, gs_batch *out, gs_error *err)
{
    char *sql = query_for(job, tried, expression_count);
    if (!sql)
        return GS_NOT_FOUND;
    gs_batch some = {0};
    if (count < job->inputs->rows) {
        some = gs_batch_like(job->inputs);
        gs_batch_gather(&some, job->inputs, rows, count);
    }
    gs_status status = gs_evaluator_run(job->evaluator, sql,
                                        count < job->inputs->rows ? &some : job->inputs, out, err);
    gs_batch_free(&some);
    free(sql);
    return status;
}

/* ---- Failures ---- */

/* How much of DuckDB's message is sure to hold nothing of a record. A mismatch of types can quote
 * only the keys of JSON, and a failure on a value quotes that after its first words. */
static size_t plain_size(const char *message, gs_status status, bool is_users_own)
{
    static const char words[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ ";
    size_t size = strspn(message, words);
    size += strspn(message + size, ": ");
    if (status == GS_BAD_CONFIG) {
        const char *keys = strstr(message, "STRUCT(");
        size = GS_MIN(keys ? (size_t)(keys - message) : SIZE_MAX, strcspn(message, "{"));
    } else if (!is_users_own) {
        size += strspn(message + size, words);
    }
    while (size > 0 && message[size] && message[size - 1] != ' ')
        size--;
    return size;
}

/* Puts the rest in double quotes, which mark what a redacted reason loses. */
static void describe(const gs_expression *culprit, gs_status status, gs_error *err)
{
    gs_error cause = *err;
    for (char *quote = cause.message; (quote = strchr(quote, '"'));)
        *quote = '\'';
    size_t plain = plain_size(cause.message, status, culprit->calls_error);
    if (cause.message[plain])
        gs_error_set(err, "%s: %.*s\"%.400s\"", culprit->label, (int)plain, cause.message,
                     cause.message + plain);
    else
        gs_error_set(err, "%s: %s", culprit->label, cause.message);
}

/* Finds which expression made the query of them all fail on `row`, and words `err` as a reason. */
static void blame(const computation *job, attempt tried, uint32_t row, gs_status status,
                  gs_error *err)
{
    size_t working = 0, failing = job->count;
    while (working + 1 < failing) {
        size_t middle = (working + failing) / 2;
        gs_batch part = {0};
        gs_error cause;
        if (run(job, tried, middle, &row, 1, &part, &cause) == status) {
            failing = middle;
            *err = cause;
        } else {
            working = middle;
        }
        gs_batch_free(&part);
    }
    describe(&job->expressions[working], status, err);
}

/* ---- Rows ---- */

/* DuckDB does not say which row a query failed on, so this halves the rows until it knows. */
static gs_status compute_rows(computation *job, attempt tried, const uint32_t *rows, size_t count,
                              gs_error *err)
{
    gs_batch part;
    gs_status status = run(job, tried, job->count, rows, count, &part, err);
    if (status == GS_OK) {
        *gs_list_add(&job->parts) = part;
        for (size_t i = 0; i < count; i++)
            job->places[rows[i]] = job->placed++;
    } else if (status == GS_BAD_INPUT && count > 1) {
        compute_rows(job, tried, rows, count / 2, err);
        compute_rows(job, tried, rows + count / 2, count - count / 2, err);
    } else if (status == GS_BAD_INPUT && count == 1) {
        blame(job, tried, *rows, status, err);
        gs_faults_add(&job->failures, *rows, "%s", err->message);
    }
    return status;
}

static void drop_placed(const computation *job, row_list *rows)
{
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (job->places[rows->items[i]] == GS_NO_PLACE)
            rows->items[count++] = rows->items[i];
    rows->count = count;
}

/* `rows` have the same forms. */
static void compute_group(computation *job, row_list *rows, gs_faults *faults)
{
    attempt tried = {rows->items[0], 0};
    gs_error mismatch = {0}, err;
    for (gs_status status = GS_OK; status != GS_NOT_FOUND && rows->count > 0; tried.choice++) {
        status = compute_rows(job, tried, rows->items, rows->count, &err);
        if (status == GS_BAD_CONFIG && tried.choice == 0) {
            mismatch = err;
            blame(job, tried, rows->items[0], status, &mismatch);
        }
        drop_placed(job, rows);
    }
    for (size_t i = 0; i < rows->count; i++) {
        uint32_t row = rows->items[i];
        const char *failure = job->failures.reasons ? job->failures.reasons[row] : NULL;
        /* If no type suits its nulls, the result is null. */
        if (failure || !gs_readings_are_null(job->readings, row))
            gs_faults_add(faults, row, "%s", failure ? failure : mismatch.message);
    }
}

static void compute_groups(computation *job, bool is_typed, gs_faults *faults)
{
    size_t rows = job->inputs->rows, waiting_count = 0;
    uint32_t *waiting = gs_resize(NULL, rows, sizeof *waiting);
    for (uint32_t row = 0; row < rows; row++) {
        job->places[row] = GS_NO_PLACE;
        if (!faults->reasons || !faults->reasons[row])
            waiting[waiting_count++] = row;
    }
    row_list group = {.items = gs_resize(NULL, rows, sizeof(uint32_t))};
    while (waiting_count > 0) {
        size_t first = waiting[0], others = group.count = 0;
        for (size_t i = 0; i < waiting_count; i++) {
            if (is_typed || gs_readings_are_same(job->readings, first, waiting[i]))
                group.items[group.count++] = waiting[i];
            else
                waiting[others++] = waiting[i];
        }
        waiting_count = others;
        compute_group(job, &group, faults);
    }
    free(group.items);
    free(waiting);
}

gs_columns gs_compute(gs_evaluator *evaluator, const gs_expression *expressions, size_t count,
                      gs_batch *inputs, gs_faults *faults)
{
    computation job = {evaluator,
                       expressions,
                       count,
                       inputs,
                       gs_readings_new(evaluator, inputs, &expressions->members),
                       .places = gs_resize(NULL, inputs->rows, sizeof *job.places),
                       .failures.rows = inputs->rows};
    compute_groups(&job, gs_inputs_are_typed(inputs), faults);
    gs_columns results = {0};
    for (size_t i = 0; i < count; i++)
        gs_columns_add(&results,
                       gs_result_column(&expressions[i], inputs, &job.parts, i, job.places));
    gs_faults_free(&job.failures);
    gs_batches_free(&job.parts);
    gs_readings_free(job.readings);
    free(job.places);
    return results;
}

/* Whether DuckDB's complaint is about the nulls that stood for values of unknown type. */
static bool needs_values(const char *message)
{
    return strstr(message, "Could not choose a best candidate") ||
           strstr(message, "Cannot extract field");
}

gs_status gs_compute_type(gs_evaluator *evaluator, const gs_expression *expression,
                          gs_schema *inputs, gs_column *out, gs_error *err)
{
    computation job = {evaluator, expression, 1, inputs,
                       .readings = gs_readings_new(evaluator, inputs, &expression->members)};
    gs_error later;
    gs_status status = GS_BAD_CONFIG;
    for (attempt tried = {0}; status == GS_BAD_CONFIG; tried.choice++)
        status = compute_rows(&job, tried, NULL, 0, tried.choice == 0 ? err : &later);
    *out = gs_result_column(expression, inputs, &job.parts, 0, NULL);
    gs_batches_free(&job.parts);
    gs_readings_free(job.readings);
    if (status != GS_NOT_FOUND || (!gs_inputs_are_typed(inputs) && needs_values(err->message)))
        return GS_OK;
    return gs_fail_in(err, GS_BAD_CONFIG, "%s", expression->label);
}

#include "io/duckdb/results.h"

#include "io/arrow/import.h"

/* Takes `type`. */
static bool can_hold_member(duckdb_logical_type type)
{
    bool can = gs_results_can_hold(type);
    duckdb_destroy_logical_type(&type);
    return can;
}

bool gs_results_can_hold(duckdb_logical_type type)
{
    switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_LIST:
        return can_hold_member(duckdb_list_type_child_type(type));
    case DUCKDB_TYPE_MAP:
        return can_hold_member(duckdb_map_type_key_type(type)) &&
               can_hold_member(duckdb_map_type_value_type(type));
    case DUCKDB_TYPE_STRUCT:
        for (idx_t i = 0; i < duckdb_struct_type_child_count(type); i++)
            if (!can_hold_member(duckdb_struct_type_child_type(type, i)))
                return false;
        return true;
    case DUCKDB_TYPE_INTERVAL:
    case DUCKDB_TYPE_UHUGEINT:
    case DUCKDB_TYPE_TIMESTAMP_NS:
    case DUCKDB_TYPE_TIME_NS:
    case DUCKDB_TYPE_TIME_TZ:
    case DUCKDB_TYPE_ENUM:
    case DUCKDB_TYPE_ARRAY:
    case DUCKDB_TYPE_UNION:
    case DUCKDB_TYPE_BIT:
    case DUCKDB_TYPE_BIGNUM:
    case DUCKDB_TYPE_INVALID:
        return false;
    default:
        return true;
    }
}

/* Takes `failure`. */
static gs_status status_of(duckdb_error_data failure, gs_error *err)
{
    gs_status status = failure && duckdb_error_data_has_error(failure)
                           ? gs_fail(err, GS_BAD_INPUT, "%s", duckdb_error_data_message(failure))
                           : GS_OK;
    duckdb_destroy_error_data(&failure);
    return status;
}

static void make_name_unique(const gs_columns *columns, gs_column *column)
{
    char *given = gs_strdup(column->name);
    for (size_t number = 1; gs_columns_find(columns, column->name) != column; number++) {
        free(column->name);
        column->name = gs_format("%s_%zu", given, number);
    }
    free(given);
}

gs_status gs_results_describe(gs_results *results, gs_error *err)
{
    size_t count = duckdb_column_count(&results->result);
    duckdb_logical_type *types = gs_alloc(count, sizeof(duckdb_logical_type));
    const char **names = gs_alloc(count, sizeof *names);
    gs_status status = GS_OK;
    for (size_t i = 0; i < count; i++) {
        types[i] = duckdb_column_logical_type(&results->result, i);
        names[i] = duckdb_column_name(&results->result, i);
        if (!gs_results_can_hold(types[i]))
            status = gs_fail(err, GS_BAD_USAGE, "cast the column \"%s\" to text", names[i]);
    }
    results->layout = duckdb_result_get_arrow_options(&results->result);
    if (status == GS_OK)
        status = status_of(
            duckdb_to_arrow_schema(results->layout, types, names, count, &results->fields), err);
    gs_columns *columns = &results->schema.columns;
    for (size_t i = 0; i < count && status == GS_OK; i++) {
        status = gs_arrow_import_field(results->fields.children[i], gs_list_add(columns), err);
        make_name_unique(columns, &columns->items[i]);
    }
    for (size_t i = 0; i < count; i++)
        duckdb_destroy_logical_type(&types[i]);
    free(types);
    free(names);
    return status;
}

/* Takes `name` and `type`. */
static gs_status add_foreseen(duckdb_arrow_options layout, const char *name,
                              duckdb_logical_type type, gs_columns *columns, gs_error *err)
{
    if (!type || !gs_results_can_hold(type)) {
        duckdb_destroy_logical_type(&type);
        type = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    }
    struct ArrowSchema fields = {0};
    gs_status status = status_of(duckdb_to_arrow_schema(layout, &type, &name, 1, &fields), err);
    if (status == GS_OK) {
        gs_column *column = gs_list_add(columns);
        status = gs_arrow_import_field(fields.children[0], column, err);
        make_name_unique(columns, column);
        fields.release(&fields);
    }
    duckdb_destroy_logical_type(&type);
    duckdb_free((void *)name);
    return status;
}

gs_status gs_results_foresee(duckdb_connection connection, duckdb_prepared_statement statement,
                             gs_schema *columns, gs_schema *parameters, gs_error *err)
{
    duckdb_arrow_options layout;
    duckdb_connection_get_arrow_options(connection, &layout);
    gs_status status = GS_OK;
    for (idx_t i = 1; i <= duckdb_nparams(statement) && status == GS_OK; i++)
        status = add_foreseen(layout, duckdb_parameter_name(statement, i),
                              duckdb_param_logical_type(statement, i), &parameters->columns, err);
    bool is_typed = duckdb_prepared_statement_column_type(statement, 0) != DUCKDB_TYPE_INVALID;
    for (idx_t i = 0;
         is_typed && i < duckdb_prepared_statement_column_count(statement) && status == GS_OK; i++)
        status = add_foreseen(layout, duckdb_prepared_statement_column_name(statement, i),
                              duckdb_prepared_statement_column_logical_type(statement, i),
                              &columns->columns, err);
    duckdb_destroy_arrow_options(&layout);
    return status;
}

gs_status gs_results_append(gs_results *results, gs_batch *out, bool *more, gs_error *err)
{
    duckdb_data_chunk chunk = duckdb_fetch_chunk(results->result);
    *more = chunk != NULL;
    if (!chunk) {
        const char *failure = duckdb_result_error(&results->result);
        return failure ? gs_fail(err, GS_FAILED, "%s", failure) : GS_OK;
    }
    struct ArrowArray rows = {0};
    gs_status status = status_of(duckdb_data_chunk_to_arrow(results->layout, chunk, &rows), err);
    for (size_t i = 0; i < out->columns.count && status == GS_OK; i++)
        status = gs_arrow_import_array(results->fields.children[i], rows.children[i],
                                       &out->columns.items[i], err);
    out->rows += status == GS_OK ? (size_t)rows.length : 0;
    if (rows.release)
        rows.release(&rows);
    duckdb_destroy_data_chunk(&chunk);
    return status;
}

void gs_results_free(gs_results *results)
{
    if (results->fields.release)
        results->fields.release(&results->fields);
    if (results->layout)
        duckdb_destroy_arrow_options(&results->layout);
    duckdb_destroy_result(&results->result);
    gs_batch_free(&results->schema);
    *results = (gs_results){0};
}

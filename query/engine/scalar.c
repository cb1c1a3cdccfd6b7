#include "query/engine/scalar.h"

#include "io/duckdb/vectors.h"

typedef struct {
    const gs_engine *engine;
    const gs_scalar_function *function;
} registration;

gs_bytes gs_scalar_argument_text(const gs_scalar_call *call, size_t number, size_t row)
{
    return gs_vector_text((duckdb_string_t *)call->arguments[number] + row);
}

void gs_scalar_return_text(gs_scalar_call *call, size_t row)
{
    duckdb_vector_assign_string_element_len(call->out, row, gs_buffer_text(&call->text),
                                            call->text.size);
    call->text.size = 0;
}

size_t gs_scalar_return_list(gs_scalar_call *call, size_t row, size_t count)
{
    size_t first = duckdb_list_vector_get_size(call->out);
    duckdb_list_vector_reserve(call->out, first + count);
    duckdb_list_vector_set_size(call->out, first + count);
    gs_scalar_result(call, duckdb_list_entry, row) = (duckdb_list_entry){first, count};
    return first;
}

static void compute_chunk(duckdb_function_info info, duckdb_data_chunk in, duckdb_vector out)
{
    const registration *registered = duckdb_scalar_function_get_extra_info(info);
    gs_scalar_call call = {.execution = registered->engine->execution,
                           .argument_count = duckdb_data_chunk_get_column_count(in),
                           .out = out,
                           .results = duckdb_vector_get_data(out)};
    const uint64_t *masks[GS_MAX_SCALAR_ARGUMENTS];
    size_t mask_count = 0, rows = duckdb_data_chunk_get_size(in);
    for (size_t i = 0; i < call.argument_count; i++) {
        duckdb_vector argument = duckdb_data_chunk_get_vector(in, i);
        call.arguments[i] = duckdb_vector_get_data(argument);
        masks[mask_count] = duckdb_vector_get_validity(argument);
        mask_count += masks[mask_count] != NULL;
    }
    gs_error err;
    const gs_scalar_function *function = registered->function;
    gs_status status =
        function->compute || rows == 0 ? GS_OK : function->compute_all(&call, rows, &err);
    for (size_t row = 0; (function->compute || mask_count > 0) && row < rows && status == GS_OK;
         row++) {
        uint64_t valid = 1;
        for (size_t i = 0; i < mask_count; i++)
            valid &= masks[i][row / 64] >> row % 64;
        if (call.execution->cancelled)
            status = gs_fail(&err, GS_FAILED, "the query was interrupted");
        else if (!valid)
            gs_vector_set_null(out, row);
        else if (function->compute)
            status = function->compute(&call, row, &err);
    }
    if (status != GS_OK) {
        gs_execution_note_failure(call.execution, status, &err);
        duckdb_scalar_function_set_error(info, err.message);
    }
    free(call.search.members.items);
    gs_buffer_free(&call.text);
    gs_pseudonyms_free(call.pseudonyms);
    for (size_t i = 0; i < GS_COUNT(call.read); i++)
        gs_geos_free(call.read[i].shape);
}

static duckdb_logical_type take_type(const char **signature)
{
    static const duckdb_type types[] = {['b'] = DUCKDB_TYPE_BOOLEAN,
                                        ['l'] = DUCKDB_TYPE_BIGINT,
                                        ['d'] = DUCKDB_TYPE_DOUBLE,
                                        ['t'] = DUCKDB_TYPE_VARCHAR,
                                        ['x'] = DUCKDB_TYPE_BLOB};
    uint8_t letter = (uint8_t)*(*signature)++;
    if (letter != '[')
        return duckdb_create_logical_type(types[letter]);
    duckdb_logical_type item = take_type(signature), list = duckdb_create_list_type(item);
    duckdb_destroy_logical_type(&item);
    return list;
}

static duckdb_scalar_function declare(const gs_engine *engine, const gs_scalar_function *scalar)
{
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(function, scalar->name);
    for (const char *at = scalar->signature; *at;) {
        bool is_result = *at == '>';
        at += is_result;
        duckdb_logical_type type = take_type(&at);
        if (is_result)
            duckdb_scalar_function_set_return_type(function, type);
        else
            duckdb_scalar_function_add_parameter(function, type);
        duckdb_destroy_logical_type(&type);
    }
    registration *registered = gs_new(registration, engine, scalar);
    duckdb_scalar_function_set_extra_info(function, registered, free);
    duckdb_scalar_function_set_function(function, compute_chunk);
    return function;
}

void gs_engine_add_scalars(gs_engine *engine, duckdb_connection connection,
                           const gs_scalar_function *functions, size_t count)
{
    for (size_t next = 0; next < count;) {
        const char *name = functions[next].name;
        duckdb_scalar_function_set overloads = duckdb_create_scalar_function_set(name);
        for (; next < count && strcmp(functions[next].name, name) == 0; next++) {
            duckdb_scalar_function function = declare(engine, &functions[next]);
            duckdb_add_scalar_function_to_set(overloads, function);
            duckdb_destroy_scalar_function(&function);
        }
        duckdb_register_scalar_function_set(connection, overloads);
        duckdb_destroy_scalar_function_set(&overloads);
    }
}

/* Scalar functions, declared by a table and written a row at a time. */
#pragma once
#include "ingest/privacy/pseudonyms.h"
#include "query/engine/execution.h"

enum {
    GS_MAX_SCALAR_ARGUMENTS = 5
};

/* One chunk of rows, as a function sees it. */
typedef struct {
    gs_execution *execution;
    size_t argument_count;
    void *arguments[GS_MAX_SCALAR_ARGUMENTS];
    duckdb_vector out;
    void *results;

    /* Kept from row to row, and freed afterwards. */
    gs_set_search search;
    gs_buffer text;
    gs_pseudonyms *pseudonyms;
    struct {
        gs_bytes text;
        GEOSGeometry *shape;
    } read[2];
} gs_scalar_call;

#define gs_scalar_argument(call, type, number, row) (((const type *)(call)->arguments[number])[row])
#define gs_scalar_result(call, type, row) (((type *)(call)->results)[row])

gs_bytes gs_scalar_argument_text(const gs_scalar_call *call, size_t number, size_t row);

/* Gives the row `call->text`, and empties that. */
void gs_scalar_return_text(gs_scalar_call *call, size_t row);

/* Gives the row a list of so many items, and returns the place of the first among all of them. */
size_t gs_scalar_return_list(gs_scalar_call *call, size_t row, size_t count);

typedef struct {
    const char *name;
    /* A letter for each argument, then ">" and one for the result: b a boolean, l a long, d a
     * double, t text, x bytes. "[" before a letter makes it a list. */
    const char *signature;
    /* Not called for a row with a null argument, whose result is null. */
    gs_status (*compute)(gs_scalar_call *call, size_t row, gs_error *err);
    /* In place of `compute`, for a whole chunk at once. A null argument's value is arbitrary. */
    gs_status (*compute_all)(gs_scalar_call *call, size_t rows, gs_error *err);
} gs_scalar_function;

/* Borrows `functions`. */
void gs_engine_add_scalars(gs_engine *engine, duckdb_connection connection,
                           const gs_scalar_function *functions, size_t count);

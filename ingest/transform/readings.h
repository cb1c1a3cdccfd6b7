/* The types that an expression sees in a field of CSV or JSON, which declare none.
 *
 * A column's inferred type depends on which records share its batch, and a record's result must
 * not. So each value has a form, which follows from its own text, and each form has a few readings:
 * 262011 is a BIGINT, or else a VARCHAR. Rows whose values have the same forms are computed
 * together, with the first choice of readings under which the expression works. */
#pragma once
#include "ingest/transform/evaluator.h"

static inline bool gs_column_is_untyped(const gs_column *column)
{
    return column->guessed || column->is_json_key || column->type.kind == GS_NULL;
}

bool gs_inputs_are_typed(const gs_batch *inputs);

typedef struct gs_readings gs_readings;

/* Turns the untyped columns of `inputs` into text, and borrows it and `members`, the names that
 * an expression looks for in JSON objects. */
gs_readings *gs_readings_new(gs_evaluator *evaluator, gs_batch *inputs, const gs_strings *members);
void gs_readings_free(gs_readings *readings);

bool gs_readings_are_same(const gs_readings *readings, size_t row, size_t other);

/* Whether the row has untyped values, and all of them are null. */
bool gs_readings_are_null(const gs_readings *readings, size_t row);

/* Appends a query that gives the inputs, read in the choice of that number for rows like `row`.
 * A row past the last stands for unknown values. False if there are not so many choices. */
bool gs_readings_append_query(const gs_readings *readings, size_t row, size_t choice,
                              gs_buffer *sql);

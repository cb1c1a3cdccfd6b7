/* Inferring a value's type from its text, as in CSV. A set of types is their bitwise or. */
#pragma once
#include "core/column.h"

typedef enum {
    GS_INFERRED_NULL = 0,           /* "", "-", "null": no value, in any column */
    GS_INFERRED_NO_NUMBER = 1 << 0, /* "NA", "None": no value among numbers, a word among words */
    GS_INFERRED_BOOL = 1 << 1,      /* "true", "FALSE" */
    GS_INFERRED_INTEGER = 1 << 2,   /* a whole number that both a long and a double hold */
    GS_INFERRED_LONG = 1 << 3,      /* a whole number that only a long holds */
    GS_INFERRED_DOUBLE = 1 << 4,    /* any other number that a double holds */
    GS_INFERRED_STRING = 1 << 5,
} gs_inferred_type;

gs_inferred_type gs_infer_type(gs_bytes text);

/* Quicker ways to ask for GS_INFERRED_NULL, and for that or GS_INFERRED_NO_NUMBER. */
bool gs_text_means_null(gs_bytes text);
bool gs_text_means_no_number(gs_bytes text);

/* Makes null the values of a string column that mean null. */
void gs_column_clear_null_texts(gs_column *column);

bool gs_text_to_bool(gs_bytes text, bool *out);
bool gs_text_to_infinity(gs_bytes text, double *out);

/* The set of types among the values of a column that is not nested, and those in `surveyed`. */
unsigned gs_infer_column_types(const gs_column *column);

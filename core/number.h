/* Numbers in text, read without losing a digit. */
#pragma once
#include "core/buffer.h"

__extension__ typedef __int128 gs_int128;
__extension__ typedef unsigned __int128 gs_uint128;

/* Every integer up to this size is a double. */
#define GS_EXACT_IN_DOUBLE (INT64_C(1) << 53)

/* A decimal number as written. Its value is `digits` times ten to the `exponent`. */
typedef struct {
    gs_bytes text;
    gs_int128 digits; /* signed; the first 38 */
    int exponent;
    bool is_cut;       /* there were more digits than those, and not all zeros */
    bool is_integer;   /* written with neither point nor exponent */
    bool is_code_like; /* 007, 53E22, +353871234567: more likely a label than a quantity */
} gs_number;

/* The result borrows `text`. */
bool gs_number_scan(gs_bytes text, gs_number *out);

/* The nearest double; NaN if the number is too large or too small to have one. */
double gs_number_nearest(const gs_number *number);

/* These fail if a digit would be lost. A decimal is given as its unscaled value. */
bool gs_number_to_int64(const gs_number *number, int64_t *out);
bool gs_number_to_double(const gs_number *number, double *out);
bool gs_number_to_float(const gs_number *number, float *out);
bool gs_number_to_decimal(const gs_number *number, int precision, int scale, gs_int128 *out);

/* Returns the end of the text, and may overwrite the seven bytes after it. */
char *gs_number_put_int64(char *out, int64_t value);

void gs_number_append_int64(gs_buffer *out, int64_t value);
void gs_number_append_decimal(gs_buffer *out, gs_int128 unscaled, int scale);

/* In the fewest digits that read back exactly, or as NaN, Infinity or -Infinity. */
void gs_number_append_double(gs_buffer *out, double value);
void gs_number_append_float(gs_buffer *out, float value);

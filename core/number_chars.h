/* C++'s <charconv>: exact, fast and independent of the locale. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum {
    GS_NUMBER_CHARS = 48 /* the room that `out` must have */
};

/* NaN if out of range. */
double gs_chars_to_double(const char *text, size_t size);

/* These return the size of the text. Values are finite. */
size_t gs_chars_from_double(char *out, double value);
size_t gs_chars_from_float(char *out, float value);
size_t gs_chars_rounded(char *out, double value, int significant_digits);

/* What a piece of text could stand for. */
#pragma once
#include "core/column.h"

typedef enum {
    GS_SPELLS_NOTHING = 0,       /* "", "-", "null": no value, in any column */
    GS_SPELLS_ABSENCE = 1 << 0,  /* "NA", "None": no value among numbers, a word among words */
    GS_SPELLS_TRUTH = 1 << 1,    /* "true", "FALSE" */
    GS_SPELLS_INTEGER = 1 << 2,  /* a whole number that both a long and a double hold */
    GS_SPELLS_LONG = 1 << 3,     /* a whole number that only a long holds */
    GS_SPELLS_FRACTION = 1 << 4, /* any other number that a double holds */
    GS_SPELLS_TEXT = 1 << 5,
} gs_spelling;

gs_spelling gs_spelling_of(gs_bytes text);

/* Quicker ways to ask for GS_SPELLS_NOTHING, and for that or GS_SPELLS_ABSENCE. */
bool gs_spells_nothing(gs_bytes text);
bool gs_spells_no_number(gs_bytes text);

bool gs_spells_truth(gs_bytes text, bool *out);
bool gs_spells_infinity(gs_bytes text, double *out);

/* Every spelling among the values of a column that is not nested, or in its survey. */
unsigned gs_spellings_in(const gs_column *column);

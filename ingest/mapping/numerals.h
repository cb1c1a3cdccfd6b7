/* Numbers as a locale writes them: 1,5, 1.234,5 and 1,234.5, with a true minus sign or no-break
 * spaces. */
#pragma once
#include "core/column.h"

/* The decimal mark, ',' or '.', that `text` can only be a number with; or 0, as for "1,234". */
char gs_decimal_mark_of(gs_bytes text);

/* Whether its comma may be a decimal mark or group thousands, as in "1,234". */
bool gs_numeral_is_ambiguous(gs_bytes text);

/* Rewrites a string column as plain numbers, if all its values are numbers with that decimal mark,
 * or are missing. If the mark is 0, for unknown, a comma is part of no number. */
void gs_numerals_normalise(gs_column *column, char decimal_mark);

/* For a string column that stays text although most of its values look like numbers: the first row
 * that is to blame, such as "1,234", "(95)" or "#DIV/0!". Otherwise the number of rows. */
size_t gs_numerals_find_doubtful(const gs_column *column);

/* Copies `text` with "-" for a minus sign and " " for a no-break space. Returns the new size. */
size_t gs_numerals_to_ascii(gs_bytes text, char *out);

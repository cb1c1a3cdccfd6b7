/* Numbers as a locale writes them: 1,5 and 1.234,5, with a true minus sign or no-break spaces. */
#pragma once
#include "core/column.h"

/* The decimal mark, ',' or '.', that `text` can only be a number with; or 0, as for "1,234". */
char gs_decimal_mark_of(gs_bytes text);

/* Rewrites a string column with decimal points, if all its values are such numbers or missing. */
void gs_decimal_commas_to_points(gs_column *column);

/* Copies `text` with "-" for a minus sign and " " for a no-break space. Returns the new size. */
size_t gs_numerals_to_ascii(gs_bytes text, char *out);

/* Does that to a string column, if all its values are then numbers or missing. */
void gs_minus_signs_to_hyphens(gs_column *column);

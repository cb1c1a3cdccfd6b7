/* Converting a column to another type without ever changing a value. */
#pragma once
#include "core/column.h"

/* The type that a new table column should have to hold `column`: its own, unless that was guessed.
 * Guessed numbers become doubles, since Iceberg cannot widen a long when a fraction turns up. */
gs_type gs_cast_storage_type(const gs_column *column);

/* Appends every row of `from` to `out`, in the type of `out`; struct members match by name. A value
 * that the type cannot hold exactly becomes null there. `misfits`, a string column or NULL, gets a
 * row for each row: that value's text, or null where it fitted. Returns how many did not fit. */
size_t gs_cast_append(gs_column *out, const gs_column *from, gs_column *misfits);

/* The same for a type that the user chose, where "007" is 7 and not a label. */
size_t gs_cast_append_declared(gs_column *out, const gs_column *from, gs_column *misfits);

/* The quick way from text to longs or doubles: appends the rows from `first` on for as long as they
 * are short numbers (core/number_short.h), and says how many were. None are for other types. */
size_t gs_cast_append_short_numbers(gs_column *out, const gs_column *from, size_t first);

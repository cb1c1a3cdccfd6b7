/* What is known of the columns of many batches. `known` has no rows, and starts zeroed. Columns
 * match by name without regard to case, at every depth. */
#pragma once
#include "core/column.h"

/* Adds the columns that are new, and widens the others' types until they hold both. With
 * `with_spellings`, also notes how guessed values are spelled. */
void gs_survey_add(gs_columns *known, const gs_columns *columns, bool with_spellings);

/* Gives `columns` the spellings that were noted. */
void gs_survey_annotate(const gs_columns *known, gs_columns *columns);

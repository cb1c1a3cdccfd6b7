/* Types the attributes that a file gave as text, since as text 9 is greater than 10. */
#pragma once
#include "index/features.h"

/* Makes a column of text a guessed one, with nulls for "-", "N/A" and the like. */
void gs_attribute_clear_missing(gs_column *column);

/* Each guessed column of text gets those nulls, and becomes boolean, long or double if all its
 * values are. `path` is for warnings: of one that nearly is, and of a row of totals. */
void gs_features_infer_types(gs_batch *features, const char *path);

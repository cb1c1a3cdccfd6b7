/* Comparing features batches by their content. */
#pragma once
#include "enrich/reference/feature_change.h"

static inline int64_t gs_feature_start_us(const gs_batch *features, size_t row)
{
    return gs_column_values(&features->columns.items[GS_VALID_FROM_COLUMN], int64_t)[row];
}

/* The rows in order of id and start, less those that a later row with both the same replaces. The
 * caller frees the items. */
gs_row_list gs_features_in_order(const gs_batch *features);

/* Appends a row's attributes as a JSON object. */
void gs_features_append_properties(gs_buffer *out, const gs_batch *features, size_t row);

/* Equal for the same features, in any order of rows or columns. */
gs_file_digest gs_features_digest(const gs_batch *features);

/* Adds to `changes` those that turn `history`, as it is at `model.valid_from_us`, into `wanted`.
 * Both are features batches; in `history` a later row replaces one with the same id and start. Each
 * change is a copy of `model` with its own id, shape and properties. */
void gs_features_differences(const gs_batch *history, const gs_batch *wanted,
                             gs_feature_change model, gs_batch *changes);

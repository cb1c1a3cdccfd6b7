#include "index/features.h"

#include "core/value_text.h"

#include <assert.h>
#include <stdio.h>

gs_batch gs_features_new(gs_type id_type)
{
    gs_batch features = {0};
    gs_columns_add(&features.columns, gs_column_new(GS_FEATURE_ID, id_type));
    gs_batch_add(&features, GS_FEATURE_VALID_FROM, GS_TIMESTAMP_UTC);
    gs_batch_add(&features, GS_FEATURE_SHAPE, GS_BINARY);
    return features;
}

gs_feature_label gs_features_label(const gs_batch *features, size_t row)
{
    gs_feature_label label;
    gs_buffer id = {0};
    gs_value_append_json(&id, &features->columns.items[GS_ID_COLUMN], row);
    snprintf(label.text, sizeof label.text, "the feature with id %s", gs_buffer_text(&id));
    gs_buffer_free(&id);
    return label;
}

gs_status gs_features_check_keys(const gs_batch *features, gs_error *err)
{
    assert(features->columns.count >= GS_FIRST_ATTRIBUTE_COLUMN);
    if (features->columns.items[GS_ID_COLUMN].null_count > 0 ||
        features->columns.items[GS_VALID_FROM_COLUMN].null_count > 0)
        return gs_fail(err, GS_BAD_INPUT,
                       "every feature needs an id and a time that it is valid from");
    return GS_OK;
}

/* Shapes are too large to be compared as text. */
static gs_bytes comparable(const gs_column *column, size_t row, gs_buffer *scratch)
{
    return gs_type_is_bytes(column->type) ? gs_column_bytes(column, row)
                                          : gs_value_text(column, row, scratch);
}

bool gs_features_rows_equal(const gs_batch *a, size_t row_a, const gs_batch *b, size_t row_b,
                            size_t first_column)
{
    gs_buffer texts[2] = {0};
    bool equal = true;
    for (size_t i = first_column; i < a->columns.count && equal; i++) {
        const gs_column *left = &a->columns.items[i], *right = &b->columns.items[i];
        equal =
            gs_column_is_null(left, row_a) == gs_column_is_null(right, row_b) &&
            (gs_column_is_null(left, row_a) || gs_bytes_equal(comparable(left, row_a, &texts[0]),
                                                              comparable(right, row_b, &texts[1])));
    }
    gs_buffer_free(&texts[0]);
    gs_buffer_free(&texts[1]);
    return equal;
}

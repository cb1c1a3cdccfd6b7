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

bool gs_features_rows_equal(const gs_batch *a, size_t row_a, const gs_batch *b, size_t row_b,
                            size_t first_column)
{
    gs_buffer texts[2] = {0};
    bool equal = true;
    for (size_t i = first_column; i < a->columns.count && equal; i++) {
        texts[0].size = texts[1].size = 0;
        gs_value_append_json(&texts[0], &a->columns.items[i], row_a);
        gs_value_append_json(&texts[1], &b->columns.items[i], row_b);
        equal = gs_bytes_equal(gs_buffer_bytes(&texts[0]), gs_buffer_bytes(&texts[1]));
    }
    gs_buffer_free(&texts[0]);
    gs_buffer_free(&texts[1]);
    return equal;
}

#include "index/feature_order.h"

static int compare_values(const gs_column *a, size_t i, const gs_column *b, size_t j)
{
    if (gs_type_is_bytes(a->type))
        return gs_bytes_compare(gs_column_bytes(a, i), gs_column_bytes(b, j));
    if (a->type.kind == GS_FLOAT64)
        return GS_COMPARE(gs_column_values(a, double)[i], gs_column_values(b, double)[j]);
    if (a->type.kind == GS_FLOAT32)
        return GS_COMPARE(gs_column_values(a, float)[i], gs_column_values(b, float)[j]);
    size_t width = gs_type_width(a->type);
    if (width == sizeof(int64_t))
        return GS_COMPARE(gs_column_values(a, int64_t)[i], gs_column_values(b, int64_t)[j]);
    if (width == sizeof(int32_t))
        return GS_COMPARE(gs_column_values(a, int32_t)[i], gs_column_values(b, int32_t)[j]);
    return memcmp(a->values.data + i * width, b->values.data + j * width, width);
}

int gs_features_compare_ids(const gs_batch *a, size_t row_a, const gs_batch *b, size_t row_b)
{
    return compare_values(&a->columns.items[GS_ID_COLUMN], row_a, &b->columns.items[GS_ID_COLUMN],
                          row_b);
}

int gs_features_compare(const gs_batch *a, size_t row_a, const gs_batch *b, size_t row_b)
{
    int order = gs_features_compare_ids(a, row_a, b, row_b);
    return order ? order
                 : compare_values(&a->columns.items[GS_VALID_FROM_COLUMN], row_a,
                                  &b->columns.items[GS_VALID_FROM_COLUMN], row_b);
}

static int compare_rows(const void *left, const void *right, void *features)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = gs_features_compare(features, a, features, b);
    return order ? order : GS_COMPARE(a, b);
}

uint32_t *gs_features_sort(const gs_batch *features)
{
    uint32_t *rows = gs_alloc(features->rows, sizeof *rows);
    for (uint32_t i = 0; i < features->rows; i++)
        rows[i] = i;
    qsort_r(rows, features->rows, sizeof *rows, compare_rows, (void *)features);
    return rows;
}

/* The order of features: by id, numbers by value and text by its bytes, then by start. */
#pragma once
#include "index/features.h"

/* The ids are of one type and not null. */
int gs_features_compare_ids(const gs_batch *a, size_t row_a, const gs_batch *b, size_t row_b);
int gs_features_compare(const gs_batch *a, size_t row_a, const gs_batch *b, size_t row_b);

/* The numbers of all rows, sorted; equal rows keep their order. The caller frees them. */
uint32_t *gs_features_sort(const gs_batch *features);

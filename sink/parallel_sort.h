/* Sorts one large batch on several threads. */
#pragma once
#include "core/batch.h"

/* The same order as gs_sorted_order gives. The caller frees it. */
uint32_t *gs_parallel_sorted_order(const gs_batch *rows, const gs_strings *columns, size_t threads);

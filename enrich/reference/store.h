/* Built layers in the local store (index/store/store.h), so that the next start need not build them
 * again. */
#pragma once
#include "enrich/reference/log.h"
#include "index/store/store.h"

gs_store *gs_reference_store_open(const gs_reference_options *options);

/* The layer as it was at `*version`, which is `entry`'s or an earlier one. NULL if the store has no
 * usable copy. */
gs_layer *gs_reference_store_restore(const gs_reference_options *options,
                                     const gs_reference_entry *entry,
                                     const gs_reference_dataset *dataset, int64_t *version);

/* `layer` is the dataset as it is at `entry`. */
void gs_reference_store_save(const gs_reference_options *options, const gs_reference_entry *entry,
                             const gs_reference_dataset *dataset, const gs_layer *layer);

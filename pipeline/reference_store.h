/* A view's layers in the local store, which spares the next start from building them. */
#pragma once
#include "index/store.h"
#include "pipeline/reference_view.h"

gs_store *gs_view_open_store(const gs_view *view);

/* The member as it was at `*version`, which is `entry` or one before; NULL if none is of use. */
gs_layer *gs_view_restore(const gs_view *view, const gs_entry *entry, const gs_member *member,
                          int64_t *version);

/* Saves each layer that has grown enough since the store last had it. */
void gs_view_save(gs_view *view);

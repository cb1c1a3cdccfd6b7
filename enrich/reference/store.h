/* A view's layers in the local store, which spares the next start from building them. */
#pragma once
#include "enrich/reference/view.h"
#include "index/store/store.h"

gs_store *gs_reference_view_open_store(const gs_reference_view *view);

/* The member as it was at `*version`, which is `entry` or one before; NULL if none is of use. */
gs_layer *gs_reference_view_restore(const gs_reference_view *view, const gs_reference_entry *entry,
                                    const gs_reference_member *member, int64_t *version);

/* Saves each layer that has grown enough since the store last had it. */
void gs_reference_view_save(gs_reference_view *view);

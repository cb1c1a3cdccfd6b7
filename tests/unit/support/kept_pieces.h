/* Saved pieces, kept in memory. */
#pragma once
#include "index/store/pieces.h"

typedef GS_LIST(gs_buffer) kept_pieces;

static inline gs_status keep_piece(void *context, size_t number, gs_bytes piece, gs_error *err)
{
    kept_pieces *kept = context;
    if (number != kept->count)
        return gs_fail(err, GS_FAILED, "piece %zu came out of turn", number);
    gs_buffer copy = {0};
    gs_buffer_append(&copy, piece.data, piece.size);
    *gs_list_add(kept) = copy;
    return GS_OK;
}

static inline gs_status fetch_piece(void *context, size_t number, gs_bytes *piece, gs_error *err)
{
    const kept_pieces *kept = context;
    if (number >= kept->count)
        return gs_fail(err, GS_NOT_FOUND, "there is no piece %zu", number);
    *piece = gs_buffer_bytes(&kept->items[number]);
    return GS_OK;
}

static inline void free_pieces(kept_pieces *kept)
{
    for (size_t i = 0; i < kept->count; i++)
        gs_buffer_free(&kept->items[i]);
    free(kept->items);
}

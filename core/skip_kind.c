#include "core/skip_kind.h"

const char *const gs_skip_kind_names[GS_SKIP_KINDS] = {
    [GS_SKIP_FILTERED] = "filtered",
    [GS_SKIP_DELETE] = "delete",
    [GS_SKIP_TOMBSTONE] = "tombstone",
    [GS_SKIP_ERASED] = "erased",
};

void gs_skip_counts_add(gs_skip_counts *counts, gs_skip_counts more)
{
    for (gs_skip_kind kind = 0; kind < GS_SKIP_KINDS; kind++)
        counts->of_kind[kind] += more.of_kind[kind];
}

int64_t gs_skip_counts_total(gs_skip_counts counts)
{
    int64_t total = 0;
    for (gs_skip_kind kind = 0; kind < GS_SKIP_KINDS; kind++)
        total += counts.of_kind[kind];
    return total;
}

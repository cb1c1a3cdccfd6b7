#include "table/periods.h"

static int earliest_first(const void *a, const void *b)
{
    return GS_COMPARE(((const gs_period *)a)->from_us, ((const gs_period *)b)->from_us);
}

void gs_periods_join(gs_periods *periods, int64_t gap_us)
{
    if (periods->count == 0)
        return;
    gs_list_sort(periods, earliest_first);
    gs_period *last = periods->items;
    for (size_t i = 1; i < periods->count; i++) {
        gs_period next = periods->items[i];
        if (next.from_us <= last->until_us || next.from_us - last->until_us < gap_us)
            *last = gs_periods_span(*last, next);
        else
            *++last = next;
    }
    periods->count = (size_t)(last - periods->items) + 1;
}

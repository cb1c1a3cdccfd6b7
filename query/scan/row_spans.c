#include "query/scan/row_spans.h"

void gs_row_spans_add(gs_row_spans *spans, gs_row_span span)
{
    gs_row_span *last = spans->count > 0 ? &spans->items[spans->count - 1] : NULL;
    if (span.first >= span.end)
        return;
    if (last && span.first <= last->end + GS_SHORT_GAP_ROWS)
        last->end = GS_MAX(last->end, span.end);
    else
        *gs_list_add(spans) = span;
}

void gs_row_spans_unite(gs_row_spans *spans, const gs_row_spans *more)
{
    gs_row_spans all = {0};
    for (size_t i = 0, j = 0; i < spans->count || j < more->count;) {
        bool own_first =
            j == more->count || (i < spans->count && spans->items[i].first < more->items[j].first);
        gs_row_spans_add(&all, own_first ? spans->items[i++] : more->items[j++]);
    }
    gs_row_spans_replace(spans, all);
}

void gs_row_spans_replace(gs_row_spans *spans, gs_row_spans with)
{
    free(spans->items);
    *spans = with;
}

size_t gs_row_spans_rows(const gs_row_spans *spans)
{
    size_t rows = 0;
    for (size_t i = 0; i < spans->count; i++)
        rows += (size_t)(spans->items[i].end - spans->items[i].first);
    return rows;
}

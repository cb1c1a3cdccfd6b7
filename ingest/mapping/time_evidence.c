#include "ingest/mapping/time_evidence.h"

#include "core/text.h"

#include <stdio.h>

static bool starts_with_year(gs_bytes text)
{
    size_t digits = 0;
    while (digits < 4 && digits < text.size && gs_is_digit(text.data[digits]))
        digits++;
    return digits == 4;
}

int gs_time_scan_any(gs_bytes text, gs_date_order order, gs_date_evidence *evidence,
                     gs_written_time *out)
{
    if (gs_timestamp_scan(text, out))
        return 1;
    if (order || starts_with_year(text))
        return gs_time_scan(text, order, out);
    gs_written_time month_first;
    unsigned orders = (gs_time_scan(text, GS_DAY_FIRST, out) ? GS_DAY_FIRST : 0U) |
                      (gs_time_scan(text, GS_MONTH_FIRST, &month_first) ? GS_MONTH_FIRST : 0U);
    if (orders != GS_DAY_FIRST + GS_MONTH_FIRST) {
        if (evidence)
            evidence->proven |= orders;
    } else if (out->clock_us != month_first.clock_us) {
        if (!evidence)
            return 2;
        if (!*evidence->undecided)
            snprintf(evidence->undecided, sizeof evidence->undecided, "%.*s", (int)text.size,
                     text.data);
    }
    if (orders == GS_MONTH_FIRST)
        *out = month_first;
    return orders != 0;
}

gs_status gs_time_resolve_order(const gs_date_evidence *evidence, gs_date_order *out, gs_error *err)
{
    bool is_proven = evidence->proven == GS_DAY_FIRST || evidence->proven == GS_MONTH_FIRST;
    *out = is_proven ? evidence->proven : GS_ORDER_UNKNOWN;
    if (!is_proven && *evidence->undecided)
        return gs_fail(err, GS_BAD_CONFIG, "the date \"%s\" %s", evidence->undecided,
                       GS_DATE_AMBIGUITY);
    if (!evidence->has_time && *evidence->question.message)
        return gs_fail(err, GS_BAD_CONFIG, "no record has a usable time; %s",
                       evidence->question.message);
    return GS_OK;
}

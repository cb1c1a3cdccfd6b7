#include "catalog/store/journal.h"

#include <inttypes.h>

gs_audit gs_audit_begin(int64_t after, int64_t last)
{
    return (gs_audit){after, last, .seen = gs_alloc((size_t)(last - after) / 8 + 1, 1)};
}

gs_status gs_audit_add(gs_audit *audit, const gs_batch *rows, gs_error *err)
{
    for (size_t row = 0; row < rows->rows; row++, audit->rows++) {
        int64_t revision = gs_journal_long(rows, GS_JOURNAL_REVISION, row);
        size_t bit = (size_t)revision - (size_t)audit->after - 1;
        if (revision <= audit->after || revision > audit->last ||
            audit->seen[bit / 8] >> bit % 8 & 1U)
            return gs_fail(err, GS_FAILED, "revision %" PRId64 " is doubled or out of place",
                           revision);
        audit->seen[bit / 8] |= 1U << bit % 8;
        if (gs_journal_long(rows, GS_JOURNAL_CHECKSUM, row) !=
            gs_journal_checksum(gs_journal_bytes(rows, GS_JOURNAL_DOCUMENT, row),
                                gs_journal_bytes(rows, GS_JOURNAL_ORIGINAL, row)))
            return gs_fail(err, GS_FAILED, "revision %" PRId64 " does not match its checksum",
                           revision);
    }
    return GS_OK;
}

gs_status gs_audit_end(gs_audit *audit, gs_status status, gs_error *err)
{
    free(audit->seen);
    audit->seen = NULL;
    int64_t missing = audit->last - audit->after - audit->rows;
    if (status == GS_OK && missing > 0)
        return gs_fail(err, GS_FAILED, "%" PRId64 " of %" PRId64 " revisions are missing", missing,
                       audit->last);
    return status;
}

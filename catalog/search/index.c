#include "catalog/search/index.h"

#include "core/log.h"

#include <inttypes.h>

enum {
    WORTH_SAYING_ROWS = 100 * 1000
};

void gs_index_announce(int64_t after, int64_t last)
{
    if (last - after > WORTH_SAYING_ROWS)
        gs_log(GS_LOG_INFO, "indexing %" PRId64 " revisions of the catalog", last - after);
}

void gs_index_note_stored(gs_index_progress *progress, const gs_batch *rows)
{
    for (size_t row = 0; row < rows->rows; row++) {
        int64_t stored_us = gs_journal_long(rows, GS_JOURNAL_STORED_AT, row);
        progress->stored_us = GS_MAX(progress->stored_us, stored_us);
    }
}

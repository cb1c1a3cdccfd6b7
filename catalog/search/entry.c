#include "catalog/search/entry.h"

#include "catalog/catalog.h"
#include "core/value_text.h"

#include <math.h>

static gs_bytes text_or_empty(const gs_batch *rows, gs_journal_column column, size_t row)
{
    gs_bytes text = gs_journal_bytes(rows, column, row);
    return text.data ? text : gs_bytes_of("");
}

static int64_t time_or(const gs_batch *rows, gs_journal_column column, size_t row, int64_t open_end)
{
    return gs_column_is_null(&rows->columns.items[column], row)
               ? open_end
               : gs_journal_long(rows, column, row);
}

gs_entry gs_entry_of_row(const gs_batch *rows, size_t row)
{
    const gs_column *cloud_cover = &rows->columns.items[GS_JOURNAL_CLOUD_COVER];
    gs_bytes kind = gs_journal_bytes(rows, GS_JOURNAL_KIND, row);
    return (gs_entry){
        .kind = kind,
        .collection = text_or_empty(rows, GS_JOURNAL_COLLECTION, row),
        .id = gs_journal_bytes(rows, GS_JOURNAL_ID, row),
        .revision = gs_journal_long(rows, GS_JOURNAL_REVISION, row),
        .revised_us = gs_journal_long(rows, GS_JOURNAL_REVISED_AT, row),
        .is_deleted = gs_journal_is_deleted(rows, row),
        .is_record = gs_bytes_equal(kind, gs_bytes_of(GS_ITEM)) ||
                     gs_bytes_equal(kind, gs_bytes_of(GS_COLLECTION)),
        .document = gs_journal_bytes(rows, GS_JOURNAL_DOCUMENT, row),
        .time_us = time_or(rows, GS_JOURNAL_DATETIME, row, GS_START_OF_TIME),
        .start_us = time_or(rows, GS_JOURNAL_START, row, GS_START_OF_TIME),
        .end_us = time_or(rows, GS_JOURNAL_END, row, GS_END_OF_TIME),
        .geometry = gs_journal_bytes(rows, GS_JOURNAL_GEOMETRY, row),
        .cloud_cover =
            gs_column_is_null(cloud_cover, row) ? NAN : gs_column_values(cloud_cover, double)[row],
    };
}

void gs_tally_of_row(const gs_batch *rows, size_t row, gs_buffer *scratch,
                     gs_bytes values[GS_TALLY_VALUES])
{
    size_t month_size = strlen("2024-06");
    gs_timestamp_text date = gs_timestamp_format(gs_journal_long(rows, GS_JOURNAL_DATETIME, row));
    scratch->size = 0;
    gs_buffer_append(scratch, date.text, month_size);
    gs_value_append_json(scratch, &rows->columns.items[GS_JOURNAL_THEMES], row);
    values[GS_TALLY_SOURCE] = text_or_empty(rows, GS_JOURNAL_PROVIDER, row);
    values[GS_TALLY_COLLECTION] = text_or_empty(rows, GS_JOURNAL_COLLECTION, row);
    values[GS_TALLY_PLATFORM] = text_or_empty(rows, GS_JOURNAL_PLATFORM, row);
    values[GS_TALLY_THEMES] = (gs_bytes){scratch->data + month_size, scratch->size - month_size};
    values[GS_TALLY_MONTH] = (gs_bytes){scratch->data, month_size};
}

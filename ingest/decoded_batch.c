#include "ingest/decoded_batch.h"

#include "core/clock.h"
#include "core/text.h"

#include <inttypes.h>

void gs_rejects_add_without_kind(gs_batch *rejects, gs_origin origin, gs_bytes record,
                                 const char *reason)
{
    if (rejects->columns.count == 0) {
        gs_batch_add(rejects, GS_SOURCE, GS_STRING);
        gs_batch_add(rejects, GS_SOURCE_PARTITION, GS_INT32);
        gs_batch_add(rejects, GS_SOURCE_OFFSET, GS_INT64);
        gs_batch_add(rejects, "rejected_at", GS_TIMESTAMP_UTC);
        gs_batch_add(rejects, "reason", GS_STRING);
        gs_batch_add(rejects, "bytes", GS_BINARY);
    }
    gs_column *column = rejects->columns.items;
    gs_column_add_bytes(column++, gs_bytes_of(origin.source));
    gs_column_add_int32(column++, origin.partition);
    gs_column_add_int64(column++, origin.offset);
    gs_column_add_int64(column++, gs_now_us());
    /* A reason may quote the very bytes that were wrong. */
    gs_text_append_printable(&column->values, gs_bytes_of(reason));
    gs_column_end_row(column++);
    gs_column_add_bytes(column, record);
    rejects->rows++;
}

static void fill_kinds(gs_batch *rejects, gs_reject_kind kind)
{
    gs_column *kinds = gs_batch_find(rejects, GS_REJECT_KIND_COLUMN);
    if (!kinds)
        kinds = gs_batch_add(rejects, GS_REJECT_KIND_COLUMN, GS_STRING);
    gs_column_repeat_bytes(kinds, gs_bytes_of(gs_reject_kind_name(kind)),
                           rejects->rows - kinds->rows);
}

void gs_rejects_add_as(gs_batch *rejects, gs_reject_kind kind, gs_origin origin, gs_bytes record,
                       const char *reason)
{
    gs_rejects_add_without_kind(rejects, origin, record, reason);
    fill_kinds(rejects, kind);
}

void gs_rejects_add(gs_batch *rejects, gs_origin origin, gs_bytes record, const char *reason)
{
    gs_rejects_add_as(rejects, GS_REJECT_MALFORMED, origin, record, reason);
}

void gs_rejects_append(gs_batch *rejects, const gs_batch *from)
{
    if (rejects->columns.count == 0)
        *rejects = gs_batch_like(from);
    for (size_t i = 0; i < from->columns.count; i++)
        gs_column_append(&rejects->columns.items[i], &from->columns.items[i], 0, from->rows);
    rejects->rows += from->rows;
    fill_kinds(rejects, GS_REJECT_UNKNOWN);
}

void gs_rejects_take(gs_batch *rejects, gs_batch *from)
{
    gs_rejects_append(rejects, from);
    gs_batch_free(from);
}

void gs_rejects_describe(const gs_batch *rejects, size_t row, gs_error *out)
{
    gs_bytes source = gs_column_bytes(gs_batch_find(rejects, GS_SOURCE), row),
             reason = gs_column_bytes(gs_batch_find(rejects, "reason"), row);
    gs_error_set(out, "%.*s[%" PRId32 "] offset %" PRId64 ": %.*s", (int)source.size, source.data,
                 gs_column_values(gs_batch_find(rejects, GS_SOURCE_PARTITION), int32_t)[row],
                 gs_column_values(gs_batch_find(rejects, GS_SOURCE_OFFSET), int64_t)[row],
                 (int)reason.size, reason.data);
}

size_t gs_decoded_batch_events(const gs_decoded_batch *decoded)
{
    size_t count = 0;
    for (size_t i = 0; i < decoded->events.count; i++)
        count += decoded->events.items[i].rows;
    return count;
}

size_t gs_decoded_batch_bytes(const gs_decoded_batch *decoded)
{
    size_t bytes = gs_batch_size(&decoded->rejects);
    for (size_t i = 0; i < decoded->events.count; i++)
        bytes += gs_batch_size(&decoded->events.items[i]);
    return bytes;
}

void gs_decoded_batch_free(gs_decoded_batch *decoded)
{
    gs_batches_free(&decoded->events);
    gs_batch_free(&decoded->rejects);
    decoded->skipped = (gs_skip_counts){0};
}

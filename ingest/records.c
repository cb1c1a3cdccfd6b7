#include "ingest/records.h"

void gs_records_reject(const gs_records *records, const gs_faults *faults, gs_batch *rejects)
{
    gs_buffer record = {0};
    for (size_t row = 0; faults->reasons && row < faults->rows; row++) {
        if (!faults->reasons[row])
            continue;
        record.size = 0;
        records->recall(records->context, row, &record);
        gs_rejects_add_as(rejects, faults->kinds[row], records->origins[row],
                          gs_buffer_bytes(&record), faults->reasons[row]);
    }
    gs_buffer_free(&record);
}

static void recall_from_whole(const void *context, size_t row, gs_buffer *out)
{
    const gs_record_subset *subset = context;
    subset->whole->recall(subset->whole->context, subset->places[row], out);
}

void gs_record_subset_take(gs_record_subset *subset, gs_records *whole, const uint32_t *rows,
                           size_t count)
{
    *subset = (gs_record_subset){.records = *whole, .whole = whole};
    whole->rows = (gs_batch){0};
    if (count == subset->records.rows.rows)
        return;
    subset->places = gs_resize(NULL, count, sizeof *subset->places);
    subset->origins = gs_resize(NULL, count, sizeof *subset->origins);
    subset->messages = whole->messages ? gs_resize(NULL, count, sizeof(gs_message *)) : NULL;
    for (size_t i = 0; i < count; i++) {
        subset->places[i] = rows[i];
        subset->origins[i] = whole->origins[rows[i]];
        if (subset->messages)
            subset->messages[i] = whole->messages[rows[i]];
    }
    gs_batch_keep(&subset->records.rows, rows, count);
    subset->records = (gs_records){subset->records.rows, subset->origins, recall_from_whole, subset,
                                   subset->messages};
}

void gs_record_subset_free(gs_record_subset *subset)
{
    gs_batch_free(&subset->records.rows);
    free(subset->places);
    free(subset->origins);
    free(subset->messages);
}

#include "ingest/source/files/chunk.h"

#include "core/json.h"
#include "io/csv/text_writer.h"

#include <inttypes.h>

void gs_file_chunk_accept(gs_file_chunk *chunk, gs_bytes record, int64_t line)
{
    size_t start = chunk->bytes.size;
    if (chunk->holds_text)
        start = (size_t)(record.data - chunk->bytes.data);
    else
        gs_buffer_append(&chunk->bytes, record.data, record.size);
    *gs_list_add(&chunk->places) =
        (gs_record_place){line, (uint32_t)start, (uint32_t)(start + record.size)};
    *gs_list_add(&chunk->origins) = chunk->next;
    chunk->next.offset++;
    chunk->records++;
}

void gs_file_chunk_accept_rows(gs_file_chunk *chunk)
{
    gs_origin next = chunk->next;
    for (size_t row = 0; row < chunk->rows.rows; row++, next.offset++) {
        *gs_list_add(&chunk->places) = (gs_record_place){0};
        *gs_list_add(&chunk->origins) = next;
    }
    chunk->next = next;
    chunk->records += chunk->rows.rows;
    chunk->copy = gs_batch_like(&chunk->rows);
    gs_batch_append(&chunk->copy, &chunk->rows, 0, chunk->rows.rows);
}

void gs_file_chunk_reject(gs_file_chunk *chunk, gs_bytes record, int64_t line, const char *reason)
{
    char *placed = line > 0 ? gs_format("line %" PRId64 ": %s", line, reason) : NULL;
    gs_rejects_add(&chunk->rejects, chunk->next, record, placed ? placed : reason);
    free(placed);
    chunk->next.offset++;
    chunk->records++;
}

bool gs_file_chunk_is_full(const gs_file_chunk *chunk)
{
    /* An empty field takes one byte of text, and eight in a column of numbers. */
    size_t decoded_bytes = chunk->records * chunk->rows.columns.count * sizeof(double);
    return chunk->records >= GS_BATCH_ROWS ||
           GS_MAX(chunk->bytes.size, decoded_bytes) >= GS_MAX_RECORD_BYTES ||
           (chunk->rejects.rows > 0 && gs_batch_size(&chunk->rejects) >= GS_MAX_RECORD_BYTES);
}

void gs_file_chunk_reserve(gs_file_chunk *chunk, size_t records)
{
    chunk->origins.items = gs_resize(NULL, records, sizeof *chunk->origins.items);
    chunk->places.items = gs_resize(NULL, records, sizeof *chunk->places.items);
    chunk->origins.capacity = chunk->places.capacity = records;
}

void gs_file_chunk_take(gs_file_chunk *chunk, gs_file_chunk *from)
{
    int64_t first = chunk->next.offset;
    gs_file_chunk_free(chunk);
    *chunk = *from;
    *from = (gs_file_chunk){0};
    chunk->holds_text = false;
    chunk->next.offset += first;
    for (size_t row = 0; row < chunk->origins.count; row++)
        chunk->origins.items[row].offset += first;
    const gs_column *offsets = gs_batch_find(&chunk->rejects, GS_SOURCE_OFFSET);
    for (size_t row = 0; row < chunk->rejects.rows; row++)
        gs_column_values(offsets, int64_t)[row] += first;
}

static void recall(const void *context, size_t row, gs_buffer *out)
{
    const gs_file_chunk *chunk = context;
    size_t start = chunk->places.items[row].start, size = chunk->places.items[row].end - start;
    if (chunk->copy.rows > 0)
        gs_json_append_row(out, &chunk->copy, row);
    else if (size > 0)
        gs_buffer_append(out, chunk->bytes.data + start, size);
}

gs_records gs_file_chunk_records(gs_file_chunk *chunk)
{
    return (gs_records){gs_batch_move(&chunk->rows), chunk->origins.items, recall, chunk, NULL};
}

void gs_file_chunk_clear(gs_file_chunk *chunk)
{
    gs_batch_free(&chunk->rows);
    gs_batch_free(&chunk->rejects);
    gs_batch_free(&chunk->copy);
    chunk->records = chunk->origins.count = chunk->places.count = chunk->bytes.size = 0;
}

void gs_file_chunk_free(gs_file_chunk *chunk)
{
    gs_file_chunk_clear(chunk);
    free(chunk->origins.items);
    free(chunk->places.items);
    gs_buffer_free(&chunk->bytes);
    *chunk = (gs_file_chunk){0};
}

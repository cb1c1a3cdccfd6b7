#include "sink/feed/slice.h"

#include "core/clock.h"
#include "core/number.h"
#include "core/value_text.h"

static void append_origin(gs_buffer *out, gs_row_origin origin)
{
    gs_buffer_append(out, origin.source.data, origin.source.size);
    gs_buffer_append(out, ":", 1);
    gs_number_append_int64(out, origin.partition);
    gs_buffer_append(out, ":", 1);
    gs_number_append_int64(out, origin.offset);
}

static bool has_key(const gs_feed_rows *from, size_t row)
{
    return from->keys && !gs_column_is_null(from->keys, row);
}

/* Gives the parts only their sizes, since `out` may yet move. */
static void append_record(gs_buffer *out, const gs_feed_rows *from, size_t row,
                          gs_kafka_record *record)
{
    size_t start = out->size;
    append_origin(out, gs_row_origin_at(from->origins, row));
    size_t origin_end = out->size;
    if (has_key(from, row))
        gs_value_append_text(out, from->keys, row);
    size_t key_end = out->size;
    gs_feed_encode(from->encoder, from->values, row, out);
    record->header.size = origin_end - start;
    record->key.size = key_end - origin_end;
    record->value.size = out->size - key_end;
}

static const char *point_at(gs_bytes *part, const char *data)
{
    part->data = data;
    return data + part->size;
}

void gs_feed_slice_encode(gs_feed_slice *slice, const gs_feed_rows *from)
{
    slice->records = gs_resize(slice->records, slice->count, sizeof *slice->records);
    slice->bytes.size = 0;
    for (size_t i = 0; i < slice->count; i++)
        append_record(&slice->bytes, from, slice->rows[i], &slice->records[i]);

    int64_t now_ms = gs_now_us() / 1000;
    const char *next = slice->bytes.data;
    for (size_t i = 0; i < slice->count; i++) {
        gs_kafka_record *record = &slice->records[i];
        next = point_at(&record->header, next);
        next = point_at(&record->key, next);
        next = point_at(&record->value, next);
        if (!has_key(from, slice->rows[i]))
            record->key = from->encoder->options->key ? (gs_bytes){0} : record->header;
        record->header_name = GS_FEED_ORIGIN_HEADER;
        record->time_ms = now_ms;
    }
}

void gs_feed_slice_free(gs_feed_slice *slice)
{
    free(slice->records);
    gs_buffer_free(&slice->bytes);
    *slice = (gs_feed_slice){0};
}

#include "ingest/envelope/envelope.h"

#include "ingest/envelope/opening.h"
#include "ingest/json/decoder.h"

const char *const gs_envelope_names[] = {[GS_ENVELOPE_NONE] = "none",
                                         [GS_ENVELOPE_DEBEZIUM] = "debezium",
                                         [GS_ENVELOPE_CONNECT] = "connect",
                                         [GS_ENVELOPE_CLOUDEVENTS] = "cloudevents",
                                         NULL};

void gs_envelope_open(gs_envelope envelope, gs_records *records, gs_decoded_batch *out,
                      gs_payload_visitor *visit, void *context)
{
    const gs_columns *columns = &records->rows.columns;
    if (envelope == GS_ENVELOPE_NONE) {
        visit(context, records);
    } else {
        gs_opening opening = gs_opening_begin(envelope, records, out, visit, context);
        if (columns->count == 0 || columns->items[0].is_json_key)
            gs_open_json_records(&opening);
        else
            gs_open_typed_records(&opening);
        gs_opening_end(&opening);
    }
    gs_batch_free(&records->rows);
}

static bool is_tombstone(const gs_batch *rejects, size_t row)
{
    gs_bytes kind = gs_column_bytes(gs_batch_find(rejects, GS_REJECT_KIND_COLUMN), row),
             record = gs_column_bytes(gs_batch_find(rejects, "bytes"), row);
    return gs_reject_kind_named(kind) == GS_REJECT_TOMBSTONE ||
           gs_bytes_equal(record, gs_bytes_of("null"));
}

void gs_envelope_count_tombstones(gs_envelope envelope, gs_decoded_batch *out)
{
    gs_batch *rejects = &out->rejects;
    if (envelope == GS_ENVELOPE_NONE || rejects->rows == 0)
        return;
    uint32_t *others = gs_resize(NULL, rejects->rows, sizeof *others);
    size_t count = 0;
    for (uint32_t row = 0; row < rejects->rows; row++)
        if (!is_tombstone(rejects, row))
            others[count++] = row;
    out->skipped.of_kind[GS_SKIP_TOMBSTONE] += (int64_t)(rejects->rows - count);
    gs_batch_keep(rejects, others, count);
    free(others);
}

static const gs_column *find_json_key(const gs_batch *rows, const char *name)
{
    const gs_column *column = gs_batch_find(rows, name);
    return column && column->is_json_key ? column : NULL;
}

static bool is_debezium(const gs_batch *rows)
{
    const gs_column *after = gs_batch_find(rows, "after");
    return gs_batch_find(rows, "op") && after &&
           (after->is_json_key || after->type.kind == GS_STRUCT);
}

static bool holds_debezium(const gs_column *payloads)
{
    size_t row = gs_column_next_value(payloads, 0);
    if (payloads->type.kind != GS_STRING || row == payloads->rows)
        return false;
    gs_json_decoder *decoder = gs_json_decoder_new();
    gs_json_decode(decoder, gs_column_bytes(payloads, row), &(gs_error){0});
    gs_batch members = gs_json_decoder_take(decoder);
    bool found = is_debezium(&members);
    gs_batch_free(&members);
    gs_json_decoder_free(decoder);
    return found;
}

gs_envelope gs_envelope_recognise(const gs_batch *rows, const gs_message *first)
{
    const gs_column *payloads = find_json_key(rows, "payload");
    if (find_json_key(rows, "specversion") || gs_cloudevent_header(first, "specversion").data)
        return GS_ENVELOPE_CLOUDEVENTS;
    if (payloads && gs_batch_find(rows, "schema"))
        return holds_debezium(payloads) ? GS_ENVELOPE_DEBEZIUM : GS_ENVELOPE_CONNECT;
    return is_debezium(rows) ? GS_ENVELOPE_DEBEZIUM : GS_ENVELOPE_NONE;
}

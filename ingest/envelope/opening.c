#include "ingest/envelope/opening.h"

#include "core/text.h"

#include <stdio.h>

const char *const gs_cloudevent_attributes[] = {"id", "source", "type", "subject", "time"};

typedef struct {
    char text[24];
} attribute_name;

static attribute_name prefixed(const char *attribute)
{
    attribute_name name;
    snprintf(name.text, sizeof name.text, "ce_%s", attribute);
    return name;
}

gs_schema gs_envelope_facts_schema(gs_envelope envelope)
{
    gs_schema facts = {0};
    if (envelope == GS_ENVELOPE_DEBEZIUM) {
        gs_batch_add(&facts, "change_op", GS_STRING);
        gs_batch_add(&facts, "change_time", GS_TIMESTAMP_UTC);
    } else if (envelope == GS_ENVELOPE_CLOUDEVENTS) {
        for (size_t i = 0; i < GS_CLOUDEVENT_ATTRIBUTES; i++)
            gs_batch_add(&facts, prefixed(gs_cloudevent_attributes[i]).text, GS_STRING);
        /* As one of a record's synonyms for its time, it serves each payload that has no other. */
        gs_batch_find(&facts, "ce_time")->guessed = true;
    }
    return facts;
}

gs_opening gs_opening_begin(gs_envelope envelope, const gs_records *records, gs_decoded_batch *out,
                            gs_payload_visitor *visit, void *context)
{
    size_t count = records->rows.rows;
    return (gs_opening){envelope,
                        records,
                        out,
                        visit,
                        context,
                        .faults = {.rows = count, .kind = GS_REJECT_MALFORMED},
                        .accepted = gs_resize(NULL, count, sizeof(uint32_t)),
                        .facts = gs_envelope_facts_schema(envelope)};
}

void gs_opening_end(gs_opening *opening)
{
    gs_records_reject(opening->records, &opening->faults, &opening->out->rejects);
    gs_faults_free(&opening->faults);
    gs_batch_free(&opening->facts);
    free(opening->accepted);
}

bool gs_opening_has_row(gs_opening *opening, size_t record, gs_bytes operation)
{
    switch (operation.size == 1 ? *operation.data : '\0') {
    case 'c': /* create */
    case 'u': /* update */
    case 'r': /* read, in a snapshot */
        return true;
    case 'd': /* delete */
    case 't': /* truncate */
        opening->out->skipped.of_kind[GS_SKIP_DELETE]++;
        return false;
    default:
        gs_faults_add(&opening->faults, record,
                      "it is not a change of a row in Debezium's envelope: it has no \"op\" of c, "
                      "r, u, d or t");
        return false;
    }
}

gs_bytes gs_cloudevent_header(const gs_message *message, const char *attribute)
{
    rd_kafka_headers_t *headers;
    const void *data = NULL;
    size_t size = 0;
    if (message && message->polled && !rd_kafka_message_headers(message->polled, &headers))
        rd_kafka_header_get_last(headers, prefixed(attribute).text, &data, &size);
    return (gs_bytes){data, size};
}

bool gs_opening_read_headers(gs_opening *opening, size_t record, gs_envelope_facts *out)
{
    const gs_records *records = opening->records;
    const gs_message *message = records->messages ? records->messages[record] : NULL;
    const char *fault = NULL;
    if (!gs_cloudevent_header(message, "specversion").data)
        fault = "it is not a CloudEvent: it has no \"specversion\", and no header ce_specversion";
    for (size_t i = 0; i < GS_CLOUDEVENT_ATTRIBUTES; i++) {
        out->attributes[i] = gs_cloudevent_header(message, gs_cloudevent_attributes[i]);
        if (!gs_text_is_utf8(out->attributes[i]))
            fault = "a header of the CloudEvent is not UTF-8";
    }
    if (fault)
        gs_faults_add(&opening->faults, record, "%s", fault);
    return !fault;
}

static void add_text(gs_column *column, gs_bytes text)
{
    if (text.data)
        gs_column_add_bytes(column, text);
    else
        gs_column_add_nulls(column, 1);
}

void gs_opening_accept(gs_opening *opening, size_t record, const gs_envelope_facts *facts)
{
    gs_column *columns = opening->facts.columns.items;
    opening->accepted[opening->facts.rows++] = (uint32_t)record;
    if (opening->envelope == GS_ENVELOPE_DEBEZIUM) {
        int64_t changed_us;
        add_text(&columns[0], facts->operation);
        if (facts->changed_ms > 0 && !__builtin_mul_overflow(facts->changed_ms, 1000, &changed_us))
            gs_column_add_int64(&columns[1], changed_us);
        else
            gs_column_add_nulls(&columns[1], 1);
    } else if (opening->envelope == GS_ENVELOPE_CLOUDEVENTS) {
        for (size_t i = 0; i < GS_CLOUDEVENT_ATTRIBUTES; i++)
            add_text(&columns[i], facts->attributes[i]);
    }
}

/* As a column is that a file's folder gave. */
static bool is_outside_envelope(const gs_column *column)
{
    static const char *const members[] = {"before", "after", "source", "op",
                                          "ts_ms",  "ts_us", "ts_ns",  "transaction"};
    return !column->is_json_key && !gs_text_is_among(column->name, members);
}

void gs_payloads_complete(gs_batch *payloads, const gs_batch *facts, const gs_batch *records,
                          const uint32_t *listed)
{
    for (size_t i = 0; i < facts->columns.count; i++) {
        const gs_column *fact = &facts->columns.items[i];
        if (!gs_batch_find(payloads, fact->name))
            gs_column_append(gs_columns_add(&payloads->columns, gs_column_like(fact)), fact, 0,
                             payloads->rows);
    }
    for (size_t i = 0; i < records->columns.count; i++) {
        const gs_column *other = &records->columns.items[i];
        if (is_outside_envelope(other) && !gs_batch_find(payloads, other->name))
            gs_column_gather(gs_columns_add(&payloads->columns, gs_column_like(other)), other,
                             listed, payloads->rows);
    }
}

void gs_opening_deliver(gs_opening *opening, gs_batch payloads)
{
    gs_records whole = *opening->records;
    gs_payloads_complete(&payloads, &opening->facts, &whole.rows, opening->accepted);
    gs_batch_truncate(&opening->facts, 0);

    /* The subset supplies the origins, and the payloads take the place of its rows. */
    gs_record_subset subset;
    whole.rows = (gs_batch){.rows = whole.rows.rows};
    gs_record_subset_take(&subset, &whole, opening->accepted, payloads.rows);
    gs_batch_free(&subset.records.rows);
    subset.records.rows = payloads;
    if (payloads.rows > 0)
        opening->visit(opening->context, &subset.records);
    gs_record_subset_free(&subset);
}

/* Envelopes: records that carry their event as a payload, beside facts about it. */
#pragma once
#include "ingest/records.h"

typedef enum {
    GS_ENVELOPE_NONE,
    GS_ENVELOPE_DEBEZIUM,
    GS_ENVELOPE_CONNECT, /* {"schema": ..., "payload": ...}, as Kafka Connect writes JSON */
    GS_ENVELOPE_CLOUDEVENTS,
} gs_envelope;

/* As in a config. Ends with NULL. */
extern const char *const gs_envelope_names[];

#define GS_CONNECT_IS_FOR_JSON \
    "the envelope \"connect\" is for JSON; Kafka Connect's other formats need none"

/* May consume `payloads->rows`. */
typedef void gs_payload_visitor(void *context, gs_records *payloads);

/* Consumes `records->rows`, and visits their payloads, in as many batches as their types need. A
 * record that has none goes to `out`, as a reject or as a count. */
void gs_envelope_open(gs_envelope envelope, gs_records *records, gs_decoded_batch *out,
                      gs_payload_visitor *visit, void *context);

/* The columns of the payloads of records that have a schema. GS_BAD_CONFIG if they are not in this
 * envelope. Free `out` either way. */
gs_status gs_envelope_payload_schema(gs_envelope envelope, const gs_schema *records, gs_schema *out,
                                     gs_error *err);

/* In a change log a tombstone is no fault, so this turns those among `out`'s rejects into a count.
 * A file that was dumped from a topic has the line "null" for one. */
void gs_envelope_count_tombstones(gs_envelope envelope, gs_decoded_batch *out);

/* The envelope that decoded records seem to be in. `rows` may be a schema, and `first`, the message
 * of the first row, may be NULL. */
gs_envelope gs_envelope_recognise(const gs_batch *rows, const gs_message *first);

/* The opening of one batch of envelopes: what JSON records and typed records share. */
#pragma once
#include "ingest/envelope/envelope.h"

#define GS_CLOUDEVENT_ATTRIBUTES 5

/* Those that become columns, each with "ce_" before it. */
extern const char *const gs_cloudevent_attributes[GS_CLOUDEVENT_ATTRIBUTES];

/* The header in which a CloudEvent in binary mode has an attribute. With no `data` if there is
 * none, or `message` is NULL. */
gs_bytes gs_cloudevent_header(const gs_message *message, const char *attribute);

/* What an envelope says about its payload. Bytes with no `data` are absent. */
typedef struct {
    gs_bytes operation; /* this and the next are Debezium's */
    int64_t changed_ms; /* 0 if unknown */
    gs_bytes attributes[GS_CLOUDEVENT_ATTRIBUTES];
} gs_envelope_facts;

typedef struct {
    gs_envelope envelope;
    const gs_records *records;
    gs_decoded_batch *out;
    gs_payload_visitor *visit;
    void *context;

    gs_faults faults;
    uint32_t *accepted; /* the records whose payloads are not delivered yet */
    gs_batch facts;     /* a row for each of those */
} gs_opening;

/* The end rejects the records that were given a fault. */
gs_opening gs_opening_begin(gs_envelope envelope, const gs_records *records, gs_decoded_batch *out,
                            gs_payload_visitor *visit, void *context);
void gs_opening_end(gs_opening *opening);

/* Whether a change of Debezium's has a row after it. If not, it is counted or given a fault. */
bool gs_opening_has_row(gs_opening *opening, size_t record, gs_bytes operation);

/* Reads the attributes of a CloudEvent in binary mode, whose whole value is the payload. False,
 * with a fault, if the record has no such headers. */
bool gs_opening_read_headers(gs_opening *opening, size_t record, gs_envelope_facts *out);

void gs_opening_accept(gs_opening *opening, size_t record, const gs_envelope_facts *facts);

/* Visits and frees `payloads`, which has a row for each record accepted since the last call. */
void gs_opening_deliver(gs_opening *opening, gs_batch payloads);

/* Adds to `payloads` the columns of `facts` that it lacks, and those that the listed `records`
 * have beside their envelope. */
void gs_payloads_complete(gs_batch *payloads, const gs_batch *facts, const gs_batch *records,
                          const uint32_t *listed);

/* The columns in which an envelope's facts are stored. */
gs_schema gs_envelope_facts_schema(gs_envelope envelope);

/* Each opens all the records: JSON from its text, and the others from their columns. */
void gs_open_json_records(gs_opening *opening);
void gs_open_typed_records(gs_opening *opening);

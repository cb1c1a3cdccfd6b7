/* Decodes Kafka messages, Avro or JSON, into events. */
#pragma once
#include "ingest/mapping/mapping.h"

typedef enum {
    GS_MESSAGES_AVRO,
    GS_MESSAGES_JSON,
} gs_message_format;

typedef struct {
    gs_message_format format;
    char *schema_path;  /* for bare Avro */
    char *registry_url; /* for Avro in Confluent's framing */
} gs_decoder_options;

typedef struct gs_decoder gs_decoder;

/* Borrows `mapping`, and checks it against a schema file. Contacts no server. */
gs_status gs_decoder_new(const gs_decoder_options *options, gs_mapping *mapping, gs_decoder **out,
                         gs_error *err);
void gs_decoder_free(gs_decoder *decoder);

/* Adds every message to `out`, as an event or as a reject. If the registry cannot answer, adds none
 * and returns GS_UNAVAILABLE without waiting, so that the caller can keep its place in the group.
 */
gs_status gs_decoder_decode(gs_decoder *decoder, const gs_message *messages, size_t count,
                            gs_decoded_batch *out, gs_error *err);

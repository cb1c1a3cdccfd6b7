/* Decodes Kafka messages, Avro, JSON or Protobuf, into events. */
#pragma once
#include "ingest/mapping/mapping.h"
#include "ingest/schema_decoder.h"

typedef struct {
    gs_message_format format;
    char *schema_path;  /* for messages with no framing */
    char *message;      /* of a Protobuf schema that has several */
    char *registry_url; /* for those in Confluent's framing */
} gs_decoder_options;

/* The format that the other options suggest, for a user who names none. */
gs_message_format gs_decoder_implied_format(const gs_decoder_options *options);

typedef struct gs_decoder gs_decoder;

/* Borrows `mapping`, and checks it against a schema file. Contacts no server. */
gs_status gs_decoder_new(const gs_decoder_options *options, gs_mapping *mapping, gs_decoder **out,
                         gs_error *err);
void gs_decoder_free(gs_decoder *decoder);

/* For decoders of the same options: a schema that either fetches from the registry serves both. */
void gs_decoder_share_registry(gs_decoder *decoder, const gs_decoder *other);

/* Adds every message to `out`, as an event or as a reject. If the registry cannot answer, adds none
 * and returns GS_UNAVAILABLE without waiting, so that the caller can keep its place in the group.
 */
gs_status gs_decoder_decode(gs_decoder *decoder, const gs_message *messages, size_t count,
                            gs_decoded_batch *out, gs_error *err);

/* Encodes rows as the feed's messages. */
#pragma once
#include "sink/feed/options.h"

/* In a message that is too large, this field lists the columns that were set to null. */
#define GS_FEED_OMITTED "geosluice_omitted"

/* Set `options` and zero the rest. */
typedef struct {
    const gs_feed_options *options;
    gs_schema registered;
    gs_buffer prefix;    /* in Avro, what names that schema at the start of each message */
    gs_column json_keys; /* in JSON, as from gs_json_keys_of */
} gs_feed_encoder;

void gs_feed_encoder_free(gs_feed_encoder *encoder);

/* Comes before the rows of each batch, and registers their schema if it is new. */
gs_status gs_feed_encoder_prepare(gs_feed_encoder *encoder, const gs_batch *rows, gs_error *err);

/* Appends a row of the batch that was prepared. Any thread. */
void gs_feed_encode(const gs_feed_encoder *encoder, const gs_batch *rows, size_t row,
                    gs_buffer *out);

/* Prepares, and sets `out` to the row without its largest values: as few as bring it within
 * `room` bytes. Required columns always stay, so the result may still be larger. */
gs_status gs_feed_encode_shortened(gs_feed_encoder *encoder, const gs_batch *rows, size_t row,
                                   size_t room, gs_buffer *out, gs_error *err);

/* Makes an Avro feed's schemas known to its consumers: through the Schema Registry or, without one,
 * as <table>/_geosluice/feed/<fingerprint>.avsc. Appends to `prefix` what each record with these
 * columns must begin with: Confluent's framing, or the header of Avro's single-object encoding.
 * Waits out an outage. */
gs_status gs_feed_register_schema(const gs_feed_options *options, const gs_schema *columns,
                                  gs_buffer *prefix, gs_error *err);

/* Makes an Avro feed's schemas known to its consumers: through the Schema Registry or, without one,
 * as <table>/_geosluice/feed/<fingerprint>.avsc. */
#pragma once
#include "sink/feed/options.h"

/* Appends to `prefix` what each record with these columns must begin with: Confluent's framing, or
 * the header of Avro's single-object encoding. Waits out an outage. */
gs_status gs_feed_register_schema(const gs_feed_options *options, const gs_schema *columns,
                                  gs_buffer *prefix, gs_error *err);

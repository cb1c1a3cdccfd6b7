/* Makes an Avro feed's schemas known to its consumers: through the Schema Registry or, without one,
 * as <table>/_geosluice/feed/<fingerprint>.avsc. */
#pragma once
#include "pipeline/config/settings.h"

/* Appends to `prefix` what each record with these columns must begin with: Confluent's framing, or
 * the header of Avro's single-object encoding. Waits out an outage. */
gs_status gs_feed_announce(const gs_feed_settings *settings, const gs_schema *columns,
                           gs_buffer *prefix, gs_error *err);

/* The values of Avro's logical types. Each function adds one row to `column` and returns NULL, or
 * else returns what is wrong with the value and may add none. */
#pragma once
#include "core/column.h"

enum {
    GS_AVRO_MAX_DECIMAL_DIGITS = 1000
};

/* `unscaled` is big-endian two's complement. `column` is a decimal, or a string for more digits. */
const char *gs_avro_add_decimal(gs_column *column, gs_bytes unscaled, int32_t scale);

const char *gs_avro_add_big_decimal(gs_column *column, gs_bytes value);
const char *gs_avro_add_uuid(gs_column *column, gs_bytes text);

void gs_avro_add_duration(gs_column *column, gs_bytes value);

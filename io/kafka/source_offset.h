/* A position in a source, as tables store it. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define GS_NO_OFFSET INT64_C(-1)

/* The leader epoch of the last record that was read from a Kafka partition, by which a broker can
 * tell whether it still has that record. Unknown when zeroed. */
typedef struct {
    int32_t number;
    int64_t next_offset; /* after that record; transaction markers may put a position further on */
} gs_leader_epoch;

typedef struct {
    char id[32];    /* the topic's, so that one created again is not taken for the old */
    int64_t offset; /* the next to read; GS_NO_OFFSET if none has been read */
    gs_leader_epoch epoch;
} gs_source_offset;

gs_source_offset gs_source_offset_at(const char *id, int64_t offset);

/* The first compares ids and offsets, and the second epochs too. */
bool gs_source_offset_equal(gs_source_offset one, gs_source_offset other);
bool gs_source_offset_identical(gs_source_offset one, gs_source_offset other);

/* The offset after the last record that was read, as far as is known. */
static inline int64_t gs_source_offset_read_until(gs_source_offset position)
{
    return position.epoch.next_offset > 0 ? position.epoch.next_offset : position.offset;
}

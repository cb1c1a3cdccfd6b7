#include "ingest/source/kafka/topic_gaps.h"

#include "core/log.h"
#include "ingest/source/kafka/topic_extent.h"
#include "io/kafka/loss.h"

#include <inttypes.h>

struct gs_topic_gap {
    gs_partition_reading before;
    int64_t resume_offset;
    gs_error description;
};

static gs_error *add_gap(gs_topic_gaps *gaps, gs_partition_reading reading, int64_t resume_offset)
{
    gs_topic_gap *gap = gs_list_add(gaps);
    *gap = (gs_topic_gap){reading, .resume_offset = resume_offset};
    return &gap->description;
}

static void note_truncation(gs_topic_gaps *gaps, gs_partition_reading reading, int64_t diverges_at)
{
    int64_t read_until = gs_source_offset_read_until(reading.position);
    if (diverges_at < 0)
        gs_error_set(add_gap(gaps, reading, reading.position.offset),
                     "the brokers' log is older than the one that the table read, as after a "
                     "restore, so records before offset %" PRId64 " may be new",
                     reading.position.offset);
    else if (diverges_at < read_until)
        gs_error_set(add_gap(gaps, reading, diverges_at),
                     "the log was truncated, as by an unclean election: the brokers have lost "
                     "%" PRId64 " records that the table has, and offsets %" PRId64 " to %" PRId64
                     " now belong to others",
                     read_until - diverges_at, diverges_at, read_until - 1);
}

static gs_status note_damage(gs_topic_gaps *gaps, const gs_kafka_options *options,
                             gs_partition_reading reading, const rd_kafka_message_t *error,
                             gs_error *err)
{
    int64_t end, first = GS_MAX(error->offset, gs_source_offset_read_until(reading.position));
    gs_status status = gs_kafka_damage_end(options, reading.topic, reading.partition, error->offset,
                                           reading.end, &end, err);
    if (status == GS_OK && end > first)
        gs_error_set(add_gap(gaps, reading, end),
                     "a gap of %" PRId64 " records: offsets %" PRId64 " to %" PRId64
                     " are damaged on the broker (%s). Another replica may have them whole",
                     end - first, first, end - 1, rd_kafka_message_errstr(error));
    else if (status == GS_OK)
        gs_log(GS_LOG_WARNING, "Kafka: %s; fetching it again", rd_kafka_message_errstr(error));
    return status;
}

gs_status gs_topic_gaps_note(gs_topic_gaps *gaps, const gs_kafka_options *options,
                             gs_partition_reading reading, const rd_kafka_message_t *error,
                             gs_error *err)
{
    int64_t diverges_at;
    if (gs_kafka_is_damage(error))
        return note_damage(gaps, options, reading, error, err);
    if (!gs_kafka_is_truncation(error, &diverges_at))
        return gs_kafka_fail_with(error, err);
    note_truncation(gaps, reading, diverges_at);
    return GS_OK;
}

gs_status gs_topic_gaps_cross(const gs_topic_gaps *gaps, const char *topic, int32_t partition,
                              bool skip, gs_source_offset *position, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < gaps->count; i++) {
        const gs_topic_gap *gap = &gaps->items[i];
        if (gap->before.partition != partition || strcmp(gap->before.topic, topic) != 0 ||
            !gs_source_offset_identical(gap->before.position, *position))
            continue;
        *err = gap->description;
        *position = gs_source_offset_at(gap->before.position.id, gap->resume_offset);
        status = gs_topic_report_gap(topic, partition, position->offset, skip, err);
    }
    return status;
}

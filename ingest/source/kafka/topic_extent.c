#include "ingest/source/kafka/topic_extent.h"

#include "core/log.h"

#include <inttypes.h>

gs_status gs_topic_extent_ask(rd_kafka_t *client, const char *name, gs_kafka_start_point start,
                              gs_topic_extent *out, gs_error *err)
{
    *out = (gs_topic_extent){.name = name};
    gs_status status = gs_kafka_describe(client, name, &out->topic, err);
    if (status != GS_OK)
        return status;
    int32_t count = out->topic.partitions;
    out->first = gs_alloc(3 * (size_t)count, sizeof *out->first);
    out->end = out->first + count;
    out->start = out->end + count;

    if (start.by_time)
        status = gs_kafka_offsets_at(client, name, count, start.value, out->start, err);
    if (status == GS_OK)
        status =
            gs_kafka_offsets_at(client, name, count, RD_KAFKA_OFFSET_BEGINNING, out->first, err);
    if (status == GS_OK)
        status = gs_kafka_offsets_at(client, name, count, RD_KAFKA_OFFSET_END, out->end, err);
    for (int32_t i = 0; i < count && !start.by_time; i++)
        out->start[i] = GS_MAX(out->first[i], GS_MIN(start.value, out->end[i]));
    return status;
}

void gs_topic_extent_free(gs_topic_extent *extent)
{
    free(extent->first);
    *extent = (gs_topic_extent){0};
}

gs_status gs_topic_missing_status(gs_status status, bool must_exist)
{
    return status != GS_NOT_FOUND ? status : must_exist ? GS_BAD_CONFIG : GS_UNAVAILABLE;
}

gs_status gs_topic_report_gap(const char *topic, int32_t partition, int64_t resume_offset,
                              bool skip_gap, gs_error *err)
{
    gs_error_prefix(err, "%s[%" PRId32 "]", topic, partition);
    if (!skip_gap)
        return gs_fail(err, GS_FAILED, "%s. Run once with --skip-gap to go on from offset %" PRId64,
                       err->message, resume_offset);
    gs_log(GS_LOG_WARNING, "%s. Going on from offset %" PRId64, err->message, resume_offset);
    return GS_OK;
}

gs_status gs_topic_extent_resume(const gs_topic_extent *extent, int32_t partition,
                                 gs_source_offset stored, bool skip_gap, gs_source_offset *out,
                                 gs_error *err)
{
    int64_t first = extent->first[partition], end = extent->end[partition];
    *out = gs_source_offset_at(extent->topic.id, first);
    if (stored.offset == GS_NO_OFFSET) {
        out->offset = extent->start[partition];
        return GS_OK;
    }
    if (*stored.id && strcmp(stored.id, out->id) != 0) {
        gs_error_set(err,
                     "the topic was deleted and created again; the table had read the old one up "
                     "to offset %" PRId64 ", and the new one holds %" PRId64
                     " records. If it was migrated with its offsets, run once with --keep-offsets "
                     "to go on where the table stands",
                     stored.offset, end - first);
    } else if (stored.offset < first) {
        gs_error_set(err,
                     "a gap of %" PRId64 " records: offsets %" PRId64 " to %" PRId64
                     " were deleted before the table read them",
                     first - stored.offset, stored.offset, first - 1);
    } else {
        /* The epoch stays past the end too, since the log may have been cut further back. */
        out->offset = GS_MIN(stored.offset, end);
        if (stored.epoch.next_offset >= first)
            out->epoch =
                (gs_leader_epoch){stored.epoch.number, GS_MIN(stored.epoch.next_offset, end)};
        if (stored.offset <= end)
            return GS_OK;
        gs_error_set(err,
                     "the brokers have lost %" PRId64
                     " records: the table has read up to offset %" PRId64
                     ", and the partition ends at %" PRId64,
                     stored.offset - end, stored.offset, end);
    }
    return gs_topic_report_gap(extent->name, partition, out->offset, skip_gap, err);
}

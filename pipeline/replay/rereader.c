#include "pipeline/replay/rereader.h"

#include "ingest/source/source_reader.h"

#include <inttypes.h>

#define ADVICE "replay without --source topic, which recomputes the table's own rows"

struct gs_rereader {
    gs_source_reader *source;
    const atomic_bool *stop;
    gs_origin_bitmap wanted, fetched; /* the second has those that gave events */
    gs_origin_digest expected, found;
};

gs_status gs_rereader_open(gs_table_context *table_context, const atomic_bool *stop,
                           gs_rereader **out, gs_error *err)
{
    *out = NULL;
    if (table_context->settings->source.topics.count == 0)
        return gs_fail(err, GS_BAD_USAGE, "the config's source is not Kafka; " ADVICE);
    gs_source_reader *source;
    gs_status status = gs_source_reader_open(gs_settings_source_reader(table_context->settings),
                                             table_context->table, stop, &source, err);
    if (status == GS_OK) {
        *out = gs_alloc(1, sizeof **out);
        **out = (gs_rereader){.source = source, .stop = stop};
    }
    return status;
}

void gs_rereader_close(gs_rereader *rereader)
{
    if (!rereader)
        return;
    gs_source_reader_close(rereader->source);
    gs_origin_bitmap_free(&rereader->wanted);
    gs_origin_bitmap_free(&rereader->fetched);
    free(rereader);
}

gs_status gs_rereader_begin(gs_rereader *rereader, gs_error *err)
{
    gs_origin_bitmap_free(&rereader->wanted);
    gs_origin_bitmap_free(&rereader->fetched);
    rereader->expected = rereader->found = (gs_origin_digest){0};
    return gs_source_reader_refresh(rereader->source, err);
}

gs_status gs_rereader_want(gs_rereader *rereader, const gs_batch *rows, gs_error *err)
{
    gs_origin_columns columns = gs_origin_columns_of(rows);
    if (!gs_origin_columns_are_whole(columns))
        return gs_fail(err, GS_FAILED, "the rows no longer say where they came from; " ADVICE);
    for (size_t row = 0; row < rows->rows; row++) {
        gs_row_origin origin = gs_row_origin_at(columns, row);
        if (!gs_source_reader_has(rereader->source, origin))
            return gs_fail(err, GS_FAILED,
                           "the row of %s came from %.*s[%" PRId32 "] at offset %" PRId64
                           ", which the source no longer holds; " ADVICE,
                           gs_timestamp_format(origin.time_us).text, (int)origin.source.size,
                           origin.source.data, origin.partition, origin.offset);
        gs_origin_bitmap_add(&rereader->wanted, origin);
        gs_origin_digest_add(&rereader->expected, origin);
    }
    return *rereader->stop ? gs_fail(err, GS_FAILED, "stopped") : GS_OK;
}

typedef struct {
    gs_rereader *rereader;
    gs_batch_visitor *visit;
    void *context;
    gs_skip_counts *skipped;
} fetch;

static gs_offset_span wanted_span(void *context, gs_bytes source, int32_t partition)
{
    return gs_origin_bitmap_span(&((const fetch *)context)->rereader->wanted, source, partition);
}

static bool is_wanted(void *context, gs_row_origin origin)
{
    return gs_origin_bitmap_has(&((const fetch *)context)->rereader->wanted, origin);
}

static gs_status visit_records(void *context, gs_decoded_batch *records, gs_error *err)
{
    fetch *job = context;
    if (records->rejects.rows > 0) {
        gs_rejects_describe(&records->rejects, 0, err);
        return gs_fail_in(err, GS_FAILED, "a row's message would be rejected now");
    }
    gs_skip_counts_add(job->skipped, records->skipped);
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < records->events.count; i++) {
        gs_batch *events = &records->events.items[i];
        gs_origin_columns columns = gs_origin_columns_of(events);
        for (size_t row = 0; row < events->rows; row++) {
            gs_row_origin origin = gs_row_origin_at(columns, row);
            gs_origin_digest_add(&job->rereader->found, origin);
            gs_origin_bitmap_add(&job->rereader->fetched, origin);
        }
        if (events->rows > 0)
            status = job->visit(job->context, events, err);
    }
    return status;
}

gs_status gs_rereader_fetch(gs_rereader *rereader, gs_batch_visitor *visit, void *context,
                            gs_skip_counts *skipped, gs_error *err)
{
    *skipped = (gs_skip_counts){0};
    fetch job = {rereader, visit, context, skipped};
    gs_status status = gs_source_reader_read(
        rereader->source, &(gs_source_request){wanted_span, is_wanted, visit_records, &job}, err);
    uint64_t held = rereader->found.rows + (uint64_t)gs_skip_counts_total(*skipped);
    if (status == GS_OK && held != rereader->expected.rows)
        return gs_fail(err, GS_FAILED, "Kafka no longer holds %" PRIu64 " of the rows; " ADVICE,
                       rereader->expected.rows - held);
    return status;
}

void gs_rereader_excuse_skipped(gs_rereader *rereader, const gs_batch *rows)
{
    gs_origin_columns columns = gs_origin_columns_of(rows);
    for (size_t row = 0; row < rows->rows; row++) {
        gs_row_origin origin = gs_row_origin_at(columns, row);
        if (!gs_origin_bitmap_has(&rereader->fetched, origin))
            gs_origin_digest_add(&rereader->found, origin);
    }
}

gs_status gs_rereader_verify(const gs_rereader *rereader, gs_error *err)
{
    if (rereader->found.sum == rereader->expected.sum)
        return GS_OK;
    return gs_fail(err, GS_FAILED,
                   "Kafka's messages do not have their rows' times: a topic was created again, or "
                   "the config reads times differently; " ADVICE);
}

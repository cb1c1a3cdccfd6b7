#include "ingest/source/source_reader.h"

#include "core/backoff.h"
#include "core/log.h"
#include "ingest/privacy/erased_rows.h"
#include "ingest/source/files/files.h"
#include "ingest/source/files/ledger.h"
#include "ingest/source/kafka/topic_extent.h"
#include "ingest/source/kafka/topic_patterns.h"
#include "io/fs/find.h"
#include "io/kafka/reader.h"
#include "table/checkpoint.h"
#include "table/metadata_json.h"
#include "table/rejects/redaction.h"

typedef struct {
    gs_kafka_reader *reader;
    gs_topic_extent extent;
} topic;

struct gs_source_reader {
    const gs_table *table;
    const gs_source_options *source;
    const atomic_bool *stop;
    gs_mapping *mapping;
    gs_privacy *privacy;
    gs_erasure_list erased;
    bool drops_fields;

    gs_decoder *decoder;
    gs_strings names;
    topic *topics;  /* one for each name */
    gs_fs *cluster; /* of the input files; NULL if they are local */
};

static gs_status open_topics(gs_source_reader *reader, gs_error *err)
{
    const gs_source_options *source = reader->source;
    gs_status status = gs_topics_connect_and_find(source, &reader->names, err);
    reader->topics = gs_alloc(reader->names.count, sizeof *reader->topics);
    for (size_t i = 0; status == GS_OK && i < reader->names.count; i++)
        status = gs_kafka_reader_open(&source->kafka, reader->names.items[i],
                                      &reader->topics[i].reader, err);
    return status == GS_OK
               ? gs_decoder_new(&source->decoder, reader->mapping, &reader->decoder, err)
               : status;
}

static gs_status open_files(gs_source_reader *reader, gs_error *err)
{
    gs_decoder_options lines = reader->source->decoder;
    lines.format = GS_MESSAGES_JSON;
    gs_status status = gs_decoder_new(&lines, reader->mapping, &reader->decoder, err);
    return status == GS_OK ? gs_source_open_cluster(reader->source, &reader->cluster, err) : status;
}

gs_status gs_source_reader_open(gs_source_reader_options options, gs_table *table,
                                const atomic_bool *stop, gs_source_reader **out, gs_error *err)
{
    const gs_source_options *source = options.source;
    gs_source_reader *reader = gs_alloc(1, sizeof *reader);
    *reader = (gs_source_reader){.table = table, .source = source, .stop = stop};
    reader->drops_fields = gs_transform_drops_fields(&options.fields->transform);
    gs_status status = gs_privacy_open(options.privacy, table, &reader->privacy, err);
    if (status == GS_OK)
        status = gs_erasure_list_load(&reader->erased, table, err);
    if (status == GS_OK)
        status = gs_mapping_new(options.fields, &reader->mapping, err);
    if (status == GS_OK)
        status = gs_time_units_load(gs_mapping_time_units(reader->mapping), table, err);
    if (status == GS_OK)
        status = source->topics.count > 0 ? open_topics(reader, err) : open_files(reader, err);
    if (status != GS_OK)
        gs_source_reader_close(reader);
    *out = status == GS_OK ? reader : NULL;
    return status;
}

void gs_source_reader_close(gs_source_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->names.count; i++) {
        gs_topic_extent_free(&reader->topics[i].extent);
        gs_kafka_reader_close(reader->topics[i].reader);
    }
    gs_fs_close(reader->cluster);
    gs_privacy_close(reader->privacy);
    gs_erasure_list_free(&reader->erased);
    gs_decoder_free(reader->decoder);
    gs_mapping_free(reader->mapping);
    gs_strings_free(&reader->names);
    free(reader->topics);
    free(reader);
}

static gs_status check_stop(const gs_source_reader *reader, gs_error *err)
{
    return *reader->stop ? gs_fail(err, GS_FAILED, "stopped") : GS_OK;
}

static gs_status deliver(const gs_source_reader *reader, const gs_source_request *request,
                         gs_decoded_batch *records, gs_error *err)
{
    if (reader->drops_fields)
        gs_rejects_redact(&records->rejects);
    gs_status status = gs_privacy_apply(reader->privacy, records, err);
    if (status != GS_OK)
        return status;
    gs_erasure_apply(&reader->erased, records, NULL);
    return request->visit(request->context, records, err);
}

gs_status gs_source_reader_decode(const gs_source_reader *reader, const gs_source_request *request,
                                  const gs_message *messages, size_t count, gs_error *err)
{
    gs_decoded_batch records = {0};
    gs_status status;
    gs_backoff backoff = {0};
    do
        status = gs_decoder_decode(reader->decoder, messages, count, &records, err);
    while (gs_backoff_retry(&backoff, status, err));
    if (status == GS_OK)
        status = deliver(reader, request, &records, err);
    gs_decoded_batch_free(&records);
    return status;
}

/* A line of JSON is whole without its file, unless NAME=VALUE folders add to it. */
static bool is_json_line(gs_bytes path, gs_bytes record)
{
    return gs_input_starts_with(record, "{") && !memchr(path.data, '=', path.size) &&
           (memmem(path.data, path.size, "json", 4) || gs_bytes_equal(path, gs_bytes_of("-")));
}

gs_reread_ways gs_source_reader_ways(const gs_source_reader *reader, gs_bytes source,
                                     const gs_bytes *record)
{
    /* A table's row is kept as JSON, and its number says nothing about where it lies now. */
    if (gs_table_address_is_set(reader->source->iceberg))
        return (gs_reread_ways){false, record && gs_input_starts_with(*record, "{")};
    if (reader->source->topics.count == 0)
        return (gs_reread_ways){true, record && is_json_line(source, *record)};
    bool is_ours = false;
    for (size_t i = 0; i < reader->names.count; i++)
        is_ours |= gs_bytes_equal(source, gs_bytes_of(reader->names.items[i]));
    bool is_whole = record && !gs_transform_reads_kafka(gs_mapping_transform(reader->mapping)) &&
                    gs_mapping_envelope(reader->mapping) != GS_ENVELOPE_CLOUDEVENTS;
    /* Without Confluent's framing, the schema's id may have been in a header. */
    bool may_lack_id = is_whole && reader->source->decoder.registry_url &&
                       (record->size < 2 || record->data[0] || record->data[1]);
    return (gs_reread_ways){is_ours && (!is_whole || may_lack_id), is_ours && is_whole};
}

/* ---- Topics ---- */

gs_status gs_source_reader_refresh(gs_source_reader *reader, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < reader->names.count; i++) {
        topic *from = &reader->topics[i];
        gs_backoff backoff = {0};
        do {
            gs_topic_extent_free(&from->extent);
            status =
                gs_topic_extent_ask(gs_kafka_reader_client(from->reader), reader->names.items[i],
                                    (gs_kafka_start_point){0}, &from->extent, err);
        } while (gs_backoff_retry(&backoff, status, err));
    }
    return status;
}

bool gs_source_reader_has(const gs_source_reader *reader, gs_row_origin origin)
{
    for (size_t i = 0; i < reader->names.count; i++) {
        const gs_topic_extent *extent = &reader->topics[i].extent;
        if (gs_bytes_equal(origin.source, gs_bytes_of(extent->name)))
            return origin.partition >= 0 && origin.partition < extent->topic.partitions &&
                   origin.offset >= extent->first[origin.partition] &&
                   origin.offset < extent->end[origin.partition];
    }
    return false;
}

typedef struct {
    const gs_source_reader *reader;
    const gs_source_request *request;
    const topic *from;
    gs_bytes name;
    int64_t *last; /* offset to read in each partition; GS_NO_OFFSET once it has been */
    int32_t unread_partitions;
    GS_LIST(gs_message) messages;
} fetch;

static gs_status start(fetch *job, gs_error *err)
{
    const gs_topic_extent *extent = &job->from->extent;
    int64_t *offsets = gs_alloc((size_t)extent->topic.partitions, sizeof *offsets);
    for (int32_t i = 0; i < extent->topic.partitions; i++) {
        gs_offset_span span = job->request->span(job->request->context, job->name, i);
        span = (gs_offset_span){GS_MAX(span.first, extent->first[i]),
                                GS_MIN(span.last, extent->end[i] - 1)};
        bool is_wanted = span.first <= span.last;
        offsets[i] = is_wanted ? span.first : extent->end[i];
        job->last[i] = is_wanted ? span.last : GS_NO_OFFSET;
        job->unread_partitions += is_wanted;
    }
    gs_status status =
        gs_kafka_reader_start(job->from->reader, offsets, extent->topic.partitions, err);
    free(offsets);
    return status;
}

static void sift(fetch *job, const rd_kafka_message_t *message)
{
    int64_t *last = &job->last[message->partition];
    if (*last == GS_NO_OFFSET)
        return;
    gs_row_origin origin = {job->name, message->partition, .offset = message->offset};
    if (!message->err && origin.offset <= *last &&
        job->request->wants(job->request->context, origin))
        *gs_list_add(&job->messages) = gs_message_of(job->from->extent.name, message, true);
    if (message->err || origin.offset >= *last) {
        *last = GS_NO_OFFSET;
        job->unread_partitions--;
    }
}

static gs_status read_burst(fetch *job, gs_error *err)
{
    gs_kafka_messages burst = {0};
    gs_status status = gs_kafka_reader_take(job->from->reader, &burst, err);
    job->messages.count = 0;
    for (size_t i = 0; status == GS_OK && i < burst.count; i++)
        sift(job, burst.items[i]);
    for (size_t i = 0; status == GS_OK && i < job->messages.count; i += GS_BATCH_ROWS)
        status =
            gs_source_reader_decode(job->reader, job->request, job->messages.items + i,
                                    GS_MIN(job->messages.count - i, (size_t)GS_BATCH_ROWS), err);
    gs_kafka_messages_free(&burst);
    return status == GS_OK ? check_stop(job->reader, err) : status;
}

static gs_status read_topic(const gs_source_reader *reader, const topic *from,
                            const gs_source_request *request, gs_error *err)
{
    fetch job = {reader, request, from, gs_bytes_of(from->extent.name),
                 .last = gs_alloc((size_t)from->extent.topic.partitions, sizeof *job.last)};
    gs_status status = start(&job, err);
    while (status == GS_OK && job.unread_partitions > 0)
        status = read_burst(&job, err);
    free(job.messages.items);
    free(job.last);
    return status;
}

/* ---- Files ---- */

/* GS_FAILED if the file is gone, or no longer begins with what the table read from it. */
static gs_status check_unchanged(const gs_source_reader *reader, json_t *ledger,
                                 const gs_strings *path, gs_file_length *length, gs_error *err)
{
    if (gs_fs_is_remote(path->items[0]) && !reader->cluster)
        return gs_fail(err, GS_FAILED, "%s lies on a cluster that the config no longer names",
                       path->items[0]);
    gs_ledger_inputs inputs = {reader->cluster, path, reader->source->folder, .stop = reader->stop};
    gs_file_plan plan = {0};
    json_t *changes = json_object();
    gs_status status = gs_ledger_plan(ledger, &inputs, &plan, changes, err);
    if (status == GS_OK)
        *length = plan.files[0].file.length;
    json_decref(changes);
    gs_file_plan_free(&plan);
    return status;
}

static gs_status read_records(const gs_source_reader *reader, const gs_source_request *request,
                              const gs_strings *path, gs_file_length length, const char *name,
                              gs_offset_span span, gs_error *err)
{
    gs_files *files = NULL;
    gs_status status =
        gs_files_open_growing(reader->cluster, path, &length, NULL, &reader->source->file,
                              reader->mapping, reader->stop, &files, err);
    if (status == GS_OK) {
        gs_files_choose(files, request->wants, request->context);
        status = gs_files_start(files, 0, name, span.first, err);
    }
    for (size_t count = 1; status == GS_OK && count > 0 && span.first <= span.last;) {
        gs_decoded_batch records = {0};
        status = gs_files_read(files, &records, &count, err);
        span.first += (int64_t)count;
        if (status == GS_OK)
            status = deliver(reader, request, &records, err);
        if (status == GS_OK)
            status = check_stop(reader, err);
        gs_decoded_batch_free(&records);
    }
    gs_files_close(files);
    return status;
}

static gs_status read_file(const gs_source_reader *reader, const gs_source_request *request,
                           json_t *ledger, const char *name, gs_error *err)
{
    gs_offset_span span = request->span(request->context, gs_bytes_of(name), 0);
    /* The table has the records that a file shares with its original under the original's name. */
    span.first = GS_MAX(span.first, gs_json_int(json_object_get(ledger, name), "copied"));
    if (span.first > span.last)
        return GS_OK;
    gs_strings path = {0};
    *gs_list_add(&path) = *name == '/' || gs_fs_is_remote(name)
                              ? gs_strdup(name)
                              : gs_format("%s/%s", reader->source->folder, name);
    gs_file_length length;
    gs_status status = check_unchanged(reader, ledger, &path, &length, err);
    if (status == GS_OK) {
        status = read_records(reader, request, &path, length, name, span, err);
    } else if (status == GS_FAILED) {
        gs_log(GS_LOG_WARNING, "%s is gone or has changed, and cannot be read again", name);
        status = GS_OK;
    }
    gs_strings_free(&path);
    return status;
}

static gs_status read_files(const gs_source_reader *reader, const gs_source_request *request,
                            gs_error *err)
{
    gs_checkpoint *checkpoint;
    json_t *ledger = NULL;
    gs_status status = gs_checkpoint_read(reader->table, &checkpoint, err);
    if (status == GS_OK)
        status = gs_checkpoint_ledger(checkpoint, reader->table, &ledger, err);
    for (void *at = json_object_iter(ledger); at && status == GS_OK;
         at = json_object_iter_next(ledger, at))
        status = read_file(reader, request, ledger, json_object_iter_key(at), err);
    json_decref(ledger);
    gs_checkpoint_free(checkpoint);
    return status;
}

gs_status gs_source_reader_read(gs_source_reader *reader, const gs_source_request *request,
                                gs_error *err)
{
    size_t topics = reader->names.count;
    gs_status status = topics > 0 ? GS_OK : read_files(reader, request, err);
    for (size_t i = 0; status == GS_OK && i < topics; i++)
        status = read_topic(reader, &reader->topics[i], request, err);
    return status;
}

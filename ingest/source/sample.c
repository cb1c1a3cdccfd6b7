#include "ingest/source/sample.h"

#include "core/clock.h"
#include "ingest/source/files/files.h"
#include "ingest/source/kafka/topic_patterns.h"
#include "io/fs/find.h"
#include "io/kafka/reader.h"

enum {
    RETRY_TIMEOUT_MS = 10000
};

static gs_status read_start(gs_fs *cluster, const gs_strings *paths, const gs_file_options *file,
                            gs_mapping *mapping, gs_decoded_batch *out, gs_error *err)
{
    gs_files *files = NULL;
    gs_status status = gs_files_open(cluster, paths, file, mapping, &files, err);
    if (status == GS_OK)
        status = gs_files_start(files, 0, paths->items[0], 0, err);
    if (status == GS_OK)
        status = gs_files_read(files, out, &(size_t){0}, err);
    gs_files_close(files);
    return status;
}

/* A folder on a cluster may be a table of billions of rows, so one file stands for it. */
static gs_status sample_cluster(const char *pattern, const gs_source_options *source,
                                gs_mapping *mapping, gs_decoded_batch *out, gs_error *err)
{
    char *name = gs_fs_cluster_of(pattern), *root = gs_format("%s/", name);
    gs_fs *cluster = NULL;
    gs_listing matches = {0};
    gs_status status = gs_fs_open(name, &source->fs, &cluster, err);
    if (status == GS_OK)
        status = gs_fs_glob(cluster, root, gs_fs_plain_path(pattern), &matches, err);
    if (status == GS_OK && matches.count == 0)
        status = gs_fail(err, GS_BAD_INPUT, "no file matches %s", pattern);
    if (status == GS_OK)
        status = read_start(cluster, &(gs_strings){.items = &matches.items[0].name, .count = 1},
                            &source->file, mapping, out, err);
    gs_listing_free(&matches);
    gs_fs_close(cluster);
    free(root);
    free(name);
    return status;
}

/* The search is only for its refusal of a table's files, which `run` would refuse later. */
static gs_status sample_disk(const gs_source_options *source, gs_mapping *mapping,
                             gs_decoded_batch *out, gs_error *err)
{
    const gs_strings *paths = &source->files;
    gs_fs *disk = NULL;
    gs_listing matches = {0};
    gs_status status = gs_fs_open("/", NULL, &disk, err);
    for (size_t i = 0; status == GS_OK && i < paths->count; i++) {
        status = gs_fs_glob(disk, paths->items[i], "", &matches, err);
        gs_listing_free(&matches);
    }
    gs_fs_close(disk);
    return status == GS_OK ? read_start(NULL, paths, &source->file, mapping, out, err) : status;
}

static gs_status sample_files(const gs_source_options *source, gs_mapping *mapping,
                              gs_decoded_batch *out, gs_error *err)
{
    for (size_t i = 0; i < source->files.count; i++)
        if (gs_fs_is_remote(source->files.items[i]))
            return sample_cluster(source->files.items[i], source, mapping, out, err);
    return sample_disk(source, mapping, out, err);
}

static gs_status rewind_topic(gs_kafka_reader *reader, const char *name, int32_t *partitions,
                              gs_error *err)
{
    gs_kafka_topic topic;
    gs_status status = gs_kafka_describe(gs_kafka_reader_client(reader), name, &topic, err);
    if (status != GS_OK)
        return status;
    *partitions = topic.partitions;
    int64_t *offsets = gs_alloc((size_t)topic.partitions, sizeof *offsets);
    for (int32_t i = 0; i < topic.partitions; i++)
        offsets[i] = RD_KAFKA_OFFSET_BEGINNING;
    status = gs_kafka_reader_start(reader, offsets, topic.partitions, err);
    free(offsets);
    return status;
}

/* Ends are counted off `*unfinished`. */
static gs_status decode_burst(gs_kafka_reader *reader, gs_decoder *decoder, const char *topic,
                              int32_t *unfinished, gs_decoded_batch *out, gs_error *err)
{
    gs_kafka_messages burst = {0};
    GS_LIST(gs_message) records = {0};
    gs_status status = gs_kafka_reader_take(reader, &burst, err);
    for (size_t i = 0; status == GS_OK && i < burst.count && records.count < GS_BATCH_ROWS; i++) {
        const rd_kafka_message_t *message = burst.items[i];
        if (message->err)
            --*unfinished;
        else
            *gs_list_add(&records) = gs_message_of(topic, message, true);
    }
    if (status == GS_OK && records.count > 0)
        status = gs_decoder_decode(decoder, records.items, records.count, out, err);
    free(records.items);
    gs_kafka_messages_free(&burst);
    return status;
}

static gs_status sample_topic(const gs_source_options *source, gs_mapping *mapping,
                              gs_decoded_batch *out, gs_error *err)
{
    gs_strings topics = {0};
    gs_decoder *decoder = NULL;
    gs_kafka_reader *reader = NULL;
    int32_t unfinished = 0;
    gs_status status = gs_decoder_new(&source->decoder, mapping, &decoder, err);
    if (status == GS_OK)
        status = gs_topics_connect_and_find(source, &topics, err);
    const char *topic = status == GS_OK ? topics.items[0] : NULL;
    if (status == GS_OK)
        status = gs_kafka_reader_open(&source->kafka, topic, &reader, err);
    if (status == GS_OK)
        status = rewind_topic(reader, topic, &unfinished, err);
    int64_t until_ms = gs_monotonic_ms() + RETRY_TIMEOUT_MS;
    while (status == GS_OK && unfinished > 0 && out->events.count + out->rejects.rows == 0 &&
           gs_monotonic_ms() < until_ms)
        status = decode_burst(reader, decoder, topic, &unfinished, out, err);
    gs_kafka_reader_close(reader);
    gs_decoder_free(decoder);
    gs_strings_free(&topics);
    return status;
}

/* Whether there are only rejects, the first of which never became a record. */
static bool is_undecoded(const gs_decoded_batch *sample)
{
    if (sample->events.count > 0 || sample->rejects.rows == 0)
        return false;
    gs_reject_kind kind = gs_reject_kind_named(
        gs_column_bytes(gs_batch_find(&sample->rejects, GS_REJECT_KIND_COLUMN), 0));
    return kind == GS_REJECT_SCHEMA || kind == GS_REJECT_MALFORMED;
}

/* A registry serves both Avro and Protobuf, so if one fails the other is tried. */
static gs_status sample_messages(gs_source_options *source, gs_mapping *mapping,
                                 gs_decoded_batch *out, gs_error *err)
{
    gs_status status = sample_topic(source, mapping, out, err);
    if (status != GS_OK || !source->decoder.registry_url || !is_undecoded(out))
        return status;
    gs_decoded_batch second = {0};
    source->decoder.format = GS_MESSAGES_PROTOBUF;
    status = sample_topic(source, mapping, &second, err);
    gs_decoded_batch *worse = is_undecoded(&second) ? &second : out;
    gs_decoded_batch_free(worse);
    if (worse == out)
        *out = second;
    return status;
}

gs_status gs_sample_take(gs_source_options *source, gs_mapping_options *fields, gs_sample *sample,
                         gs_error *err)
{
    gs_decoded_batch *out = &sample->decoded;
    gs_mapping *mapping = NULL;
    gs_status status = gs_mapping_new(fields, &mapping, err);
    if (status == GS_OK && source->topics.count == 0)
        status = sample_files(source, mapping, out, err);
    else if (status == GS_OK)
        status = fields->detects_envelope ? sample_messages(source, mapping, out, err)
                                          : sample_topic(source, mapping, out, err);
    if (status == GS_OK) {
        fields->envelope = gs_mapping_envelope(mapping);
        sample->roles = gs_mapping_role_fields(mapping);
    }
    gs_mapping_free(mapping);
    if (status != GS_OK || (out->events.count > 0 && out->events.items[0].rows > 0))
        return status;
    if (out->rejects.rows == 0)
        return gs_fail(err, GS_BAD_INPUT, "there is no record to look at");
    gs_rejects_describe(&out->rejects, 0, err);
    return gs_fail_in(err, GS_BAD_INPUT, "no record of the sample is an event");
}

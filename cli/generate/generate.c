#include "cli/command.h"
#include "cli/figures.h"
#include "cli/generate/generator.h"
#include "cli/generate/standard_layers.h"
#include "cli/login_options.h"
#include "cli/stopping.h"
#include "cli/terminal.h"
#include "core/clock.h"
#include "core/json.h"
#include "core/parallel.h"
#include "core/timestamp.h"
#include "io/avro/encoder.h"
#include "io/csv/text_writer.h"
#include "io/export.h"
#include "io/fs/output_file.h"
#include "io/kafka/producer.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

enum {
    PACED_BATCHES_A_SECOND = 100,
    MAX_EVENTS_A_SECOND = 1000 * 1000 * 1000,
    MAX_EVENTS_A_DAY = 100 * 1000, /* of one subscriber */
};

#define DEFAULT_START_US INT64_C(1735689600000000) /* 2025-01-01 */
#define MAX_ROWS INT64_C(1000000000000)

typedef struct {
    const char *output, *topic, *reference, *inside;
    gs_kafka_options kafka;
    bool json, paced, wants_events;
    bool is_by_day; /* `per_day` spaces the events, and not `per_second` */
    int64_t rows, seed, kpis, districts, subscribers, per_second, per_day, start_us;
} request;

/* A file, or else a topic. */
typedef struct {
    gs_export *file;
    gs_kafka_producer *producer;
    bool json;
    gs_buffer message;
} destination;

static gs_status read_counts(const gs_arguments *arguments, request *out, gs_error *err)
{
    const struct {
        const char *option;
        int64_t *value, least, most;
    } counts[] = {
        {"rows", &out->rows, 0, MAX_ROWS},
        {"seed", &out->seed, 0, INT64_MAX},
        {"kpis", &out->kpis, 0, GS_GENERATOR_MAX_KPIS},
        {"districts", &out->districts, 2, GS_STANDARD_MAX_DISTRICTS},
        {"subscribers", &out->subscribers, 0, GS_GENERATOR_MAX_SUBSCRIBERS},
        {"per-day", &out->per_day, 1, MAX_EVENTS_A_DAY},
        {"per-second", &out->per_second, 1, MAX_EVENTS_A_SECOND},
        {"rate", &out->per_second, 1, MAX_EVENTS_A_SECOND},
    };
    for (size_t i = 0; i < GS_COUNT(counts); i++) {
        gs_status status = gs_arguments_count(arguments, counts[i].option, counts[i].value, err);
        if (status != GS_OK)
            return status;
        if (*counts[i].value < counts[i].least || *counts[i].value > counts[i].most)
            return gs_fail(err, GS_BAD_USAGE, "--%s must be from %" PRId64 " to %" PRId64,
                           counts[i].option, counts[i].least, counts[i].most);
    }
    if (out->subscribers == 0 && gs_arguments_text(arguments, "per-day"))
        return gs_fail(err, GS_BAD_USAGE, "--per-day needs --subscribers");
    out->is_by_day =
        out->subscribers > 0 && !out->paced && !gs_arguments_text(arguments, "per-second");
    return gs_arguments_time(arguments, "start", &out->start_us, err);
}

static const gs_option_pair option_pairs[] = {
    {"brokers", "topic", true},       {"topic", "brokers", true},
    {"format", "brokers", true},      {"rate", "output", false},
    {"districts", "reference", true}, {"districts", "inside", false},
    {"output", "brokers", false},     {"sublayer", "inside", true},
    {"start", "rate", false},         {"per-second", "rate", false},
    {"per-day", "rate", false},       {"per-day", "per-second", false},
};

static gs_status read_request(const gs_arguments *arguments, request *out, gs_error *err)
{
    const char *format = gs_arguments_text(arguments, "format");
    bool paced = gs_arguments_text(arguments, "rate");
    *out = (request){.output = gs_arguments_text(arguments, "output"),
                     .topic = gs_arguments_text(arguments, "topic"),
                     .reference = gs_arguments_text(arguments, "reference"),
                     .inside = gs_arguments_text(arguments, "inside"),
                     .json = format && strcmp(format, "json") == 0,
                     .paced = paced,
                     .rows = paced ? MAX_ROWS : 1000000,
                     .seed = 1,
                     .kpis = GS_STANDARD_KPIS,
                     .districts = GS_STANDARD_DISTRICTS,
                     .per_second = 100000,
                     .per_day = 30,
                     .start_us = DEFAULT_START_US};
    gs_status status = gs_read_kafka_login(arguments, &out->kafka, err);
    if (status != GS_OK)
        return status;
    out->wants_events =
        out->output || out->kafka.brokers || out->paced || gs_arguments_text(arguments, "rows");
    if (!out->wants_events && !out->reference)
        return gs_fail(err, GS_BAD_USAGE, "say what to make: -o, --brokers, --rows or --reference");
    if (format && !out->json && strcmp(format, "avro") != 0)
        return gs_fail(err, GS_BAD_USAGE, "--format is avro or json, not \"%s\"", format);
    status = gs_arguments_check_pairs(arguments, option_pairs, GS_COUNT(option_pairs), err);
    return status == GS_OK ? read_counts(arguments, out, err) : status;
}

/* Empties `contents`. */
static gs_status write_file(const char *folder, const char *name, gs_buffer *contents,
                            gs_error *err)
{
    char *path = gs_format("%s/%s", folder, name);
    gs_status status = gs_output_file_write(path, contents, err);
    free(path);
    return status;
}

/* Takes `rows`. */
static gs_status write_csv(const char *folder, const char *name, gs_batch rows, gs_error *err)
{
    gs_buffer text = {0};
    gs_csv_append_header(&text, &rows, ',');
    gs_csv_append_rows(&text, &rows, ',');
    gs_status status = write_file(folder, name, &text, err);
    gs_buffer_free(&text);
    gs_batch_free(&rows);
    return status;
}

static gs_status write_layers(const request *wanted, gs_error *err)
{
    gs_standard_country country = gs_standard_country_of((uint64_t)wanted->seed);
    static const char *const names[] = {"districts", "regions"};
    gs_batch layers[GS_COUNT(names)];
    gs_status status =
        gs_standard_layers(&country, (size_t)wanted->districts, &layers[0], &layers[1], err);
    for (size_t i = 0; i < GS_COUNT(names); i++) {
        char *path = gs_format("%s/%s.fgb", wanted->reference, names[i]);
        if (status == GS_OK)
            status = gs_feature_file_write(path, &layers[i], err);
        gs_batch_free(&layers[i]);
        free(path);
    }
    return status;
}

static gs_status write_reference(const gs_generator *generator, const request *wanted,
                                 gs_error *err)
{
    if (mkdir(wanted->reference, 0777) != 0 && errno != EEXIST)
        return gs_fail(err, GS_FAILED, "cannot make the folder %s: %s", wanted->reference,
                       strerror(errno));
    gs_buffer text = {0};
    char *schema = gs_avro_schema_of(gs_generator_schema(generator), "event");
    gs_buffer_printf(&text, "%s\n", schema);
    free(schema);
    gs_status status = write_file(wanted->reference, "event.avsc", &text, err);
    gs_buffer_free(&text);
    if (status == GS_OK)
        status = write_csv(wanted->reference, "cells.csv", gs_generator_cells(generator), err);
    if (status == GS_OK && wanted->subscribers > 0)
        status =
            write_csv(wanted->reference, "weak_spots.csv", gs_generator_weak_spots(generator), err);
    return status == GS_OK && !wanted->inside ? write_layers(wanted, err) : status;
}

static gs_status open_destination(const request *wanted, const gs_schema *schema, destination *out,
                                  gs_error *err)
{
    *out = (destination){.json = wanted->json};
    if (wanted->kafka.brokers)
        return gs_kafka_producer_open(&wanted->kafka, wanted->topic, &out->producer, err);
    gs_export_format format;
    gs_status status = gs_export_format_of(wanted->output, &format, err);
    return status == GS_OK ? gs_export_open(wanted->output, format, schema, gs_processor_count(),
                                            &out->file, err)
                           : status;
}

static gs_status deliver(destination *to, const gs_batch *events, gs_error *err)
{
    if (to->file)
        return gs_export_write(to->file, events, err);
    gs_status status = GS_OK;
    for (size_t row = 0; row < events->rows && status == GS_OK; row++) {
        to->message.size = 0;
        (to->json ? gs_json_append_row : gs_avro_encode)(&to->message, events, row);
        status =
            gs_kafka_producer_send(to->producer, (gs_bytes){0}, gs_buffer_bytes(&to->message), err);
    }
    return status;
}

/* The event time that so many events span. */
static int64_t span_us(const request *wanted, int64_t events)
{
    if (!wanted->is_by_day)
        return events * GS_SECOND_US / wanted->per_second;
    return (int64_t)((__int128_t)events * GS_DAY_US / wanted->subscribers / wanted->per_day);
}

static gs_status deliver_all(gs_generator *generator, const request *wanted, destination *to,
                             gs_error *err)
{
    static const atomic_bool never;
    const atomic_bool *stop = wanted->paced ? gs_stop_on_signal() : &never;
    int64_t start_us = wanted->paced ? gs_now_us() : wanted->start_us, done = 0;
    int64_t step = wanted->paced ? wanted->per_second / PACED_BATCHES_A_SECOND + 1 : GS_BATCH_ROWS;
    gs_status status = GS_OK;
    while (done < wanted->rows && status == GS_OK && !*stop) {
        int64_t rows = GS_MIN(GS_MIN(step, GS_BATCH_ROWS), wanted->rows - done);
        gs_generator_period period = {start_us + span_us(wanted, done), span_us(wanted, rows),
                                      wanted->paced ? 0 : GS_SECOND_US};
        gs_batch events = gs_generator_next(generator, (size_t)rows, period);
        if (wanted->paced)
            gs_sleep_ms(GS_MAX(period.from_us + period.duration_us - gs_now_us(), 0) / 1000);
        status = deliver(to, &events, err);
        gs_batch_free(&events);
        done += rows;
        if (wanted->output || wanted->kafka.brokers) {
            char *line = gs_format("%s events", gs_figure_count((uint64_t)done).text);
            gs_terminal_progress(line);
            free(line);
        }
    }
    if (status == GS_OK)
        status =
            to->file ? gs_export_finish(to->file, err) : gs_kafka_producer_flush(to->producer, err);
    gs_terminal_end_progress();
    if (status == GS_OK)
        gs_log(GS_LOG_INFO, "Generated %s events", gs_figure_count((uint64_t)done).text);
    return status;
}

static gs_status generate(const gs_arguments *arguments, gs_error *err)
{
    request wanted;
    gs_generator *generator = NULL;
    destination to = {0};
    gs_status status = read_request(arguments, &wanted, err);
    if (status == GS_OK)
        status = gs_generator_new(
            &(gs_generator_options){
                (uint64_t)wanted.seed, (size_t)wanted.kpis, (size_t)wanted.subscribers,
                wanted.inside
                    ? &(gs_feature_file){.path = wanted.inside,
                                         .sublayer = gs_arguments_text(arguments, "sublayer")}
                    : NULL},
            &generator, err);
    if (status == GS_OK && wanted.reference)
        status = write_reference(generator, &wanted, err);
    if (status == GS_OK && wanted.wants_events)
        status = open_destination(&wanted, gs_generator_schema(generator), &to, err);
    if (status == GS_OK && wanted.wants_events)
        status = deliver_all(generator, &wanted, &to, err);
    gs_export_close(to.file);
    gs_kafka_producer_close(to.producer);
    gs_buffer_free(&to.message);
    gs_generator_free(generator);
    gs_kafka_login_free(&wanted.kafka);
    return status;
}

const gs_command gs_generate_command = {
    .name = "generate",
    .operands = "",
    .summary = "Make up events, and boundaries to go with them",
    .example = "geosluice generate --reference trial --rows 3M -o trial/events.parquet",
    .options =
        (const gs_option[]){
            {"rows", "N", "how many events (1M; with --rate, until stopped)", 0},
            {"output", "FILE", "a .parquet, .csv, .tsv or .jsonl file (CSV on standard output)",
             'o'},
            {"brokers", "HOST:PORT", "send the events to Kafka instead", 0},
            {"topic", "NAME", "the topic to send them to", 0},
            GS_KAFKA_LOGIN_OPTIONS,
            {"format", "avro|json", "of the messages (avro, with no framing)", 0},
            {"rate", "N", "send N events a second, timed by the clock", 0},
            {"start", "TIME", "the time of the first events (2025-01-01)", 0},
            {"per-second", "N", "events in each second of event time (100k)", 0},
            {"subscribers", "N", "make the events of N people who commute and travel", 0},
            {"per-day", "N", "events of each of them in a day of event time (30)", 0},
            {"kpis", "N", "how many measurements each event has (3)", 0},
            {"inside", "FILE", "put the events inside this file's polygons", 0},
            {"sublayer", "NAME", "which of that file's layers, if it has several", 0},
            {"reference", "FOLDER", "write event.avsc, cells.csv, regions.fgb and districts.fgb",
             0},
            {"districts", "N", "how many districts to write (100k)", 0},
            {"seed", "N", "the same seed gives the same events and boundaries (1)", 0},
            {0},
        },
    .run = generate,
};

/* CPU time to decode a flat event of eight fields: Avro, JSON, and Avro C's generic decoder. */
#include "bench/support/measure.h"
#include "core/random.h"
#include "ingest/avro/decoder.h"
#include "ingest/json/decoder.h"
#include "io/avro/binary.h"

#include <avro.h>
#include <inttypes.h>
#include <math.h>

static const char schema_text[] =
    "{\"type\":\"record\",\"name\":\"event\",\"fields\":["
    "{\"name\":\"ts\",\"type\":{\"type\":\"long\",\"logicalType\":\"timestamp-millis\"}},"
    "{\"name\":\"subscriber\",\"type\":\"long\"},"
    "{\"name\":\"lon\",\"type\":\"double\"},{\"name\":\"lat\",\"type\":\"double\"},"
    "{\"name\":\"cell\",\"type\":\"string\"},{\"name\":\"rsrp\",\"type\":[\"null\",\"int\"]},"
    "{\"name\":\"sinr\",\"type\":[\"null\",\"double\"]},{\"name\":\"kbps\",\"type\":\"int\"}]}";

typedef struct {
    gs_buffer data;
    size_t ends[GS_BATCH_ROWS + 1];
} records;

static gs_bytes record_at(const records *all, size_t index)
{
    return (gs_bytes){all->data.data + all->ends[index], all->ends[index + 1] - all->ends[index]};
}

static void add_event(gs_random *random, gs_buffer *avro, gs_buffer *json)
{
    int64_t time_ms = 1700000000000 + (int64_t)gs_random_below(random, 3600000);
    int64_t subscriber = (int64_t)gs_random_below(random, 50000000);
    double position[] = {gs_random_between(random, 30, 60), gs_random_between(random, 45, 65)};
    double sinr = round(100 * gs_random_normal(random)) / 10;
    int rsrp = -60 - (int)gs_random_below(random, 70), kbps = (int)gs_random_below(random, 90000);
    char cell[16];
    snprintf(cell, sizeof cell, "C%d", (int)gs_random_below(random, 2000000));

    gs_avro_write_long(avro, time_ms);
    gs_avro_write_long(avro, subscriber);
    gs_buffer_append(avro, position, sizeof position);
    gs_avro_write_bytes(avro, gs_bytes_of(cell));
    gs_avro_write_long(avro, 1);
    gs_avro_write_long(avro, rsrp);
    gs_avro_write_long(avro, 1);
    gs_buffer_append(avro, &sinr, sizeof sinr);
    gs_avro_write_long(avro, kbps);
    gs_buffer_printf(json,
                     "{\"ts\":%" PRId64 ",\"subscriber\":%" PRId64 ",\"lon\":%.6f,\"lat\":%.6f,"
                     "\"cell\":\"%s\",\"rsrp\":%d,\"sinr\":%.1f,\"kbps\":%d}",
                     time_ms, subscriber, position[0], position[1], cell, rsrp, sinr, kbps);
}

/* Each returns how many records it decoded. */
typedef size_t contender(void *decoder, const records *all);

static size_t rows_of(gs_batch batch)
{
    size_t rows = batch.rows;
    gs_batch_free(&batch);
    return rows;
}

static size_t run_avro(void *decoder, const records *all)
{
    gs_error err;
    for (size_t i = 0; i < GS_BATCH_ROWS; i++)
        gs_avro_decode(decoder, record_at(all, i), &err);
    return rows_of(gs_avro_decoder_take(decoder));
}

static size_t run_json(void *decoder, const records *all)
{
    gs_error err;
    for (size_t i = 0; i < GS_BATCH_ROWS; i++)
        gs_json_decode(decoder, record_at(all, i), &err);
    return rows_of(gs_json_decoder_take(decoder));
}

static size_t run_avro_c(void *value, const records *all)
{
    avro_reader_t reader = avro_reader_memory(all->data.data, (int64_t)all->data.size);
    size_t rows = 0;
    while (rows < GS_BATCH_ROWS && avro_value_read(reader, value) == 0)
        rows++;
    avro_reader_free(reader);
    return rows;
}

/* The best of many short rounds, which other work on the machine disturbs least. */
static bool measure(const char *name, contender *run, void *decoder, const records *all)
{
    double best_s = INFINITY;
    for (int round = 0; round < 300; round++) {
        double start_s = cpu_seconds();
        if (run(decoder, all) != GS_BATCH_ROWS)
            return false;
        best_s = fmin(best_s, cpu_seconds() - start_s);
    }
    report(name, best_s / GS_BATCH_ROWS * 1e9, NULL, 0, "of eight fields");
    return true;
}

int main(void)
{
    static records avro, json;
    gs_random random = {1};
    for (size_t i = 1; i <= GS_BATCH_ROWS; i++) {
        add_event(&random, &avro.data, &json.data);
        avro.ends[i] = avro.data.size;
        json.ends[i] = json.data.size;
    }
    gs_error err;
    gs_avro_decoder *avro_decoder;
    avro_schema_t schema;
    if (gs_avro_decoder_new(gs_bytes_of(schema_text), NULL, &avro_decoder, &err) != GS_OK ||
        avro_schema_from_json_literal(schema_text, &schema) != 0)
        return 1;
    avro_value_t value;
    avro_generic_value_new(avro_generic_class_from_schema(schema), &value);
    bool complete = measure("Decode Avro, ns a record", run_avro, avro_decoder, &avro) &&
                    measure("Decode JSON, ns a record", run_json, gs_json_decoder_new(), &json) &&
                    measure("Decode with Avro C, ns a record", run_avro_c, &value, &avro);
    return complete ? 0 : 1;
}

#include "core/parallel.h"
#include "pipeline/stages.h"
#include "pipeline/table_context.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/rows_text.h"
#include "tests/unit/support/small_table.h"

enum {
    THREADS = 4,
    BATCHES = 24,
    MESSAGES = 50,
};

#define ORDERLESS_STAGES (GS_STAGE_DECODE | GS_STAGE_HASH | GS_STAGE_ENRICH)

/* A hashed id, two polygons and a partition plan, with one set of stages for each thread. */
typedef struct {
    gs_output output;
    gs_buffer written; /* as text */
    size_t threads;
    gs_stages stages[THREADS];
    gs_mapping *mappings[THREADS];
    gs_stream_batch *batches[BATCHES];
    gs_strings values;
} job;

static void write_as_text(gs_output *output, gs_stream_batch *batch)
{
    gs_buffer *text = &((job *)output)->written;
    const gs_batches *events = &batch->source.decoded.events;
    for (size_t i = 0; i < events->count; i++)
        gs_buffer_printf(text, "%s\n", columns_text(&events->items[i].columns));
    /* The ids themselves depend on the clock, by which the balancer measures loads. */
    assert_int_equal(batch->partition_ids.size, MESSAGES);
    assert_non_null(memchr(batch->partition_ids.data, 3, MESSAGES));
}

static gs_stream_batch *read_batch(job *run, int number)
{
    gs_stream_batch *batch = gs_alloc(1, sizeof *batch);
    for (int offset = number * MESSAGES; offset < (number + 1) * MESSAGES; offset++) {
        char *value = gs_format("{\"ts\": %d, \"lon\": %.2f, \"lat\": 0.5, \"imsi\": \"id-%d\"}",
                                1700000000 + offset, offset * 37 % 200 / 100.0, offset % 7);
        *gs_list_add(&run->values) = value;
        *gs_list_add(&batch->source.messages) =
            (gs_message){{"topic", 0, offset}, .value = gs_bytes_of(value)};
    }
    return batch;
}

/* Each thread takes its share of the batches backwards. */
static gs_status prepare_share(void *context, size_t thread, gs_error *err)
{
    job *run = context;
    gs_status status = GS_OK;
    for (size_t i = thread; status == GS_OK && i < BATCHES; i += run->threads)
        status = gs_stages_apply(&run->stages[thread], ORDERLESS_STAGES,
                                 run->batches[BATCHES - 1 - i], err);
    return status;
}

static gs_settings *load_settings(void)
{
    gs_error err;
    gs_settings *settings;
    scratch_file("zones.csv", "WKT,code\n\"POLYGON((0 0,1 0,1 1,0 1,0 0))\",west\n"
                              "\"POLYGON((1 0,2 0,2 1,1 1,1 0))\",east\n");
    const char *config = "source: {kafka: {brokers: 'unused:1', topics: [topic]}}\n"
                         "layers: {zone: {file: zones.csv, id: code}}\n"
                         "privacy: {hash: [imsi], key: 0123456789abcdef}\n"
                         "balance: {partitions: 4, interval: 1h}\n"
                         "store: store\n"
                         "table: {location: events}\n";
    assert_ok(gs_settings_load(scratch_file("pipeline.yaml", config), &settings, &err));
    return settings;
}

static void open_stages(job *run, size_t thread, gs_stages shared, gs_table *table)
{
    gs_error err;
    const gs_settings *settings = shared.settings;
    gs_stages *stages = &run->stages[thread];
    *stages = shared;
    assert_ok(gs_mapping_new(&settings->mapping, &run->mappings[thread], &err));
    assert_ok(
        gs_decoder_new(&settings->source.decoder, run->mappings[thread], &stages->decoder, &err));
    assert_ok(gs_privacy_open(settings->privacy, table, &stages->privacy, &err));
    assert_ok(gs_enricher_new(&settings->enrich, &stages->enricher, &err));
}

static void close_stages(job *run, size_t thread)
{
    gs_enricher_free(run->stages[thread].enricher);
    gs_privacy_close(run->stages[thread].privacy);
    gs_decoder_free(run->stages[thread].decoder);
    gs_mapping_free(run->mappings[thread]);
}

/* With no threads, the caller takes each batch through all stages in one call. */
static gs_buffer run_on(size_t threads, gs_stages shared, gs_table *table)
{
    gs_error err;
    job run = {.output.add = write_as_text, .threads = threads};
    shared.output = &run.output;
    shared.balancer =
        gs_balancer_new(&shared.settings->balance, shared.settings->enrich.geoid_level);
    for (size_t i = 0; i < THREADS; i++)
        open_stages(&run, i, shared, table);
    for (int i = 0; i < BATCHES; i++)
        run.batches[i] = read_batch(&run, i);

    if (threads > 0)
        assert_ok(gs_parallel_for(threads, threads, prepare_share, &run, &err));
    unsigned rest = (threads > 0 ? 0 : ORDERLESS_STAGES) | GS_STAGE_ROUTE | GS_STAGE_WRITE;
    for (size_t i = 0; i < BATCHES; i++) {
        assert_ok(gs_stages_apply(&run.stages[0], rest, run.batches[i], &err));
        gs_stream_batch_free(run.batches[i]);
    }

    for (size_t i = 0; i < THREADS; i++)
        close_stages(&run, i);
    gs_balancer_free(shared.balancer);
    gs_strings_free(&run.values);
    return run.written;
}

TEST(batches_come_out_the_same_on_any_threads_and_in_any_order)
{
    gs_error err;
    gs_settings *settings = load_settings();
    gs_table_context context = {settings, local_fs(), create_small_table("events")};
    gs_reference_options layers = gs_table_context_reference_options(&context);
    gs_stages shared = {.settings = settings};
    assert_ok(gs_reference_open(&layers, &shared.reference, &err));

    gs_buffer alone = run_on(0, shared, context.table);
    gs_buffer together = run_on(THREADS, shared, context.table);
    const char *text = gs_buffer_text(&alone);
    assert_true(strcmp(gs_buffer_text(&together), text) == 0);
    assert_non_null(strstr(text, "\"west\""));
    assert_non_null(strstr(text, "\"east\""));
    assert_null(strstr(text, "id-"));

    gs_buffer_free(&alone);
    gs_buffer_free(&together);
    gs_reference_close(shared.reference);
    gs_table_close(context.table);
    gs_settings_free(settings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_come_out_the_same_on_any_threads_and_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "core/queue.h"
#include "pipeline/table_context.h"
#include "pipeline/thread_pool.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/idle_output.h"
#include "tests/unit/support/rows_text.h"
#include "tests/unit/support/small_table.h"

enum {
    THREADS = 4,
    BATCHES = 60,
    MESSAGES = 50,
    WANTED = GS_STAGE_DECODE | GS_STAGE_HASH | GS_STAGE_ENRICH | GS_STAGE_ROUTE | GS_STAGE_WRITE,
};

/* A hashed id, two polygons and a partition plan. */
typedef struct {
    gs_output output;
    gs_buffer written; /* as text */
    size_t written_batches, routed_rows;
    gs_settings *settings;
    gs_privacy *privacy;
    gs_stages stages;
    gs_thread_pool *pool;
    gs_strings values;
} job;

static void write_as_text(gs_output *output, gs_stream_batch *batch)
{
    job *run = (job *)output;
    const gs_batches *events = &batch->source.decoded.events;
    for (size_t i = 0; i < events->count; i++)
        gs_buffer_printf(&run->written, "%s\n", columns_text(&events->items[i].columns));
    run->written_batches++;
    /* The ids themselves depend on the clock, by which the balancer measures loads. */
    run->routed_rows += batch->partition_ids.size;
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

static job *start_job(const char *table_name, size_t threads)
{
    gs_error err;
    job *run = gs_new(job, {write_as_text, never_due, always_well, flush_nothing},
                      .settings = load_settings());
    const gs_settings *settings = run->settings;
    gs_stages *stages = &run->stages;
    *stages = (gs_stages){
        .settings = settings,
        .table = create_small_table(table_name),
        .table_lock = PTHREAD_MUTEX_INITIALIZER,
        .balancer = gs_balancer_new(&settings->balance, settings->enrich.geoid_level),
        .output = &run->output,
    };
    gs_table_context context = {settings, local_fs(), stages->table};
    gs_reference_options layers = gs_table_context_reference_options(&context);
    assert_ok(gs_reference_open(&layers, &stages->reference, &err));
    assert_ok(gs_privacy_open(settings->privacy, stages->table, &run->privacy, &err));
    assert_ok(gs_stage_states_new(settings, true, run->privacy, threads, &stages->states, &err));
    assert_ok(gs_thread_pool_start(stages, WANTED, threads, stages->table, &run->pool, &err));
    return run;
}

static void end_job(job *run)
{
    gs_thread_pool_stop(run->pool);
    gs_stage_states_free(run->stages.states);
    gs_privacy_close(run->privacy);
    gs_balancer_free(run->stages.balancer);
    gs_reference_close(run->stages.reference);
    gs_table_close(run->stages.table);
    gs_settings_free(run->settings);
    gs_strings_free(&run->values);
    gs_buffer_free(&run->written);
    free(run);
}

static gs_stream_batch *make_batch(job *run, int number, const char *id_field)
{
    gs_stream_batch *batch = gs_alloc(1, sizeof *batch);
    int first = number * MESSAGES, end = first + MESSAGES;
    for (int offset = first; offset < end; offset++) {
        char *value =
            gs_format("{\"ts\": %d, \"lon\": %.2f, \"lat\": 0.5, \"%s\": \"id-%d\"}",
                      1700000000 + offset, offset * 37 % 200 / 100.0, id_field, offset % 7);
        *gs_list_add(&run->values) = value;
        *gs_list_add(&batch->source.messages) =
            (gs_message){{"topic", 0, offset}, .value = gs_bytes_of(value)};
    }
    *gs_list_add(&batch->source.progress.ranges) =
        (gs_offset_range){"topic", 0, gs_source_offset_at("", first), gs_source_offset_at("", end)};
    return batch;
}

static void offer(job *run, int first, int end, const char *id_field)
{
    for (int number = first; number < end; number++)
        assert_true(
            gs_thread_pool_offer(run->pool, make_batch(run, number, id_field), GS_FOREVER_MS));
}

static gs_flush_result flush(job *run)
{
    gs_flush_result result;
    assert_true(gs_thread_pool_flush(run->pool, &result, GS_FOREVER_MS));
    assert_int_equal(result.status, GS_OK);
    gs_checkpoint_free(result.checkpoint);
    return result;
}

TEST(batches_come_out_the_same_and_in_order_on_any_number_of_threads)
{
    job *alone = start_job("alone", 1);
    offer(alone, 0, BATCHES, "imsi");
    assert_int_equal(flush(alone).stage_status, GS_OK);
    job *together = start_job("together", THREADS);
    offer(together, 0, BATCHES, "imsi");
    assert_int_equal(flush(together).stage_status, GS_OK);

    const char *text = gs_buffer_text(&alone->written);
    assert_true(strcmp(gs_buffer_text(&together->written), text) == 0);
    assert_int_equal(together->routed_rows, BATCHES * MESSAGES);
    assert_non_null(strstr(text, "\"west\""));
    assert_non_null(strstr(text, "\"east\""));
    assert_null(strstr(text, "id-"));
    end_job(alone);
    end_job(together);
}

TEST(a_field_that_one_thread_has_hashed_is_known_to_all)
{
    job *run = start_job("known", THREADS);
    offer(run, 0, 1, "imsi");
    assert_true(gs_thread_pool_drain(run->pool, GS_FOREVER_MS));
    assert_int_equal(run->written_batches, 1);
    offer(run, 1, BATCHES, "other");
    assert_int_equal(flush(run).stage_status, GS_OK);
    assert_int_equal(run->written_batches, BATCHES);
    end_job(run);
}

/* The decoder looks at the sizes first, and refuses a batch of over 2 GiB. */
static gs_stream_batch *make_failing_batch(job *run, int number)
{
    gs_stream_batch *batch = make_batch(run, number, "imsi");
    batch->source.messages.items[0].value.size = INT32_MAX;
    return batch;
}

TEST(a_failed_batch_drops_those_after_it_and_none_before_until_a_flush)
{
    const int failing = BATCHES / 2;
    job *run = start_job("failing", THREADS);
    offer(run, 0, failing, "imsi");
    assert_true(gs_thread_pool_offer(run->pool, make_failing_batch(run, failing), GS_FOREVER_MS));
    offer(run, failing + 1, BATCHES, "imsi");
    assert_true(gs_thread_pool_is_dropping(run->pool));
    gs_flush_result result = flush(run);
    assert_int_equal(result.stage_status, GS_BAD_CONFIG);
    assert_non_null(strstr(result.stage_err.message, "2 GiB"));
    assert_int_equal(run->written_batches, failing);

    assert_false(gs_thread_pool_is_dropping(run->pool));
    offer(run, failing, BATCHES, "imsi");
    assert_int_equal(flush(run).stage_status, GS_OK);
    assert_int_equal(run->written_batches, BATCHES);
    end_job(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_come_out_the_same_and_in_order_on_any_number_of_threads),
        cmocka_unit_test(a_field_that_one_thread_has_hashed_is_known_to_all),
        cmocka_unit_test(a_failed_batch_drops_those_after_it_and_none_before_until_a_flush),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

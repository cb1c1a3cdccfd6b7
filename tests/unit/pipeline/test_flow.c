#include "core/queue.h"
#include "pipeline/flow.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/idle_output.h"
#include "tests/unit/support/small_table.h"

/* A topic whose records before `first_kept` are deleted. At each of the first `overtakings` seeks,
 * another worker has just committed one more record and deleted it. */
typedef struct {
    gs_source base;
    gs_table *table;
    int64_t first_kept;
    int overtakings, seeks;
} trimmed_topic;

static gs_status plan_one_record(void *context, const gs_table *table, gs_table_change *change,
                                 gs_error *err)
{
    const trimmed_topic *topic = context;
    gs_offset_range step = {"topic", 0, gs_source_offset_at("", topic->first_kept - 1),
                            gs_source_offset_at("", topic->first_kept)};
    gs_source_progress progress = {.ranges = {.items = &step, .count = 1}};
    return gs_checkpoint_advance(table, (gs_commit_requirements){0}, &progress, change, err);
}

static gs_status seek(gs_source *base, const gs_checkpoint *checkpoint, gs_error *err)
{
    trimmed_topic *topic = (trimmed_topic *)base;
    if (topic->seeks++ < topic->overtakings) {
        topic->first_kept++;
        assert_int_equal(gs_table_commit(topic->table, plan_one_record, topic, err), GS_OK);
    }
    if (gs_checkpoint_position(checkpoint, "topic", 0).offset < topic->first_kept)
        return gs_fail(err, GS_FAILED, "a gap");
    return GS_OK;
}

static gs_status read_nothing(gs_source *base, gs_source_batch *out, gs_error *err)
{
    (void)base, (void)err;
    out->state = GS_SOURCE_CAUGHT_UP;
    return GS_OK;
}

static bool is_finished(gs_source *base, const gs_checkpoint *checkpoint)
{
    (void)base, (void)checkpoint;
    return true;
}

static bool heartbeat(void *context)
{
    (void)context;
    return true;
}

static gs_status run_to_end(const char *name, trimmed_topic *topic, gs_error *err)
{
    topic->base = (gs_source){.seek = seek, .read = read_nothing, .is_finished = is_finished};
    topic->table = create_small_table(name);
    gs_output output = {.tick = never_due, .status = always_well, .flush = flush_nothing};
    gs_flow flow = {.source = &topic->base,
                    .stages = &(gs_stages){.output = &output},
                    .threads = 2,
                    .table = topic->table,
                    .lag = &(gs_source_lag){0},
                    .until_end = true,
                    .heartbeat = heartbeat};
    gs_status status = gs_flow_run(&flow, err);
    gs_table_close(topic->table);
    return status;
}

TEST(records_that_another_worker_has_just_committed_are_no_gap)
{
    gs_error err;
    trimmed_topic topic = {.first_kept = GS_NO_OFFSET, .overtakings = 3};
    assert_ok(run_to_end("overtaken", &topic, &err));
    assert_int_equal(topic.seeks, 4);
}

TEST(a_real_gap_ends_the_run_at_once)
{
    gs_error err;
    trimmed_topic topic = {.first_kept = 5};
    assert_int_equal(run_to_end("gap", &topic, &err), GS_FAILED);
    assert_string_equal(err.message, "a gap");
    assert_int_equal(topic.seeks, 1);
}

enum {
    REJECTED_BATCHES = 20
};

/* Has batches of one reject, then one of an event, and then ends. */
typedef struct {
    gs_source base;
    gs_output output;
    int reads, overlapping_reads;
    atomic_int writes;
} late_events;

static gs_status seek_nowhere(gs_source *base, const gs_checkpoint *checkpoint, gs_error *err)
{
    (void)base, (void)checkpoint, (void)err;
    return GS_OK;
}

static gs_status read_late_events(gs_source *base, gs_source_batch *out, gs_error *err)
{
    late_events *topic = (late_events *)base;
    int offset = topic->reads++;
    topic->overlapping_reads += topic->writes < offset;
    if (offset > REJECTED_BATCHES)
        return read_nothing(base, out, err);
    if (offset < REJECTED_BATCHES) {
        gs_rejects_add(&out->decoded.rejects, (gs_origin){"topic", 0, offset}, gs_bytes_of("?"),
                       "not JSON");
    } else {
        gs_batch events = {.rows = 1};
        gs_column_add_nulls(gs_batch_add(&events, "value", GS_INT64), 1);
        *gs_list_add(&out->decoded.events) = events;
    }
    *gs_list_add(&out->progress.ranges) = (gs_offset_range){
        "topic", 0, gs_source_offset_at("", offset), gs_source_offset_at("", offset + 1)};
    return GS_OK;
}

static void count_write(gs_output *output, gs_stream_batch *batch)
{
    (void)batch;
    ((late_events *)((char *)output - offsetof(late_events, output)))->writes++;
}

TEST(batches_go_alone_up_to_the_first_with_events)
{
    gs_error err;
    late_events topic = {
        .base = {.seek = seek_nowhere, .read = read_late_events, .is_finished = is_finished},
        .output = {count_write, never_due, always_well, flush_nothing}};
    gs_table *table = create_small_table("late");
    gs_flow flow = {.source = &topic.base,
                    .stages = &(gs_stages){.output = &topic.output},
                    .wanted = GS_STAGE_WRITE,
                    .threads = 2,
                    .table = table,
                    .lag = &(gs_source_lag){0},
                    .until_end = true,
                    .heartbeat = heartbeat};
    assert_ok(gs_flow_run(&flow, &err));
    assert_int_equal(topic.writes, REJECTED_BATCHES + 1);
    assert_int_equal(topic.overlapping_reads, 0);
    gs_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_that_another_worker_has_just_committed_are_no_gap),
        cmocka_unit_test(a_real_gap_ends_the_run_at_once),
        cmocka_unit_test(batches_go_alone_up_to_the_first_with_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

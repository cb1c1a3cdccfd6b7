#include "core/clock.h"
#include "core/memory.h"
#include "core/parallel_pipeline.h"
#include "tests/unit/support/check.h"

enum {
    ITEMS = 200,
    THREADS = 8,
    NEVER = -1,
};

typedef struct {
    int unreadable, unworkable; /* the items that fail */
    int read, written;
    bool is_out_of_order;
} sequence;

typedef struct {
    sequence *items;
    int item;
} worker;

static gs_status read_item(void *context, bool *at_end, gs_error *err)
{
    worker *self = context;
    self->item = self->items->read++;
    *at_end = self->item == ITEMS;
    return self->item == self->items->unreadable ? gs_fail(err, GS_BAD_INPUT, "unreadable") : GS_OK;
}

/* Some items are slow, so that later ones overtake them. */
static gs_status work(void *context, gs_error *err)
{
    const worker *self = context;
    if (self->item % 10 == 0)
        gs_sleep_ms(2);
    return self->item == self->items->unworkable ? gs_fail(err, GS_FAILED, "unworkable") : GS_OK;
}

static gs_status write_item(void *context, gs_error *err)
{
    (void)err;
    const worker *self = context;
    self->items->is_out_of_order |= self->item != self->items->written++;
    return GS_OK;
}

static gs_status run(sequence *items, gs_error *err)
{
    static const gs_pipeline_stage stages[] = {{work, false}, {write_item, true}};
    worker workers[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        workers[i] = (worker){.items = items};
    return gs_parallel_pipeline_run(&(gs_parallel_pipeline){read_item, stages, GS_COUNT(stages),
                                                            workers, THREADS, sizeof *workers},
                                    err);
}

TEST(a_serial_stage_gets_every_item_in_order)
{
    gs_error err;
    sequence items = {.unreadable = NEVER, .unworkable = NEVER};
    assert_ok(run(&items, &err));
    assert_int_equal(items.read, ITEMS + 1);
    assert_int_equal(items.written, ITEMS);
    assert_false(items.is_out_of_order);
}

TEST(the_items_before_a_failure_are_finished)
{
    gs_error err;
    sequence items = {.unreadable = 51, .unworkable = NEVER};
    assert_fails(run(&items, &err), GS_BAD_INPUT, "unreadable");
    assert_int_equal(items.written, 51);
}

TEST(the_earliest_items_failure_wins_though_it_comes_later)
{
    gs_error err;
    sequence items = {.unreadable = 52, .unworkable = 50};
    assert_fails(run(&items, &err), GS_FAILED, "unworkable");
    assert_int_equal(items.written, 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_serial_stage_gets_every_item_in_order),
        cmocka_unit_test(the_items_before_a_failure_are_finished),
        cmocka_unit_test(the_earliest_items_failure_wins_though_it_comes_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "core/clock.h"
#include "core/thread.h"
#include "tests/unit/support/check.h"

typedef struct {
    int steps, last_step;
    int64_t wait_ms;    /* after each step but the last */
    gs_queue *finished; /* the last step puts an item here */
} counter;

static int64_t count_step(void *context)
{
    counter *count = context;
    if (++count->steps < count->last_step)
        return count->wait_ms;
    gs_queue_push(count->finished, NULL, 0);
    return GS_FOREVER_MS;
}

/* The number of steps that a thread takes if it is stopped as soon as it has started. */
static int steps_if_stopped_at_once(int64_t first_wait_ms)
{
    gs_error err;
    gs_periodic *periodic;
    counter count = {.last_step = 2, .wait_ms = GS_FOREVER_MS};
    assert_ok(gs_periodic_start(count_step, &count, first_wait_ms, &periodic, &err));
    gs_periodic_stop(periodic);
    return count.steps;
}

TEST(stopping_cuts_the_first_wait_short)
{
    assert_int_equal(steps_if_stopped_at_once(GS_FOREVER_MS), 0);
}

TEST(a_first_step_without_a_wait_always_runs)
{
    for (int i = 0; i < 100; i++)
        assert_int_equal(steps_if_stopped_at_once(0), 1);
}

TEST(each_step_comes_after_the_wait_that_was_asked_for)
{
    gs_error err;
    gs_periodic *periodic;
    counter count = {.last_step = 4, .wait_ms = 5, .finished = gs_queue_new(1)};
    int64_t started_ms = gs_monotonic_ms();
    assert_ok(gs_periodic_start(count_step, &count, 10, &periodic, &err));
    assert_true(gs_queue_pop(count.finished, &(void *){NULL}, GS_FOREVER_MS));
    assert_true(gs_monotonic_ms() - started_ms >= 10 + 3 * 5);
    gs_periodic_stop(periodic);
    assert_int_equal(count.steps, 4);
    gs_queue_free(count.finished);
}

static void *set_flag(void *flag)
{
    *(bool *)flag = true;
    return NULL;
}

TEST(a_thread_may_be_joined_before_it_starts_and_after_it_is_joined)
{
    gs_error err;
    gs_thread thread = {0};
    bool has_run = false;
    gs_thread_join(&thread);
    assert_ok(gs_thread_start(&thread, set_flag, &has_run, &err));
    gs_thread_join(&thread);
    assert_true(has_run);
    gs_thread_join(&thread);
}

TEST(a_thread_that_cannot_start_is_reported)
{
    pthread_attr_t usual, huge;
    pthread_getattr_default_np(&usual);
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, SIZE_MAX / 4);
    pthread_setattr_default_np(&huge);

    gs_error err;
    gs_periodic *periodic;
    gs_status status = gs_periodic_start(count_step, &(counter){0}, GS_FOREVER_MS, &periodic, &err);
    pthread_setattr_default_np(&usual);
    pthread_attr_destroy(&usual);
    pthread_attr_destroy(&huge);
    assert_fails(status, GS_FAILED, "cannot start a thread");
    assert_null(periodic);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stopping_cuts_the_first_wait_short),
        cmocka_unit_test(a_first_step_without_a_wait_always_runs),
        cmocka_unit_test(each_step_comes_after_the_wait_that_was_asked_for),
        cmocka_unit_test(a_thread_may_be_joined_before_it_starts_and_after_it_is_joined),
        cmocka_unit_test(a_thread_that_cannot_start_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

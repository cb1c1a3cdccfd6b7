#include "core/clock.h"
#include "core/queue.h"
#include "sink/upkeep/thread.h"
#include "tests/unit/support/check.h"

enum {
    INTERVAL_MS = 20,
    ROUNDS_PUT_OFF = 10,
    TIMEOUT_MS = 60 * 1000,
};

static gs_queue *rounds;

static gs_status note_round(const void *context, gs_upkeep_round *round, gs_error *err)
{
    (void)context, (void)round, (void)err;
    gs_queue_push(rounds, NULL, 0);
    return GS_OK;
}

static int64_t time_of_rounds_ms(int count, int64_t interval_ms)
{
    gs_error err;
    gs_upkeep_options upkeep = {.is_enabled = true, .interval_ms = interval_ms};
    const atomic_bool stop = false, is_behind = true;
    gs_upkeep_thread_options options = {&upkeep, note_round, NULL, &stop, &is_behind};
    gs_upkeep_thread *thread;
    rounds = gs_queue_new((size_t)count);

    int64_t began_ms = gs_monotonic_ms();
    assert_ok(gs_upkeep_thread_start(options, &thread, &err));
    for (void *round; count > 0; count--)
        assert_true(gs_queue_pop(rounds, &round, TIMEOUT_MS));
    int64_t took_ms = gs_monotonic_ms() - began_ms;
    gs_upkeep_thread_close(thread);
    gs_queue_free(rounds);
    return took_ms;
}

TEST(a_backlog_puts_rounds_off_but_not_for_ever)
{
    assert_true(time_of_rounds_ms(2, INTERVAL_MS) >= ROUNDS_PUT_OFF * INTERVAL_MS);
}

TEST(the_first_round_waits_for_nothing)
{
    assert_true(time_of_rounds_ms(1, GS_FOREVER_MS) < TIMEOUT_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backlog_puts_rounds_off_but_not_for_ever),
        cmocka_unit_test(the_first_round_waits_for_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

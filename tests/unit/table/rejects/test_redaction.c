#include "table/rejects/redaction.h"

#include "ingest/decoded_batch.h"
#include "tests/unit/support/check.h"

static void assert_redacted(gs_reject_kind kind, const char *reason, const char *wanted)
{
    gs_batch rejects = {0};
    gs_rejects_add_as(&rejects, kind, (gs_origin){.source = "topic"}, gs_bytes_of("x"), reason);
    /* Rejects are redacted again whenever they are shown. */
    for (int round = 0; round < 2; round++) {
        gs_rejects_redact(&rejects);
        assert_string_equal(gs_buffer_text(&gs_batch_find(&rejects, "reason")->values), wanted);
    }
    gs_batch_free(&rejects);
}

TEST(a_reason_loses_its_values_and_keeps_its_fault_and_advice)
{
    assert_redacted(
        GS_REJECT_TIME,
        "ts: \"01/02/24\" is ambiguous; set time_format, to a pattern such as \"%d\" or \"%m\"",
        "ts: (withheld) is ambiguous; set time_format, to a pattern such as \"%d\" or \"%m\"");
    assert_redacted(GS_REJECT_MALFORMED, "key \"2620\": \"a\" or \"b\" is wrong",
                    "key (withheld): (withheld) or (withheld) is wrong");
    assert_redacted(GS_REJECT_MALFORMED, "field \"imsi\": cut short", "field \"imsi\": cut short");
}

TEST(in_doubt_all_between_the_outer_quotes_goes)
{
    assert_redacted(GS_REJECT_MALFORMED, "key \"{\"id\": 2620, \"a\"}\": bad",
                    "key (withheld): bad");
    assert_redacted(GS_REJECT_TIME, "ts: \"1\\\", 2620, \\\"2\" is bad", "ts: (withheld) is bad");
    assert_redacted(GS_REJECT_TIME, "ts: \"2620 and cut", "ts: (withheld)");
    assert_redacted(GS_REJECT_UNKNOWN, "ts: \"1\", 2620, \"2\" is bad", "ts: (withheld) is bad");
    assert_redacted(GS_REJECT_TRANSFORM, "invalid field \"format: 2620\"",
                    "invalid field (withheld)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reason_loses_its_values_and_keeps_its_fault_and_advice),
        cmocka_unit_test(in_doubt_all_between_the_outer_quotes_goes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

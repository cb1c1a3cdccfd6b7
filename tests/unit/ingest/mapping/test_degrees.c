/* Degrees, minutes and seconds. */
#include "ingest/mapping/degrees.h"
#include "tests/unit/support/check.h"

#include <math.h>

TEST(reads_the_usual_spellings)
{
    static const struct {
        const char *text;
        double degrees;
    } cases[] = {
        {"10°30'00\"E", 10.5},  {"10° 30′ 36″ W", -10.51}, {"W010°30'", -10.5},
        {"10º30’36”e", 10.51},  {"10°30,6'E", 10.51},      {"10:30:36W", -10.51},
        {"-0 30 00", -0.5},     {"\u22120°30'", -0.5},     {"10.51 E", 10.51},
        {"10d30'36\"E", 10.51}, {"10.51°", 10.51},         {"10°30'36.0''", 10.51},
    };
    for (size_t i = 0; i < GS_COUNT(cases); i++)
        if (gs_degrees_parse(gs_bytes_of(cases[i].text), GS_EAST_WEST) != cases[i].degrees)
            fail_msg("%s", cases[i].text);
}

TEST(refuses_what_could_be_misread)
{
    static const char *const texts[] = {
        "",         "E",       "10°30'N", "-10°30'W", "W10°30'E",  "10°60'", "10°30'61\"",
        "10.5°30'", "10°30\"", "10 30",   "00030.0E", "10°30'E x", "1.2.3°",
    };
    for (size_t i = 0; i < GS_COUNT(texts); i++)
        if (!isnan(gs_degrees_parse(gs_bytes_of(texts[i]), GS_EAST_WEST)))
            fail_msg("%s", texts[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_usual_spellings),
        cmocka_unit_test(refuses_what_could_be_misread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

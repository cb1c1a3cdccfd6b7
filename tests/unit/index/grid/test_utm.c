#include "tests/unit/support/check.h"

#include "core/memory.h"
#include "core/random.h"
#include "index/grid/utm.h"

#include <math.h>

static void compare_with_proj(unsigned zone, bool is_south)
{
    char *steps = gs_format("+proj=pipeline +step +proj=unitconvert +xy_in=deg +xy_out=rad "
                            "+step +proj=utm +ellps=WGS84 +zone=%u%s",
                            zone, is_south ? " +south" : "");
    PJ *exact = proj_create(NULL, steps);
    gs_utm *utm = gs_utm_new(exact, zone, is_south);
    gs_random random = {zone};
    size_t unprojected = 0;
    for (int i = 0; i < 40000; i++) {
        /* Every other point is a corner of a tile, where the error is greatest. */
        double east_deg = gs_random_between(&random, 0, 6),
               up_deg = gs_random_between(&random, 0, 90);
        double lon_deg = 6.0 * zone - 186 + (i % 2 ? east_deg : round(2 * east_deg) / 2),
               lat_deg = (is_south ? -1 : 1) * (i % 2 ? up_deg : round(2 * up_deg) / 2);
        PJ_XY wanted = proj_trans(exact, PJ_FWD, proj_coord(lon_deg, lat_deg, 0, 0)).xy;
        gs_xy found = gs_utm_project(utm, lon_deg, lat_deg), degrees;
        assert_true(hypot(found.x - wanted.x, found.y - wanted.y) < GS_UTM_ERROR_M / 5);
        if (!gs_utm_unproject(utm, (gs_xy){wanted.x, wanted.y}, &degrees))
            continue;
        PJ_XY back = proj_trans(exact, PJ_FWD, proj_coord(degrees.x, degrees.y, 0, 0)).xy;
        assert_true(fabs(degrees.x) <= 180);
        assert_true(hypot(back.x - wanted.x, back.y - wanted.y) < GS_UTM_ERROR_M / 5);
        unprojected++;
    }
    assert_true(unprojected > 30000);
    gs_utm_free(utm);
    proj_destroy(exact);
    free(steps);
}

TEST(the_approximations_stay_well_within_their_stated_error)
{
    compare_with_proj(1, false);
    compare_with_proj(32, true);
    compare_with_proj(60, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_approximations_stay_well_within_their_stated_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

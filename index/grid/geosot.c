#include "index/grid/geosot.h"

#include "core/vectors.h"
#include "index/grid/z_order.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum {
    SECOND_TICKS = 2048,
    MINUTE_TICKS = 60 * SECOND_TICKS,
    DEGREE_TICKS = 60 * MINUTE_TICKS,
    SECOND_SHIFT = 11,
    MINUTE_SHIFT = 17,
    DEGREE_SHIFT = 23,
    SIGN_SHIFT = 31,
};

/* One multiplication and then integers: stepwise floating arithmetic puts about half of all
 * two-decimal values in the wrong cell. */
static inline uint32_t ticks_of(double angle_deg, double limit_deg)
{
    /* Masked and not branched on, so that loops are vectorised. */
    double size = fabs(angle_deg);
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    bits &= -(uint64_t)(size <= limit_deg);
    memcpy(&size, &bits, sizeof size);
    return (uint32_t)(int32_t)(size * DEGREE_TICKS + 1e-6);
}

static inline uint32_t word_of(uint32_t ticks, bool negative)
{
    uint32_t seconds = ticks >> SECOND_SHIFT;
    /* Each whole minute skips four seconds that do not exist, and each degree four minutes. */
    return (ticks + (seconds / 60 * 4 << SECOND_SHIFT) + (seconds / 3600 * 4 << MINUTE_SHIFT)) |
           (uint32_t)negative << SIGN_SHIFT;
}

static inline uint64_t code_of(double lon_deg, double lat_deg)
{
    uint32_t lon_ticks = ticks_of(lon_deg, 180);
    bool west = (lon_deg < 0) & (lon_ticks != 180 * DEGREE_TICKS);
    return gs_interleave(word_of(ticks_of(lat_deg, 90), lat_deg < 0), word_of(lon_ticks, west));
}

static unsigned unused_bits(int level)
{
    assert(level >= 1 && level <= GS_GEOSOT_MAX_LEVEL);
    return 2 * (unsigned)(GS_GEOSOT_MAX_LEVEL - level);
}

uint64_t gs_geosot_id(double lon_deg, double lat_deg, int level)
{
    return code_of(lon_deg, lat_deg) >> unused_bits(level);
}

GS_VECTORISED void gs_geosot_locate(const double *lon_deg, const double *lat_deg, size_t count,
                                    int level, uint64_t *ids)
{
    unsigned shift = unused_bits(level);
    for (size_t i = 0; i < count; i++)
        ids[i] = code_of(lon_deg[i], lat_deg[i]) >> shift;
}

/* Within a quadrant, ids grow with the distance from either axis. */
void gs_geosot_id_bounds(gs_box box, int level, uint64_t bounds[2])
{
    bounds[0] = 0;
    bounds[1] = UINT64_MAX >> unused_bits(level);
    if (box.west_deg * box.east_deg <= 0 || box.south_deg * box.north_deg <= 0 ||
        box.west_deg == -180)
        return;
    bool is_west = box.east_deg < 0, is_south = box.north_deg < 0;
    bounds[0] = gs_geosot_id(is_west ? box.east_deg : box.west_deg,
                             is_south ? box.north_deg : box.south_deg, level);
    bounds[1] = gs_geosot_id(is_west ? box.west_deg : box.east_deg,
                             is_south ? box.south_deg : box.north_deg, level);
}

/* The last tick that exists at or before `word`. */
static uint32_t ticks_at(uint32_t word)
{
    uint32_t degrees = word >> DEGREE_SHIFT & 255, minutes = word >> MINUTE_SHIFT & 63;
    uint32_t within_minute = word & ((1U << MINUTE_SHIFT) - 1);
    if (minutes >= 60)
        return (degrees + 1) * DEGREE_TICKS - 1;
    return degrees * DEGREE_TICKS + minutes * MINUTE_TICKS +
           (within_minute < MINUTE_TICKS ? within_minute : MINUTE_TICKS - 1);
}

static bool axis_bounds(uint32_t word, int level, double limit_deg, double *low, double *high)
{
    bool negative = word >> SIGN_SHIFT;
    uint32_t first = ticks_at(word), last = ticks_at(word | ((1U << unused_bits(level) / 2) - 1));
    double near = (double)first / DEGREE_TICKS;
    double far = fmin((double)(last + 1) / DEGREE_TICKS, limit_deg);
    *low = negative ? -far : near;
    *high = negative ? 0 - near : far;
    return word_of(first, negative) == word && near <= limit_deg;
}

bool gs_geosot_bounds(uint64_t id, int level, gs_box *out)
{
    uint64_t code = id << unused_bits(level);
    return code >> unused_bits(level) == id &&
           axis_bounds(gs_even_bits(code), level, 180, &out->west_deg, &out->east_deg) &&
           axis_bounds(gs_even_bits(code >> 1), level, 90, &out->south_deg, &out->north_deg);
}

void gs_geosot_format(uint64_t id, int level, char text[GS_GEOSOT_TEXT_SIZE])
{
    *text++ = 'G';
    for (int done = 0; done < level; done++) {
        if (done == 9 || done == 15)
            *text++ = '-';
        else if (done == 21)
            *text++ = '.';
        *text++ = (char)('0' + (id >> 2 * (level - 1 - done) & 3));
    }
    *text = '\0';
}

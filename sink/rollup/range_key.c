#include "sink/rollup/range_key.h"

#include "index/grid/geosot.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The centres of some grids lie exactly on GeoSOT's edges, where the last bit of a machine's
 * trigonometry would decide the side. This moves them off. */
#define NUDGE_DEG 1.37e-9

enum {
    PLACE_LEVEL = 18, /* squares of about 250 m */
    HASH_BITS = 63 - 2 * PLACE_LEVEL,
};

static double real_at(const gs_column *column, size_t row)
{
    double value = column->type.kind == GS_FLOAT64 ? gs_column_values(column, double)[row]
                                                   : gs_column_values(column, float)[row];
    return isnan(value) ? NAN : value + 0.0;
}

/* The bytes of a value in its widest type. They may lie in `word`. */
static inline gs_bytes widest_form(const gs_column *column, size_t row, int64_t *word)
{
    switch (column->type.kind) {
    case GS_INT64:
        *word = gs_column_values(column, int64_t)[row];
        break;
    case GS_INT32:
        *word = gs_column_values(column, int32_t)[row];
        break;
    case GS_FLOAT32:
    case GS_FLOAT64:
        memcpy(word, &(double){real_at(column, row)}, sizeof *word);
        break;
    case GS_STRING:
    case GS_BINARY:
        return gs_column_bytes(column, row);
    default:
        return (gs_bytes){column->values.data + row * gs_type_width(column->type),
                          gs_type_width(column->type)};
    }
    return (gs_bytes){(const char *)word, sizeof *word};
}

bool gs_keys_equal(const gs_column *a, size_t a_row, const gs_column *b, size_t b_row)
{
    if (gs_column_is_null(a, a_row) || gs_column_is_null(b, b_row))
        return gs_column_is_null(a, a_row) == gs_column_is_null(b, b_row);
    if (a->type.kind == GS_INT64)
        return gs_column_values(a, int64_t)[a_row] == gs_column_values(b, int64_t)[b_row];
    int64_t words[2] = {0};
    return gs_bytes_equal(widest_form(a, a_row, &words[0]), widest_form(b, b_row, &words[1]));
}

static uint64_t seed_of(const char *name)
{
    uint64_t seed = 0;
    for (; *name; name++)
        seed = 31 * seed + (uint64_t)tolower((unsigned char)*name);
    return seed;
}

static inline int64_t hash_of(gs_bytes value, uint64_t seed)
{
    return (int64_t)(XXH3_64bits_withSeed(value.data, value.size, seed) >> 1U);
}

/* With their size as a constant, the compiler reduces the hash to a few instructions. */
static __attribute__((flatten)) void hash_longs(const int64_t *values, size_t rows, uint64_t seed,
                                                int64_t *out)
{
    for (size_t row = 0; row < rows; row++)
        out[row] ^= hash_of((gs_bytes){(const char *)&values[row], sizeof *values}, seed);
}

void gs_range_keys_hash(const gs_column *keys, size_t key_count, size_t rows, int64_t *out)
{
    memset(out, 0, rows * sizeof *out);
    for (const gs_column *column = keys; column < keys + key_count; column++) {
        uint64_t seed = seed_of(column->name);
        if (column->type.kind == GS_INT64 && column->null_count == 0) {
            hash_longs(gs_column_values(column, int64_t), rows, seed, out);
            continue;
        }
        for (size_t row = 0; row < rows; row++) {
            int64_t word;
            gs_bytes value = widest_form(column, row, &word);
            if (!gs_column_is_null(column, row))
                out[row] ^= hash_of(value, seed);
        }
    }
}

void gs_places_of_centres(double *lon_deg, double *lat_deg, size_t rows, uint64_t *places)
{
    for (size_t row = 0; row < rows; row++) {
        lon_deg[row] += NUDGE_DEG;
        lat_deg[row] += NUDGE_DEG;
    }
    gs_geosot_locate(lon_deg, lat_deg, rows, PLACE_LEVEL, places);
}

void gs_range_keys_place(const uint64_t *places, size_t rows, int64_t *keys)
{
    for (size_t row = 0; row < rows; row++)
        keys[row] = (int64_t)(places[row] << HASH_BITS | (uint64_t)keys[row] >> 2 * PLACE_LEVEL);
}

gs_key_range gs_key_range_of_box(gs_box box)
{
    uint64_t places[2];
    gs_geosot_id_bounds(box, PLACE_LEVEL, places);
    return (gs_key_range){(int64_t)(places[0] << HASH_BITS),
                          (int64_t)(((places[1] + 1) << HASH_BITS) - 1)};
}

gs_key_range_tag gs_key_range_format(gs_key_range range)
{
    gs_key_range_tag tag;
    snprintf(tag.text, sizeof tag.text, GS_KEY_RANGE_TAG "%016" PRIx64 "_%016" PRIx64,
             (uint64_t)range.first, (uint64_t)range.last);
    return tag;
}

gs_key_range gs_key_range_of_file(const char *path)
{
    const char *tag = strstr(basename(path), "-" GS_KEY_RANGE_TAG);
    if (!tag)
        return GS_ALL_KEYS;
    char *end;
    int64_t first = strtoll(tag + strlen("-" GS_KEY_RANGE_TAG), &end, 16);
    return (gs_key_range){first, strtoll(end + (*end == '_'), NULL, 16)};
}

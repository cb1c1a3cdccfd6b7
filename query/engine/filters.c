#include "query/engine/filters.h"

#include "query/engine/scalar.h"

#include <math.h>
#include <search.h>
#include <xxhash.h>

enum {
    MAX_CACHED_BYTES = 256 << 20,
    PER_ROW_BORDER_CELLS = 256,
};

typedef struct {
    int64_t id;
    gs_position position;
} place;

/* The ids of `count` rows from `row` on, whose places are the arguments from `first` on. A position
 * that is off the globe has an id in no set. */
static void find_ids(const gs_scalar_call *call, size_t first, size_t row, size_t count,
                     int64_t *ids)
{
    if (call->argument_count == first + 1) {
        memcpy(ids, &gs_scalar_argument(call, int64_t, first, row), count * sizeof *ids);
        return;
    }
    const double *lon_deg = &gs_scalar_argument(call, double, first, row),
                 *lat_deg = &gs_scalar_argument(call, double, first + 1, row);
    gs_geosot_locate(lon_deg, lat_deg, count, call->execution->options->geoid_level,
                     (uint64_t *)ids);
    for (size_t i = 0; i < count; i++)
        if (!(fabs(lon_deg[i]) <= 180 && fabs(lat_deg[i]) <= 90))
            ids[i] = -1;
}

static gs_position position_at(const gs_scalar_call *call, size_t first, size_t row)
{
    if (call->argument_count == first + 1)
        return (gs_position){0};
    return (gs_position){gs_scalar_argument(call, double, first, row),
                         gs_scalar_argument(call, double, first + 1, row)};
}

static place place_at(const gs_scalar_call *call, size_t first, size_t row)
{
    place at = {.position = position_at(call, first, row)};
    find_ids(call, first, row, 1, &at.id);
    return at;
}

static gs_status find_set(const gs_scalar_call *call, size_t row, const gs_shape_set **out,
                          gs_error *err)
{
    size_t number = (size_t)gs_scalar_argument(call, int64_t, 0, row);
    if (number >= call->execution->sets.count)
        return gs_fail(err, GS_BAD_INPUT, "functions that start with gs_ are internal");
    *out = call->execution->sets.items[number].set;
    return GS_OK;
}

static gs_status are_in(gs_scalar_call *call, size_t rows, gs_error *err)
{
    const gs_shape_set *set;
    gs_status status = find_set(call, 0, &set, err);
    if (status != GS_OK)
        return status;
    int64_t *ids = gs_resize(NULL, rows, sizeof *ids);
    find_ids(call, 1, 0, rows, ids);
    size_t row = 0;
    for (; row < rows && !call->execution->cancelled; row++)
        gs_scalar_result(call, bool, row) =
            gs_shape_set_holds(set, ids[row], position_at(call, 1, row), &call->search);
    free(ids);
    return row == rows ? GS_OK : gs_fail(err, GS_FAILED, "the query was interrupted");
}

static gs_status list_members(gs_scalar_call *call, size_t row, gs_error *err)
{
    const gs_shape_set *set;
    place at = place_at(call, 1, row);
    gs_status status = find_set(call, row, &set, err);
    if (status != GS_OK)
        return status;
    gs_shape_set_find(set, at.id, at.position, &call->search);
    size_t first = gs_scalar_return_list(call, row, call->search.members.count);
    int64_t *items = duckdb_vector_get_data(duckdb_list_vector_get_child(call->out));
    for (size_t i = 0; i < call->search.members.count; i++)
        items[first + i] = call->search.members.items[i];
    return GS_OK;
}

static gs_status are_among(gs_scalar_call *call, size_t rows, gs_error *err)
{
    size_t number = (size_t)gs_scalar_argument(call, int64_t, 0, 0);
    if (number >= call->execution->id_lists.count)
        return gs_fail(err, GS_BAD_INPUT, "functions that start with gs_ are internal");
    gs_id_set list = call->execution->id_lists.items[number];
    const int64_t *ids = call->arguments[1];
    bool *results = call->results;
    for (size_t row = 0; row < rows; row++)
        results[row] = *gs_id_set_slot(&list, ids[row]) == ids[row];
    return GS_OK;
}

/* ---- Shapes that come row by row ---- */

static int compare_digests(const void *a, const void *b)
{
    return memcmp(((const gs_cached_shape_set *)a)->digest,
                  ((const gs_cached_shape_set *)b)->digest, sizeof(uint64_t[2]));
}

static const gs_shape_set *find_cached(gs_execution *execution, const gs_cached_shape_set *wanted)
{
    pthread_mutex_lock(&execution->lock);
    gs_cached_shape_set **found = tfind(wanted, &execution->per_row_sets, compare_digests);
    const gs_shape_set *set = found ? (*found)->set : NULL;
    pthread_mutex_unlock(&execution->lock);
    return set;
}

/* Takes the set. */
static void cache_set(gs_execution *execution, gs_cached_shape_set made)
{
    gs_cached_shape_set *known = gs_alloc(1, sizeof *known), **kept = NULL;
    *known = made;
    pthread_mutex_lock(&execution->lock);
    if (execution->shape_bytes < GS_MIN(execution->options->memory_bytes / 4, MAX_CACHED_BYTES))
        kept = tsearch(known, &execution->per_row_sets, compare_digests);
    bool is_kept = kept && *kept == known;
    execution->shape_bytes += is_kept ? gs_shape_set_size(known->set) : 0;
    pthread_mutex_unlock(&execution->lock);
    if (!is_kept) {
        gs_shape_set_free(known->set);
        free(known);
    }
}

static gs_status holds(gs_scalar_call *call, size_t row, gs_error *err)
{
    gs_bytes text = gs_scalar_argument_text(call, 0, row);
    int64_t number = gs_scalar_argument(call, int64_t, 1, row);
    double buffer_m = gs_scalar_argument(call, double, 2, row);
    gs_set_rules rules = {call->argument_count == 4, number & 1, number & 2};
    double terms[] = {buffer_m, (double)number, rules.of_ranges};
    XXH128_hash_t digest =
        XXH3_128bits_withSeed(text.data, text.size, XXH3_64bits(terms, sizeof terms));
    gs_cached_shape_set made = {.digest = {digest.low64, digest.high64}};

    const gs_shape_set *set = find_cached(call->execution, &made);
    if (!set) {
        set = made.set = gs_shape_set_new(rules, call->execution->options->geoid_level);
        gs_status status = gs_shape_set_add_each(made.set, text, buffer_m, err);
        if (status != GS_OK) {
            gs_shape_set_free(made.set);
            return status;
        }
        gs_shape_set_finish(made.set, PER_ROW_BORDER_CELLS, 1);
    }
    place at = place_at(call, 3, row);
    gs_scalar_result(call, bool, row) = gs_shape_set_holds(set, at.id, at.position, &call->search);
    if (made.set)
        cache_set(call->execution, made);
    return GS_OK;
}

void gs_engine_add_filters(gs_engine *engine, duckdb_connection connection)
{
    static const gs_scalar_function functions[] = {
        {"gs_in", "ldd>b", .compute_all = are_in},
        {"gs_in", "ll>b", .compute_all = are_in},
        {"gs_among", "ll>b", .compute_all = are_among},
        {"gs_members", "ldd>[l", .compute = list_members},
        {"gs_members", "ll>[l", .compute = list_members},
        {"gs_holds", "tlddd>b", .compute = holds},
        {"gs_holds", "tldl>b", .compute = holds},
    };
    gs_engine_add_scalars(engine, connection, functions, GS_COUNT(functions));
}

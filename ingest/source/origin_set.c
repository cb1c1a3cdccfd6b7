#include "ingest/source/origin_set.h"

#include "table/rejects/rejects.h"

#include <xxhash.h>

enum {
    FIRST_CAPACITY = 1024 /* a power of two, as all capacities are */
};

/* Never 0, which marks a free slot. */
static uint64_t hash_of(gs_row_origin origin)
{
    const int64_t key[] = {origin.partition, origin.offset, origin.time_us};
    uint64_t hash =
        XXH3_64bits_withSeed(key, sizeof key, XXH3_64bits(origin.source.data, origin.source.size));
    return hash ? hash : 1;
}

/* Where the hash is, or would be put. */
static uint64_t *slot_of(const gs_origin_set *set, uint64_t hash)
{
    size_t at = hash & (set->capacity - 1);
    while (set->slots[at] && set->slots[at] != hash)
        at = (at + 1) & (set->capacity - 1);
    return &set->slots[at];
}

static void grow(gs_origin_set *set)
{
    gs_origin_set old = *set;
    set->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    set->slots = gs_alloc(set->capacity, sizeof *set->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *slot_of(set, old.slots[i]) = old.slots[i];
    free(old.slots);
}

void gs_origin_set_add(gs_origin_set *set, gs_row_origin origin)
{
    if (set->count >= set->capacity / 4 * 3)
        grow(set);
    uint64_t hash = hash_of(origin), *slot = slot_of(set, hash);
    set->count += !*slot;
    *slot = hash;
}

bool gs_origin_set_has(const gs_origin_set *set, gs_row_origin origin)
{
    return set->count > 0 && *slot_of(set, hash_of(origin));
}

void gs_origin_set_free(gs_origin_set *set)
{
    free(set->slots);
    *set = (gs_origin_set){0};
}

void gs_origin_set_drop_from(const gs_origin_set *set, gs_batch *records)
{
    if (set->count == 0 || records->rows == 0)
        return;
    gs_origin_columns columns = gs_origin_columns_of(records);
    uint32_t *kept = gs_resize(NULL, records->rows, sizeof *kept);
    size_t count = 0;
    for (uint32_t row = 0; row < records->rows; row++)
        if (!gs_origin_set_has(set, gs_row_origin_at(columns, row)))
            kept[count++] = row;
    gs_batch_keep(records, kept, count);
    free(kept);
}

/* ---- Loading from a table ---- */

typedef struct {
    const gs_origin_ranges *ranges;
    gs_origin_set *set;
} loading;

static bool is_wanted(const gs_origin_ranges *ranges, gs_row_origin origin)
{
    for (const gs_origin_range *at = ranges->items; at < ranges->items + ranges->count; at++)
        if (at->partition == origin.partition && at->from <= origin.offset &&
            origin.offset < at->until && gs_bytes_equal(origin.source, gs_bytes_of(at->topic)))
            return true;
    return false;
}

static void add_records(void *context, const gs_batch *records)
{
    loading *job = context;
    gs_origin_columns columns = gs_origin_columns_of(records);
    for (size_t row = 0; row < records->rows; row++) {
        gs_row_origin origin = gs_row_origin_at(columns, row);
        if (is_wanted(job->ranges, origin))
            gs_origin_set_add(job->set, origin);
    }
}

static gs_status add_events(void *context, gs_batch *events, gs_error *err)
{
    (void)err;
    add_records(context, events);
    return GS_OK;
}

static bool may_hold(const gs_data_file *file, int32_t offset_field, const gs_origin_ranges *ranges)
{
    int64_t bounds[2];
    bool overlaps = !gs_data_file_integer_bounds(file, offset_field, bounds);
    for (size_t i = 0; !overlaps && i < ranges->count; i++)
        overlaps = ranges->items[i].from <= bounds[1] && bounds[0] < ranges->items[i].until;
    return overlaps;
}

static gs_status choose_columns(const gs_schema *schema, gs_schema *out, gs_error *err)
{
    static const char *const names[] = {GS_SOURCE_OFFSET, GS_SOURCE, GS_SOURCE_PARTITION,
                                        GS_EVENT_TIME};
    for (size_t i = 0; i < GS_COUNT(names); i++) {
        const gs_column *column = gs_batch_find(schema, names[i]);
        if (!column)
            return gs_fail(err, GS_FAILED, "the table has lost its column %s", names[i]);
        gs_columns_add(&out->columns, gs_column_like(column));
    }
    return GS_OK;
}

gs_status gs_origin_ranges_visit_rows(const gs_table *table, const gs_origin_ranges *ranges,
                                      gs_batch_visitor *visit, void *context, gs_error *err)
{
    gs_scan *scan;
    gs_status status = gs_scan_open(table, GS_ALL_TIME, &scan, err);
    if (status != GS_OK)
        return status;
    gs_schema wanted = {0};
    status = choose_columns(gs_scan_schema(scan), &wanted, err);
    const gs_data_files *files = gs_scan_files(scan);
    for (size_t i = 0; status == GS_OK && i < files->count; i++)
        if (may_hold(files->items[i], wanted.columns.items[0].field_id, ranges))
            status = gs_scan_visit_file(scan, files->items[i], &wanted, visit, context, err);
    gs_batch_free(&wanted);
    gs_scan_close(scan);
    return status;
}

gs_status gs_origin_set_load(gs_table *table, const gs_origin_ranges *ranges, gs_origin_set *out,
                             gs_error *err)
{
    loading job = {ranges, out};
    *out = (gs_origin_set){0};
    gs_status status = gs_table_refresh(table, err);
    if (status == GS_OK)
        status = gs_origin_ranges_visit_rows(table, ranges, add_events, &job, err);
    if (status == GS_OK)
        status = gs_rejects_visit(table, add_records, &job, err);
    return status;
}

#include "ingest/source/origin_set.h"

#include "table/rejects/rejects.h"
#include "table/scan.h"

#include <xxhash.h>

typedef struct {
    const gs_column *source;
    const int32_t *partition;
    const int64_t *offset, *time_us; /* rejects have no time */
} origin_columns;

typedef struct {
    const gs_origin_ranges *ranges;
    gs_origin_set *set;
} loading;

static origin_columns columns_of(const gs_batch *records)
{
    const gs_column *time = gs_batch_find(records, GS_EVENT_TIME);
    return (origin_columns){gs_batch_find(records, GS_SOURCE),
                            gs_column_values(gs_batch_find(records, GS_SOURCE_PARTITION), int32_t),
                            gs_column_values(gs_batch_find(records, GS_SOURCE_OFFSET), int64_t),
                            time ? gs_column_values(time, int64_t) : NULL};
}

static uint64_t hash_of(origin_columns of, size_t row)
{
    gs_bytes source = gs_column_bytes(of.source, row);
    const int64_t key[] = {of.partition[row], of.offset[row],
                           of.time_us ? of.time_us[row] : INT64_MIN};
    return XXH3_64bits_withSeed(key, sizeof key, XXH3_64bits(source.data, source.size));
}

static int compare_hashes(const void *one, const void *other)
{
    uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)other;
    return (a > b) - (a < b);
}

static bool is_wanted(const gs_origin_ranges *ranges, origin_columns of, size_t row)
{
    for (const gs_origin_range *at = ranges->items; at < ranges->items + ranges->count; at++)
        if (at->partition == of.partition[row] && at->from <= of.offset[row] &&
            of.offset[row] < at->until &&
            gs_bytes_equal(gs_column_bytes(of.source, row), gs_bytes_of(at->topic)))
            return true;
    return false;
}

static void add_records(void *context, const gs_batch *records)
{
    loading *job = context;
    origin_columns of = columns_of(records);
    for (size_t row = 0; row < records->rows; row++)
        if (is_wanted(job->ranges, of, row))
            *gs_list_add(job->set) = hash_of(of, row);
}

static bool may_hold(const gs_data_file *file, int32_t offset_field, const gs_origin_ranges *ranges)
{
    int64_t bounds[2];
    bool overlaps = !gs_data_file_integer_bounds(file, offset_field, bounds);
    for (size_t i = 0; !overlaps && i < ranges->count; i++)
        overlaps = ranges->items[i].from <= bounds[1] && bounds[0] < ranges->items[i].until;
    return overlaps;
}

static gs_status add_file(loading *job, const gs_scan *scan, const gs_data_file *file,
                          const gs_schema *wanted, gs_error *err)
{
    gs_data_file_reader *reader = NULL;
    gs_status status = gs_data_file_reader_open(scan, file, wanted, &reader, err);
    for (bool more = true; status == GS_OK && more;) {
        gs_batch rows = {0};
        status = gs_data_file_reader_next(reader, &rows, err);
        more = rows.rows > 0;
        if (more)
            add_records(job, &rows);
        gs_batch_free(&rows);
    }
    gs_data_file_reader_close(reader);
    return status;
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

static gs_status add_rows(loading *job, const gs_table *table, gs_error *err)
{
    gs_scan *scan;
    gs_status status = gs_scan_open(table, GS_ALL_TIME, &scan, err);
    if (status != GS_OK)
        return status;
    gs_schema wanted = {0};
    status = choose_columns(gs_scan_schema(scan), &wanted, err);
    const gs_data_files *files = gs_scan_files(scan);
    for (size_t i = 0; status == GS_OK && i < files->count; i++)
        if (may_hold(files->items[i], wanted.columns.items[0].field_id, job->ranges))
            status = add_file(job, scan, files->items[i], &wanted, err);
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
        status = add_rows(&job, table, err);
    if (status == GS_OK)
        status = gs_rejects_visit(table, add_records, &job, err);
    if (out->count > 0)
        qsort(out->items, out->count, sizeof *out->items, compare_hashes);
    return status;
}

void gs_origin_set_free(gs_origin_set *set)
{
    free(set->items);
    *set = (gs_origin_set){0};
}

void gs_origin_set_drop_from(const gs_origin_set *set, gs_batch *records)
{
    if (set->count == 0 || records->rows == 0)
        return;
    origin_columns of = columns_of(records);
    uint32_t *kept = gs_resize(NULL, records->rows, sizeof *kept);
    size_t count = 0;
    for (uint32_t row = 0; row < records->rows; row++) {
        uint64_t hash = hash_of(of, row);
        if (!bsearch(&hash, set->items, set->count, sizeof hash, compare_hashes))
            kept[count++] = row;
    }
    gs_batch_keep(records, kept, count);
    free(kept);
}

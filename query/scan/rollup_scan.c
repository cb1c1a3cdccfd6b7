#include "query/scan/rollup_scan.h"

#include "index/grid/geosot.h"
#include "table/evolve.h"

#include <strings.h>

enum {
    FIRST_UNSTORED_FIELD_ID = 1 << 30
};

struct gs_unpublished {
    const gs_rollups_options *common;
    const gs_rollup_options *options;
    const gs_scan *scan;
    gs_schema events, schema;
    gs_backlog backlog;
    gs_stored_files stored;
    gs_data_files backlog_files; /* borrowed */
};

static gs_status bind(const gs_unpublished *unpublished, gs_bound_spec *out, gs_error *err)
{
    *out = (gs_bound_spec){.options = unpublished->options,
                           .geoid_level = unpublished->common->geoid_level};
    return gs_bound_spec_bind(&unpublished->events, out, err);
}

static gs_status find_schema(gs_unpublished *unpublished, gs_error *err)
{
    gs_bound_spec spec;
    gs_schema next = {0}, *schema = &unpublished->schema;
    gs_status status = bind(unpublished, &spec, err);
    if (status == GS_OK)
        status = gs_aggregates_schema(&spec, &next, err);
    *schema = gs_batch_like(gs_scan_schema(unpublished->scan));
    for (size_t i = 0; i < next.columns.count; i++) {
        const gs_column *column = &next.columns.items[i];
        gs_column *stored = gs_batch_find(schema, column->name);
        int32_t id = stored ? stored->field_id : FIRST_UNSTORED_FIELD_ID + (int32_t)i;
        if (!stored) {
            gs_columns_add(&schema->columns, gs_column_like(column))->field_id = id;
        } else if (!gs_type_equal(stored->type, column->type)) {
            gs_column_free(stored);
            *stored = gs_column_like(column);
            stored->field_id = id;
        }
    }
    gs_batch_free(&next);
    gs_bound_spec_clear(&spec);
    return status;
}

static gs_status find_backlog(gs_unpublished *unpublished, const gs_watermark *from,
                              const gs_table *events, gs_error *err)
{
    gs_backlog_options goal = {events,
                               gs_table_current_snapshot(events),
                               from,
                               {.every_us = unpublished->options->every_us},
                               .kept_from_us = from->kept_from_us};
    gs_status status = gs_time_zone_open(unpublished->options->time_zone, &goal.calendar.zone, err);
    if (status == GS_OK)
        status = gs_backlog_find(&goal, &unpublished->backlog, err);
    gs_time_zone_close(goal.calendar.zone);
    for (size_t i = 0; i < unpublished->backlog.files.count; i++)
        *gs_list_add(&unpublished->backlog_files) =
            (gs_data_file *)unpublished->backlog.files.items[i].file;
    if (status == GS_OK)
        status = gs_stored_files_list(unpublished->scan, &unpublished->backlog,
                                      &unpublished->stored, err);
    return status == GS_OK ? find_schema(unpublished, err) : status;
}

gs_status gs_unpublished_find(const gs_rollups_options *common, const gs_rollup_options *options,
                              const gs_table *table, const gs_scan *scan, const gs_table *events,
                              gs_unpublished **out, gs_error *err)
{
    *out = NULL;
    const gs_snapshot *current = gs_table_current_snapshot(events);
    gs_watermark from;
    gs_status status = gs_watermark_read(table, &from, err);
    if (status == GS_OK && current && from.snapshot_id != gs_snapshot_id(current) &&
        gs_watermark_has_definition(&from, options)) {
        *out = gs_alloc(1, sizeof **out);
        **out = (gs_unpublished){common, options, scan, .events = gs_evolve_stored_columns(events)};
        status = find_backlog(*out, &from, events, err);
    }
    gs_watermark_free(&from);
    if (status != GS_OK) {
        gs_unpublished_free(*out);
        *out = NULL;
    }
    return status;
}

void gs_unpublished_free(gs_unpublished *unpublished)
{
    if (!unpublished)
        return;
    gs_stored_files_free(&unpublished->stored);
    gs_backlog_free(&unpublished->backlog);
    gs_batch_free(&unpublished->events);
    gs_batch_free(&unpublished->schema);
    free(unpublished->backlog_files.items);
    free(unpublished);
}

const gs_schema *gs_unpublished_schema(const gs_unpublished *unpublished)
{
    return &unpublished->schema;
}

const gs_data_files *gs_unpublished_additions(const gs_unpublished *unpublished, gs_scan **scan)
{
    if (unpublished->backlog.redone.count > 0 || unpublished->stored.outdated.count > 0)
        return NULL;
    *scan = unpublished->backlog.scan;
    return &unpublished->backlog_files;
}

/* ---- Pruning. Only a group's keys say whether its events matter; its figures may yet change. ----
 */

struct gs_rollup_scan {
    const gs_unpublished *unpublished;
    const gs_schema *wanted;
    const gs_condition *condition;
    gs_bound_spec spec;
    gs_merge *merge;
    gs_data_files files; /* borrowed */
};

typedef struct {
    const gs_rollup_scan *scan;
    const gs_group_bounds *groups;
} bounded_file;

static gs_key_interval between(int64_t low, int64_t high)
{
    return (gs_key_interval){{.number = low}, {.number = high}};
}

static bool is_named(const gs_column *column, const char *name)
{
    return strcasecmp(column->name, name) == 0;
}

static bool is_place(const gs_bound_spec *spec, const gs_column *column)
{
    return spec->options->grid && (is_named(column, GS_LONGITUDE) ||
                                   is_named(column, GS_LATITUDE) || is_named(column, GS_GEOID));
}

static gs_key_interval bound_place(const gs_bound_spec *spec, const gs_column *column, gs_box box)
{
    if (is_named(column, GS_GEOID)) {
        uint64_t ids[2];
        gs_geosot_id_bounds(box, spec->geoid_level, ids);
        return between((int64_t)ids[0], (int64_t)ids[1]);
    }
    bool is_longitude = is_named(column, GS_LONGITUDE);
    return (gs_key_interval){gs_sort_key_of_double(is_longitude ? box.west_deg : box.south_deg),
                             gs_sort_key_of_double(is_longitude ? box.east_deg : box.north_deg)};
}

static bool events_may_match(const void *context, const gs_condition *among)
{
    const bounded_file *file = context;
    const gs_bound_spec *spec = &file->scan->spec;
    const gs_column *column = among->column, *key = gs_batch_find(&spec->keys, column->name);
    gs_period starts = file->groups->starts;
    gs_key_interval values = {GS_LOWEST_KEY, GS_HIGHEST_KEY};
    if (is_named(column, GS_EVENT_TIME))
        values = between(starts.from_us, starts.until_us);
    else if (is_named(column, GS_LOCAL_DATE))
        values = between(starts.from_us / GS_DAY_US - 2, starts.until_us / GS_DAY_US + 1);
    else if (is_place(spec, column))
        values = bound_place(spec, column, file->groups->centres);
    else if (key && spec->members.items[key - spec->keys.columns.items].path.count == 1 &&
             gs_batch_find(&spec->inputs, key->name))
        values = gs_file_values(file->groups->file, gs_batch_find(&spec->inputs, key->name));
    return gs_condition_evaluate(among, values) != GS_NONE_PASS;
}

static bool stored_may_match(const void *context, const gs_condition *among)
{
    const bounded_file *file = context;
    const gs_column *column = among->column;
    bool is_key = is_named(column, GS_EVENT_TIME) || is_named(column, GS_LOCAL_DATE) ||
                  is_place(&file->scan->spec, column) ||
                  gs_batch_find(&file->scan->spec.keys, column->name);
    return !is_key || gs_condition_may_match(among, file->groups->file);
}

static bool is_wanted(void *scan, const gs_group_bounds *groups)
{
    bounded_file file = {scan, groups};
    return gs_condition_may_hold(file.scan->condition,
                                 groups->is_stored ? stored_may_match : events_may_match, &file);
}

/* ---- Scanning ---- */

/* Both lists are in order of period and key. */
static void list_untouched(gs_rollup_scan *scan)
{
    const gs_stored_files *stored = &scan->unpublished->stored;
    const gs_merge_ranges *ranges = gs_merge_list_ranges(scan->merge);
    for (size_t i = 0, next = 0; i < stored->valid.count; i++) {
        const gs_stored_file *file = &stored->valid.items[i];
        while (next < ranges->count &&
               (!ranges->items[next].stored || ranges->items[next].stored < file))
            next++;
        if (next == ranges->count || ranges->items[next].stored != file)
            *gs_list_add(&scan->files) = (gs_data_file *)file->file;
    }
}

gs_status gs_rollup_scan_open(const gs_unpublished *unpublished, const gs_schema *wanted,
                              const gs_condition *condition, size_t threads,
                              const atomic_bool *cancelled, gs_rollup_scan **out, gs_error *err)
{
    gs_rollup_scan *scan = gs_alloc(1, sizeof *scan);
    *scan = (gs_rollup_scan){unpublished, wanted, .condition = condition};
    gs_status status = bind(unpublished, &scan->spec, err);
    gs_bound_spec_narrow(&scan->spec, wanted);
    gs_merge_options options = {
        .spec = &scan->spec,
        .backlog = &unpublished->backlog,
        .scan = unpublished->scan,
        .stored = &unpublished->stored,
        .window = GS_ALL_TIME,
        .share = GS_ALL_KEYS,
        .is_wanted = is_wanted,
        .context = scan,
        .threads = threads,
        .memory_bytes = unpublished->common->memory_bytes,
        .stop = cancelled,
    };
    if (status == GS_OK)
        status = gs_merge_open(&options, &scan->merge, err);
    if (status == GS_OK)
        list_untouched(scan);
    else
        gs_rollup_scan_close(scan);
    *out = status == GS_OK ? scan : NULL;
    return status;
}

void gs_rollup_scan_close(gs_rollup_scan *scan)
{
    if (!scan)
        return;
    gs_merge_close(scan->merge);
    gs_bound_spec_clear(&scan->spec);
    free(scan->files.items);
    free(scan);
}

const gs_data_files *gs_rollup_scan_files(const gs_rollup_scan *scan)
{
    return &scan->files;
}

size_t gs_rollup_scan_range_count(const gs_rollup_scan *scan)
{
    return gs_merge_list_ranges(scan->merge)->count;
}

size_t gs_rollup_scan_max_threads(const gs_rollup_scan *scan)
{
    return gs_rollup_scan_range_count(scan) > gs_merge_threads(scan->merge)
               ? gs_merge_threads(scan->merge)
               : SIZE_MAX;
}

gs_status gs_rollup_scan_range(gs_rollup_scan *scan, size_t range, gs_batch *out, gs_error *err)
{
    gs_batch rows;
    gs_status status = gs_merge_rows(scan->merge, &gs_merge_list_ranges(scan->merge)->items[range],
                                     &rows, &(gs_key_range){0}, err);
    *out = gs_batch_like(scan->wanted);
    out->rows = rows.rows;
    for (size_t i = 0; i < out->columns.count; i++) {
        gs_column *column = &out->columns.items[i], *merged = gs_batch_find(&rows, column->name);
        if (merged)
            gs_column_append(column, merged, 0, rows.rows);
        else
            gs_column_add_nulls(column, rows.rows);
    }
    gs_batch_free(&rows);
    return status;
}

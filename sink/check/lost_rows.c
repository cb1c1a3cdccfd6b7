#include "sink/check/lost_rows.h"

void gs_lost_rows_free(gs_lost_rows *lost)
{
    gs_committed_offsets_free(&lost->committed);
    gs_origin_set_free(&lost->held);
    gs_origin_bitmap_free(&lost->identified_offsets);
    gs_origin_set_free(&lost->identified);
    gs_origin_set_free(&lost->identified_or_deleted);
    free(lost->bounds.items);
    *lost = (gs_lost_rows){0};
}

void gs_lost_rows_add_identified(gs_lost_rows *lost, const gs_batch *origins)
{
    gs_origin_columns columns = gs_origin_columns_of(origins);
    for (size_t row = 0; row < origins->rows; row++) {
        gs_row_origin origin = gs_row_origin_at(columns, row);
        gs_origin_bitmap_add(&lost->identified_offsets, origin);
        gs_origin_set_add(&lost->identified, origin);
    }
    lost->identified_lost += (int64_t)origins->rows;
}

static bool read_bounds(const gs_data_file *file, const gs_column *column, int64_t bounds[2])
{
    if (gs_data_file_integer_bounds(file, column->field_id, bounds))
        return true;
    bounds[0] = INT64_MIN;
    bounds[1] = INT64_MAX;
    return false;
}

void gs_lost_rows_add_bounded(gs_lost_rows *lost, const gs_data_file *file, const gs_schema *schema,
                              int64_t rows)
{
    gs_origin_columns columns = gs_origin_columns_of(schema);
    gs_origin_bounds bounds = {0};
    if (!gs_data_file_bytes_bounds(file, columns.source->field_id, bounds.sources))
        bounds.sources[0] = bounds.sources[1] = (gs_bytes){0};
    read_bounds(file, columns.partition, bounds.partitions);
    bounds.lacks_first_offset =
        read_bounds(file, columns.offset, bounds.offsets) && rows == gs_data_file_rows(file);
    read_bounds(file, columns.time, bounds.times_us);
    gs_period period = gs_data_file_partition(file);
    bounds.times_us[0] = GS_MAX(bounds.times_us[0], period.from_us);
    bounds.times_us[1] = GS_MIN(bounds.times_us[1], period.until_us - 1);
    *gs_list_add(&lost->bounds) = bounds;
    lost->bounded_lost += rows;
}

static bool is_between(int64_t value, const int64_t bounds[2])
{
    return value >= bounds[0] && value <= bounds[1];
}

static bool covers_partition(const gs_origin_bounds *bounds, gs_bytes source, int32_t partition)
{
    return is_between(partition, bounds->partitions) &&
           (!bounds->sources[0].data || (gs_bytes_compare(source, bounds->sources[0]) >= 0 &&
                                         gs_bytes_compare(source, bounds->sources[1]) <= 0));
}

gs_offset_span gs_lost_rows_span(const gs_lost_rows *lost, gs_bytes source, int32_t partition)
{
    gs_offset_span bounded = GS_NO_OFFSETS;
    for (size_t i = 0; i < lost->bounds.count; i++) {
        const gs_origin_bounds *bounds = &lost->bounds.items[i];
        if (covers_partition(bounds, source, partition))
            bounded = gs_offset_spans_join(
                bounded, (gs_offset_span){bounds->offsets[0], bounds->offsets[1]});
    }
    /* A run beside the repair will commit the later ones itself. */
    int64_t end = gs_committed_offsets_end(&lost->committed, source, partition);
    bounded.last = GS_MIN(bounded.last, end - 1);
    return gs_offset_spans_join(
        bounded.first <= bounded.last ? bounded : GS_NO_OFFSETS,
        gs_origin_bitmap_span(&lost->identified_offsets, source, partition));
}

bool gs_lost_rows_may_include(const gs_lost_rows *lost, gs_row_origin origin)
{
    return lost->bounds.count > 0 || gs_origin_bitmap_has(&lost->identified_offsets, origin);
}

static bool covers(const gs_origin_bounds *bounds, gs_row_origin event)
{
    return is_between(event.time_us, bounds->times_us) &&
           is_between(event.offset, bounds->offsets) &&
           covers_partition(bounds, event.source, event.partition);
}

static bool is_within_bounds(const gs_lost_rows *lost, gs_row_origin event)
{
    for (size_t i = 0; i < lost->bounds.count; i++)
        if (covers(&lost->bounds.items[i], event))
            return true;
    return false;
}

/* Only those that could be taken for lost rows are worth the memory. */
void gs_lost_rows_note_held(void *context, gs_row_origin origin)
{
    gs_lost_rows *lost = context;
    if (is_within_bounds(lost, origin) || gs_origin_set_has(&lost->identified, origin))
        gs_origin_set_add(&lost->held, origin);
}

static bool pick_event(gs_lost_rows *lost, gs_row_origin event)
{
    if (gs_origin_set_has(&lost->held, event))
        return false;
    if (gs_origin_set_has(&lost->identified, event)) {
        lost->identified_found++;
        return true;
    }
    if (!is_within_bounds(lost, event) || gs_origin_set_has(&lost->identified_or_deleted, event) ||
        event.offset >= gs_committed_offsets_end(&lost->committed, event.source, event.partition))
        return false;
    for (size_t i = 0; i < lost->bounds.count; i++) {
        gs_origin_bounds *bounds = &lost->bounds.items[i];
        if (event.offset == bounds->offsets[0] && covers(bounds, event))
            bounds->lacks_first_offset = false;
    }
    lost->bounded_found++;
    return true;
}

void gs_lost_rows_pick(gs_lost_rows *lost, gs_batch *events)
{
    gs_origin_columns columns = gs_origin_columns_of(events);
    uint32_t *picked = gs_alloc(events->rows, sizeof *picked);
    size_t count = 0;
    for (uint32_t row = 0; row < events->rows; row++)
        if (pick_event(lost, gs_row_origin_at(columns, row)))
            picked[count++] = row;
    gs_batch_keep(events, picked, count);
    free(picked);
}

gs_lost_rows_verdict gs_lost_rows_judge(const gs_lost_rows *lost)
{
    bool has_all_identified = lost->identified_found == lost->identified_lost,
         has_all_bounded = lost->bounded_found == lost->bounded_lost;
    if (lost->bounded_found > lost->bounded_lost)
        return GS_FOUND_OTHERS;
    /* As many deleted events may have been found as the source has dropped from its start. */
    for (size_t i = 0; has_all_bounded && i < lost->bounds.count; i++)
        if (lost->bounds.items[i].lacks_first_offset)
            return GS_FOUND_OTHERS;
    return has_all_identified && has_all_bounded ? GS_FOUND_ALL : GS_FOUND_SOME;
}

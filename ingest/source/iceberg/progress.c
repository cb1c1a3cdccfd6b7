#include "ingest/source/iceberg/progress.h"

#include <stddef.h>

/* No topic can have this name. */
#define STREAM "(iceberg)"

/* Tables store these by their place, so the list may only grow. */
static const size_t numbers[] = {
    offsetof(gs_iceberg_progress, records),
    offsetof(gs_iceberg_progress, base.id),
    offsetof(gs_iceberg_progress, base.sequence_number),
    offsetof(gs_iceberg_progress, base.rows),
    offsetof(gs_iceberg_progress, target_id),
    offsetof(gs_iceberg_progress, position.passed),
    offsetof(gs_iceberg_progress, position.total),
};

static int64_t *number_at(gs_iceberg_progress *progress, int32_t place)
{
    return (int64_t *)(void *)((char *)progress + numbers[place]);
}

gs_iceberg_progress gs_iceberg_progress_read(const gs_checkpoint *checkpoint)
{
    gs_iceberg_progress progress = {0};
    gs_source_offset first = gs_checkpoint_position(checkpoint, STREAM, 0);
    memcpy(progress.table_id, first.id, sizeof first.id);
    for (int32_t i = 0; *first.id && i < (int32_t)GS_COUNT(numbers); i++)
        *number_at(&progress, i) = gs_checkpoint_position(checkpoint, STREAM, i).offset;
    return progress;
}

static gs_source_offset offset_at(gs_iceberg_progress *progress, int32_t place)
{
    return gs_source_offset_at(progress->table_id,
                               *progress->table_id ? *number_at(progress, place) : GS_NO_OFFSET);
}

/* All are reported if any has moved, so that the fence compares them all. */
void gs_iceberg_progress_report(gs_iceberg_progress from, gs_iceberg_progress to,
                                gs_source_progress *out)
{
    bool has_moved = false;
    for (int32_t i = 0; i < (int32_t)GS_COUNT(numbers); i++)
        has_moved |= !gs_source_offset_equal(offset_at(&from, i), offset_at(&to, i));
    for (int32_t i = 0; has_moved && i < (int32_t)GS_COUNT(numbers); i++)
        *gs_list_add(&out->ranges) =
            (gs_offset_range){STREAM, i, offset_at(&from, i), offset_at(&to, i)};
}

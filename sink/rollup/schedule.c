#include "sink/rollup/schedule.h"

enum {
    SMALL_ROWS = 10000,
    QUICK_TO_MERGE_EVENTS = 2 * 1000 * 1000,
    MOST_EVENTS_A_STORED_ROW = 16,
};

/* Over the whole table, at least 1. */
static int64_t events_a_row(const gs_publication *publication)
{
    const gs_publisher *publisher = publication->publisher;
    int64_t events =
                gs_snapshot_count(gs_table_current_snapshot(publisher->events), "total-records"),
            rows = gs_snapshot_count(gs_table_current_snapshot(publisher->table), "total-records");
    return rows > 0 ? GS_MAX((events - publication->backlog.rows) / rows, 1) : 1;
}

bool gs_publication_is_small(const gs_publication *publication)
{
    return gs_publication_stored_rows(publication) < SMALL_ROWS;
}

/* Waiting until a period's events have doubled keeps the bytes that are written for it within a few
 * times its final size. */
int64_t gs_publication_events_to_wait_for(const gs_publication *publication)
{
    const gs_backlog *backlog = &publication->backlog;
    if (gs_publication_is_small(publication) || backlog->redone.count > 0 ||
        publication->stored.outdated.count > 0)
        return 0;
    int64_t counted = gs_publication_stored_rows(publication) *
                      GS_MIN(events_a_row(publication), MOST_EVENTS_A_STORED_ROW);
    return GS_MAX(GS_MAX(counted, QUICK_TO_MERGE_EVENTS) - backlog->rows, 0);
}

/* A share may have to read all the events, so each must have at least a range's worth of groups. */
size_t gs_publication_share_count(const gs_publication *publication, size_t workers)
{
    const gs_publisher *publisher = publication->publisher;
    int64_t density = events_a_row(publication),
            groups = gs_publication_stored_rows(publication) + publication->backlog.rows / density;
    size_t ranges = (size_t)groups * gs_aggregates_group_bytes(&publisher->spec, density) /
                    publisher->common->memory_bytes;
    return GS_MAX(GS_MIN(ranges, workers), 1);
}

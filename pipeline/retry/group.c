#include "pipeline/retry/group.h"

#include "core/log.h"
#include "sink/check/repair.h"
#include "table/rejects/rejects.h"

#include <xxhash.h>

enum {
    MAX_FILES = 200,
    MAX_REJECT_BYTES = 32 << 20,
};

typedef struct {
    gs_reject_group *group;
    gs_source_reader *reader;
    size_t room_bytes, event_bytes;
    gs_origin_columns origins;
    bool *is_retried; /* for each reject */

    gs_origin_bitmap listed;          /* the rejects */
    gs_origin_bitmap occupied;        /* those at whose offset the table has a row */
    gs_origin_set held;               /* such rows, and the events of the outcome */
    gs_origin_bitmap wanted, fetched; /* from the source */
} group_retry;

/* ---- Reading the files ---- */

static void take_rejects(void *context, const gs_batch *rejects)
{
    gs_rejects_append(context, rejects);
}

static bool has_room(const gs_reject_group *group)
{
    return group->files.paths.count < MAX_FILES &&
           gs_batch_size(&group->rejects) < MAX_REJECT_BYTES;
}

gs_status gs_reject_group_read(gs_reject_group *group, const gs_table *table,
                               const gs_strings *paths, size_t *next, gs_error *err)
{
    gs_status status = GS_OK;
    while (status == GS_OK && *next < paths->count && has_room(group)) {
        const char *path = paths->items[(*next)++];
        gs_strings_add(&group->files.paths, path);
        status = gs_rejects_visit_file(table, path, take_rejects, &group->rejects, err);
    }
    gs_reject_counts_add_rows(&group->files.counts, &group->rejects);
    /* Another retry has replaced it, or a user has deleted it. */
    return status == GS_NOT_FOUND ? GS_CONFLICT : status;
}

void gs_reject_group_free(gs_reject_group *group)
{
    gs_strings_free(&group->files.paths);
    gs_batch_free(&group->rejects);
    gs_decoded_batch_free(&group->outcome);
}

/* ---- What the table has ---- */

static gs_status note_rows(void *context, gs_batch *rows, gs_error *err)
{
    (void)err;
    group_retry *job = context;
    gs_origin_columns columns = gs_origin_columns_of(rows);
    for (size_t row = 0; row < rows->rows; row++) {
        gs_row_origin origin = gs_row_origin_at(columns, row);
        if (gs_origin_bitmap_has(&job->listed, origin)) {
            gs_origin_bitmap_add(&job->occupied, origin);
            gs_origin_set_add(&job->held, origin);
        }
    }
    return GS_OK;
}

/* Offsets repeat in a rotated file or a topic that was created again. The source then has another
 * record than the rejected one, which must not be stored twice. */
static gs_status find_rows_at_same_offsets(group_retry *job, const gs_table *table, gs_error *err)
{
    gs_origin_range all = {.from = INT64_MAX};
    for (size_t row = 0; row < job->group->rejects.rows; row++) {
        gs_row_origin origin = gs_row_origin_at(job->origins, row);
        gs_origin_bitmap_add(&job->listed, origin);
        all.from = GS_MIN(all.from, origin.offset);
        all.until = GS_MAX(all.until, origin.offset + 1);
    }
    return gs_origin_ranges_visit_rows(table, &(gs_origin_ranges){&all, 1, 1}, note_rows, job, err);
}

/* ---- Retrying ---- */

static void drop_held(group_retry *job, gs_batch *events)
{
    gs_origin_columns columns = gs_origin_columns_of(events);
    uint32_t *fresh = gs_alloc(events->rows, sizeof *fresh);
    size_t count = 0;
    for (uint32_t row = 0; row < events->rows; row++) {
        gs_row_origin origin = gs_row_origin_at(columns, row);
        if (!gs_origin_set_has(&job->held, origin))
            fresh[count++] = row;
        gs_origin_set_add(&job->held, origin);
    }
    gs_batch_keep(events, fresh, count);
    free(fresh);
}

static gs_status take_records(void *context, gs_decoded_batch *records, gs_error *err)
{
    (void)err;
    group_retry *job = context;
    gs_decoded_batch *outcome = &job->group->outcome;
    for (size_t i = 0; i < records->events.count; i++) {
        gs_batch *events = &records->events.items[i];
        drop_held(job, events);
        job->event_bytes += gs_batch_size(events);
        *gs_list_add(&outcome->events) = gs_batch_move(events);
    }
    if (records->rejects.rows > 0)
        gs_rejects_take(&outcome->rejects, &records->rejects);
    gs_skip_counts_add(&outcome->skipped, records->skipped);
    return GS_OK;
}

static bool can_take_more(group_retry *job)
{
    job->group->is_unfinished = job->event_bytes >= job->room_bytes;
    return !job->group->is_unfinished;
}

static gs_offset_span wanted_span(void *context, gs_bytes source, int32_t partition)
{
    return gs_origin_bitmap_span(&((const group_retry *)context)->wanted, source, partition);
}

static bool fetch_if_wanted(void *context, gs_row_origin origin)
{
    group_retry *job = context;
    bool is_fetched = gs_origin_bitmap_has(&job->wanted, origin) && can_take_more(job);
    if (is_fetched)
        gs_origin_bitmap_add(&job->fetched, origin);
    return is_fetched;
}

/* `data` is NULL for a tombstone. False if the record was not kept. */
static bool kept_record(const gs_batch *rejects, size_t row, gs_bytes *out)
{
    const gs_column *records = gs_batch_find(rejects, "bytes");
    gs_bytes kind = gs_column_bytes(gs_batch_find(rejects, GS_REJECT_KIND_COLUMN), row);
    *out = (gs_bytes){0};
    if (gs_reject_kind_named(kind) == GS_REJECT_TOMBSTONE)
        return true;
    if (gs_column_is_null(records, row))
        return false;
    *out = gs_column_bytes(records, row);
    *out = out->size > 0 ? *out : gs_bytes_of("");
    return true;
}

static gs_reread_ways ways_for(const group_retry *job, size_t row, gs_bytes *record)
{
    bool is_kept = kept_record(&job->group->rejects, row, record);
    return gs_source_reader_ways(job->reader, gs_column_bytes(job->origins.source, row),
                                 is_kept ? record : NULL);
}

static gs_status choose_from_source(group_retry *job, const gs_table *table, gs_error *err)
{
    gs_committed_offsets committed;
    gs_status status = gs_committed_offsets_read(table, &committed, err);
    for (size_t row = 0; status == GS_OK && row < job->group->rejects.rows; row++) {
        gs_row_origin origin = gs_row_origin_at(job->origins, row);
        if (ways_for(job, row, &(gs_bytes){0}).from_source &&
            !gs_origin_bitmap_has(&job->occupied, origin) &&
            origin.offset < gs_committed_offsets_end(&committed, origin.source, origin.partition))
            gs_origin_bitmap_add(&job->wanted, origin);
    }
    gs_committed_offsets_free(&committed);
    return status;
}

/* Of several rejects at one offset, the source can have only the latest. */
static void mark_fetched(group_retry *job)
{
    gs_origin_bitmap marked = {0};
    for (size_t row = job->group->rejects.rows; row-- > 0;) {
        gs_row_origin origin = gs_row_origin_at(job->origins, row);
        job->is_retried[row] =
            gs_origin_bitmap_has(&job->fetched, origin) && !gs_origin_bitmap_has(&marked, origin);
        if (job->is_retried[row])
            gs_origin_bitmap_add(&marked, origin);
    }
    gs_origin_bitmap_free(&marked);
}

static gs_status retry_from_source(group_retry *job, const gs_source_request *request,
                                   gs_error *err)
{
    gs_status status = gs_source_reader_refresh(job->reader, err);
    if (status == GS_NOT_FOUND) {
        gs_log(GS_LOG_WARNING, "%s", err->message);
        return GS_OK;
    }
    if (status == GS_OK)
        status = gs_source_reader_read(job->reader, request, err);
    mark_fetched(job);
    return status;
}

/* Takes the rejects from `*row` on that share a source, up to a batch of them. */
static gs_status retry_batch_from_bytes(group_retry *job, const gs_source_request *request,
                                        size_t *row, gs_error *err)
{
    gs_bytes source = gs_column_bytes(job->origins.source, *row);
    char *name = gs_strndup(source.data, source.size);
    GS_LIST(gs_message) messages = {0};
    for (; *row < job->group->rejects.rows && messages.count < GS_BATCH_ROWS; ++*row) {
        gs_row_origin origin = gs_row_origin_at(job->origins, *row);
        gs_bytes record;
        if (!gs_bytes_equal(origin.source, source))
            break;
        if (job->is_retried[*row] || !ways_for(job, *row, &record).from_bytes)
            continue;
        job->is_retried[*row] = true;
        *gs_list_add(&messages) =
            (gs_message){{name, origin.partition, origin.offset}, .value = record};
    }
    gs_status status =
        messages.count > 0
            ? gs_source_reader_decode(job->reader, request, messages.items, messages.count, err)
            : GS_OK;
    free(messages.items);
    free(name);
    return status;
}

/* Stands for the rejects' offsets and reasons, in any order. */
static uint64_t digest_of(const gs_batch *rejects)
{
    uint64_t sum = 0;
    const gs_column *reasons = gs_batch_find(rejects, "reason"),
                    *offsets = gs_batch_find(rejects, GS_SOURCE_OFFSET);
    for (size_t row = 0; row < rejects->rows; row++) {
        gs_bytes reason = gs_column_bytes(reasons, row);
        sum += XXH3_64bits_withSeed(reason.data, reason.size,
                                    gs_column_values(offsets, uint64_t)[row]);
    }
    return sum;
}

static void finish(const group_retry *job)
{
    gs_reject_group *group = job->group;
    gs_decoded_batch *outcome = &group->outcome;
    gs_batch others = gs_batch_like(&group->rejects);
    for (size_t row = 0; row < group->rejects.rows; row++)
        if (!job->is_retried[row])
            gs_batch_append(&others, &group->rejects, row, 1);
    group->totals = (gs_retry_totals){gs_decoded_batch_events(outcome),
                                      (uint64_t)gs_skip_counts_total(outcome->skipped),
                                      outcome->rejects.rows, others.rows};
    gs_rejects_take(&outcome->rejects, &others);
    group->has_changed = digest_of(&outcome->rejects) != digest_of(&group->rejects);
}

gs_status gs_reject_group_retry(gs_reject_group *group, const gs_table *table,
                                gs_source_reader *reader, size_t room_bytes, gs_error *err)
{
    size_t rows = group->rejects.rows;
    if (rows == 0)
        return GS_OK;
    group_retry job = {group, reader, room_bytes, .origins = gs_origin_columns_of(&group->rejects),
                       .is_retried = gs_alloc(rows, sizeof(bool))};
    gs_source_request request = {wanted_span, fetch_if_wanted, take_records, &job};
    gs_status status = find_rows_at_same_offsets(&job, table, err);
    if (status == GS_OK)
        status = choose_from_source(&job, table, err);
    if (status == GS_OK && job.wanted.count > 0)
        status = retry_from_source(&job, &request, err);
    for (size_t row = 0; status == GS_OK && row < rows && can_take_more(&job);)
        status = retry_batch_from_bytes(&job, &request, &row, err);
    if (status == GS_OK)
        finish(&job);

    gs_origin_bitmap_free(&job.listed);
    gs_origin_bitmap_free(&job.occupied);
    gs_origin_bitmap_free(&job.wanted);
    gs_origin_bitmap_free(&job.fetched);
    gs_origin_set_free(&job.held);
    free(job.is_retried);
    return status;
}

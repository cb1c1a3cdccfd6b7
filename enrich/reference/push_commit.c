
#include "core/log.h"
#include "core/timestamp.h"
#include "enrich/reference/log_rows.h"
#include "enrich/reference/push.h"
#include "ingest/decoded_batch.h"

#include <inttypes.h>

enum {
    LOGGED_REJECTS = 5
};

typedef struct {
    gs_reference_view *view;
    gs_reference_entry entry;
    gs_reference_snapshot *snapshot;
    gs_batch changes, rejects;
    gs_kafka_messages sources; /* borrowed, for each row of `changes`; NULL once it is refused */
    bool moves_on;
} pending_entry;

static void reject(pending_entry *next, const rd_kafka_message_t *message, const char *reason)
{
    gs_origin origin = {next->view->options->topic, message->partition, message->offset};
    gs_rejects_add_without_kind(&next->rejects, origin, (gs_bytes){message->payload, message->len},
                                reason);
}

static void refuse(void *context, const gs_batch *changes, uint32_t row, const char *reason)
{
    (void)changes;
    pending_entry *next = context;
    reject(next, next->sources.items[row], reason);
    next->sources.items[row] = NULL;
}

static gs_status take(pending_entry *next, gs_topic_position *position, rd_kafka_message_t *message,
                      gs_error *err)
{
    gs_source_offset *at = &position->partitions.items[message->partition];
    /* The end of a partition counts too: it lies past the markers of transactions. */
    if (message->err) {
        next->moves_on |= message->offset > at->offset;
        at->offset = GS_MAX(at->offset, message->offset);
        return GS_OK;
    }
    if (message->offset < gs_source_offset_read_until(*at))
        return GS_OK;
    int32_t epoch = rd_kafka_message_leader_epoch(message);
    at->offset = message->offset + 1;
    at->epoch = epoch < 0 ? (gs_leader_epoch){0} : (gs_leader_epoch){epoch, at->offset};
    next->moves_on = true;

    gs_bytes push = {message->payload, message->len};
    gs_status status = gs_push_parse(next->view, push, &next->changes, err);
    if (status == GS_OK)
        *gs_list_add(&next->sources) = message;
    if (status == GS_BAD_INPUT)
        reject(next, message, err->message);
    return status == GS_BAD_INPUT ? GS_OK : status;
}

/* The start of the earliest version that these pushes have added to a layer. */
static int64_t earliest_addition(const pending_entry *next, const char *name)
{
    const gs_layer *before = gs_reference_snapshot_layer(next->view->snapshot, name);
    const gs_layer *after = gs_reference_snapshot_layer(next->snapshot, name);
    if (!before)
        return GS_START_OF_TIME;
    int64_t earliest_us = GS_END_OF_TIME;
    for (size_t i = gs_layer_version_count(before); i < gs_layer_version_count(after); i++)
        earliest_us = GS_MIN(earliest_us, gs_layer_version_at(after, (uint32_t)i).period.from_us);
    return earliest_us;
}

static bool repeats_a_cell(const pending_entry *next, const gs_reference_dataset *dataset,
                           uint32_t row)
{
    const gs_cells *before = gs_reference_snapshot_cells(next->view->snapshot);
    gs_feature_change push = gs_feature_changes_at(&next->changes, row);
    return before && strcmp(dataset->name, GS_CELLS_NAME) == 0 &&
           gs_cells_agree(before, gs_reference_snapshot_cells(next->snapshot), push.id,
                          push.valid_from_us);
}

/* A push that is sent twice changes nothing, and so calls for no replay. */
static void discount_repeats(pending_entry *next, const gs_reference_dataset *dataset)
{
    int64_t earliest_us = earliest_addition(next, dataset->name);
    gs_row_list rows = gs_feature_changes_of(&next->changes, dataset, 0);
    int64_t *from_us =
        gs_column_values(&next->changes.columns.items[GS_CHANGES_AFFECTS_FROM], int64_t);
    for (size_t i = 0; i < rows.count; i++) {
        uint32_t row = rows.items[i];
        from_us[row] =
            repeats_a_cell(next, dataset, row) ? GS_END_OF_TIME : GS_MAX(from_us[row], earliest_us);
    }
    free(rows.items);
}

static void drop_refused(pending_entry *next)
{
    gs_row_list kept = {0};
    for (uint32_t row = 0; row < next->sources.count; row++)
        if (next->sources.items[row])
            *gs_list_add(&kept) = row;
    if (kept.count < next->changes.rows)
        gs_batch_keep(&next->changes, kept.items, kept.count);
    free(kept.items);
}

/* Changes are applied to the index before the entry is written, so that the log never holds one
 * that the index refuses. */
static gs_status apply_and_commit(pending_entry *next, gs_error *err)
{
    gs_reference_view *view = next->view;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < next->entry.datasets.count; i++) {
        const gs_reference_dataset *dataset = &next->entry.datasets.items[i];
        status = gs_reference_view_apply(view, dataset, &next->changes, 0,
                                         (gs_refusal_handler){refuse, next}, &next->snapshot, err);
        discount_repeats(next, dataset);
    }
    drop_refused(next);
    if (status == GS_OK)
        status = gs_reference_log_commit(view->log, &view->entry, &next->entry, &next->changes,
                                         &next->rejects, err);
    if (status != GS_OK)
        return status;
    if (next->changes.rows > 0)
        gs_log(GS_LOG_INFO, "reference version %" PRId64 ": accepted %zu %s", next->entry.version,
               next->changes.rows, next->changes.rows == 1 ? "push" : "pushes");
    gs_push_warn_of_rejects(&next->rejects);
    gs_reference_view_move_to(view, &next->entry, next->snapshot);
    return GS_OK;
}

gs_status gs_reference_view_commit_pushes(gs_reference_view *view, const char *topic_id,
                                          const gs_kafka_messages *messages, gs_error *err)
{
    pending_entry next = {.view = view,
                          .entry = gs_reference_entry_after(&view->entry),
                          .snapshot = gs_reference_snapshot_retain(view->snapshot),
                          .changes = gs_feature_changes_new()};
    gs_topic_position *position = gs_reference_entry_topic(&next.entry, view->options->topic);
    gs_status status = GS_OK;
    if (strcmp(position->id, topic_id) != 0)
        status = gs_fail(err, GS_UNAVAILABLE, "Kafka topic \"%s\" is being created again",
                         position->name);
    for (size_t i = 0; status == GS_OK && i < messages->count; i++)
        status = take(&next, position, messages->items[i], err);
    if (status == GS_OK && next.moves_on)
        status = apply_and_commit(&next, err);
    free(next.sources.items);
    gs_batch_free(&next.rejects);
    gs_batch_free(&next.changes);
    gs_reference_snapshot_release(next.snapshot);
    gs_reference_entry_free(&next.entry);
    return status;
}

void gs_push_warn_of_rejects(const gs_batch *rejects)
{
    for (size_t row = 0; row < GS_MIN(rejects->rows, LOGGED_REJECTS); row++) {
        gs_bytes topic = gs_column_bytes(gs_batch_find(rejects, GS_SOURCE), row);
        gs_bytes reason = gs_column_bytes(gs_batch_find(rejects, "reason"), row);
        gs_log(GS_LOG_WARNING, "metadata topic \"%.*s\", partition %d, offset %" PRId64 ": %.*s",
               (int)topic.size, topic.data,
               gs_column_values(gs_batch_find(rejects, GS_SOURCE_PARTITION), int32_t)[row],
               gs_column_values(gs_batch_find(rejects, GS_SOURCE_OFFSET), int64_t)[row],
               (int)reason.size, reason.data);
    }
    if (rejects->rows > LOGGED_REJECTS)
        gs_log(GS_LOG_WARNING, "and %zu more; \"geosluice rejects\" lists them",
               rejects->rows - LOGGED_REJECTS);
}

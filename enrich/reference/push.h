/* A metadata push: a GeoJSON Feature with the members `layer`, `id` and `valid_from`. Pushes
 * come from the metadata topic, and are committed to the reference log. */
#pragma once
#include "enrich/reference/view.h"
#include "io/kafka/reader.h"

/* Checks a push against the view's entry, which may hold layers that this config lacks, and adds
 * it to `changes` as part of the next entry. GS_BAD_INPUT says why it is a reject. */
gs_status gs_push_parse(gs_reference_view *view, gs_bytes push, gs_batch *changes, gs_error *err);

/* Appends the push that makes `change`, in a layer whose ids are of `id_type`. */
gs_status gs_push_format(gs_feature_change change, gs_type id_type, gs_buffer *out, gs_error *err);

/* ---- Committing a batch of pushes ---- */

/* Accepts or rejects each message that the view does not cover yet, appends an entry that says so,
 * and moves the view to it. GS_CONFLICT if another worker wrote an entry first. */
gs_status gs_reference_view_commit_pushes(gs_reference_view *view, const char *topic_id,
                                          const gs_kafka_messages *messages, gs_error *err);

/* Logs the first five. */
void gs_push_warn_of_rejects(const gs_batch *rejects);

/* Takes pushes from the metadata topic into the reference log. Every worker does so; the first to
 * write an entry wins, and the others find that it covers what they had read. */
typedef struct gs_push_intake gs_push_intake;

/* `view` must outlast the intake, which moves it along. */
gs_status gs_push_intake_open(gs_reference_view *view, gs_push_intake **out, gs_error *err);
void gs_push_intake_close(gs_push_intake *intake);

/* After a failure of either, the next call starts again from the log. */

/* Waits a moment for pushes, and takes in those that came. */
gs_status gs_push_intake_step(gs_push_intake *intake, gs_error *err);

/* Returns once the view covers all that the topic held when it was called. */
gs_status gs_push_intake_catch_up(gs_push_intake *intake, gs_error *err);
